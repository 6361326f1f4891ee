"""Simulated collections, and notebook 08's cells to run on them."""

import numpy as np
import pytest

from mmlib.tagging import trust
from mmlib.tagging.collection import Collection
from mmlib.tagging.suggestions import suggest

WORDS = ["NA", "007", "São Paulo", "=1+1", "</script><b>$x$", "noise"]


def _simulated(n, signal=3.0, untagged=0):
    """Features that show the first five tags; the sixth is random. The first rows are untagged."""
    rng = np.random.default_rng(0)
    truth = (rng.random((n, 6)) < 0.3).astype(np.uint8)
    truth[np.arange(n), np.arange(n) % 5] = 1
    X = (signal * np.repeat(truth[:, :5], 2, axis=1) + rng.normal(size=(n, 10))).astype(np.float32)
    tags = truth * (np.arange(n) >= untagged)[:, None]
    ids = np.array([f"{i}.jpg" for i in range(n)])
    return Collection("Simulated", ids, tags, np.arange(n), WORDS, X, ((10, "euclidean"),), "simulated", truth=truth)


@pytest.fixture
def simulated():
    return _simulated


@pytest.fixture
def notebook(chapter):
    return chapter(8)


@pytest.fixture
def scored(notebook):
    """A collection's final scores for every photo and tag."""
    return lambda photos: notebook.all_scores(photos, notebook.run_all(photos).loc["final"])


@pytest.fixture
def listed(notebook):
    """The suggestions for some scores, as if no tag had a verdict yet."""
    return lambda photos, scores: suggest(photos, scores, notebook.LIMITS, np.full(len(WORDS), "too few photos"))


@pytest.fixture
def held_out(notebook):
    """A collection's held-out tags, their scores and the guess."""
    return lambda photos: notebook.held_out(photos, notebook.run_all(photos))


@pytest.fixture
def judged(notebook, held_out):
    """A collection's table of verdicts, under the notebook's limits."""
    limits = {"sure": notebook.SURE, "few": notebook.FEW, "significance": notebook.SIGNIFICANCE}
    return lambda photos: trust.per_tag(photos, *held_out(photos)[:2], **limits)
