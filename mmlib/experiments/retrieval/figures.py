"""Chapter 5's plots of results. Each takes the table behind it, or returns that table with the figure."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mmlib.core.metrics import ratio
from mmlib.core.retrieval import unit_rows
from mmlib.drawings import plots


def precision_scope(table: pd.DataFrame) -> Figure:
    """Figs. 5.3 and 5.4. The bands of eight methods would hide the lines, so only the advanced scheme has one."""
    figure, axes = plots.panels(1, 2, (4.6, 3.6))
    titles = {"Img2Text": "(a) An image ranks the texts", "Text2Img": "(b) A text ranks the images"}
    others = table["method"] != "Advanced"
    table = table.assign(low=table["low"].mask(others), high=table["high"].mask(others))
    for ax, (direction, rows) in zip(axes, table.groupby("direction", sort=False), strict=True):
        plots.lines(ax, rows, "scope", "precision")
        ax.set(title=titles[str(direction)], xlabel="scope (items retrieved)", ylabel="precision (share relevant)")
    plots.legend(figure, columns=8)
    return figure


def dictionary_sizes(table: pd.DataFrame) -> Figure:
    """Fig. 5.5: one column a data set, with validation MAP above test MAP."""
    groups = list(table.groupby("data", sort=False))
    figure, axes = plots.panels(2, len(groups), (4.6, 2.5))
    for top, bottom, (title, rows) in zip(axes, axes[len(groups) :], groups, strict=False):
        plots.lines(top, rows.drop(columns=["low", "high"]), "atoms", "validation")
        plots.lines(bottom, rows, "atoms", "test")
        top.set(title=str(title), xlabel="", ylabel="validation MAP")
        bottom.set(xlabel="atoms in each dictionary", ylabel="test MAP")
    plots.legend(figure)
    return figure


def shared_space(
    images: np.ndarray, texts: np.ndarray, Y: np.ndarray, keywords: list[str]
) -> tuple[Figure, pd.DataFrame]:
    """Both sides' directions on the plane that best spreads the keywords' centres, and those centres."""
    shown = np.sort(np.argsort(-Y.sum(axis=0, dtype=np.int64), kind="stable")[:10])
    members, names = Y[:, shown].astype(np.float64), [keywords[j] for j in shown]
    sides = {"images": images, "texts": texts}
    sides = {name: np.pad(unit_rows(side), ((0, 0), (0, 1))) for name, side in sides.items()}  # one keyword, two axes
    centres = {name: ratio(members.T @ side, members.sum(axis=0)[:, None]) for name, side in sides.items()}
    plane = np.linalg.svd(np.vstack(list(centres.values())))[2][:2].T
    plane *= np.sign(plane[np.abs(plane).argmax(axis=0), [0, 1]])
    figure, axes = plots.panels(1, 2, (4.4, 4.3))
    palette, rows = plots.colours(names), []
    for ax, (side, points) in zip(axes, sides.items(), strict=True):
        for name, member, (x, y) in zip(names, members.T, centres[side] @ plane, strict=True):
            flat = points[member > 0] @ plane
            ax.scatter(flat[:, 0], flat[:, 1], s=9, color=palette[name], alpha=0.55, linewidths=0)
            ax.scatter(x, y, s=80, color=palette[name], edgecolors="white", zorder=3, label=name)
            rows.append({"side": side, "keyword": name, "x": x, "y": y})
        ax.set(title=f"Test {side}", xlabel="first axis", ylabel="second axis", xlim=(-1, 1), ylim=(-1, 1), aspect=1)
    plots.legend(figure, columns=5)
    return figure, pd.DataFrame(rows)
