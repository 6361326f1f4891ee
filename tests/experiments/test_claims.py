"""Verdicts, the ledger, and how nbval checks a claim against the committed one."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmlib.experiments import display
from mmlib.experiments.chapter import Chapter
from mmlib.experiments.claims import BASES, decimals_for, overall, verdict
from mmlib.experiments.intervals import Estimate


@pytest.mark.parametrize(
    ("low", "high", "smallest", "expected"),
    [
        (0.1, 1, 0, "holds"),
        (0.1, 1, 0.5, "holds"),
        (0.1, 0.4, 0.5, "no effect"),
        (-3e-6, 2e-6, 0.005, "no effect"),
        (-3e-6, 2e-6, 0, "inconclusive"),
        (-0.4, -0.1, 0.5, "no effect"),
        (-0.1, 0.6, 0.5, "inconclusive"),
        (-1, -0.1, 0.5, "does not hold"),
        (0, 0, 0.5, "not testable here"),
        (np.nan, np.nan, 0, "not testable here"),
    ],
)
def test_verdicts(low, high, smallest, expected):
    assert verdict(low, high, smallest) == expected


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        (["holds", "holds", "not testable here"], "holds"),
        (["holds", "does not hold"], "holds in part"),
        (["no effect", "does not hold", "inconclusive"], "does not hold"),
        (["no effect", "inconclusive"], "inconclusive"),
        (["not testable here"], "not testable here"),
        ([], ""),
    ],
)
def test_a_claims_verdict_follows_from_its_tests(verdicts, expected):
    assert overall(verdicts) == expected


@given(st.lists(st.integers(-700_000, 700_000), min_size=2, max_size=2))
def test_rounding_never_changes_a_verdict(millionths):
    bounds = [value / 1e6 for value in sorted(millionths)]
    assert verdict(*(round(value, decimals_for(value, 1, 0.5)) for value in bounds), 0.5) == verdict(*bounds, 0.5)


def test_rounding_adds_no_more_decimals_than_it_needs():
    assert [round(x, decimals_for(x, 2, 0.5)) for x in (0.004, 0.4962, 1.237, 0.0)] == [0.004, 0.496, 1.24, 0]


def effect(value, spread=0.0):
    return Estimate(value + spread * np.r_[0, np.repeat([-1, 1], 200)])


def test_the_ledger_has_a_row_for_each_claim_and_keeps_the_sources_own_data_apart(tmp_path, monkeypatch):
    shown, book = [], Chapter("09_test", out=tmp_path)
    monkeypatch.setattr(display, "_show", lambda plain, kind, content, files="": shown.append(content))
    book.claim("Ours <b>", effect(1), source="This book", data="Toy")
    book.claim("A helps", effect(1), source="Table 1", data="Theirs", own=True)
    for test in ("F1", "MAP"):
        book.claim("A helps", effect(-1), source="Table 2", data="A stand-in", test=test)
    book.ledger()
    ledger = pd.read_csv(book.folder / "ledger.csv", keep_default_na=False)
    assert ledger[["claim", "source", "tests", *BASES.values()]].values.tolist() == [
        ["A helps", "Table 1; Table 2", 3, "holds", "does not hold"],
        ["Ours <b>", "This book", 1, "", "holds"],
    ]
    assert (shown[-1].count("<summary>"), shown[-1].count("<li>")) == (2, 4) and "<b>" not in shown[-1]


@pytest.fixture
def recheck(tmp_path, monkeypatch):
    """Commits a claim with one effect, and returns its verdict under nbval with another, at a generous tolerance."""

    def run(committed, fresh, smallest=0):
        for found in (committed, fresh):
            book = Chapter("09_test", out=tmp_path)
            result = book.claim("A helps", found, source="This book", data="Toy", smallest=smallest, tolerance=99)
            book.ledger()
            monkeypatch.setenv("MMLIB_EXPECTED", str(tmp_path / "figures"))
        return result

    return run


def test_a_decided_verdict_may_not_change(recheck):
    with pytest.raises(AssertionError, match="was 'holds', and is now 'inconclusive'"):
        recheck(effect(1, 0.95), effect(0.9, 0.95))


def test_the_verdict_comes_from_the_fresh_numbers(recheck):
    assert recheck(effect(0.9, 0.95), effect(1, 0.95)) == "holds"


@pytest.mark.parametrize(("committed", "smallest", "allowed"), [(3, 0, 1), (-3, 0.6, 1), (0.01, 0.6, 0.2)])
def test_a_tolerance_is_at_most_a_third_of_what_it_guards(recheck, monkeypatch, committed, smallest, allowed):
    recheck(effect(committed), effect(committed + 0.95 * allowed), smallest)
    monkeypatch.delenv("MMLIB_EXPECTED")
    with pytest.raises(AssertionError, match="differs from the committed"):
        recheck(effect(committed), effect(committed + 1.05 * allowed), smallest)
