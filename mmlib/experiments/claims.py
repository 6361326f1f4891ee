"""The one rule that gives a test of a claim its verdict, and the ledger that gathers each claim's tests."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

MOST_DECIMALS = 6
OURS = "This book"  #: the source of our own claims, and of any threshold that we invented for a source's
DECIDED = ("holds", "no effect", "does not hold")
#: What a claim can come to. Only a claim with several tests can hold in part.
VERDICTS = ("holds", "holds in part", "inconclusive", "no effect", "does not hold", "not testable here")
#: The ledger's two verdicts, by the tests' ``basis``.
BASES = {"own": "on the source's data", "other": "on other data or features"}


def verdict(low: float, high: float, smallest: float = 0) -> str:
    """The verdict on a claim that an effect is positive, from its paired 95% interval.

    ``smallest`` is the smallest effect that matters. An interval of exactly 0 compared a thing with itself.
    """
    if math.isnan(low) or math.isnan(high) or low == high == 0:
        return "not testable here"
    if -smallest < low and high < smallest:
        return "no effect"
    if low > 0:
        return "holds"
    return "does not hold" if high <= 0 else "inconclusive"


def overall(verdicts: Iterable[str]) -> str:
    """The verdict on a claim, from those of its tests. It is empty without any."""
    found = set(verdicts)
    found = found - {"not testable here"} or found
    if len(found) <= 1:
        return "".join(found)
    return "holds in part" if "holds" in found else "does not hold" if "does not hold" in found else "inconclusive"


def decimals_for(value: float, wanted: int, smallest: float = 0) -> int:
    """``wanted`` decimals, or as many more as keep the value on its side of 0 and of ``smallest``."""

    def sides(number: float) -> list[float]:
        return np.sign(number - np.array([-smallest, 0, smallest])).tolist()

    enough = (places for places in range(wanted, MOST_DECIMALS) if sides(round(value, places)) == sides(value))
    return next(enough, MOST_DECIMALS)


def interval(row: Mapping[Any, Any]) -> str:
    """A test's effect and interval, or nothing if it has none."""
    if row["low"] == row["high"] == 0:
        return "the two sides never differ"
    return "" if math.isnan(row["measured"]) else f"{row['measured']:+g} [{row['low']:+g}, {row['high']:+g}]"


def sentence(row: Mapping[Any, Any]) -> str:
    """One test of a claim in words."""
    parts = [f"{row['verdict'].capitalize()} ({row['data']}): {row['claim']}"]
    parts += [f"{row['test'] or 'Measured'}: {interval(row)}" if interval(row) else row["test"]]
    parts += [row["published"] and f"Published: {row['published']}"]
    return "".join(f"{part}. " for part in parts if part).strip()


def ledger(tests: pd.DataFrame) -> pd.DataFrame:
    """One row for each distinct claim among ``tests``, the sources' claims first, with a verdict for each basis."""
    rows = [
        {"claim": claim, "source": "; ".join(dict.fromkeys(found["source"])), "tests": len(found)}
        | {label: overall(found["verdict"][found["basis"] == basis]) for basis, label in BASES.items()}
        for claim, found in tests.groupby("claim", sort=False)
    ]
    return pd.DataFrame(sorted(rows, key=lambda row: row["source"] == OURS))
