"""The overview's catalogue and ledger, against the committed figures."""

import pandas as pd

from mmlib.core.locations import BOOK
from mmlib.experiments import claims

#: The sources number their figures and tables from 1; these are the last numbers.
LAST = {
    "Thesis": {"Fig. 1.": 2, "Fig. 2.": 7, "Fig. 3.": 6, "Fig. 4.": 4, "Fig. 5.": 7, "Fig. A.": 2}
    | {"Table 2.": 4, "Table 3.": 2, "Table 4.": 1, "Table 5.": 4, "Table A.": 2},
    "Label-set paper": {"Fig. ": 4, "Table ": 1},
}


def test_every_numbered_item_of_the_sources_leads_to_a_committed_file():
    table = pd.read_csv(BOOK / "data" / "catalogue.csv", keep_default_na=False)
    wanted = [(source, f"{kind}{n + 1}") for source in LAST for kind, last in LAST[source].items() for n in range(last)]
    assert sorted(zip(table["source"], table["item"], strict=True)) == sorted(wanted)
    assert list(table["item"][table["files"] == ""]) == ["Table A.1", "Table A.2"]
    listed = {BOOK / "figures" / row.notebook / name for row in table.itertuples() for name in row.files.split()}
    assert [path for path in listed if not path.exists()] == []
    assert set((BOOK / "figures").glob("*/fig_*.png")) <= listed


def test_every_committed_verdict_follows_from_its_interval(chapter):
    ledger = chapter(1).claims
    columns = ["claim", "source", "data", "published", "measured", "low", "high", "verdict", "notebook"]
    assert list(ledger.columns) == columns and ledger["notebook"].nunique() == 6
    assert list(ledger["verdict"]) == list(map(claims.verdict, ledger["low"], ledger["high"], strict=True))
    assert not ledger.duplicated(["notebook", "claim", "data"]).any()


def test_the_picture_has_one_mark_for_each_claim(chapter):
    verdicts = ["holds"] * 30 + ["does not hold"] * 3 + ["inconclusive"]
    ledger = pd.DataFrame({"notebook": ["a"] * 32 + ["b"] * 2, "source": "Fig. 1", "verdict": verdicts})
    lines = [line for one in chapter(1).ledger_lines(ledger, width=24) for _, line in one]
    assert max(map(len, lines)) == 24 and sorted(sum(lines, [])) == sorted(verdicts)
