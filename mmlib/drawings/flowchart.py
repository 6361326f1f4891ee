"""Box-and-arrow diagrams, drawn alike in every chapter."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from mmlib.drawings import plots


def flowchart(
    boxes: Mapping[str, tuple[float, float, str, str]], arrows: Sequence[str], size: tuple[float, float]
) -> Figure:
    """``boxes`` maps a name to ``(x, y, text, colour)``. An arrow is ``"a > b"`` or ``"a <> b"``, then any label."""
    figure, (ax,) = plots.panels(size=size)
    places, frames = {name: np.array(box[:2], float) for name, box in boxes.items()}, {}
    for name, (x, y, text, colour) in boxes.items():
        ink = plots.PALETTE[colour]
        frame = {"boxstyle": "round,pad=0.5", "facecolor": f"{ink}22", "edgecolor": ink, "linewidth": 1.4}
        frames[name] = ax.text(x, y, text, ha="center", va="center", fontsize=9.5, bbox=frame).get_bbox_patch()
    for arrow in arrows:
        start, kind, end, *label = arrow.split(" ", 3)
        a, b = places[start], places[end]
        look = {"arrowstyle": "-|>" if kind == ">" else "<|-|>", "color": "0.3"}
        ax.annotate(
            "", tuple(b), tuple(a), arrowprops={**look, "patchA": frames[start], "patchB": frames[end]}, zorder=4
        )
        upright = a[0] == b[0]
        ax.annotate(
            "".join(label),
            tuple((a + b) / 2),
            (5, 0) if upright else (0, 4 if a[1] == b[1] else 9),
            textcoords="offset points",
            ha="left" if upright else "center",
            va="center" if upright else "bottom",
            fontsize=8.5,
            fontstyle="italic",
        )
    low, high = np.min(list(places.values()), axis=0), np.max(list(places.values()), axis=0)
    margin = (high - low) * (0.12, 0.25)
    ax.set(xlim=(low[0] - margin[0], high[0] + margin[0]), ylim=(low[1] - margin[1], high[1] + margin[1]))
    ax.set_axis_off()
    return figure
