"""The contact sheet, alone and as the command writes it."""

import shutil
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd

from mmlib.cli.main import main
from mmlib.tagging import sheet
from mmlib.tagging.example import write_example


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)

    def count(self, tag):
        return sum(name == tag for name, _ in self.elements)


def test_the_sheet_keeps_text_as_text_and_says_when_it_is_cut(simulated, listed, scored, judged, tmp_path, monkeypatch):
    photos = replace(simulated(40, untagged=5), title="<i>mine", ids=np.array([f'"><i>{i}' for i in range(40)]))
    scores = scored(photos)
    monkeypatch.setattr(sheet, "MAX_CARDS", 30)
    path, suggestions = tmp_path / "sheet.html", listed(photos, scores)
    path.write_text(sheet.contact_sheet(photos, scores, suggestions, judged(photos), "", 0.65), encoding="utf-8")
    page = Page(path)
    assert (page.count("script"), page.count("i"), page.count("figure")) == (1, 0, 30)
    assert {*photos.vocabulary, suggestions["image"][0]} <= set(page.texts) and any(
        "Only the 30" in text for text in page.texts
    )
    assert any("count scores from 0.65." in text for text in page.texts)


def test_the_command_on_thirty_photos(empty_cache, tmp_path, monkeypatch):
    folder, out = tmp_path / "my photos", tmp_path / "out"
    write_example(folder, 30)
    (folder / "tags.csv").write_text(
        (folder / "tags.csv").read_text().replace("sky", "=sky").replace("grass", "$5_a_b$")
    )
    shutil.copy(folder / "scene-000.png", folder / "not in the table.png")
    out.mkdir()
    (out / "suggestions.csv").write_text("my notes")
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}
    monkeypatch.setattr("signal.signal", lambda *arguments: None)
    options = ["--data", str(folder), "--out", str(out), "--jobs", "1", "--no-pages", "-p", "features", "hand-made"]
    assert main(["run", "8", *options, "-p", "query", "$5_a_b$, unicorn"]) == 0
    assert before == {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}
    assert [file.read_text() for file in out.glob("kept/*/suggestions.csv")] == ["my notes"]
    table = pd.read_csv(out / "suggestions.csv")
    assert "could be luck" not in set(table["verdict"])
    assert {"not in the table.png", "scene-005.png"} <= set(table["image"]) and "'=sky" in set(table["tag"])
    sources = [attributes["src"] for _, attributes in Page(out / "contact_sheet.html").elements if "src" in attributes]
    assert len(sources) == 31 and all(source.startswith("data:image/jpeg") for source in sources)
    text = (out / "08_your_own_images.ipynb").read_text(encoding="utf-8")
    assert "With only 24 tagged photos" in text and "unicorn" in text
