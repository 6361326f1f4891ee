"""Notebook 07's protocol: its measures, its defects, and when it uses learnt features."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import mmlib
from mmlib.core.defect_measures import hidden_tag_hits, wrong_tag_auc
from mmlib.datasets import learnt
from mmlib.datasets.corruption import add_noise
from mmlib.datasets.image_defects import damage_images, hide_one
from mmlib.experiments.intervals import mean_estimate
from mmlib.models.pseudo_counts import pseudo_counts


def test_the_images_shares_add_up_to_the_auc_of_all_given_tags(tagged, rng):
    clean = tagged[1]
    given, scores = add_noise(clean, 60), (clean + rng.normal(size=clean.shape)).round()
    given[:9] = clean[:9]
    found = mean_estimate(wrong_tag_auc(scores, clean, given), (given > clean).sum(axis=1))
    assert found.value == pytest.approx(roc_auc_score(clean[given > 0], scores[given > 0]))


def test_one_tag_is_hidden_wherever_another_remains(tagged):
    clean = tagged[1]
    given = hide_one(clean, 0)
    assert (given <= clean).all() and ((clean - given).sum(axis=1) == (clean.sum(axis=1) > 1)).all()


def test_given_tags_take_no_place_among_the_three_suggestions():
    given = np.array([[1, 0, 0, 0, 0]] * 3, np.uint8)
    clean = given | np.array([[0, 0, 0, 1, 0], [0, 0, 0, 0, 1], [0, 0, 0, 0, 0]], np.uint8)
    np.testing.assert_array_equal(hidden_tag_hits(np.tile([5, 4, 3, 2, 1], (3, 1)), clean, given), [1, 0, np.nan])


def test_pseudo_counts_use_training_statistics_alone():
    _, counts = pseudo_counts(np.array([[0.0, 7], [2, 7]]), np.array([[3.0, 9], [-3, 7]]))
    np.testing.assert_array_equal(counts, [[2, 0, 0, 0], [0, 0, 8, 0]])


@pytest.mark.parametrize(("defect", "classes"), [("deletion", 0), ("noise", 2)])
def test_a_defect_hits_the_stated_share_of_pairs(rng, defect, classes):
    Y = np.eye(5, dtype=np.uint8)[rng.integers(5, size=200)]
    assert sorted(damage_images(Y, defect, 30, 0).sum(axis=1)) == sorted([classes] * 60 + [1] * 140)


@pytest.mark.parametrize(
    ("wish", "change", "installed", "reason"),
    [
        ("auto", {}, True, "drawn"),
        ("learnt", {}, True, ""),
        ("auto", {"drawn": False}, True, ""),
        ("auto", {"drawn": False}, False, "deep extra"),
        ("hand-made", {"drawn": False}, True, "parameter"),
        ("auto", {"pictures": None}, True, "no pictures"),
    ],
)
def test_leaving_out_learnt_features_has_a_reason(chapter, toy, monkeypatch, wish, change, installed, reason):
    monkeypatch.setattr(learnt, "available", lambda: installed)
    found = chapter(7, features=wish).why_not_learnt(replace(toy, **{"pictures": object()} | change))
    assert reason in found and bool(found) == bool(reason)


def flipped(data):
    return replace(data, test=replace(data.test, tags=1 - data.test.tags))


def test_test_tags_never_reach_a_prediction(chapter, toy):
    notebook, data = chapter(7), replace(toy, drawn=False)
    first, second = (notebook.compare(one, ["KernelAnnotator", "Neighbour vote"]) for one in (data, flipped(data)))
    assert (first.query("method == 'Neighbour vote'")["candidates"] >= 3).tolist() == [True] * 3
    for before, after in zip(first["tags"], second["tags"], strict=True):
        assert before.sum() == 20 * notebook.book.n_tags(data) and (before != after).nnz == 0


def test_a_calibrated_rival_keeps_its_own_tags_beside_those_with_thresholds(chapter, toy):
    notebook = chapter(7)
    plain, calibrated = (notebook.compare(toy, ["FastTag-RW"], calibrate=wish).iloc[0] for wish in (False, True))
    assert (plain["tags"] != calibrated["tags"]).nnz == 0 < (plain["tags"] != calibrated["thresholds"]).nnz


def test_each_seed_chooses_on_its_own_defective_tags(chapter, toy):
    notebook, data = chapter(7), replace(toy, drawn=False)
    taggings = {seed: add_noise(data.train.tags, 70, seed) for seed in (3, 4)}
    runs = notebook.compare(data, ["Neighbour vote"], taggings)
    alone = [notebook.compare(data, ["Neighbour vote"], {seed: Y})["score"][0] for seed, Y in taggings.items()]
    assert list(runs["score"]) == alone and alone[0] != alone[1]


def test_test_keywords_never_reach_a_retriever(chapter, toy):
    notebook = chapter(7)
    pairs = notebook.paired(toy)
    train, test = pairs.splits[0]
    Y = pairs.Y.copy()
    Y[test] = 1 - Y[test]
    first, second = (
        notebook.retrieve(one, ["LCFS", "KernelRetrieval"], {0: one.Y[train]}) for one in (pairs, replace(pairs, Y=Y))
    )
    for before, after in zip(first["matches"], second["matches"], strict=True):
        np.testing.assert_array_equal(before.similarity(), after.similarity())


def test_the_record_is_the_best_published_row_of_its_kind(chapter):
    record, corel = chapter(7).record, SimpleNamespace(name="corel5k")
    assert (record(corel, "hand-made"), record(corel)) == ((45, "45 (2PKNN (ML), 2014)"), (47.8, "47.8 (NSIDML, 2016)"))
    assert record(SimpleNamespace(name="demo"))[0] is None


@pytest.mark.benchmark
def test_kernel_retrieval_beats_the_published_record_on_wiki(chapter):
    notebook = chapter(7)
    pairs = notebook.paired(mmlib.load("wiki"))
    runs = notebook.retrieve(pairs, ["KernelRetrieval"], {0: pairs.Y[pairs.splits[0][0]]})
    assert notebook.maps_on_test(pairs, runs).loc["KernelRetrieval", "average"].value >= 0.315
