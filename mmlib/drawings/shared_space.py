"""Images and texts in the space that a retriever has learnt."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mmlib.core.metrics import ratio
from mmlib.core.retrieval import unit_rows
from mmlib.drawings import plots


def shared_space(
    images: np.ndarray, texts: np.ndarray, Y: np.ndarray, keywords: Sequence[str]
) -> tuple[Figure, pd.DataFrame]:
    """Test pairs' directions on the plane that best spreads the ten commonest keywords' centres, and those centres."""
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
