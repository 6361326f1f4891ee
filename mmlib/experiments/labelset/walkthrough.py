"""Pictures of LSLabel's parts, for the walkthrough on the drawn scenes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import entropy

from mmlib.datasets.types import Dataset
from mmlib.drawings import plots
from mmlib.drawings.flowchart import flowchart
from mmlib.models.labelset.lslabel import LSLabel, Step

_BOXES = {
    "image": (0.6, 2.4, "New image", "grey"),
    "neighbours": (2.6, 2.4, "Its k nearest\ntraining images", "grey"),
    "vote": (5.0, 2.4, "Vote P(s, I)\nIs s in the picture?", "blue"),
    "counts": (2.6, 0.85, "Co-occurrence of\nthe training tags", "grey"),
    "gain": (5.0, 1.35, "Gain f(KL)\nDoes s say anything new?", "green"),
    "correlation": (5.0, 0.3, "Correlation C\nDoes s fit the set?", "sand"),
    "relevance": (7.4, 1.9, "Relevance R\nvote × gain", "teal"),
    "choice": (9.3, 1.1, "Add the best s by\nη R + (1 − η) C,\nand repeat", "vermilion"),
}
_ARROWS = [
    "image > neighbours",
    "neighbours > vote",
    "counts > gain",
    "counts > correlation",
    "vote > relevance",
    "gain > relevance",
    "relevance > choice",
    "correlation > choice",
]


def pipeline() -> Figure:
    """One step of LSLabel."""
    return flowchart(_BOXES, _ARROWS, (9.5, 3.0))


def as_sets(data: Dataset, *sets: Sequence[str]) -> np.ndarray:
    """Sets x labels of 0 and 1, from lists of words."""
    return np.array([np.isin(data.vocabulary, words) for words in sets])


def meanings(model: LSLabel, data: Dataset, word: str, additions: Sequence[str]) -> tuple[Figure, pd.DataFrame]:
    """The distribution over labels given one word, and given that word with each addition."""
    sets = [[word], *([word, extra] for extra in additions)]
    given = as_sets(data, *sets)
    posterior = model.posterior(given)
    shown = np.argsort(-posterior.max(axis=0), kind="stable")[:14]
    shown = shown[np.argsort(posterior[2, shown] - posterior[1, shown], kind="stable")]
    figure, axes = plots.panels(1, len(sets), size=(2.5, 3.8))
    for ax, words, row in zip(axes, sets, posterior, strict=True):
        ax.barh(np.array(data.vocabulary)[shown], 100 * row[shown], color=plots.PALETTE["green"])
        title = f"{{{', '.join(words)}}}\nKL = {entropy(row, posterior[0]):.2f}"
        ax.set(title=title, xlabel="probability (%)", xlim=(0, 105 * posterior.max()))
        ax.tick_params(labelleft=ax is axes[0])
        ax.invert_yaxis()
    columns = {" + ".join(words): 100 * row for words, row in zip(sets, posterior, strict=True)}
    return figure, pd.DataFrame({"label": data.vocabulary} | columns)


def gain_by_frequency(model: LSLabel, data: Dataset) -> tuple[Figure, pd.DataFrame]:
    """Each label's gain at the first step, against its number of training images."""
    gain = 1 - np.exp(-model.divergence(as_sets(data, []))[0])
    table = pd.DataFrame({"label": data.vocabulary, "training images": model.frequency_.astype(int), "gain": gain})
    figure, (ax,) = plots.panels(size=(6.5, 3.4))
    ax.scatter(table["training images"], gain, s=16, color=plots.PALETTE["green"])
    for label, count, value in table[
        table["label"].isin(["sky", "grass", "cloud", "sea", "boat", "foliage", "bird", "kite"])
    ].values:
        ax.annotate(label, (count, value), xytext=(4, 3), textcoords="offset points")
    ax.set(
        xscale="log", xlabel="training images with the label", ylabel="gain 1 − exp(−KL)", ylim=(0, 1), xlim=(8, 1000)
    )
    ax.set_xticks([10, 30, 100, 300, 1000])
    return figure, table


def reasons(steps: Sequence[Step], data: Dataset, image: int) -> pd.DataFrame:
    """Each step's winner and its terms for one test image, beside the label that the vote alone would add."""
    rows = []
    for number, step in enumerate(steps, 1):
        label, open_votes = step.label[0], np.where(np.isfinite(step.objective[0]), step.vote[0], -1)
        terms = {"vote": step.vote, "KL": step.divergence, "R": step.relevance, "C": step.correlation}
        rows.append(
            {"step": number, "label": data.vocabulary[label], "true": "yes" if data.test.tags[image, label] else "no"}
            | {name: values[0, label] for name, values in (terms | {"objective": step.objective}).items()}
            | {"largest vote left": data.vocabulary[open_votes.argmax()]}
        )
    return pd.DataFrame(rows)


def contest(steps: Sequence[Step], data: Dataset, eta: float) -> Figure:
    """The five best candidates at each step for one image, with the two parts of their objective."""
    figure, axes = plots.panels(-(-len(steps) // 3), 3, size=(3.2, 2.0))
    for number, (ax, step) in enumerate(zip(axes, steps, strict=False), 1):
        best = np.argsort(-step.objective[0], kind="stable")[:5]
        words, fit = np.array(data.vocabulary)[best], (1 - eta) * step.correlation[0, best]
        relevance = step.objective[0, best] - fit
        ax.barh(words, relevance, color=plots.PALETTE["teal"], label="η R")
        ax.barh(words, fit, left=relevance, color=plots.PALETTE["sand"], label="(1 − η) C")
        ax.plot(step.vote[0, best], words, "D", markersize=4, color=plots.PALETTE["black"], label="vote")
        ax.set(title=f"Step {number}", xlim=(0, 1.05))
        ax.invert_yaxis()
    plots.legend(figure)
    return figure
