"""How far the suggestions can be trusted, measured on photos that the model did not see."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from mmlib.core.metrics import ratio, row_auc
from mmlib.core.retrieval import average_precisions
from mmlib.tagging.collection import Collection
from mmlib.tagging.suggestions import Limits, proposals

VERDICTS = ("mostly right", "check each one", "could be luck", "too few photos")


def _exact_interval(hits: np.ndarray, tries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's 95% interval of a share, which stays valid for a handful of tries."""
    low, high = stats.beta.ppf(0.025, hits, tries - hits + 1), stats.beta.ppf(0.975, hits + 1, tries - hits)
    return np.nan_to_num(low, nan=0), np.nan_to_num(high, nan=1)


def _percent(hits: ArrayLike, tries: ArrayLike) -> np.ndarray:
    hits, tries = np.asarray(hits), np.asarray(tries)
    return np.where(tries > 0, 100 * ratio(hits, tries), np.nan)


def photo_precisions(Y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each photo's average precision. Ties go by vocabulary order, or the many equally rare tags would sink a guess."""
    return average_precisions(Y, scores.astype(np.float64) - 1e-13 * np.arange(Y.shape[1]))


def per_tag(
    photos: Collection, given: np.ndarray, scores: np.ndarray, *, sure: float, few: int, significance: float
) -> pd.DataFrame:
    """Each tag's AUC, precision and recall (%) and its verdict, from held-out photos' tags and scores; commonest first.

    Precision and recall count scores from ``sure``. An AUC needs ``few`` photos with the tag and as many without, and
    beats chance if random scores would reach it with a probability below ``significance``.
    """
    truth, suggested = given == 1, scores >= sure
    positives, made, hits = truth.sum(axis=0), suggested.sum(axis=0), (truth & suggested).sum(axis=0)
    negatives, auc = len(truth) - positives, row_auc(truth.T, scores.T)
    enough = np.minimum(positives, negatives) >= few
    spread = np.sqrt((len(truth) + 1) / np.maximum(12 * positives * negatives, 1))  # of the AUC of random scores
    informed = auc > 0.5 + stats.norm.isf(significance) * spread
    precise = _exact_interval(hits, made)[0] > 0.5
    # A tag on nearly every photo is mostly right even if there are too few others to tell it from.
    usual = _exact_interval(positives, np.full_like(positives, len(truth)))[0] > 0.5
    verdict = np.select([precise & (informed | usual), ~enough, informed], [0, 3, 1], default=2)
    table = pd.DataFrame(
        {
            "tag": photos.vocabulary,
            "photos": photos.tags.sum(axis=0, dtype=np.int64),
            "AUC": np.where(enough, 100 * auc, np.nan),
            "precision": np.where(positives >= few, _percent(hits, made), np.nan),
            "recall": np.where(positives >= few, _percent(hits, positives), np.nan),
            "verdict": np.array(VERDICTS)[verdict],
        }
    )
    return table.sort_values("photos", ascending=False, kind="stable", ignore_index=True)


def reliability(given: np.ndarray, scores: np.ndarray, edges: Sequence[float]) -> pd.DataFrame:
    """For each band of scores between ``edges``, the share (%) of photo and tag pairs where that tag was given."""
    tries = np.histogram(scores, edges)[0]
    hits = np.histogram(scores[given == 1], edges)[0]
    low, high = (100 * bound for bound in _exact_interval(hits, tries))
    centres = 50 * np.add(edges[1:], edges[:-1])
    return pd.DataFrame({"score": centres, "pairs": tries, "given": _percent(hits, tries), "low": low, "high": high})


def caught(given: np.ndarray, planted: np.ndarray, scores: np.ndarray, limits: Limits) -> pd.DataFrame:
    """How many of the mistakes in ``planted``, a spoilt copy of ``given``, reach the list with its ``scores``."""
    add, review = proposals(planted, scores, limits)
    kinds = {"hidden tag": (given > planted, add), "wrong tag": (planted > given, review)}
    return pd.DataFrame(
        {"mistake": name, "planted": mask.sum(), "listed (%)": _percent((mask & listed).sum(), mask.sum()).item()}
        for name, (mask, listed) in kinds.items()
    )


def against_truth(photos: Collection, scores: np.ndarray, limits: Limits) -> pd.DataFrame:
    """For the example alone: how many suggestions from ``limits.sure`` are right, and how many faults they mend."""
    assert photos.truth is not None
    (add, review), untagged = proposals(photos.tags, scores, limits), ~photos.tags.any(axis=1, keepdims=True)
    missing, wrong = photos.truth > photos.tags, photos.tags > photos.truth
    kinds = {
        "add, to untagged photos": (add & untagged & (scores >= limits.sure), missing & untagged),
        "add, to tagged photos": (add & ~untagged & (scores >= limits.sure), missing & ~untagged),
        "review": (review & (1 - scores >= limits.sure), wrong),
    }
    rows = []
    for name, (made, needed) in kinds.items():
        right, found = (_percent((made & needed).sum(), total.sum()).item() for total in (made, needed))
        rows.append({"action": name, "right (%)": right, "faults": needed.sum(), "faults found (%)": found})
    return pd.DataFrame(rows)
