"""Chapter 3's protocol, run from its notebook: deletion, latent precision, and what the experiments may see."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mmlib import OneVsAllSVM, StructuredSVM
from mmlib.core.locations import BOOK
from mmlib.core.metrics import annotation_scores
from mmlib.core.ranking import top_k
from mmlib.datasets.corruption import delete_tags
from mmlib.experiments.tables import published
from mmlib.models.svm.sets import recovery

STAGES = {"image": StructuredSVM("image")}


@pytest.fixture
def notebook(chapter):
    return chapter(3, seeds=2, n_tags=5)


def test_deletion_keeps_the_ceiling_in_whole_numbers():
    Y = np.ones((1, 10), np.uint8)
    assert [delete_tags(Y, rate).sum() for rate in (0, 10, 70, 100)] == [10, 9, 3, 1]


def test_an_oracle_recovers_every_deleted_tag(tagged):
    clean = tagged[1].copy()
    clean[0] = 0
    given = delete_tags(clean, 50)
    lost = (clean > given).any(axis=1)
    found = recovery(clean.astype(float), clean, given)
    assert (found[lost] == 1).all() and np.isnan(found[~lost]).all()
    assert np.nanmax(recovery(1.0 - clean, clean, given)) < 1


def test_coverage_is_exactly_zero_at_ten_percent(notebook, rng):
    clean = (rng.random((80, 20)) < rng.random((80, 1))).astype(np.uint8)
    X = clean + rng.normal(0, 0.3, clean.shape)

    def coverage(rate):
        _, stage = notebook.svm_trial(OneVsAllSVM(), STAGES, rate, 0, X, X, clean, 5, False)
        return np.nanmean(stage["coverage"])

    assert (delete_tags(clean, 10) != clean).any()
    assert coverage(10) == 0 and coverage(70) > 0.3


def test_deleted_tags_never_reach_a_model(notebook, tagged):
    X, clean = tagged
    given = delete_tags(clean, 50)
    notebook.delete_tags = lambda *_: given
    runs = [list(notebook.svm_trial(OneVsAllSVM(), STAGES, 50, 0, X, X, Y, 5, True))[1] for Y in (clean, given)]
    np.testing.assert_array_equal(*(run["scores"] for run in runs))


def test_test_tags_change_no_setting_and_no_prediction(notebook, toy, monkeypatch, tmp_path):
    ours = notebook.compare(toy, ["OVA-SVM", "2PKNN"], [50])
    monkeypatch.setenv("MMLIB_CACHE", str(tmp_path / "another"))
    other = notebook.compare(replace(toy, test=replace(toy.test, tags=1 - toy.test.tags)), ["OVA-SVM", "2PKNN"], [50])
    assert ours[["method", "settings", "stages"]].map(repr).equals(other[["method", "settings", "stages"]].map(repr))
    assert ours["method"].nunique() == 8 and not any((a != b).nnz for a, b in zip(ours.tags, other.tags, strict=True))


def test_seeds_delete_different_tags_and_scores_are_their_mean(notebook, toy):
    runs, notebook.DATA = notebook.compare(toy, ["JEC"], [70]), {toy.title: toy}
    assert (runs["tags"][0] != runs["tags"][1]).nnz
    f1 = [annotation_scores(toy.test.tags, tags)["f1_per_label"] for tags in runs["tags"]]
    assert notebook.on_test(runs)["f1_per_label"].value == pytest.approx(100 * np.mean(f1))


def test_editing_a_method_refits_it_alone_and_a_new_kernel_refits_nothing(chapter, toy, empty_cache):
    def fits(sign):
        """How many results a fresh notebook adds to the cache, and its F1 for the reader's method."""
        mine = f"""
class Mine:
    def fit(self, X, Y):
        self.weights = X.T @ Y
    def predict(self, X):
        return {sign} X @ self.weights
METHODS["Mine"] = Mine()"""
        notebook, before = chapter(3, mine, seeds=2), len(list(empty_cache.glob("fits/*")))
        runs, notebook.DATA = notebook.compare(toy, ["JEC", "Mine"], [0, 50]), {toy.title: toy}
        f1 = notebook.on_test(runs.query("method == 'Mine'"))["f1_per_label"].value
        return len(list(empty_cache.glob("fits/*"))) - before, f1

    _, right = fits("+")
    assert fits("+") == (0, right)
    refitted, wrong = fits("-")
    assert refitted == 4 and wrong < right / 2  # one validation, one fit without deletion, and two seeds with it


def test_the_stand_in_comes_nearest_to_the_density_of_nuswide(notebook, toy):
    gaps = {rate: abs(delete_tags(toy.train.tags, rate).sum() / 70 - 1.8) for rate in (0, 10, 30, 50, 70, 90)}
    assert notebook.stand_in_rate(toy) == min(gaps, key=gaps.get)


def test_hamming_loss_follows_from_the_hits(tagged, rng):
    truth = tagged[1]
    predicted = top_k(rng.random(truth.shape))
    expected = (5 + truth.sum(axis=1).mean() - 2 * (truth & predicted).sum(axis=1).mean()) / 12
    assert annotation_scores(truth, predicted)["hamming_loss"] == pytest.approx(expected)


def test_every_published_method_is_run_and_searched(notebook):
    assert set(published("table_3_2")["method"]) <= {*notebook.METHODS, notebook.FLAT, notebook.PROPOSED}
    assert min(len(values) for method in notebook.METHODS.values() for values in method.rungs.values()) >= 5


def test_the_two_losses_share_every_other_setting(notebook, toy):
    for stages in notebook.with_stages(toy, notebook.tuned(toy, ["OVA-SVM"]))["stages"]:
        for flat, image in [(notebook.FLAT, notebook.PROPOSED), (notebook.PRINTED_FLAT, notebook.PRINTED_IMAGE)]:
            assert stages[flat].get_params() == stages[image].get_params() | {"loss": "flat"}


def test_claims_point_the_way_of_their_words():
    folder = BOOK / "figures/03_incomplete_labeling"
    claims, curves = pd.read_csv(folder / "claims.csv"), pd.read_csv(folder / "fig_3_5.csv")
    F1 = curves.query("metric == 'F1' and `deletion (%)` > 0").groupby(["data", "method"])["value"].mean().unstack()
    effects = claims[claims["test"] == "F1 at 10-90%, OVA-SVM, repaired"].set_index("data")
    np.testing.assert_allclose(effects["measured"], (F1["SSVM (image)"] - F1["OVA-SVM"])[effects.index], atol=0.11)
    assert len(effects) == 2
