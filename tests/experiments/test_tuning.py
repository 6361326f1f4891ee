"""Choosing settings: each seed's validation images, the climb, and the check of a grid's edges."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from mmlib import JEC, TwoPassKNN
from mmlib.core.errors import DataError
from mmlib.experiments.chapter import PUBLISHING, Chapter
from mmlib.experiments.edges import open_edges
from mmlib.experiments.selection import best, candidates, cases, climb
from mmlib.experiments.tuning import choose, ladders, shortened, with_settings
from mmlib.experiments.validation import validation_shares


@given(n=st.integers(8, 200), first=st.integers(0, 7), count=st.integers(1, 7))
def test_a_seeds_validation_images_are_its_own_whatever_the_other_seeds(n, first, count):
    parts = validation_shares(n, range(first, first + count))
    assert [seed for part in parts for seed in part["shares"]] == list(range(first, first + count))
    for part in parts:
        rows = np.concatenate([part["fit"], *(part["held"][own] for own in part["shares"].values())])
        assert len(set(rows)) == len(rows)
        for seed, own in part["shares"].items():
            (alone,) = validation_shares(n, [seed])
            assert len(own) and list(alone["held"][alone["shares"][seed]]) == list(part["held"][own])


@given(seed=st.integers(0, 10**6), reach=st.integers(1, 4))
def test_a_climb_ends_where_no_move_within_reach_helps(seed, reach):
    heights, asked = np.random.default_rng(seed).random((5, 5)), []

    def score(at):
        asked.append((at["a"], at["b"]))
        return heights[asked[-1]]

    a, b = climb(score, {"a": 2, "b": 0}, {"a": range(5), "b": [4, 2, 0, 1, 3]}, reach=reach).values()
    assert heights[a, b] == heights[a, max(b - reach, 0) : b + reach + 1].max()
    assert heights[a, b] == heights[max(a - reach, 0) : a + reach + 1, b].max()
    assert len(asked) == len(set(asked))


def test_a_climb_ignores_ties_and_gains_within_its_margin():
    assert climb(lambda at: min(at["a"], 2), {"a": 0}, {"a": [1, 2, 3]}) == {"a": 2}
    assert climb(lambda at: at["a"] / 10, {"a": 0}, {"a": [1, 2, 3]}, margin=0.5) == {"a": 0}


def test_each_seed_climbs_to_its_own_peak_and_no_model_is_judged_twice():
    asked = []

    def judge(model):
        asked.append(model.n_neighbours)
        return {seed: -abs(model.n_neighbours - peak) for seed, peak in {4: 7, 5: 3, 6: 8}.items()}

    chosen = pd.DataFrame(choose(ladders(JEC(5), n_neighbours=range(1, 1000)), judge))
    assert chosen[["seed", "score", "settings"]].values.tolist()[1] == [5, 0, "n_neighbours 3"]
    assert [model.n_neighbours for model in chosen["model"]] == [7, 3, 8] and sorted(asked) == list(range(2, 10))


def test_a_second_start_finds_a_separate_peak_beyond_missing_scores():
    def judge(model):
        return {0: {1: 0.5, 5: 0.9}.get(model.alpha, np.nan)}

    one, two = (next(choose(ladders(Ridge(1), starts, alpha=range(7)), judge)) for starts in ([{}], [{}, {"alpha": 4}]))
    assert (one["model"].alpha, two["model"].alpha) == (1, 5)
    with pytest.raises(DataError, match="No candidate of Ridge"):
        list(choose([Ridge(2), Ridge(3)], judge))


def test_a_list_is_tried_in_full_and_the_first_wins_a_tie():
    (found,) = choose([JEC(1), Ridge(), JEC(9), JEC(3)], lambda model: {0: getattr(model, "n_neighbours", 0) > 2})
    assert found["model"].n_neighbours == 9 and found["candidates"] == 4


def test_a_fixed_setting_is_no_longer_searched():
    method = ladders(TwoPassKNN(), decay=[10, 30], n_neighbours=[2, 5])
    fixed = with_settings(method, decay=7)
    assert fixed.estimator.decay == 7 and list(fixed.rungs) == ["n_neighbours"] and method.estimator.decay == 30
    assert list(shortened(method).rungs) == ["decay"]


def chosen_from(scores):
    return best(cases({"JEC": candidates(JEC(), n_neighbours=scores)}).assign(score=list(scores.values())))


@pytest.mark.parametrize(
    ("scores", "edges"),
    [
        ({3: 0.1, 5: 0.2, 10: 0.3}, 1),
        ({10: 0.1, 3: 0.3, 5: 0.2}, 1),
        ({3: 0.1, 5: 0.3, 10: 0.2}, 0),
        ({3: 0.1, 5: 0.297, 10: 0.3}, 0),
        ({1: 0.3, 5: 0.2, 10: 0.1}, 0),
        ({3: 0.3}, 0),
    ],
    ids=["top", "bottom", "inside", "flat", "natural", "no choice"],
)
def test_an_edge_counts_only_if_the_score_still_rises_there(scores, edges):
    assert len(list(open_edges(chosen_from(scores).iloc[0], {"n_neighbours": 1}))) == edges


def test_a_climb_that_runs_off_its_ladder_has_an_edge():
    def judge(model):
        return {0: model.decay - abs(model.n_neighbours - 5)}

    (found,) = choose(ladders(TwoPassKNN(), decay=[20, 30, 45], n_neighbours=[2, 5, 9]), judge)
    assert [edge.split()[:2] for edge in open_edges(found, {})] == [["decay", "45"]]


@pytest.mark.parametrize("variable", [PUBLISHING, "MMLIB_EXPECTED"])
def test_an_edge_fails_the_committed_run_and_is_a_note_in_any_other(variable, tmp_path, monkeypatch, capsys):
    chosen = chosen_from({3: 0.1, 5: 0.2})
    Chapter("09_test", out=tmp_path).check_edges(chosen, "Toy")
    assert "JEC: n_neighbours 5 is at the edge" in capsys.readouterr().out
    monkeypatch.setenv(variable, str(tmp_path))
    with pytest.raises(AssertionError, match="on Toy, a wider grid"):
        Chapter("09_test", out=tmp_path).check_edges(chosen, "Toy")
