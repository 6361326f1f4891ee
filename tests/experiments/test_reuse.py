"""Fits in a grid share their common steps, and give what they give alone."""

import numpy as np
import pytest
from sklearn.base import clone

import mmlib
from mmlib.core import reuse
from mmlib.experiments.grid import run_grid

CALLS = []


@pytest.fixture(autouse=True)
def nothing_kept(monkeypatch):
    monkeypatch.setattr(reuse, "_kept", {})
    CALLS.clear()


def doubled(values):
    CALLS.append(values)
    return 2 * values


def scores(model, X, Y):
    return clone(model).fit(X, Y).decision_function(X[:20] + 1)


def test_a_step_runs_once_in_a_grid_only_and_each_fit_gets_its_own_copy():
    with reuse.IN_GRID.set(True):
        for _ in range(3):
            found = reuse.reused(doubled, np.arange(3))
            assert found.tolist() == [0, 2, 4]
            found[:] = -1
        assert reuse.reused(doubled, np.arange(1, 4)).tolist() == [2, 4, 6]
    assert len(CALLS) == 2
    reuse.reused(doubled, np.arange(3))
    assert len(CALLS) == 3


def test_the_oldest_results_make_room(monkeypatch):
    monkeypatch.setattr(reuse, "_MOST_BYTES", 20_000)
    with reuse.IN_GRID.set(True):
        for value in (1.0, 2.0, 3.0, 3.0, 2.0, 1.0):
            reuse.reused(doubled, np.full(1000, value))
    assert [values[0] for values in CALLS] == [1, 2, 3, 1]


@pytest.mark.parametrize(
    "models",
    [
        [mmlib.CorrLDA(4), mmlib.SCTMBin(4), mmlib.CorrLDA(4, start_iter=3)],
        [mmlib.TagProp(k, learn, [(6, "euclidean"), (6, "manhattan")]) for k in (5, 9) for learn in (False, True)],
        [mmlib.TwoPassKNN(2, decay, True, step=step) for decay in (10, 30) for step in (0.4, 1.2)],
        [mmlib.FastTag(True), mmlib.TMC(True), mmlib.FastTag(ridge=1), mmlib.FastTag(dropout=0.5)],
    ],
    ids=lambda models: type(models[0]).__name__,
)
def test_sharing_changes_no_score(rng, models):
    X, taggings = rng.poisson(3, (80, 12)), rng.random((2, 80, 6)) < 0.3
    cases = [{"model": model, "Y": Y} for model in models for Y in taggings]
    for found, case in zip(run_grid(scores, cases, {"X": X}, jobs=1), cases, strict=True):
        np.testing.assert_array_equal(found, scores(X=X, **case))
    assert reuse._kept
