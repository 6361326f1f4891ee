"""The pictures and small tables of notebook 04's walkthrough."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mmlib.core.metrics import annotation_scores
from mmlib.core.ranking import top_indices, top_k
from mmlib.datasets.types import Dataset
from mmlib.drawings import plots
from mmlib.drawings.flowchart import flowchart
from mmlib.experiments.completion.tasks import METRICS


def defect_captions(data: Dataset, rows: Sequence[int], taggings: Mapping[str, np.ndarray]) -> list[str]:
    """For each training image, its true tags and what each defective tagging changed."""
    captions = []
    for row in rows:
        true = data.train.tags[row]
        lines = ["True: " + ", ".join(data.words(true))]
        lines += [f"{name}: " + ", ".join(data.words(tags[row] != true)) for name, tags in taggings.items()]
        captions.append("\n".join(lines))
    return captions


def two_routes() -> Figure:
    """Where Z enters each model."""
    boxes = {
        "Y": (0, 2, "observed tags\nimages x tags", "grey"),
        "T": (0, 1, "TMC: completed tags T\nimages x tags, all free", "vermilion"),
        "V": (0, 0, "visual similarity\nand co-occurrence", "blue"),
        "dropped": (1, 2, "observed tags,\nsome dropped at random", "grey"),
        "B": (1, 1, "FastTag: enriched tags = tags x B\nB is tags x tags", "vermilion"),
        "W": (1, 0, "features x W", "blue"),
    }
    arrows = ["Y <> T T stays near them, weighted by Z", "T <> V T must reproduce them"]
    arrows += ["dropped <> B B restores them, weighted by Z", "B <> W the two must agree"]
    return flowchart(boxes, arrows, (7.4, 3.6))


def descent(histories: Mapping[str, Sequence[float]]) -> tuple[Figure, pd.DataFrame]:
    """Each objective over its first steps, as a share of its starting value."""
    rows = pd.DataFrame(
        {"method": name, "step": step, "objective (% of the start)": 100 * value / history[0]}
        for name, history in histories.items()
        for step, value in enumerate(history)
    )
    figure, (ax,) = plots.panels(size=(5.4, 3.0))
    plots.lines(ax, rows, "step", "objective (% of the start)")
    ax.legend()
    return figure, rows


def enrichment_rows(B: np.ndarray, vocabulary: Sequence[str], tags: Sequence[int]) -> pd.DataFrame:
    """What each of ``tags`` gives to itself and to its strongest partner under the enrichment B."""
    partners = top_indices(np.where(np.eye(len(B)), -np.inf, B), 1)[:, 0]
    return pd.DataFrame(
        {
            "given tag": vocabulary[a],
            "to itself": B[a, a],
            "partner": vocabulary[partners[a]],
            "to it": B[a, partners[a]],
        }
        for a in tags
    )


def score_table(truth: np.ndarray, scores: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """The chapter's metrics, in percent, for each named matrix of scores."""
    measured = {name: annotation_scores(truth, top_k(matrix)) for name, matrix in scores.items()}
    return pd.DataFrame(
        {"method": name} | {label: 100 * one[key] for label, key in METRICS.items()} for name, one in measured.items()
    )
