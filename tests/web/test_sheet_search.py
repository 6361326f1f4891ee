"""The contact sheet in a browser."""

import numpy as np
import pandas as pd
import pytest

from mmlib.tagging.collection import Collection
from mmlib.tagging.sheet import contact_sheet
from mmlib.tagging.trust import VERDICTS

WORDS = ["sea", "boat", "snow", "camel", "São Paulo", "</script><b>$x$"]
SEA, BOAT, SNOW, CAMEL = range(4)


@pytest.fixture
def scores(rng):
    """Of 200 untagged photos. None has both snow and a camel, though some have a faint score for each."""
    scores = rng.random((200, len(WORDS))).round(3)
    scores[:100, SNOW] = scores[100:, CAMEL] = 0.07
    return scores


@pytest.fixture
def sheet(tab, scores, tmp_path):
    ids, tags = np.array([f"{i}.jpg" for i in range(200)]), np.zeros(scores.shape, np.uint8)
    photos = Collection("Simulated", ids, tags, np.arange(200), WORDS, scores, ((6, "euclidean"),), "simulated")
    suggestions = pd.DataFrame({"image": ids, "tag": "sea", "score": 0.05, "action": "add", "verdict": VERDICTS[2]})
    table = pd.DataFrame({f"a long heading, number {i}": [50.0] for i in range(8)})
    page = contact_sheet(photos, scores, suggestions, table, "", 0.5, back="index.html")
    (tmp_path / "sheet.html").write_text(page, encoding="utf-8")
    (tmp_path / "index.html").write_text("<h1>The run</h1>")
    tab.goto((tmp_path / "sheet.html").as_uri())
    return tab


def shown(sheet):
    return [int(name.removesuffix(".jpg")) for name in sheet.locator("figcaption").all_text_contents()]


def search(sheet, words):
    sheet.fill("#query", words)
    return shown(sheet)


def test_keywords_are_found_however_they_are_typed(sheet, scores):
    found = search(sheet, "sea, boat")
    assert set(found) == set(np.flatnonzero((scores[:, [SEA, BOAT]] >= 0.2).all(axis=1)))
    assert (np.diff(scores[found, SEA] * scores[found, BOAT]) <= 1e-12).all()
    for words in ("sea boat", "Sea; boats", "sea, unicorn boat"):
        assert search(sheet, words) == found
    assert '"unicorn"' in sheet.inner_text("#status")
    assert set(search(sheet, "sao PAULO </scr")) == set(np.flatnonzero((scores[:, 4:] >= 0.2).all(axis=1)))
    assert search(sheet, "157.jpg") == [157]


def test_faint_scores_are_no_match_and_the_filter_removes_weak_ones(sheet, scores):
    assert search(sheet, "snow, camel") == [] and "No photo matches" in sheet.inner_text("#status")
    sheet.fill("#least", "0.8")
    assert set(search(sheet, "boat")) == set(np.flatnonzero(scores[:, BOAT] >= 0.8))


def test_a_search_shows_its_best_matches_first_and_survives_back_and_forward(sheet):
    sheet.evaluate("scrollTo(0, 2000)")
    found = search(sheet, "boat")
    first, bar = sheet.locator("figure").first.bounding_box(), sheet.locator("nav").bounding_box()
    assert bar["y"] + bar["height"] - 1 <= first["y"] < sheet.viewport_size["height"] / 2
    sheet.click("text=Back to the run")
    assert sheet.inner_text("h1") == "The run"
    sheet.go_back()
    assert sheet.input_value("#query") == "boat" and shown(sheet) == found


def test_the_table_keeps_within_the_window(sheet):
    sheet.click("summary")
    assert sheet.evaluate("document.documentElement.scrollWidth <= innerWidth")
