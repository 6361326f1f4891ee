"""Under nbval: comparing fresh tables with the committed ones, within the tolerances of ``tolerances.toml``."""

import sys
import tomllib
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mmlib.experiments.claims import DECIDED, interval
from mmlib.experiments.tables import PerColumn, for_column, is_number, read_like


def _shared_words(fresh: pd.Series, stored: pd.Series) -> float:
    pairs = [
        (set(a.replace(",", " ").split()), set(b.replace(",", " ").split())) for a, b in zip(fresh, stored, strict=True)
    ]
    return float(np.mean([len(a & b) / max(len(a), len(b)) if a or b else 1.0 for a, b in pairs]))


def differences(fresh: pd.DataFrame, stored: pd.DataFrame, tolerance: PerColumn) -> list[str]:
    """Where two tables disagree by more than the tolerance.

    One number is an absolute tolerance for every numeric column. A mapping gives one per column, with ``"*"``
    for the other numeric ones. Text must be equal, unless the mapping names its column: the number is then
    the share of words that may differ.
    """
    if list(fresh.columns) != list(stored.columns) or len(fresh) != len(stored):
        return [f"{len(fresh)} rows of {list(fresh.columns)}, against {len(stored)} of {list(stored.columns)}"]
    found = []
    for name, column in fresh.items():
        if is_number(column):
            allowed = min(for_column(tolerance, name, 0) + 1e-9, sys.float_info.max)
            wrong = ~np.isclose(column.astype(float), stored[name].astype(float), rtol=0, atol=allowed, equal_nan=True)
        else:
            wrong = (column != stored[name]).to_numpy()
            loose = isinstance(tolerance, Mapping) and name in tolerance and wrong.any()
            if loose and 1 - _shared_words(column, stored[name]) <= for_column(tolerance, name, 0):
                continue
        found += [f"row {i}, {name}: {column[i]} against {stored[name][i]}" for i in np.flatnonzero(wrong)]
    return found


class Committed:
    """One chapter's committed tables. The tolerances are the chapter's part of ``tolerances.toml`` beside them."""

    def __init__(self, figures: Path, chapter: str) -> None:
        self.folder, file = figures / chapter, figures / "tolerances.toml"
        self.tolerances = tomllib.loads(file.read_text(encoding="utf-8")).get(chapter, {}) if file.exists() else {}

    def _listed(self, kind: str, name: str) -> Any:
        return next(
            (value for pattern, value in self.tolerances.get(kind, {}).items() if fnmatchcase(name, pattern)), 0
        )

    @staticmethod
    def _compare(name: str, fresh: pd.DataFrame, stored: pd.DataFrame, tolerance: PerColumn) -> None:
        if found := "\n".join(differences(fresh, stored, tolerance)[:20]):
            raise AssertionError(f"{name} differs from the committed table beyond {tolerance}:\n{found}")

    def table(self, name: str, fresh: pd.DataFrame, tolerance: PerColumn | None) -> pd.DataFrame:
        """The committed table, if the fresh one agrees with it."""
        stored = read_like(self.folder / f"{name}.csv", fresh)
        self._compare(name, fresh, stored, self._listed("tables", name) if tolerance is None else tolerance)
        return stored

    def claim(self, fresh: pd.DataFrame, tolerance: float | None) -> pd.DataFrame:
        """The committed test of a claim, if the fresh one agrees with it and has changed no decided verdict.

        No tolerance exceeds a third of the effect, or of the smallest effect that matters if that is larger.
        """
        stored, row = read_like(self.folder / "claims.csv", fresh), fresh.iloc[0]
        key, name = ["claim", "test", "data"], f"{row['data']}: {row['claim']} ({row['test']})"
        stored = stored.loc[(stored[key] == row[key]).all(axis=1), fresh.columns].reset_index(drop=True)
        guarded = np.fmax(stored["measured"].abs().max(), row["smallest"])
        allowed = np.fmin(self._listed("claims", name) if tolerance is None else tolerance, guarded / 3)
        limits = dict.fromkeys(["measured", "low", "high"], float(allowed))
        self._compare(name, fresh.drop(columns="verdict"), stored.drop(columns="verdict"), limits)
        if (before := stored["verdict"][0]) in DECIDED and row["verdict"] != before:
            raise AssertionError(f"{name} was '{before}', and is now '{row['verdict']}': {interval(row.to_dict())}.")
        return stored
