"""One look for every figure. Text is never parsed as mathematics: write Greek letters in Unicode."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

#: Paul Tol's muted scheme with Okabe and Ito's blue and vermilion: distinct under colour blindness.
PALETTE = {
    "blue": "#0072B2",
    "vermilion": "#D55E00",
    "green": "#117733",
    "purple": "#AA4499",
    "sand": "#DDAA33",
    "cyan": "#66B8E8",
    "teal": "#44AA99",
    "wine": "#882255",
    "olive": "#999933",
    "indigo": "#332288",
    "rose": "#CC6677",
    "grey": "#888888",
    "black": "#222222",
}
# Methods that share a colour never share a figure. Each chapter's proposed method is vermilion.
_METHODS = {
    "vermilion": ["corrCTM", "SSVM (image)", "FastTag-RW", "Advanced", "LSLabel"],
    "blue": ["corrLDA", "OVA-SVM", "LCFS", "NVLabel"],
    "sand": ["sCTM-bin", "SSVM (flat)", "TMC-RW", "Simple", "RWLabel"],
    "cyan": ["sLDA-bin", "SVM-VT", "TMC", "CCA", "SBIA"],
    "indigo": ["FastTag", "GMLDA"],
    "green": ["2PKNN", "GMMFA", "Multi-kernel SVM"],
    "teal": ["2PKNN (ML)", "PLS"],
    "purple": ["TagProp", "M3L"],
    "wine": ["TagProp (ML)", "KCCA + TagProp"],
    "olive": ["JEC", "LEML"],
    "rose": ["MLR-GL", "Ridge"],
    "grey": ["Commonest tags", "Neighbour vote", "Weighted vote", "Copy"],
    "black": ["KernelAnnotator", "KernelRetrieval"],
}
_COLOURS = {method: PALETTE[name] for name, methods in _METHODS.items() for method in methods}
_MARKERS, _DASHES = "osD^vP<>Xp*hd", ("--", ":", "-.")


def use_theme() -> None:
    # matplotlib's own font has no Chinese, Japanese or Korean; it takes those from the next one that does.
    wanted = ("DejaVu Sans", "Noto Sans CJK JP", "Hiragino Sans", "Microsoft YaHei", "Malgun Gothic")
    fonts = [name for name in wanted if name in fontManager.get_font_names()]
    settings = {
        "text.parse_math": False,
        "font.family": fonts,
        "grid.color": "0.92",
        "legend.frameon": False,
    }
    sns.set_theme("notebook", "whitegrid", list(PALETTE.values()), font_scale=0.85, rc=settings)


def colours(names: Sequence[str]) -> dict[str, str]:
    """A colour for each name: a method's own, and for other names the first ones still free."""
    fixed = {name: _COLOURS[name] for name in names if name in _COLOURS}
    others = [name for name in dict.fromkeys(names) if name not in fixed]
    free = [colour for colour in PALETTE.values() if colour not in fixed.values()]
    free += sns.color_palette("husl", max(len(others) - len(free), 0)).as_hex()
    return fixed | dict(zip(others, free, strict=False))


def panels(rows: int = 1, columns: int = 1, size: tuple[float, float] = (4.4, 3.2)) -> tuple[Figure, list[Axes]]:
    """A figure and its axes in reading order. ``size`` is one panel's, in inches."""
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def headline(figure: Figure, title: str) -> None:
    """Title a whole figure in bold. A second line, which names the data, is set in regular type under the first."""
    first, _, second = title.partition("\n")
    # matplotlib's own wrapping would read the text between two dollar signs as a formula.
    bold, regular = (
        textwrap.fill(first, int(11 * figure.get_figwidth())),
        textwrap.fill(second, int(14 * figure.get_figwidth())),
    )
    if second:
        figure.suptitle(regular, fontsize=9.5)
        figure.text(0.5, 1, bold, ha="center", va="bottom", fontsize=10.5, fontweight="bold")
    else:
        figure.suptitle(bold, fontsize=10.5, fontweight="bold")


def lines(
    ax: Axes, table: pd.DataFrame, x: str, y: str, hue: str = "method", names: Sequence[str] | None = None
) -> None:
    """One line for each value of ``hue``, with a band if the table has ``low`` and ``high``.

    "A, note" is a variant of "A": it keeps A's colour, and gets dashes in place of markers and a band. ``names`` are
    the values of ``hue`` in the whole figure, if it has more than this panel.
    """
    names = list(dict.fromkeys(table[hue] if names is None else names))
    parents = {name: parent if (parent := str(name).partition(", ")[0]) in names else name for name in names}
    notes = list(dict.fromkeys(name.partition(", ")[2] for name in names if parents[name] != name))
    palette = colours(list(parents.values()))
    for name, rows in table.groupby(hue, sort=False):
        look: dict[str, Any] = {"color": palette[parents[name]], "label": str(name)}
        if parents[name] != name:
            ax.plot(rows[x], rows[y], linestyle=_DASHES[notes.index(name.partition(", ")[2]) % len(_DASHES)], **look)
            continue
        marker = _MARKERS[names.index(name) % len(_MARKERS)] if len(rows) <= 15 else None
        ax.plot(rows[x], rows[y], marker=marker, markersize=4, **look)
        if "low" in rows:
            ax.fill_between(rows[x], rows["low"], rows["high"], color=look["color"], alpha=0.15, linewidth=0)
    ax.set(xlabel=x, ylabel=y)


def bars(ax: Axes, table: pd.DataFrame, y: str, x: str = "method", palette: Mapping[str, str] | None = None) -> None:
    """One horizontal bar per row, with whiskers if the table has ``low`` and ``high``."""
    palette, places = palette or colours(list(table[x])), np.arange(len(table))
    errors = np.abs([table[y] - table["low"], table["high"] - table[y]]) if "low" in table else None
    ax.barh(places, table[y], xerr=errors, color=[palette[name] for name in table[x]], error_kw={"linewidth": 1})
    ax.set_yticks(places, table[x])
    ax.set(xlabel=y, ylim=(len(table) - 0.5, -0.5))
    ax.grid(False, axis="y")


def labelled_points(ax: Axes, table: pd.DataFrame, x: str, y: str, hue: str = "method") -> None:
    """One marker per row, for a trade-off between two scores. The legend names them."""
    palette = colours(list(table[hue]))
    for place, row in enumerate(table.to_dict("records")):
        marker = _MARKERS[place % len(_MARKERS)]
        ax.scatter(row[x], row[y], s=70, color=palette[row[hue]], marker=marker, label=row[hue])
    ax.set(xlabel=x, ylabel=y)
    ax.margins(0.15)


def matrix(ax: Axes, values: np.ndarray, columns: Sequence[str], ylabel: str, top: float = 1) -> None:
    """A matrix as shades of blue, from white at 0 to dark at ``top``, with named columns."""
    ax.pcolormesh(values, cmap="Blues", vmin=0, vmax=top)
    ax.set_xticks(np.arange(len(columns)) + 0.5, columns, rotation=90, fontsize=8.5)
    ax.set(ylabel=ylabel, yticks=[], ylim=(len(values), 0))
    ax.grid(False)


def legend(figure: Figure, columns: int = 6) -> None:
    """One legend under all the panels."""
    handles = {
        label: handle for ax in figure.axes for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=min(columns, len(handles)))
