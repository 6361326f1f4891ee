"""Notebook 08's study, suggestions, verdicts and contact sheet."""

import os
import re
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.stats import binomtest
from sklearn.metrics import label_ranking_average_precision_score, roc_auc_score

from mmlib.cli.main import main
from mmlib.core.errors import DataError
from mmlib.datasets import learnt
from mmlib.drawings import plots
from mmlib.experiments.chapter import Chapter
from mmlib.experiments.own import report, sheet, trust
from mmlib.experiments.own.collection import Collection, gather
from mmlib.experiments.own.example import write_example
from mmlib.experiments.own.study import run_study
from mmlib.experiments.own.suggestions import keywords, proposals, suggest
from mmlib.experiments.own.tasks import choose_and_score, photo_precisions, spoil

WORDS = ["NA", "007", "São Paulo", "=1+1", "</script><b>$x$", "noise"]


@pytest.fixture
def book(empty_cache, tmp_path):
    return Chapter("08", out=tmp_path / "out", jobs=1)


def simulated(n, signal=3.0, untagged=0):
    """Features that show the first five tags; the sixth is random. The first rows are untagged."""
    rng = np.random.default_rng(0)
    truth = (rng.random((n, 6)) < 0.3).astype(np.uint8)
    truth[np.arange(n), np.arange(n) % 5] = 1
    X = (signal * np.repeat(truth[:, :5], 2, axis=1) + rng.normal(size=(n, 10))).astype(np.float32)
    tags = truth * (np.arange(n) >= untagged)[:, None]
    ids = np.array([f"{i}.jpg" for i in range(n)])
    return Collection("Simulated", ids, tags, WORDS, X, ((10, "euclidean"),), "simulated", truth=truth)


def test_planted_faults_reach_the_top_of_the_list(book):
    photos = simulated(300, signal=5, untagged=40)
    busy = 40 + np.flatnonzero(photos.tags[40:, :5].sum(axis=1) > 1)
    missing, wrong = busy[photos.tags[busy, 0] == 1][:4], busy[photos.tags[busy, 1] == 0][-4:]
    photos.tags[missing, 0], photos.tags[wrong, 1] = 0, 1
    table = suggest(photos, run_study(book, photos).scores)
    assert list(table) == ["image", "tag", "score", "action"] and table["score"].is_monotonic_decreasing
    assert set(photos.ids[:40]) <= set(table["image"])
    tagged = table[table["image"].isin(photos.ids[40:])]
    assert set(tagged.query("action == 'add' and tag == 'NA'")["image"][:4]) == set(photos.ids[missing])
    flagged = tagged.query("action == 'review' and tag == '007'")["image"]
    assert len(set(flagged[:3]) & set(photos.ids[wrong])) == 3


def test_untagged_photos_change_nothing_that_is_learnt_or_measured(book):
    photos = simulated(90, untagged=30)
    fewer = replace(photos, ids=photos.ids[30:], tags=photos.tags[30:], X=photos.X[30:])
    with_them, without = run_study(book, photos), run_study(book, fewer)
    assert len(with_them.held_tags) == 60 and with_them.held_tags.any(axis=1).all()
    assert np.array_equal(with_them.held_scores, without.held_scores)
    assert np.array_equal(with_them.scores[30:], without.scores)


def test_a_held_out_photos_tags_never_reach_its_scores(book):
    photos = simulated(50)
    first = np.random.default_rng(0).permutation(50)[:10]
    changed = photos.tags.copy()
    changed[first] = np.roll(changed[first], 1, axis=1)
    a, b = run_study(book, photos), run_study(book, replace(photos, tags=changed))
    assert np.array_equal(a.held_scores[:10], b.held_scores[:10]) and not np.allclose(a.held_scores, b.held_scores)


def test_the_votes_merit_is_that_of_refitting_without_each_photo():
    photos = simulated(25)
    X, Y, rows = photos.X, photos.tags, np.arange(25)
    scores = []
    for i in rows:
        nearest = np.argsort(np.linalg.norm(X - X[i], axis=1))[1:11]
        scores.append(1 / np.arange(1, 11) @ Y[nearest] + np.delete(Y, i, axis=0).mean(axis=0))
    merit = choose_and_score(X, photos.layout, Y, rows, rows[:0], False).merits["Neighbour vote"]
    assert merit.mean() == pytest.approx(label_ranking_average_precision_score(Y, np.array(scores)), abs=1e-3)


def test_verdicts_tell_visible_tags_from_noise(book):
    photos = simulated(200)
    study = run_study(book, photos)
    tags = trust.per_tag(photos, study).set_index("tag")
    assert list(tags["verdict"][WORDS]) == ["mostly right"] * 5 + ["could be luck"]
    assert tags["AUC"]["noise"] == pytest.approx(100 * roc_auc_score(study.held_tags[:, 5], study.held_scores[:, 5]))
    assert "better than that guess" in report.overall_sentence(photos, study, trust.overall(study))
    band = trust.reliability(study).iloc[-1]
    exact = binomtest(round(band["given"] * band["pairs"] / 100), int(band["pairs"])).proportion_ci()
    assert (band["low"], band["high"]) == pytest.approx((100 * exact.low, 100 * exact.high))


@pytest.mark.parametrize("n", [3, 6, 30])
def test_pictures_that_say_nothing_get_an_honest_report(book, n):
    photos = simulated(n, signal=0)
    study = run_study(book, photos)
    tags, sentence = trust.per_tag(photos, study), report.overall_sentence(photos, study, trust.overall(study))
    assert "treat every suggestion as a guess" in sentence and f"only {n} tagged photos" in sentence
    assert set(tags["verdict"]) <= {"could be luck", "too few photos"}
    assert trust.drill(photos, study)["planted"].sum() > 0
    figures = (
        report.trust_figure(tags, trust.reliability(study)),
        report.examples(photos, suggest(photos, study.scores)),
    )
    assert all(plots.to_png(figure).startswith(b"\x89PNG") for figure in figures)


def test_which_pairs_are_proposed():
    tags = np.array([[0] * 7, [0] * 7, [1, 1, 0, 0, 0, 0, 0]], np.uint8)
    scores = np.array([[0.01, 0.02, 0, 0, 0, 0, 0], [0.99] * 6 + [0.4], [0.95, 0.3, 0.1, 0.4, 0.3, 0.2, 0.01]])
    add, review = proposals(tags, scores)
    assert [list(np.flatnonzero(row)) for row in add] == [[1], [0, 1, 2, 3, 4, 5], [3, 4, 5]]
    assert not review.any()  # no other photo has these tags
    assert np.argwhere(proposals(tags[[2, 2]], scores[[2, 1]])[1]).tolist() == [[0, 1]]
    given = np.ones((20, 1), np.uint8)
    assert np.flatnonzero(proposals(given, 1 - np.linspace(0, 0.08, 20)[:, None])[1]).tolist() == [18, 19]
    assert not proposals(given, 1 - np.linspace(0, 0.01, 20)[:, None])[1].any()


def test_ties_do_not_sink_the_guess():
    assert photo_precisions(np.eye(4, dtype=np.uint8), np.ones((4, 4))) == pytest.approx([1, 1 / 2, 1 / 3, 1 / 4])


def test_spoiling_plants_one_fault_a_photo_and_leaves_it_a_tag(tagged):
    Y = tagged[1]
    spoilt = spoil(Y, 0.1)
    assert ((spoilt > Y).sum(), (spoilt < Y).sum(), (spoilt != Y).sum(axis=1).max()) == (9, 9, 1)
    assert spoilt.any(axis=1).all()


def test_keywords_ignore_case_and_name_unknown_words():
    wanted, remark = keywords(simulated(10), "são paulo , na, noice")
    assert wanted == [2, 0] and '"noice"' in remark and "similar: noise" in remark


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


def test_the_sheet_keeps_text_as_text_and_says_when_it_is_cut(book, tmp_path, monkeypatch):
    photos = replace(simulated(40, untagged=5), title="<i>mine", ids=np.array([f'"><i>{i}' for i in range(40)]))
    study = run_study(book, photos)
    monkeypatch.setattr(sheet, "MAX_CARDS", 30)
    path, suggestions = tmp_path / "sheet.html", suggest(photos, study.scores)
    sheet.write_sheet(path, photos, study.scores, suggestions, trust.per_tag(photos, study), "")
    page = Page(path)
    assert (page.count("script"), page.count("i"), page.count("figure")) == (1, 0, 30)
    assert {*WORDS, suggestions["image"][0]} <= set(page.texts) and any("Only the 30" in text for text in page.texts)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_sheets_search_in_a_browser(book, tmp_path):
    photos = simulated(100, signal=5, untagged=30)
    study, path = run_study(book, photos), tmp_path / "sheet.html"
    sheet.write_sheet(path, photos, study.scores, suggest(photos, study.scores), trust.per_tag(photos, study), "")
    typing = 'byId("kind").value = "untagged"; byId("query").value = "sao PAULO, </scr"; '.replace("</", "<\\/")
    typing += 'byId("query").dispatchEvent(new Event("input", {bubbles: true}))'
    path.write_text(f"{path.read_text(encoding='utf-8')}<script>{typing}</script>", encoding="utf-8")
    quiet = ("gpu", "quic", "background-networking", "component-update", "sync")
    command = ["chromium", "--headless", "--no-first-run", *(f"--disable-{name}" for name in quiet), "--dump-dom"]
    command += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command += [f"--user-data-dir={tmp_path / 'profile'}", path.as_uri()]
    page = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    shown = re.findall(r"<figcaption>(.*?)</figcaption>", page)
    wanted = photos.ids[:30][photos.truth[:30, [2, 4]].all(axis=1)]
    assert len(wanted) > 1 and set(shown[: len(wanted)]) == set(wanted) and set(shown) <= set(photos.ids[:30])


def test_the_features_follow_the_parameter_and_the_extra(book, tmp_path, monkeypatch):
    write_example(tmp_path / "mine", 10)
    monkeypatch.setattr(learnt, "learnt_features", lambda pictures, ids, jobs: np.ones((len(ids), 4), np.float32))

    def features(installed, choice):
        monkeypatch.setattr(learnt, "available", lambda: installed)
        return gather(Chapter("08", data=tmp_path / "mine", features=choice)).summary()

    assert features(True, "auto").startswith("Features: learnt")
    assert features(True, "hand-made").startswith("Features: hand-made")
    assert "deep extra" in features(False, "auto")


def test_a_feature_file_works_and_too_few_tags_are_refused(book, tmp_path):
    photos = simulated(20, untagged=4)
    np.savez(tmp_path / "a.npz", X=photos.X, Y=photos.tags)
    found = gather(Chapter("08", data=tmp_path / "a.npz"))
    assert sorted(found.ids[found.untagged]) == [f"row-{i}" for i in range(4)] and found.pictures is None
    with pytest.raises(DataError, match="the pictures themselves"):
        gather(Chapter("08", data=tmp_path / "a.npz", features="learnt"))
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    (tmp_path / "tags.csv").write_text("image,tags\na.png,sky\n")
    with pytest.raises(DataError, match="tags for 1 of its images"):
        gather(Chapter("08", data=tmp_path))


def test_the_command_on_thirty_photos(empty_cache, tmp_path, monkeypatch):
    folder, out = tmp_path / "my photos", tmp_path / "out"
    write_example(folder, 30)
    (folder / "tags.csv").write_text((folder / "tags.csv").read_text().replace("sky", "=sky"))
    shutil.copy(folder / "scene-000.png", folder / "not in the table.png")
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}
    monkeypatch.setattr("signal.signal", lambda *arguments: None)
    options = ["--data", str(folder), "--out", str(out), "--jobs", "1", "-p", "features", "hand-made"]
    assert main(["run", "8", *options, "-p", "query", "grass, unicorn"]) == 0
    assert before == {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}
    table = pd.read_csv(out / "suggestions.csv")
    assert {"not in the table.png", "scene-005.png"} <= set(table["image"]) and "'=sky" in set(table["tag"])
    sources = [attributes["src"] for _, attributes in Page(out / "contact_sheet.html").elements if "src" in attributes]
    assert len(sources) == 31 and all(source.startswith("data:image/jpeg") for source in sources)
    text = (out / "08_your_own_images.ipynb").read_text(encoding="utf-8")
    assert "With only 24 tagged photos" in text and "unicorn" in text
