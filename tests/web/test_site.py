"""The committed book as a site: its links, and its pages in a browser that has no network."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup

import mmlib
from mmlib.cli.main import main
from mmlib.cli.notebooks import find
from mmlib.core.locations import BOOK

CHAPTERS = [f"{path.stem}.html" for path in find([])]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    out = tmp_path_factory.mktemp("book")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MMLIB_CACHE", str(out / "no cache"))
        patch.setenv("MMLIB_MIRROR", str(out / "no data"))
        assert main(["book", "--out", str(out)]) == 0  # a warning fails the build
    assert not (out / "no cache").exists()
    return out


@cache
def parsed(page):
    return BeautifulSoup(page.read_bytes(), "html.parser")


@cache
def anchors(page):
    return {"", *(element["id"] for element in parsed(page).select("[id]"))}


def pages(site):
    return sorted(page for page in site.rglob("*.html") if "_static" not in page.parts)


def test_every_link_leads_to_a_file_and_a_place_in_it(site):
    broken = []
    for page in pages(site):
        for element in parsed(page).select("[href], [src]"):
            address = urlsplit(element.get("href", element.get("src")))
            if address.scheme:
                broken += [(page.name, address.geturl())] * (element.name != "a" and address.scheme != "data")
                continue
            target = (page.parent / unquote(address.path)).resolve() if address.path else page
            there = target.is_file() and target.is_relative_to(site)
            if not there or (address.fragment and unquote(address.fragment) not in anchors(target)):
                broken.append((page.name, address.geturl()))
    assert broken == []


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_chapter_offers_its_notebook_and_each_file_where_it_stands(site, chapter):
    page, stem = parsed(site / chapter), Path(chapter).stem
    notebook = page.select_one("a[download]")["href"]
    assert (site / notebook).read_bytes() == (BOOK / "notebooks" / f"{stem}.ipynb").read_bytes()
    files = {f"figures/{stem}/{file.name}" for file in (BOOK / "figures" / stem).iterdir()}
    shown = {file for file in files if not re.search(r"\.csv$|ledger|own_claims", file)}
    assert shown <= {link["href"] for link in page.select(".cell .take-away a")}
    assert files <= {link["href"] for link in page.select("article a[href]")}
    assert all(picture["alt"] for picture in page.select(".cell img"))
    assert not page.select("#replication .cell > .cell_input, details[open]")
    assert page.select_one("a.left-prev") and page.select_one("a.right-next")


def test_mentions_of_equations_and_chapters_are_links(site):
    page = parsed(site / "05_cross_modal.html")
    assert (
        page.select_one("article a[href='#equation-2']").text == "(2)" and r"\tag{2}" in page.find(id="equation-2").text
    )
    assert "chapter 3" in [link.text for link in page.select("article a[href='03_incomplete_labeling.html']")]


def test_the_reference_has_every_public_name_with_its_source(site):
    entries = [entry for page in site.glob("reference/*.html") for entry in parsed(page).select("dt[id]")]
    with_source = {entry["id"] for entry in entries if entry.select(".viewcode-link")}
    assert {f"mmlib.{name}" for name in mmlib.__all__ if callable(getattr(mmlib, name))} <= with_source


def test_each_page_fits_the_window_and_sets_its_equations(site, tab):
    for page in (page for page in pages(site) if "_modules" not in page.parts):
        tab.goto(page.as_uri())
        tab.evaluate("window.MathJax?.startup.promise")
        assert tab.locator(".math").count() == tab.locator(".math:has(mjx-container svg)").count(), page.name
        assert tab.locator("[data-mjx-error], [data-mml-node=mtext][fill=red]").count() == 0, page.name
        assert "$$" not in "".join(tab.locator("article p").all_inner_texts()), page.name
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.name


def test_a_claim_and_its_verdict_are_in_view_together_and_figures_stay_legible(site, tab):
    tab.goto((site / "03_incomplete_labeling.html").as_uri())
    claims = tab.locator("details.claim > summary")
    assert claims.count() > 10
    assert claims.evaluate_all(
        "all => all.every(one => one.scrollWidth <= one.clientWidth && one.getBoundingClientRect().right <= innerWidth)"
    )
    scales = tab.locator(".picture img").evaluate_all("all => all.map(one => one.width / one.getAttribute('width'))")
    assert min(scales) > 0.5


def test_the_search_finds_a_chapter(site, tab):
    tab.goto((site / "search.html").as_uri() + "?q=lasso")
    tab.locator("#search-results a[href*='05_cross_modal.html']").first.click()
    tab.wait_for_url("**/05_cross_modal.html*")
    assert tab.locator("article h1").first.inner_text().startswith("5. ")
