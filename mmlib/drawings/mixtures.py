"""Pictures of mixtures: proportions in a triangle, and correlations among components."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list, linkage

from mmlib.drawings import plots

_CORNERS = np.array([[0, 0], [1, 0], [0.5, 0.87]])


def triangle(ax: Axes, shares: np.ndarray, corners: Sequence[str], colour: str) -> None:
    """Each row of three ``shares`` as a dot, which lies the nearer to a corner the larger that share is."""
    ax.fill(*_CORNERS.T, fill=False, edgecolor="0.3")
    ax.scatter(shares @ _CORNERS[:, 0], shares @ _CORNERS[:, 1], s=5, color=colour)
    for (x, y), name in zip(_CORNERS, corners, strict=True):
        ax.text(x, y + (0.03 if y else -0.07), name, ha="center")
    ax.set(aspect="equal", xlim=(-0.12, 1.12), ylim=(-0.1, 0.98))
    ax.set_axis_off()


def correlation_map(matrix: np.ndarray, names: Sequence[str], xlabel: str, scale: str) -> Figure:
    """Correlations as colours, with like rows side by side. Rows are numbered from 1; ``scale`` labels the colours."""
    order = leaves_list(linkage(matrix, "average"))
    figure, (ax,) = plots.panels(size=(7.4, 5.2))
    picture = ax.imshow(matrix[np.ix_(order, order)], cmap="RdBu_r", vmin=-1, vmax=1)
    ax.set_yticks(range(len(order)), [f"{names[row]}  {row + 1:2}" for row in order], fontsize=8)
    ax.set_xticks(range(len(order)), order + 1, fontsize=7)
    ax.set(xlabel=xlabel)
    ax.grid(False)
    figure.colorbar(picture, label=scale, shrink=0.8)
    return figure
