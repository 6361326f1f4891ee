"""The pictures of chapter 5's walkthrough."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mmlib.drawings import plots
from mmlib.drawings.flowchart import flowchart
from mmlib.models.retrieval.dictionary import CoupledDictionary, unit_length
from mmlib.models.retrieval.lasso import sparse_codes
from mmlib.models.retrieval.mapping import LCFS

_SIDES = {"images": plots.PALETTE["blue"], "texts": plots.PALETTE["vermilion"]}


def pipeline() -> Figure:
    """The two stages: features to codes, and codes to the keyword space."""
    boxes = {"space": (8.4, 0.0, "keyword space\none axis a keyword\nmatch by cosine", "green")}
    arrows = ["image_code <> text_code coupling M, in training only"]
    for y, side, colour in ((1, "image", "blue"), (-1, "text", "vermilion")):
        boxes[side] = (0, y, f"{side}\nfeatures", colour)
        boxes[f"{side}_code"] = (4, y, f"{side} code\nk numbers, many 0", colour)
        arrows += [f"{side} > {side}_code stage 1: dictionary D", f"{side}_code > space stage 2: W"]
    return flowchart(boxes, arrows, (9, 2.9))


def sparsity(model: CoupledDictionary, X: np.ndarray, T: np.ndarray) -> tuple[Figure, pd.DataFrame]:
    """How many of the model's atoms a code uses, and how much of the sample it misses, as sigma grows."""
    rows = []
    for side, samples, atoms in zip(
        _SIDES, map(unit_length, (X, T)), (model.image_atoms_, model.text_atoms_), strict=True
    ):
        for sigma in (0.003, 0.01, 0.03, 0.1, 0.3, 1.0):
            codes = sparse_codes(samples, atoms, sigma)
            used, missed = (codes != 0).sum(axis=1).mean(), np.square(samples - codes @ atoms).sum(axis=1).mean()
            rows.append({"side": side, "sigma": sigma, "atoms used": used, "squared error": missed})
    table = pd.DataFrame(rows)
    figure, axes = plots.panels(1, 2, (4.2, 2.9))
    for ax, column in zip(axes, ("atoms used", "squared error"), strict=True):
        plots.lines(ax, table, "sigma", column, hue="side")
        ax.set(xscale="log", xlabel="σ", ylabel=f"mean {column}")
    plots.legend(figure)
    return figure, table


def rounds(model: CoupledDictionary, X: np.ndarray, T: np.ndarray) -> tuple[Figure, pd.DataFrame]:
    """The objective after each round, beside the two codes of the first pair."""
    table = pd.DataFrame({"round": np.arange(1, len(model.history_) + 1), "objective": model.history_})
    figure, (left, *right) = plots.panels(1, 3, (3.1, 2.7))
    left.plot(table["round"], table["objective"], marker="o", color=plots.PALETTE["black"])
    left.set(xlabel="round", ylabel="objective")
    codes = {"image": model.encode_images(X[:1]), "text": model.encode_texts(T[:1])}
    for ax, (side, (code,)), colour in zip(right, codes.items(), _SIDES.values(), strict=True):
        ax.bar(np.arange(len(code)), code, color=colour, linewidth=0)
        ax.set(xlabel="atom", ylabel="coefficient", title=f"The first {side}'s code")
    return figure, table


def penalties(A_V: np.ndarray, A_T: np.ndarray, Y: np.ndarray) -> tuple[Figure, pd.DataFrame]:
    """What each norm of the advanced mapping does: atoms kept by lambda_1, singular values under lambda_2."""
    kept, spectra = [], []
    for lambda_1 in (0.1, 0.3, 1.0, 3.0, 10.0):
        model = LCFS(lambda_1).fit(A_V, A_T, Y)
        for side, W in zip(_SIDES, (model.image_weights_, model.text_weights_), strict=True):
            kept.append({"panel": "atoms kept", "line": side, "x": lambda_1, "y": float(W.any(axis=1).sum())})
    for lambda_2 in (0.001, 2.0, 6.0):
        model = LCFS(0.1, lambda_2).fit(A_V, A_T, Y)
        values = np.linalg.svd(np.hstack([model.project_images(A_V), model.project_texts(A_T)]), compute_uv=False)
        line = f"λ₂ = {lambda_2:g}"
        spectra += [{"panel": "singular value", "line": line, "x": i, "y": y} for i, y in enumerate(values, 1)]
    figure, axes = plots.panels(1, 2, (4.2, 2.9))
    for ax, rows, label in zip(axes, (kept, spectra), ("λ₁", "place in descending order"), strict=True):
        plots.lines(ax, pd.DataFrame(rows), "x", "y", hue="line")
        ax.set(xlabel=label, ylabel=rows[0]["panel"])
        ax.legend()
    axes[0].set(xscale="log")
    return figure, pd.DataFrame(kept + spectra)
