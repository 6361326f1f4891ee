"""Choosing settings on images cut from the training split. Test data never enters this module."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

import numpy as np

from mmlib.core.checks import check_number
from mmlib.core.errors import DataError
from mmlib.datasets.types import Split


def validation_split(n: int, fraction: float = 0.2, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Sorted row numbers of a random fitting part, and of the validation part that holds ``fraction``."""
    check_number("fraction", fraction, 0, 1, strict=True)
    if n < 2:
        raise DataError(f"Validation needs at least 2 training images, not {n}.")
    order = np.random.default_rng(seed).permutation(n)
    cut = int(np.clip(round(n * fraction), 1, n - 1))
    return np.sort(order[cut:]), np.sort(order[:cut])


def validation_parts(train: Split, count: int = 1, fraction: float = 0.2) -> list[dict[str, Any]]:
    """A table for ``cases``: ``count`` random divisions of the training images, as the columns split, fit and held."""
    parts = [validation_split(len(train), fraction, seed) for seed in range(count)]
    return [{"split": split, "fit": fit, "held": held} for split, (fit, held) in enumerate(parts)]


def validation_shares(n: int, seeds: Iterable[int], fraction: float = 0.4) -> list[dict[str, Any]]:
    """A table for ``cases`` in which each seed has validation images of its own: the columns fit, held and shares.

    Three seeds in a row share one fit, and each takes a third of the ``fraction`` that it holds out. ``shares`` maps
    a seed to its places in ``held``.
    """
    parts = []
    for split, together in groupby(seeds, lambda seed: seed // 3):
        fit, held = validation_split(n, fraction, split)
        shares = {seed: np.arange(seed % 3 % len(held), len(held), 3) for seed in together}
        parts.append({"fit": fit, "held": held, "shares": shares})
    return parts
