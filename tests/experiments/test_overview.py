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


def test_every_committed_verdict_follows_from_its_interval_and_every_claims_from_its_tests():
    files = list((BOOK / "figures").glob("*/claims.csv"))
    assert len(files) == 6
    for file in files:
        tests, ledger = pd.read_csv(file), pd.read_csv(file.with_name("ledger.csv"), keep_default_na=False)
        assert list(tests["verdict"]) == list(
            map(claims.verdict, tests["low"], tests["high"], tests["smallest"], strict=True)
        )
        assert not tests.duplicated(["claim", "test", "data"]).any()
        assert (tests["smallest"] > 0)[tests["measured"].notna()].all()
        assert ledger.values.tolist() == claims.ledger(tests).values.tolist()


def test_the_picture_has_one_line_for_each_claim_of_the_sources(chapter):
    notebook = chapter(1)
    lines = pd.DataFrame(notebook.ledger_lines(notebook.of_sources))
    assert lines["heading"].sum() == 5 and list(lines["claim"][~lines["heading"]]) == list(notebook.of_sources["claim"])
