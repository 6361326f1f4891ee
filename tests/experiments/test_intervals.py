import numpy as np
import pytest

from mmlib.core.metrics import annotation_scores
from mmlib.experiments.claims import verdict
from mmlib.experiments.intervals import annotation_estimates, mean_estimate


def test_a_means_interval_matches_the_normal_theory(rng):
    values = rng.normal(size=900)
    estimate = mean_estimate(values)
    assert estimate.value == pytest.approx(values.mean())
    assert estimate.high - estimate.low == pytest.approx(2 * 1.96 * values.std() / 30, rel=0.15)


def test_differences_are_paired(rng):
    values = rng.normal(size=(3, 200))
    gain = mean_estimate(values + 0.01) - mean_estimate(values)
    assert [gain.low, gain.value, gain.high] == pytest.approx([0.01] * 3)


def test_disagreeing_seeds_widen_the_interval():
    estimate = mean_estimate(np.repeat([[0.0], [1], [2], [3], [4]], 50, axis=1))
    assert estimate.low < 1.2 and estimate.high > 2.8


def test_weights_and_missing_images():
    assert mean_estimate([1, np.nan, 4], [2, 5, 1]).value == pytest.approx(2)


def test_two_equally_good_methods_rarely_get_a_verdict(rng):
    def noisy(truth):
        return annotation_estimates(truth, [truth ^ (rng.random(truth.shape) < 0.1)])["f1_per_label"]

    truths = [rng.random((150, 12)) < np.geomspace(0.4, 0.02, 12) for _ in range(100)]
    gains = [noisy(truth) - noisy(truth) for truth in truths]
    assert 88 <= sum(verdict(gain.low, gain.high) == "inconclusive" for gain in gains) < 100


def test_the_value_is_the_mean_over_seeds(tagged, rng):
    truth, predictions = tagged[1], rng.random((3, 90, 12)) < 0.4
    expected = np.mean([annotation_scores(truth, one)["f1_per_label"] for one in predictions])
    assert annotation_estimates(truth, predictions)["f1_per_label"].value == pytest.approx(expected)
