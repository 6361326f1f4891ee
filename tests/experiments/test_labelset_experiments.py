"""Validation, the shared search, the simulated collection and the tables of notebook 06."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.tree import ExtraTreeRegressor

import mmlib
from mmlib.core.metrics import annotation_scores
from mmlib.core.ranking import top_indices
from mmlib.datasets.simulated import simulate
from mmlib.datasets.types import Dataset, Split
from mmlib.experiments.tuning import choose
from mmlib.experiments.validation import validation_split
from mmlib.models.labelset import LSLabel, NVLabel, RWLabel
from mmlib.models.labelset.sharing import Ranker, shared_search


@pytest.fixture
def ranker(tagged):
    X, Y = tagged
    return Ranker(X[:70], Y[:70], X[70:], shared_search(X[:70], Y[:70], X[70:], "hellinger", 50), seed=3)


def fitted_afresh(model, ranker):
    fresh = clone(model).set_params(views="hellinger").fit(ranker.X, ranker.Y)
    return fresh.rank_from(fresh.neighbours(ranker.X_new), 6)


def test_the_second_start_finds_a_separate_peak(chapter):
    heights = {(100, 0.05): 1, (10, 1.0): 2}
    method = chapter(6).METHODS["Weighted vote"]
    (found,) = choose(method, lambda model: {0: heights.get((model.n_neighbours, model.bandwidth), 0)})
    assert found["score"] == 2


@pytest.mark.parametrize("depth", [50, 500])
def test_a_reused_fit_ranks_as_a_fresh_one(chapter, tagged, depth):
    X, Y = tagged
    rank = Ranker(X[:70], Y[:70], X[70:], shared_search(X[:70], Y[:70], X[70:], "hellinger", depth))
    for start, choices in ((one.estimator, one.rungs) for one in chapter(6).CHAPTER_METHODS.values()):
        for name, value in [(name, value) for name, values in choices.items() for value in (values[0], values[-1])]:
            model = clone(start).set_params(**{name: value})
            assert np.array_equal(rank(model, 6), fitted_afresh(model, rank))


def test_a_subclass_is_fitted_with_its_own_settings(ranker):
    class Tilted(NVLabel):
        def _fit_tags(self):
            self.tilt_ = self.n_neighbours * self.frequency_ / 100

        def _scores(self, found):
            return found.votes(self.tags_) - self.tilt_

    for model in (Tilted(2), Tilted(30)):
        assert np.array_equal(ranker(model, 6), fitted_afresh(model, ranker))


def test_any_regressor_ranks_by_its_own_scores_under_the_given_seed(ranker):
    scores = ExtraTreeRegressor(random_state=3).fit(ranker.X, ranker.Y).predict(ranker.X_new)
    assert np.array_equal(ranker(ExtraTreeRegressor(), 4), top_indices(scores, 4))


def test_a_shared_fit_still_refuses_a_bad_setting(ranker):
    ranker(LSLabel(10), 6)
    with pytest.raises(ValueError, match="eta"):
        ranker(LSLabel(10, eta=2), 6)


@pytest.mark.parametrize("seed", [0, 2])
def test_settings_are_the_best_on_validation_images_whatever_the_test_images(chapter, toy, rng, seed):
    counts, (fit, held) = (1, 4, 10, 30), validation_split(70, seed=seed)
    notebook = chapter(6, f"METHODS['Mine'] = [NVLabel(k) for k in {counts}]", seeds=1, seed=seed, n_tags=6)
    notebook.METHODS["NVLabel"] = notebook.ladders(NVLabel(1), reach=3, n_neighbours=counts)
    X, Y = toy.train.features, toy.train.tags
    fits = [NVLabel(k, toy.layout).fit(X[fit], Y[fit]) for k in counts]
    scores = [annotation_scores(Y[held], model.predict(X[held], 6)) for model in fits]

    others = Split(toy.test.ids[:8], 1 - toy.test.tags[:8], {"counts": rng.random((8, 24), np.float32)})
    for data in (toy, replace(toy, test=others)):
        runs = notebook.compare(data, ["NVLabel", "Mine"])
        assert len(runs) == 4
        for run in runs.itertuples():
            assert run.model.n_neighbours == counts[np.argmax([one[notebook.GOALS[run.goal]] for one in scores])]
            assert run.ranking.shape == (len(data.test), 6)


def test_test_tags_change_no_choice_and_no_label(chapter, toy):
    notebook = chapter(6, seeds=1)
    notebook.METHODS["Ridge"] = [Ridge(1e6), Ridge(1.0)]
    flipped = replace(toy, test=replace(toy.test, tags=1 - toy.test.tags))
    one, other = (notebook.compare(data, ["Weighted vote", "Ridge"]) for data in (toy, flipped))
    assert one["model"].map(repr).tolist() == other["model"].map(repr).tolist()
    assert np.array_equal(np.stack(one["ranking"]), np.stack(other["ranking"]))
    assert [model.alpha for model in one.query("method == 'Ridge'")["model"]] == [1.0, 1.0]


def test_editing_one_method_repeats_neither_the_search_nor_another_method(chapter, toy, empty_cache):
    def stored(edit):
        chapter(6, edit, seeds=1).compare(toy, ["Weighted vote", "NVLabel"])
        return sum(path.is_file() for path in (empty_cache / "fits").rglob("*"))

    before = stored("")
    assert stored("") == before
    # One tuning, and one labelling: with a single choice, both goals have the same model.
    assert stored("METHODS['NVLabel'] = NVLabel(7)") == before + 2


def test_the_simulated_labels_have_a_long_tail():
    X, Y = simulate(3000, 400, 8)
    frequency = np.sort(Y.sum(axis=0))[::-1]
    assert X.shape == (3000, 8) and 6 < Y.sum() / 3000 < 8
    assert frequency[:40].sum() > 0.45 * frequency.sum() and np.median(frequency) > 5
    assert np.array_equal(X, simulate(3000, 400, 8)[0])


def test_the_search_and_every_method_are_timed(chapter):
    times = list(chapter(6).time_methods({"LSLabel": LSLabel(5), "RWLabel": RWLabel(9)}, 200, 30, 4, 16, 0))
    assert {one["method"]: len(one["batches"]) for one in times} == {"LSLabel": 8, "RWLabel": 8}
    assert times[0]["search"] == times[1]["search"] > 0


def test_tables_on_an_example_small_enough_to_check_by_hand(chapter):
    notebook = chapter(6, n_tags=2)
    tags = np.array([[1, 1, 0], [1, 0, 0], [1, 0, 1], [1, 1, 0]], np.uint8)
    split = Split(np.array(list("wxyz")), tags, {"v": np.eye(4, dtype=np.float32)})
    data = Dataset("toy", "Toy", ["sky", "sea", "sun"], split, split, {"v": "euclidean"})
    rankings = {"LSLabel": np.tile([0, 1], (4, 1)), "SBIA": np.tile([2, 1], (4, 1))}
    runs = pd.DataFrame(
        {"data": "Toy", "method": method, "goal": goal, "ranking": ranking}
        for method, ranking in rankings.items()
        for goal in notebook.GOALS
    )

    results = notebook.by_set_size(data, runs)
    final = notebook.at_full_size(results).loc["Toy"].droplevel("q")
    assert results["API"]["Toy", "LSLabel", 1].value == 100 and final["API"]["SBIA"].value == 37.5
    assert notebook.gain(final, "API", "SBIA").value == pytest.approx(100)
    assert notebook.span(*notebook.STATED.loc["API", "SBIA"]) == "24"
    rankings = {method: ranking[None] for method, ranking in rankings.items()}
    assert [one.value for one in notebook.habits(data, rankings).loc["LSLabel"]] == [75, 50]
    example = notebook.example(data, rankings, 2)
    assert [example[name] for name in ("image", "LSLabel", "SBIA")] == ["y", "sky*, sea", "sun*, sea"]
    assert notebook.labels(data) == "two labels"


@pytest.mark.benchmark
def test_lslabel_reaches_a_per_label_f1_of_28_on_corel():
    data = mmlib.load("corel5k")
    model = LSLabel(views=data.layout).fit(data.train.features, data.train.tags)
    assert annotation_scores(data.test.tags, model.predict(data.test.features, 6))["f1_per_label"] >= 0.28
