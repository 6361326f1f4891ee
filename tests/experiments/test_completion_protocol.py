"""Notebook 04's protocol: what may reach a model or a choice, and what the controls and tables compute."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge

from mmlib.core.metrics import annotation_scores
from mmlib.core.ranking import top_k
from mmlib.datasets.corruption import add_noise
from mmlib.experiments.results import values
from mmlib.models.completion import TMC, FastTag
from mmlib.models.completion.shared import SharedFits, lazy_relatedness

NAMES = ["TMC", "TMC-RW", "FastTag", "FastTag-LOO"]


@pytest.fixture
def notebook(chapter):
    """The notebook with one trial, five tags per image and no kernel map."""
    found = chapter(4, 'METHODS["Mine"] = candidates(FastTag(), rarity=[0, 1])', seeds=1, seed=3, n_tags=5)
    found.features = lambda data: (data.train.features, data.test.features)
    return found


@pytest.fixture
def fits(toy):
    X, noisy = toy.train.features, add_noise(toy.train.tags, 50)
    return SharedFits(X, noisy, *lazy_relatedness(X, [noisy]))


def test_each_trial_has_its_own_validation_images_and_only_half_are_damaged(chapter, toy, rng):
    notebook = chapter(4, seeds=3)
    (part,) = notebook.validation_images(replace(toy, train=toy.train.take(np.arange(60)), drawn=False))
    damaged, hidden = (np.concatenate([own[task] for own in part["judges"].values()]) for task in notebook.TASKS)
    assert len(set(hidden)) == len(set(damaged)) == 12 and sorted([*part["seen"], *hidden]) == list(range(60))
    assert set(damaged) < set(part["seen"]) and list(part["judges"]) == [0, 1, 2]
    tags = (rng.random((60, 100)) < 0.2).astype(np.uint8)
    for defect, sign in (("deletion", -1), ("noise", 1)):
        change = sign * (notebook.damaged_again(tags, damaged, defect).astype(int) - tags)
        assert change.min() == 0 and change[damaged].sum() == change.sum() > 50


def test_tags_that_the_defect_removed_cannot_reach_the_settings(notebook, toy):
    taggings, methods = notebook.defective(toy, [50]).query("defect == 'deletion'"), notebook.named(*NAMES, "Mine")
    inverted = replace(toy, train=replace(toy.train, tags=1 - toy.train.tags))
    one, other = (notebook.tuned(data, methods, taggings)["settings"].tolist() for data in (toy, inverted))
    assert one == other and len(one) == 10


def test_a_weighted_model_differs_from_the_unweighted_one_in_its_penalties_alone(notebook, toy):
    taggings = notebook.defective(toy, [50]).query("defect == 'noise'")
    chosen = notebook.tuned(replace(toy, drawn=False), notebook.named(*NAMES), taggings).set_index(["method", "task"])
    for task in notebook.TASKS:
        for plain, weighted in (NAMES[:2], NAMES[2:]):
            one, other = (chosen["model"][name, task].get_params() for name in (plain, weighted))
            assert {name for name in one if one[name] != other[name]} - {"visual_share"} == {"reweight"}
    assert chosen["model"]["TMC", "completion"].get_params() != notebook.MODELS["TMC"].get_params()


def test_the_grid_reports_what_the_public_estimators_give(notebook, toy):
    runs = notebook.compare(toy, notebook.named("TMC-RW", "FastTag-RW"), [50]).query("defect == 'noise'")
    found, noisy = notebook.scored(toy, runs), add_noise(toy.train.tags, 50, 3)
    assert len(runs) == 4
    for run in runs.itertuples():
        model = clone(run.model).fit(toy.train.features, noisy)
        if run.task == "completion":
            expected = annotation_scores(toy.train.tags, top_k(model.completed_))
        else:
            expected = annotation_scores(toy.test.tags, model.predict(toy.test.features))
        measured = found.loc[(run.task, "noise", 50, run.method), "F1-macro"]
        assert measured.value == pytest.approx(100 * expected["mean_label_f1"])


def test_test_tags_change_the_annotation_scores_and_nothing_else(notebook, toy):
    both = toy, replace(toy, test=replace(toy.test, tags=toy.test.tags[::-1]))
    one, other = runs = [notebook.compare(data, notebook.named("FastTag-RW", "Mine"), [50]) for data in both]
    assert one["settings"].equals(other["settings"])
    assert all((a != b).nnz == 0 for a, b in zip(one["tags"], other["tags"], strict=True))
    one, other = (values(found) for found in map(notebook.scored, both, runs, strict=True))
    assert set(one[(one != other).any(axis=1)].index.get_level_values("task")) == {"annotation"}


def test_the_oracle_marks_exactly_the_defects(notebook, toy, fits):
    oracle = TMC(reweight="oracle")
    found = notebook.fits_on(fits.X, fits.Y, fits.related, 0, notebook.clean_for(toy, oracle))
    np.testing.assert_array_equal(found.penalties(oracle) < 1, toy.train.tags != fits.Y)
    assert all(notebook.clean_for(toy, model) is None for model in notebook.METHODS.values())


def test_penalty_profiles_hold_each_kinds_mean(notebook, toy, fits):
    profiles = pd.DataFrame(notebook.penalty_profiles(fits.X, toy.train.tags, 50, 0))
    profiles = profiles.query("defect == 'noise' and weighting == 'Relatedness, π = 0.5'").set_index("entries")
    penalties = TMC(True).fit(fits.X, fits.Y).penalties_[toy.train.tags < fits.Y]
    assert profiles.loc["wrong", "histogram"][0].sum() == len(penalties)
    assert profiles.loc["wrong", "mean"].value == pytest.approx(penalties.mean())
    assert "missing" not in profiles.index


def test_the_search_climbs_from_the_best_start_and_tmc_annotates_with_the_matrix_that_it_completed(notebook):
    def judge(trial, task, model):
        return {
            trial: -abs(model.sparsity - 3)
            - (model.cooccurrence < 50)
            - abs(model.shrinkage - 2) * (task == "annotation")
        }

    notebook.judge_on = lambda *_: judge
    starts = {(0, task): [TMC(sparsity=1), TMC(cooccurrence=99, sparsity=1)] for task in notebook.TASKS}
    rungs = {"completion": {"sparsity": range(6)}, "annotation": {"shrinkage": range(6)}}
    completion, annotation = (row["model"] for row in notebook.search(starts, rungs, *[None] * 6, {0: None}, 5))
    assert (completion.cooccurrence, completion.sparsity, completion.shrinkage) == (99, 3, TMC().shrinkage)
    assert (annotation.cooccurrence, annotation.sparsity, annotation.shrinkage) == (99, 3, 2)


def test_a_gain_bought_with_the_other_f1_is_not_clear(notebook):
    rows = [
        ("A", "F1-macro", 3, 2),
        ("A", "example F1", 1, 0.5),
        ("B", "F1-macro", 9, 8),
        ("B", "example F1", -4, -5),
    ]
    gains = pd.DataFrame(rows, columns=["method", "metric", "gain", "low"]).assign(data="D", defect="noise")
    assert list(notebook.clear_gains(gains, 2)) == ["D, noise: A +3.0"]


def test_a_regressor_completes_with_the_observed_tags_first_and_then_by_its_scores(fits):
    scores = Ridge().fit(fits.X, fits.Y).predict(fits.X)
    order = np.argsort(fits.completed(Ridge(), np.arange(len(scores))), axis=1)
    np.testing.assert_array_equal(order, np.lexsort((scores, fits.Y), axis=1))


def test_models_that_differ_only_after_the_fit_share_it(fits, monkeypatch):
    models = [FastTag(True, blend=blend) for blend in (0.1, 0.8)]
    expected = [clone(model).fit(fits.X, fits.Y).completed_ for model in models]
    np.testing.assert_allclose(fits.completed(models[0], np.arange(70)), expected[0], atol=1e-6)
    monkeypatch.setattr(FastTag, "fit", None)
    np.testing.assert_allclose(fits.completed(models[1], np.arange(70)), expected[1], atol=1e-6)
