"""A grid of panels from a tidy table."""

from itertools import product
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from mmlib.drawings import plots


def facets(
    table: pd.DataFrame,
    x: str,
    y: str = "value",
    *,
    hue: str = "method",
    row: str | None = None,
    col: str | None = None,
    bars: bool = False,
    size: tuple[float, float] = (4.4, 3.2),
    legend_columns: int = 6,
    **settings: Any,
) -> Figure:
    """``y`` against ``x``, in one panel for each value of ``row`` and of ``col``.

    Each value of ``hue`` gets a line; with ``bars``, each value of ``x`` gets a bar in the colour of its ``hue``.
    Columns ``low`` and ``high`` become bands or whiskers. ``size`` is one panel's, in inches. ``settings`` go to each
    panel's ``Axes.set``, and a text among them may name the panel's columns: ``ylabel="{metric} (%)"``.
    """
    values = [list(table[name].unique()) if name else [None] for name in (row, col)]
    figure, axes = plots.panels(len(values[0]), len(values[1]), size)
    names = list(table[hue]) if hue in table else []
    for ax, place in zip(axes, product(*values), strict=True):
        where = {name: value for name, value in zip((row, col), place, strict=True) if name}
        rows = table[(table[list(where)] == list(where.values())).all(axis=1)] if where else table
        if rows.empty:
            ax.set_axis_off()
            continue
        if bars:
            inks = rows[hue].map(plots.colours(names)) if names else [plots.PALETTE["cyan"]] * len(rows)
            plots.bars(ax, rows, y, x, dict(zip(rows[x], inks, strict=True)))
        else:
            plots.lines(ax, rows, x, y, hue, names)
        fields = rows.iloc[0].to_dict()
        filled = {name: one.format_map(fields) if isinstance(one, str) else one for name, one in settings.items()}
        ax.set(**{"title": ", ".join(map(str, where.values()))} | filled)
    if not bars:
        plots.legend(figure, legend_columns)
    return figure
