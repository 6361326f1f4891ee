"""A program written for version 0.1.0, as its manual showed one, still runs."""

import pandas as pd

import mmlib
from mmlib.experiments.chapter import Chapter
from mmlib.experiments.intervals import annotation_estimates


def test_a_chapter_on_grid_table_and_claim(tmp_path):
    def annotate(model, X, Y, X_test):
        return model.fit(X, Y).predict(X_test)

    book = Chapter("09_name", data="demo", out=tmp_path, jobs=1)
    (data,) = book.datasets("corel5k")
    models = {"Neighbour vote": mmlib.NeighbourVote(views=data.layout), "Commonest tags": mmlib.CommonestTags()}
    shared = {"X": data.train.features, "Y": data.train.tags, "X_test": data.test.features}
    predictions = book.grid(annotate, [{"model": model} for model in models.values()], **shared)

    vote, blind = (100 * annotation_estimates(data.test.tags, [one])["f1_per_label"] for one in predictions)
    rows = pd.DataFrame({"method": list(models), "F1": [vote.value, blind.value]})
    book.table("scores", rows, f"{data.title}, test split: per-label F1 (%)", tolerance=0.5)
    assert book.claim("Looking helps (per-label F1)", vote - blind, source="This book", data=data.title) == "holds"
    book.ledger()
    assert list(pd.read_csv(book.folder / "scores.csv")["method"]) == list(models)
