"""Graphical models in plate notation."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Rectangle

_RADIUS = 0.36
_FILLS = {"observed": "0.8", "hidden": "white", "parameter": None}


def graphical_model(
    ax: Axes,
    nodes: Mapping[str, tuple[float, float, str]],
    arrows: Sequence[str],
    plates: Mapping[str, tuple[float, float, float, float]],
) -> None:
    """Draw a model. An arrow is ``"a > b"``, and ``plates`` maps a label to ``(left, bottom, width, height)``.

    ``nodes`` maps a label to ``(x, y, kind)``: a shaded circle if the kind is "observed", an open one if "hidden", and
    the bare label if "parameter".
    """
    places = {label: np.array(node[:2], float) for label, node in nodes.items()}
    for label, (x, y, kind) in nodes.items():
        if fill := _FILLS[kind]:
            ax.add_patch(Circle((x, y), _RADIUS, facecolor=fill, edgecolor="0.1"))
        ax.text(x, y, label, ha="center", va="center", fontsize=11)
        ax.update_datalim([(x - _RADIUS, y - _RADIUS), (x + _RADIUS, y + _RADIUS)])
    for arrow in arrows:
        tail, head = (places[label] for label in arrow.split(" > "))
        gap = (head - tail) * (_RADIUS + 0.05) / np.linalg.norm(head - tail)
        ax.annotate("", tuple(head - gap), tuple(tail + gap), arrowprops={"arrowstyle": "-|>", "color": "0.1"})
    for label, (left, bottom, width, height) in plates.items():
        ax.add_patch(Rectangle((left, bottom), width, height, fill=False, edgecolor="0.5"))
        ax.text(left + 0.1, bottom + 0.1, label, fontsize=8, color="0.3")
    ax.margins(0.03)
    ax.set_aspect("equal")
    ax.set_axis_off()
