"""Annotation metrics, as fractions (``n_plus`` is a count). ``docs/metrics.md`` maps them to the sources' names.

Per-label means run over the whole vocabulary: a tag that is never predicted has precision 0, and one that
never occurs has recall 0. Per-image means leave out images without a true tag.
"""

import numpy as np
from scipy import sparse

from mmlib.core.checks import check_choice, check_columns, check_tags
from mmlib.core.retrieval import mean_average_precision


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """``top / bottom``, and 0 where ``bottom`` is 0."""
    top, bottom = np.broadcast_arrays(top, bottom)
    return np.divide(top, bottom, out=np.zeros(top.shape), where=bottom != 0)


def _f1(precision: np.ndarray, recall: np.ndarray) -> np.ndarray:
    return ratio(2 * precision * recall, precision + recall)


def _check_pair(truth: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    check_columns(predicted, getattr(truth, "columns", ()), "predicted")
    truth, predicted = check_tags(truth, name="truth"), check_tags(predicted, name="predicted")
    if truth.shape != predicted.shape:
        raise ValueError(f"The truth has shape {truth.shape}, but the prediction has shape {predicted.shape}.")
    return truth, predicted


def weighted_scores(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """``annotation_scores`` for each row of ``weights`` (draws x images), which counts each image's copies."""
    truth, predicted = _check_pair(truth, predicted)
    matrices = [sparse.csr_array(matrix).astype(np.float64) for matrix in (truth & predicted, predicted, truth)]

    hits, made, true = (weights @ matrix for matrix in matrices)  # draws x tags
    label_p, label_r = ratio(hits, made), ratio(hits, true)
    p_label, r_label, f_label = (x.mean(axis=1) for x in (label_p, label_r, _f1(label_p, label_r)))
    n_plus = (hits > 0).sum(axis=1)
    all_hits, all_marks = hits.sum(axis=1), (made + true).sum(axis=1)

    hits, made, true = (matrix.sum(axis=1) for matrix in matrices)  # images
    tagged = weights @ (true > 0)
    image_p, image_r = ratio(hits, made), ratio(hits, true)
    p_image, r_image, f_image = (ratio(weights @ x, tagged) for x in (image_p, image_r, _f1(image_p, image_r)))
    return {
        "precision_per_label": p_label,
        "recall_per_label": r_label,
        "f1_per_label": _f1(p_label, r_label),
        "mean_label_f1": f_label,
        "precision_per_image": p_image,
        "recall_per_image": r_image,
        "f1_per_image": _f1(p_image, r_image),
        "mean_image_f1": f_image,
        "pooled_f1": ratio(2 * all_hits, all_marks),
        "n_plus": n_plus,
        "vocabulary_coverage": n_plus / truth.shape[1],
        "hamming_loss": ratio(all_marks - 2 * all_hits, weights.sum(axis=1) * truth.shape[1]),
    }


def annotation_scores(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Every metric of a 0/1 prediction (images x tags).

    ``f1_per_label`` and ``f1_per_image`` are harmonic means of the averaged precision and recall;
    ``mean_label_f1`` and ``mean_image_f1`` average each tag's or image's own F1.
    """
    scores = weighted_scores(truth, predicted, np.ones((1, np.shape(truth)[0])))
    return {name: float(values[0]) for name, values in scores.items()}


def tag_scores(truth: np.ndarray, predicted: np.ndarray) -> dict[str, np.ndarray]:
    """Each tag's own ``precision``, ``recall`` and ``f1``."""
    truth, predicted = _check_pair(truth, predicted)
    hits = (truth & predicted).sum(axis=0)
    precision, recall = ratio(hits, predicted.sum(axis=0)), ratio(hits, truth.sum(axis=0))
    return {"precision": precision, "recall": recall, "f1": _f1(precision, recall)}


def latent_label_precision(deleted: np.ndarray, latent: np.ndarray) -> np.ndarray:
    """Chapter 3's latent precision for each image: the share of its latent labels that had been deleted from it.

    NaN for an image without latent labels; average with ``np.nanmean``.
    """
    deleted, latent = _check_pair(deleted, latent)
    sizes = latent.sum(axis=1)
    return np.where(sizes > 0, ratio((deleted & latent).sum(axis=1), sizes), np.nan)


def row_auc(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The area under each row's ROC curve, with ties counted half. NaN for a row with one class only."""
    truth = check_tags(truth, name="truth")
    if truth.shape != np.shape(scores) or np.isnan(scores).any():
        raise ValueError(f"Scores must have the truth's shape {truth.shape}, and no NaN.")
    positives = truth.sum(axis=1, dtype=np.float64)
    pairs = positives * (truth.shape[1] - positives)
    ranks = np.empty(len(truth))
    for i, (row, true) in enumerate(zip(np.ascontiguousarray(scores), truth, strict=True)):
        order, own = np.sort(row), row[true > 0]
        ranks[i] = (order.searchsorted(own) + order.searchsorted(own, "right")).sum() / 2
    wins = ranks - positives**2 / 2
    return np.where(pairs > 0, ratio(wins, pairs), np.nan)


def mean_auc(truth: np.ndarray, scores: np.ndarray, per: str) -> float:
    """Mean AUC ``per="label"`` (ranking images for a tag) or ``per="image"`` (ranking tags for an image)."""
    check_choice("per", per, ("label", "image"))
    return float(np.nanmean(row_auc(truth.T, scores.T) if per == "label" else row_auc(truth, scores)))


def macro_average_precision(truth: np.ndarray, scores: np.ndarray) -> float:
    """The mean, over the tags that occur, of the average precision with which ``scores`` ranks the images."""
    check_columns(scores, getattr(truth, "columns", ()), "scores")
    return mean_average_precision(check_tags(truth, name="truth").T, np.transpose(scores))
