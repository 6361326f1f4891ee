"""The explanatory pictures of notebook 02: the graphical models, and what each prior can express."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle
from scipy.special import softmax

from mmlib.drawings import plots

_RADIUS = 0.36
_SHARED = {"prior": (0, 3), "θ": (1.9, 3), "z": (3.9, 3), "v": (5.5, 3), "π": (7.1, 3)}
_SHARED_ARROWS = [("prior", "θ"), ("θ", "z"), ("z", "v"), ("π", "v")]


def _graph(
    ax: Axes, title: str, nodes: dict[str, tuple[float, float]], arrows: list[tuple[str, str]], plate: str
) -> None:
    places = _SHARED | nodes
    for name, place in places.items():
        if name in ("θ", "z", "y", "v", "w"):
            ax.add_patch(Circle(place, _RADIUS, facecolor="0.8" if name in "vw" else "white", edgecolor="0.1"))
        ax.text(place[0], place[1], "α  or\nμ, Σ" if name == "prior" else name, ha="center", va="center", fontsize=11)
    for start, end in _SHARED_ARROWS + arrows:
        tail, head = np.array(places[start]), np.array(places[end])
        gap = (head - tail) * (_RADIUS + 0.05) / np.linalg.norm(head - tail)
        ax.annotate("", tuple(head - gap), tuple(tail + gap), arrowprops={"arrowstyle": "-|>", "color": "0.1"})
    for left, bottom, width, height, label in [
        (1.1, -0.2, 5.3, 4.2, "D images"),
        (3.1, 2.4, 3.1, 1.4, "M tokens"),
        (3.1, 0.3, 3.1, 1.5, plate),
    ]:
        ax.add_patch(Rectangle((left, bottom), width, height, fill=False, edgecolor="0.5"))
        ax.text(left + 0.1, bottom + (height - 0.32 if label == "M tokens" else 0.1), label, fontsize=8, color="0.3")
    ax.set(xlim=(-0.6, 7.7), ylim=(-0.3, 4.1), aspect="equal", title=title)
    ax.set_axis_off()


def graphical_models() -> Figure:
    """Both word models. Shaded circles are observed, open ones hidden, and bare letters are parameters."""
    figure, (left, right) = plots.panels(1, 2, (4.8, 3.0))
    nodes = {"y": (3.9, 1.2), "w": (5.5, 1.2), "β": (7.1, 1.2)}
    _graph(left, "Correspondence: corrLDA, corrCTM", nodes, [("y", "w"), ("z", "w"), ("β", "w")], "N words")
    nodes = {"w": (5.5, 1.2), "A, τ": (7.1, 1.2)}
    _graph(right, "Regression: sLDA-bin, sCTM-bin", nodes, [("z", "w"), ("A, τ", "w")], "every tag")
    return figure


def prior_samples() -> Figure:
    """Simulated proportions of three topics under a Dirichlet, and under a logistic normal that ties two of them."""
    random = np.random.default_rng(0)
    tied = 2 * np.array([[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]])
    samples = {
        "corrLDA": ("Dirichlet", random.dirichlet([1.5, 1.5, 1.5], 600)),
        "corrCTM": ("Logistic normal", softmax(random.normal(size=(600, 3)) @ np.linalg.cholesky(tied).T, axis=1)),
    }
    corners = np.array([[0, 0], [1, 0], [0.5, 0.87]])
    figure, axes = plots.panels(1, 2, (3.6, 3.1))
    for ax, (method, (title, shares)) in zip(axes, samples.items(), strict=True):
        ax.fill(*corners.T, fill=False, edgecolor="0.3")
        ax.scatter(shares @ corners[:, 0], shares @ corners[:, 1], s=5, color=plots.colours([method])[method])
        for (x, y), name in zip(corners, ("all sea", "all sand", "all street"), strict=True):
            ax.text(x, y + (0.03 if y else -0.07), name, ha="center")
        ax.set(title=title, aspect="equal", xlim=(-0.12, 1.12), ylim=(-0.1, 0.98))
        ax.set_axis_off()
    return figure
