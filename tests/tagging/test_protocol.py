"""Notebook 08's choice of a model, and what may reach it."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import label_ranking_average_precision_score


def test_untagged_photos_change_nothing_that_is_learnt_or_measured(simulated, scored, held_out):
    photos = simulated(90, untagged=30)
    fewer = replace(photos, ids=photos.ids[30:], tags=photos.tags[30:], X=photos.X[30:])
    given, scores, _ = held_out(photos)
    assert len(given) == 60 and given.any(axis=1).all()
    assert np.array_equal(scores, held_out(fewer)[1])
    assert np.array_equal(scored(photos)[30:], scored(fewer))


def test_a_held_out_photos_tags_never_reach_its_scores(simulated, held_out):
    photos = simulated(50)
    first = np.random.default_rng(0).permutation(50)[:10]
    changed = photos.tags.copy()
    changed[first] = np.roll(changed[first], 1, axis=1)
    a, b = held_out(photos)[1], held_out(replace(photos, tags=changed))[1]
    assert np.array_equal(a[:10], b[:10]) and not np.allclose(a, b)


def test_the_votes_merit_is_that_of_refitting_without_each_photo(simulated, notebook):
    photos = simulated(25)
    X, Y, rows = photos.X, photos.tags, np.arange(25)
    scores = []
    for i in rows:
        nearest = np.argsort(np.linalg.norm(X - X[i], axis=1))[1:11]
        scores.append(1 / np.arange(1, 11) @ Y[nearest] + np.delete(Y, i, axis=0).mean(axis=0))
    merit = notebook.run_all(photos).loc["final", "precisions"]["Neighbour vote"]
    assert merit.mean() == pytest.approx(label_ranking_average_precision_score(Y, np.array(scores)), abs=1e-3)


def test_the_seed_moves_the_folds_and_the_planted_mistakes(simulated, chapter):
    first, second = (chapter(8, seed=seed).run_all(simulated(30)) for seed in (0, 1))
    assert set(first.loc["held-out", "new"].iloc[0]) != set(second.loc["held-out", "new"].iloc[0])
    assert not np.array_equal(first.loc["planted", "Y"], second.loc["planted", "Y"])


def test_a_large_collection_stops_once_enough_photos_are_held_out(simulated, notebook, held_out):
    notebook.ENOUGH_HELD_OUT = 6
    assert [len(part) for part in held_out(simulated(30))] == [6, 6, 6]
