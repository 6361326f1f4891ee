"""The figures of notebook 03's experiments, drawn from the tables of ``results``."""

import re
from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL.Image import Image

from mmlib.drawings import plots
from mmlib.drawings.gallery import gallery
from mmlib.experiments.incomplete.results import DELETION

_STYLES = {"": "-", ", printed penalty": "--", " on SVM-VT": ":", ", bias scaled": "--", ", uncalibrated": ":"}
_VARIANT = re.compile(f"^(.*?)({'|'.join(_STYLES)})$")


def _lines(ax: Axes, table: pd.DataFrame, x: str) -> None:
    """``plots.lines``, where a method's variants keep its colour and differ in their dashes."""
    for name, rows in table.groupby("method", sort=False):
        ((parent, variant),) = _VARIANT.findall(str(name))
        plots.lines(ax, rows.assign(method=parent).drop(columns=["low", "high"] if variant else []), x, "value")
        ax.lines[-1].set(label=name, linestyle=_STYLES[variant], marker="" if variant else "o")


def _grid(table: pd.DataFrame, by: str, size: tuple[float, float]) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """A row of panels for each data set and a column for each value of ``by``, each with its rows of the table."""
    cells = [(data, column) for data in table["data"].unique() for column in table[by].unique()]
    figure, axes = plots.panels(table["data"].nunique(), table[by].nunique(), size)
    parts = [table[(table["data"] == data) & (table[by] == column)] for data, column in cells]
    return figure, list(zip(axes, parts, strict=True))


def against_deletion(table: pd.DataFrame, legend_columns: int = 6) -> Figure:
    """Fig. 3.5 and its like, from ``results.curves``."""
    figure, panels = _grid(table, "metric", (10 / table["metric"].nunique(), 3.1))
    for ax, rows in panels:
        _lines(ax, rows, DELETION)
        ax.set(title=rows["data"].iloc[0], ylabel=f"{rows['metric'].iloc[0]} (%)", xticks=rows[DELETION].unique())
    plots.legend(figure, legend_columns)
    return figure


def coverage(table: pd.DataFrame) -> Figure:
    """Fig. 3.4, from ``results.coverage_curves``."""
    figure, panels = _grid(table, "panel", (2.2, 2.7))
    for ax, rows in panels:
        panel = rows["panel"].iloc[0]
        _lines(ax, rows, "x")
        ylabel = f"{rows['data'].iloc[0]}\nCoverage (%)" if panel.startswith("(a)") else ""
        ax.set(title=panel, xlabel="round" if "%" in panel else DELETION, ylabel=ylabel, xticks=rows["x"].unique())
        if not rows["high"].any():
            ax.set_ylim(-0.05, 1)
    plots.legend(figure, 4)
    return figure


def annotated(table: pd.DataFrame, pictures: Sequence[Image | None]) -> Figure:
    """Fig. 3.6, from ``results.annotations``. A predicted tag is in capitals if it is true."""
    captions = []
    for row in table.to_dict("records"):
        marked = (word.upper() if word in row["true"].split(", ") else word for word in row["predicted"].split(", "))
        heading = f"{row['data']}, {row[DELETION]}% deletion\nimage {row['image']}"
        captions.append(f"{heading}\ntrue: {row['true']}\npredicted: {', '.join(marked)}")
    return gallery(pictures, captions, width=2.6)


def recovery(table: pd.DataFrame) -> Figure:
    """One bar for each subset of the parts of relatedness, and one panel a data set."""
    figure, axes = plots.panels(1, table["data"].nunique(), (5, 3))
    for ax, (title, rows) in zip(axes, table.groupby("data", sort=False), strict=True):
        plots.bars(ax, rows, "recovered", "parts")
        for bar in ax.patches:
            bar.set_color(plots.PALETTE["cyan"])
        ax.set(title=title, xlabel="deleted tags recovered (%)")
    return figure
