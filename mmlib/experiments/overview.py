"""Notebook 01: the map of the book, its data sets, and the committed claims of all chapters."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mmlib.core.locations import BOOK
from mmlib.datasets.types import Dataset
from mmlib.drawings import plots
from mmlib.drawings.flowchart import flowchart
from mmlib.experiments.claims import VERDICTS

OWN = "This book"
_MARKS = dict(zip(VERDICTS, (("blue", "o"), ("sand", "D"), ("vermilion", "X"), ("grey", "_")), strict=True))
_MARKS_A_LINE = 24


def chapter_map() -> Figure:
    """Each chapter's question, and which chapters build on which."""
    boxes = {
        "2": (0, 2, "2. Topic models\nWhich things occur together?", "blue"),
        "3": (0, 1, "3. Incomplete labels\nWhat if tags are missing?", "blue"),
        "4": (1, 1, "4. Tag re-weighting\nWhat if some are wrong?", "blue"),
        "5": (1, 2, "5. Cross-modal retrieval\nWhich text fits this picture?", "blue"),
        "6": (0, 0, "6. Label sets\nWhich tags fit as a set?", "green"),
        "7": (2, 1, "7. Beyond the thesis\nThe method or the features?", "vermilion"),
        "8": (2, 0, "8. Your own images\nWhich tags should I add?", "vermilion"),
    }
    arrows = [
        "3 > 4 relatedness",
        "3 > 6 neighbours",
        "4 > 5 rivals",
        "4 > 7 defects",
        "5 > 7 retrieval",
        "7 > 8 model",
    ]
    return flowchart(boxes, arrows, (10, 3.6))


def statistics(datasets: Sequence[Dataset]) -> pd.DataFrame:
    """The sizes of each data set, and the tags of its training split."""
    return pd.DataFrame(
        {
            "data": data.title,
            "training images": len(data.train),
            "test images": len(data.test),
            "tags": len(data.vocabulary),
            "tags an image": data.train.tags.sum() / len(data.train),
            "images a tag (median)": float(np.median(data.train.tags.sum(axis=0))),
            "descriptors": ", ".join(f"{name} ({view.shape[1]})" for name, view in data.train.views.items()),
        }
        for data in datasets
    )


def catalogue() -> pd.DataFrame:
    """Every numbered figure and table of the two sources, with its files in ``figures/<notebook>/``."""
    return pd.read_csv(BOOK / "data" / "catalogue.csv", keep_default_na=False)


def ledger() -> pd.DataFrame:
    """The claims of all chapters as committed, which is from their runs on the benchmarks."""
    files = sorted((BOOK / "figures").glob("*/claims.csv"))
    return pd.concat([pd.read_csv(file).assign(notebook=file.parent.name) for file in files], ignore_index=True)


def tally(claims: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """How many of the claims got each verdict."""
    counts = pd.crosstab([claims[name] for name in by], claims["verdict"])
    return counts.reindex(columns=list(VERDICTS), fill_value=0).reset_index()


def ledger_picture(claims: pd.DataFrame) -> Figure:
    """One mark a claim and data set, and one line for each place in the sources, in two columns of chapters."""
    claims = claims.assign(own=claims["source"] == OWN, order=claims["verdict"].map(VERDICTS.index))
    chapters = []
    for notebook, rows in claims.sort_values(["notebook", "own", "source", "order"]).groupby("notebook"):
        lines: list[tuple[str, list[str]]] = [(str(notebook), [])]
        for source, found in rows.groupby("source", sort=False)["verdict"]:
            starts = range(0, len(found), _MARKS_A_LINE)
            lines += [("" if at else str(source), list(found)[at : at + _MARKS_A_LINE]) for at in starts]
        chapters.append(lines)
    half = (len(chapters) + 1) // 2
    columns = [sum(part, []) for part in (chapters[:half], chapters[half:])]
    height = max(map(len, columns))
    figure, axes = plots.panels(1, 2, (5.2, 0.2 * height + 0.9))
    for ax, lines in zip(axes, columns, strict=True):
        for verdict, (colour, marker) in _MARKS.items():
            places = [(x, y) for y, (_, line) in enumerate(lines) for x, one in enumerate(line) if one == verdict]
            xs, ys = np.reshape(places, (-1, 2)).T
            ax.scatter(xs, ys, color=plots.PALETTE[colour], marker=marker, s=38, label=verdict)
        ax.set_yticks(range(len(lines)), [label for label, _ in lines], fontsize=8.5)
        for text, (_, line) in zip(ax.get_yticklabels(), lines, strict=True):
            text.set_fontweight("normal" if line else "bold")
        ax.set(xticks=[], xlim=(-0.7, _MARKS_A_LINE), ylim=(height - 0.5, -0.5), frame_on=False)
        ax.grid(False)
    plots.legend(figure)
    return figure
