"""What the notebooks share: cases, runs, choices, estimates and facets."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from mmlib import JEC, TwoPassKNN
from mmlib.core.errors import DataError
from mmlib.drawings import plots
from mmlib.experiments.chapter import Chapter
from mmlib.experiments.facets import facets
from mmlib.experiments.intervals import mean_estimate
from mmlib.experiments.results import measure, tidy, values
from mmlib.experiments.selection import best, candidates, cases, describe


def test_candidates_and_cases_keep_the_written_order():
    models = candidates(TwoPassKNN(), [{"step": 2}, {"step": 1}], n_neighbours=[5, 2], decay=[30, 20])
    assert [(m.step, m.n_neighbours, m.decay) for m in models[:3]] == [(2, 5, 30), (2, 5, 20), (2, 2, 30)]
    table = cases({"many": models, "one": JEC()}, split=[1, 0])
    assert list(table["method"]) == ["many"] * 16 + ["one"] * 2 and list(table["split"][:3]) == [1, 0, 1]


def test_a_pipeline_is_one_candidate_and_is_described_by_what_varies():
    pipeline = make_pipeline(Ridge())
    assert len(cases({"pipeline": pipeline})) == 1
    models = candidates(pipeline, ridge__alpha=[0.1, 10.0])
    assert describe(models[1], models) == "ridge__alpha 10"


def test_labels_stay_outside_the_key_and_a_task_may_yield_several_rows(empty_cache, tmp_path):
    def task(x, log):
        with open(log, "a") as file:
            file.write(str(x))
        yield {"y": x}
        yield {"y": -x, "name": "negated"}

    book, log = Chapter("test", jobs=1), tmp_path / "log"
    book.run(task, cases(name=["a"], x=[1, 2]), log=str(log))
    runs = book.run(task, cases(name=["b"], x=[2, 3]), log=str(log))
    assert log.read_text() == "123"
    assert runs.values.tolist() == [["b", 2, 2], ["negated", 2, -2], ["b", 3, 3], ["negated", 3, -3]]


def test_best_takes_the_highest_mean_and_the_first_on_a_tie():
    runs = cases({"a": candidates(JEC(), n_neighbours=[1, 2, 3, 4]), "b": JEC()}, split=[0, 1])
    runs["score"] = [0.9, 0.0, 0.5, 0.75, 0.75, 0.5, 1.0, np.nan, 0.25, 0.25]
    chosen = best(runs)
    assert chosen[["method", "score", "candidates", "settings"]].values.tolist() == [
        ["a", 0.625, 4, "n_neighbours 2"],
        ["b", 0.25, 1, ""],
    ]
    with pytest.raises(DataError, match="No candidate of a"):
        best(runs.assign(score=np.nan))


@pytest.fixture
def estimates(rng):
    runs, noise = cases(rate=[50, 10], method=["Z", "Mine", "Z, damped"], seed=[0, 1]), rng.normal(size=100)
    runs["hits"] = [noise + rate + (method == "Z") for rate, method in zip(runs["rate"], runs["method"], strict=True)]
    return measure(runs, ["rate", "method"], lambda rows: {"F1": mean_estimate(rows["hits"] - noise.mean())})


def test_measured_cells_are_paired_and_keep_their_order(estimates):
    F1 = estimates["F1"].unstack()
    assert list(F1.index) == [50, 10] and list(F1.columns) == ["Z", "Mine", "Z, damped"]
    np.testing.assert_allclose(values(F1), [[51, 50, 50], [11, 10, 10]])
    np.testing.assert_allclose(tidy(F1["Z"] - F1["Mine"])[["value", "low", "high"]], 1)
    assert list(tidy(F1)) == ["rate", "method", "value", "low", "high"]
    assert (tidy(F1).eval("high - low") > 0.2).all()


def test_facets_give_each_method_a_colour_and_a_variant_its_parents(estimates):
    (ax,) = facets(tidy(estimates), "rate", col="metric", ylabel="{metric} (%)").axes
    colours = {line.get_label(): line.get_color() for line in ax.lines}
    assert colours["Z"] == colours["Z, damped"] != colours["Mine"]
    assert ax.get_ylabel() == "F1 (%)" and len(ax.collections) == 2
    assert len(set(plots.colours([*"abcdefghijklmnopqrst", "JEC"]).values())) == 21
