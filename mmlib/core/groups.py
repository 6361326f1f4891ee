"""Keeping near-duplicates together. ``groups`` has one number per image, which its near-duplicates share."""

import numpy as np


def leaders(groups: np.ndarray) -> np.ndarray:
    """The sorted rows of the first image of each group."""
    return np.sort(np.unique(groups, return_index=True)[1])


def members(groups: np.ndarray) -> list[np.ndarray]:
    """The rows of each group that has more than one."""
    order = np.argsort(groups, kind="stable")
    starts = np.unique(groups[order], return_index=True)[1]
    return [rows for rows in np.split(order, starts[1:]) if len(rows) > 1]


def sums_of_others(values: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """For each row, the sum of the rows outside its group."""
    others = values.sum(axis=0, dtype=np.float64) - values
    for rows in () if groups is None else members(groups):
        others[rows] = others[rows[0]] - values[rows[1:]].sum(axis=0, dtype=np.float64)
    return others
