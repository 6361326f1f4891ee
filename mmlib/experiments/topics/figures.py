"""The figures of notebook 02. Those that look inside a model return the table behind them too."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list, linkage

from mmlib.core.ranking import top_indices
from mmlib.datasets.types import Split
from mmlib.drawings import plots
from mmlib.drawings.gallery import gallery
from mmlib.experiments.topics.measures import hellinger_neighbours
from mmlib.experiments.topics.results import names
from mmlib.experiments.topics.study import Study


def curves(table: pd.DataFrame, label: str) -> Figure:
    """Perplexity against the number of topics, one panel a data set."""
    groups = table.groupby("data", sort=False)
    figure, axes = plots.panels(1, groups.ngroups, (4.8, 3.4))
    for ax, (title, rows) in zip(axes, groups, strict=True):
        # The methods share their test images, so each one's own interval says little about their order.
        plots.lines(ax, rows.drop(columns=["low", "high"]), "topics", "perplexity")
        ax.set(title=str(title), ylabel=label, xticks=rows["topics"].unique())
    plots.legend(figure)
    return figure


def along_training(table: pd.DataFrame) -> Figure:
    """Each score of ``results.training_length`` against the iterations."""
    figure, axes = plots.panels(1, 3, (3.3, 3.0))
    for ax, column in zip(axes, table.columns[2:], strict=True):
        plots.lines(ax, table, "EM iterations", column)
        ax.set(xscale="log", xticks=table["EM iterations"].unique())
    plots.legend(figure)
    return figure


def _labels(study: Study, model: Any) -> list[str]:
    return [names(study.data, words) for words in top_indices(model.words_.table, 3)]


def _image(ax: Axes, study: Study, split: Split, row: int, heading: str) -> str:
    """Show an image, or only its id and tags if it may not be shown. Returns the tags."""
    (picture,) = study.book.pictures(study.data, split.ids[[row]])
    words = names(study.data, np.flatnonzero(split.tags[row]))
    text = f"{textwrap.fill(str(split.ids[row]), 26)}\n{textwrap.fill(words, 26)}"
    ax.set_axis_off()
    ax.set_title(heading, fontsize=9)
    if picture is None:
        ax.text(0.5, 0.95, text, ha="center", va="top", fontsize=8.5, transform=ax.transAxes)
    else:
        ax.imshow(picture)
        ax.text(0.5, -0.04, text, ha="center", va="top", fontsize=8, transform=ax.transAxes)
    return words


def one_image(study: Study, models: Mapping[str, Any]) -> tuple[Figure, pd.DataFrame]:
    """Fig. 2.1: the first test image, its largest topics under each model, and the words predicted from them."""
    figure = Figure(figsize=(10, 2.9), layout="constrained")
    first, *axes = figure.subplots(1, 1 + len(models), width_ratios=[0.9] + [1] * len(models))
    _image(first, study, study.data.test, 0, "first test image")
    rows, counts = [], study.test[0][:1]
    for ax, (name, model) in zip(axes, models.items(), strict=True):
        shares, labels = model.topic_shares(counts), _labels(study, model)
        largest, predicted = top_indices(shares)[0], names(study.data, top_indices(model.decision_function(counts))[0])
        ax.barh(range(len(largest)), 100 * shares[0, largest], color=plots.colours([name])[name])
        ax.set_yticks(range(len(largest)), [labels[topic] for topic in largest], fontsize=8)
        ax.set(xlabel="share of the tokens (%)", ylim=(len(largest) - 0.5, -0.5))
        ax.set_title(f"{name} predicts\n{textwrap.fill(predicted, 40)}", fontsize=9)
        rows += [
            {"method": name, "predicted": predicted, "topic words": labels[topic], "share": 100 * shares[0, topic]}
            for topic in largest
        ]
    return figure, pd.DataFrame(rows)


def neighbours(study: Study, models: Mapping[str, Any]) -> tuple[Figure, pd.DataFrame]:
    """Fig. 2.6: the first test image's topic shares under each model, and its three nearest training images."""
    (picture,) = study.book.pictures(study.data, study.data.test.ids[:1])
    figure, axes = plots.panels(len(models), 5, (2.0, 1.7 if picture is None else 2.4))
    rows = []
    for i, (name, model) in enumerate(models.items()):
        own, bars, *others = axes[5 * i : 5 * i + 5]
        shares = model.topic_shares(study.test[0][:1])
        _image(own, study, study.data.test, 0, "first test image")
        bars.bar(1 + np.arange(shares.size), 100 * shares[0], 1, color=plots.colours([name])[name], linewidth=0)
        bars.set(title=name, xlabel="topic", ylabel="share (%)")
        found = hellinger_neighbours(model.topic_shares(study.train[0]), shares).indices[0]
        for rank, row in enumerate(found):
            words = _image(others[rank], study, study.data.train, row, f"neighbour {rank + 1}")
            rows.append({"method": name, "neighbour": rank + 1, "image": study.data.train.ids[row], "tags": words})
    return figure, pd.DataFrame(rows)


def correlations(study: Study, model: Any, n_shown: int = 24) -> tuple[Figure, pd.DataFrame]:
    """The learnt correlations among a model's first topics, with like topics placed side by side."""
    matrix, labels = model.prior_.correlation[:n_shown, :n_shown], _labels(study, model)
    order = leaves_list(linkage(matrix, "average"))
    figure, (ax,) = plots.panels(size=(7.4, 5.2))
    picture = ax.imshow(matrix[np.ix_(order, order)], cmap="RdBu_r", vmin=-1, vmax=1)
    ax.set_yticks(range(len(order)), [f"{labels[topic]}  {topic + 1:2}" for topic in order], fontsize=8)
    ax.set_xticks(range(len(order)), order + 1, fontsize=7)
    ax.set(xlabel="topic")
    ax.grid(False)
    figure.colorbar(picture, label="correlation of centred log proportions", shrink=0.8)
    table = pd.DataFrame(matrix, columns=1 + np.arange(len(matrix)))
    table.insert(0, "words", labels[:n_shown])
    return figure, table


def annotations(studies: Sequence[Study]) -> tuple[Figure, pd.DataFrame]:
    """Fig. 2.7: every method's five words for four test images, evenly spaced through the test splits."""
    rows, pictures = [], []
    for study in studies:
        test, best, count = study.data.test, study.best(), 4 // len(studies)
        for row in (2 * np.arange(count) + 1) * len(test) // (2 * count):
            words = {name: names(study.data, outcomes[0].best_tags[row]) for name, outcomes in best.items()}
            truth = names(study.data, np.flatnonzero(test.tags[row]))
            rows.append({"data": study.data.title, "image": test.ids[row], "truth": truth, **words})
            pictures += study.book.pictures(study.data, test.ids[[row]])
    captions = ["\n".join(f"{key}: {text}" for key, text in row.items()) for row in rows]
    return gallery(pictures, captions, columns=2, width=4.4), pd.DataFrame(rows)
