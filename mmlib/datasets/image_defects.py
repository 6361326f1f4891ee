"""Simulated defects that are counted in images, where those of ``corruption`` are counted in tags."""

import numpy as np

from mmlib.core.checks import check_choice, check_number
from mmlib.core.ranking import top_k
from mmlib.datasets.corruption import add_noise


def hide_one(Y: np.ndarray, seed: int = 0) -> np.ndarray:
    """Every image with two tags or more loses one of them, at random."""
    lost = top_k(np.random.default_rng(seed).random(Y.shape) * Y, 1)
    return np.where(Y.sum(axis=1, keepdims=True) > 1, Y - lost, Y)


def damage_images(Y: np.ndarray, defect: str, percent: int, seed: int = 0) -> np.ndarray:
    """``percent`` of the images lose all their tags ("deletion"), or gain a wrong one ("noise").

    It suits images of a single class: ``delete_tags`` would spare them all, and ``add_noise`` would hit them all.
    """
    check_choice("defect", defect, ("deletion", "noise"))
    check_number("percent", percent, 0, 100, integer=True)
    hit = np.random.default_rng([seed, 1]).permutation(len(Y)) < len(Y) * percent // 100
    return np.where(hit[:, None], add_noise(Y, 1, seed) if defect == "noise" else np.uint8(0), Y)
