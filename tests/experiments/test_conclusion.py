"""The conclusion's catalogue and ledger, against the committed figures."""

import pandas as pd

from mmlib.cli.outputs import drafting
from mmlib.core.locations import BOOK
from mmlib.experiments import claims
from mmlib.experiments.chapter import Chapter
from mmlib.experiments.conclusion import Conclusion
from mmlib.experiments.intervals import mean_estimate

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


def test_the_conclusion_lists_every_claim_of_every_chapter_once():
    ledgers = [pd.read_csv(file.with_name("ledger.csv")) for file in BOOK.glob("figures/*/claims.csv")]
    listed = [pd.read_csv(BOOK / "figures/09_what_held" / name) for name in ("ledger.csv", "own_claims.csv")]
    assert sorted(pd.concat(listed).drop(columns="notebook").fillna("").values.tolist()) == sorted(
        pd.concat(ledgers).fillna("").values.tolist()
    )


def test_a_runs_conclusion_shows_that_runs_claims(tmp_path, capsys):
    assert len(Conclusion("09_what_held", out=tmp_path).tests()) > 100
    chapter = Chapter("03_toy", out=tmp_path)
    chapter.claim("=A helps", mean_estimate([1, 2, 3]), source="Thesis", data="Toy")
    chapter.ledger()
    with drafting(tmp_path) as draft:
        book = Conclusion("09_what_held", out=draft)
        book.introduce()
        assert book.tests()[["notebook", "claim", "measured"]].values.tolist() == [["03_toy", "=A helps", 2]]
    assert "those of 03_toy in this run" in capsys.readouterr().out
