from functools import cache

import numpy as np
import pytest

import mmlib
from mmlib.core.metrics import annotation_scores
from mmlib.datasets.benchmarks import nuswide_labels
from mmlib.datasets.loading import load_for_experiments
from mmlib.datasets.sources import at_hand, fetch_file

pytestmark = pytest.mark.benchmark
load = cache(mmlib.load)


@pytest.mark.parametrize(
    ("name", "images", "tags", "assignments"),
    [
        ("corel5k", (4500, 499), 260, (15223, 1756)),
        ("labelme", (2150, 538), 33, (9474, 2433)),
        ("iaprtc12", (17665, 1962), 291, (101188, 11053)),
        ("espgame", (18689, 2081), 268, (87553, 9774)),
        ("wiki", (2173, 693), 10, (2173, 693)),
    ],
)
def test_sizes(name, images, tags, assignments):
    data = load(name)
    assert len(set(data.vocabulary)) == tags
    for split, n, total in zip((data.train, data.test), images, assignments, strict=True):
        assert (split.tags.shape, split.tags.sum(), len(split.features)) == ((n, tags), total, n)


@pytest.mark.parametrize(
    ("name", "views", "f1", "margin"),
    [
        ("corel5k", ["DenseSift", "DenseHue", "Rgb", "Lab"], 30.0, 1.5),
        ("labelme", ["DenseSift"], 31.4, 3),
        ("iaprtc12", ["DenseHue"], 18.6, 1.5),
        ("espgame", ["DenseHue"], 16.1, 1.5),
    ],
)
def test_ten_neighbours_score_as_an_independent_prototype_did(name, views, f1, margin):
    data = load(name)
    train, test = (np.hstack([split.views[view] for view in views]) for split in (data.train, data.test))
    model = mmlib.NeighbourVote(10, [(data.train.views[view].shape[1], "hellinger") for view in views])
    scores = annotation_scores(data.test.tags, model.fit(train, data.train.tags).predict(test))
    assert 100 * scores["f1_per_label"] == pytest.approx(f1, abs=margin)


def test_corel_words_agree_with_the_separate_label_file():
    data, words = load("corel5k"), fetch_file("corel5k/words").read_text().split()
    lines = [line.split() for line in fetch_file("corel5k/training_label").read_text().splitlines()]
    listed = {line[0]: {words[int(i) - 1] for i in line[1:]} & set(data.vocabulary) for line in lines}
    for name, row in zip(data.train.ids, data.train.tags, strict=True):
        assert set(data.words(row)) == listed[name.partition("/")[2]]
    assert data.pictures(data.test.ids[0]).mode == "RGB"


def test_nuswide_labels():
    if not at_hand("nuswide"):
        pytest.skip("needs `mmlib fetch nuswide`")
    concepts, train, test = nuswide_labels()
    assert (len(concepts), train.shape, test.shape) == (81, (161789, 81), (107859, 81))
    assert np.vstack([train, test]).sum(axis=1).mean() == pytest.approx(1.87, abs=0.01)


@pytest.mark.parametrize(("name", "twins"), [("corel5k", 0), ("iaprtc12", 53), ("espgame", 211), ("wiki", 3)])
def test_experiments_see_each_row_once_unless_they_ask_for_the_standard_split(name, twins):
    standard, kept = load_for_experiments(name, standard=True), load_for_experiments(name)
    seen = {row.tobytes() for row in standard.train.features}
    assert sum(row.tobytes() in seen for row in standard.test.features) == twins
    rows = [row.tobytes() for split in (kept.train, kept.test) for row in split.features]
    assert len(rows) == len(set(rows)) and set(rows) == seen | {row.tobytes() for row in standard.test.features}
    assert len(kept.train) == len(seen) and kept.title == standard.title and bool(kept.notes) == bool(twins)
