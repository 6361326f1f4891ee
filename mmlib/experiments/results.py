"""From a table of runs to a table of estimates, and on to a tidy table of numbers."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from mmlib.experiments.intervals import Estimate


def measure(
    runs: pd.DataFrame, by: str | Sequence[str], estimates: Callable[[pd.DataFrame], Mapping[str, Estimate]]
) -> pd.DataFrame:
    """One row for each value of ``by``, with the columns that ``estimates`` makes of its runs, usually one per seed.

    Each cell is an ``Estimate``, so the difference of two is paired. Labels keep their order of appearance.
    """
    by = [by] if isinstance(by, str) else list(by)
    groups = runs.groupby(by, sort=False, dropna=False)
    table = pd.DataFrame([estimates(rows) for _, rows in groups]).rename_axis(columns="metric")
    codes, levels = zip(*(pd.factorize(groups.head(1)[name]) for name in by), strict=True)
    index = pd.MultiIndex(levels, codes, names=by) if len(by) > 1 else levels[0].rename(by[0])
    return table.set_axis(index).take(np.lexsort(codes[::-1]))


def tidy(estimates: pd.DataFrame | pd.Series, name: str = "value") -> pd.DataFrame:
    """One row an ``Estimate``: its labels, then the columns ``name``, ``low`` and ``high``. Empty cells are dropped."""
    if isinstance(estimates, pd.DataFrame):
        estimates = estimates.stack(list(range(estimates.columns.nlevels)))
    estimates = estimates.dropna()
    return pd.DataFrame([one.columns(name) for one in estimates], index=estimates.index).reset_index()


def values(estimates: pd.DataFrame) -> pd.DataFrame:
    """The measured values alone, in the same shape."""
    return estimates.map(lambda one: one.value, na_action="ignore").astype(float)
