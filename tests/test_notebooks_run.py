"""Every cell of every notebook runs on the drawn scenes, sweeps included, without an error or a warning.

So do its exercises' solutions, and each chapter with a stock estimator added to its methods cell.
"""

import re

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from mmlib.cli.main import main
from mmlib.cli.notebooks import find
from mmlib.cli.outputs import home
from mmlib.datasets.sources import at_hand

FOREST = """from sklearn.ensemble import ExtraTreesClassifier
METHODS["Mine"] = ExtraTreesClassifier(5, max_depth=6)"""
RIDGES = """from sklearn.linear_model import Ridge
METHODS["Mine"] = [Ridge(0.1), Ridge(10)]"""
PROJECTIONS = """from sklearn.cross_decomposition import PLSSVD
METHODS["Mine"] = [PLSSVD(3), PLSSVD(7)]"""
#: For each chapter, what a reader adds, and the main table and figure in which it must then appear.
OWN_METHODS = {
    "02": (FOREST, "table_2_4", "annotation_f1"),
    "03": (FOREST, "headline", "fig_3_5"),
    "04": (RIDGES, "mean_gains", "fig_4_3"),
    "05": (PROJECTIONS, "table_5_3", "fig_5_4"),
    "06": (RIDGES, "headline_scores", "fig_1"),
    "07": (RIDGES, "steps", "methods_and_features"),
}


@pytest.fixture
def complaints(empty_cache, tmp_path, monkeypatch):
    """Runs a notebook, and returns what its cells wrote to standard error. A cached fit would hide its warnings."""
    monkeypatch.setenv("PYTHONWARNINGS", "default")  # for the kernel and its workers

    def run(path):
        # Otherwise ipykernel would not pass on what the workers write.
        monkeypatch.delenv("PYTEST_CURRENT_TEST", raising=False)
        out = tmp_path / "out"
        assert main(["run", str(path), "--out", str(out), "--no-pages"]) == 0
        cells = nbformat.read(home(path, out) / path.name, 4).cells
        outputs = [output for cell in cells for output in cell.get("outputs", [])]
        return "".join(output.text for output in outputs if output.get("name") == "stderr")

    return run


def solved(path, folder):
    """A copy of a notebook that ends with its solutions. Those on real data are left out if it is not at hand."""
    notebook = nbformat.read(path, 4)
    folded = "".join(cell.source for cell in notebook.cells if "<summary>Solution" in cell.source)
    solutions = re.findall(r"^```python\n(.*?)^```", folded, re.DOTALL | re.MULTILINE)
    runnable = [one for one in solutions if all(map(at_hand, re.findall(r'mmlib\.load\("(\w+)"', one)))]
    notebook.cells += [new_code_cell(one, metadata={"tags": ["solution"]}) for one in runnable]
    nbformat.write(notebook, folder / path.name)
    return folder / path.name, solutions


def said(path, tag):
    cells = [cell for cell in nbformat.read(path, 4).cells if tag in cell.metadata.get("tags", [])]
    return ["".join(out.get("text") or out.data["text/plain"] for out in cell.outputs) for cell in cells]


@pytest.mark.parametrize("path", find([]), ids=lambda path: path.stem)
def test_a_notebook_and_its_solutions_run_without_a_warning_and_it_takes_a_readers_method(complaints, path, tmp_path):
    copy, solutions = solved(path, tmp_path)
    text, executed = complaints(copy), tmp_path / "out/own" / path.stem
    assert not text, text
    if path.stem != "09_what_held":
        assert 3 <= len(solutions) <= 5 and any("mmlib.load(" in one for one in solutions)
        assert "nothing to check yet" in said(executed / path.name, "exercise")[-1]
        first, *others = said(executed / path.name, "solution")
        assert first.startswith("Correct.") and all(others) and all("assert" in one for one in solutions[1:])
    if path.stem[:2] not in OWN_METHODS:
        return

    notebook, (line, table, figure) = nbformat.read(path, 4), OWN_METHODS[path.stem[:2]]
    (cell,) = [cell for cell in notebook.cells if "methods" in cell.metadata.get("tags", [])]
    cell.source += f"\n{line}"
    nbformat.write(notebook, tmp_path / "mine.ipynb")
    text = complaints(tmp_path / "mine.ipynb")
    assert not text, text

    theirs, mine = (folder / "figures" / path.stem for folder in (executed, tmp_path / "out/own/mine"))
    assert "Mine" in (mine / f"{table}.csv").read_text(encoding="utf-8")
    points = pd.read_csv(mine / f"{figure}.csv").query("method == 'Mine'")
    assert (points["low"] < points["high"]).any()
    assert (mine / "claims.csv").read_bytes() == (theirs / "claims.csv").read_bytes()


@pytest.mark.parametrize(
    "source",
    [
        "warnings.warn_explicit('careful', DeprecationWarning, 'library.py', 1)",
        "Parallel(2)([delayed(warnings.warn)('careful', DeprecationWarning), delayed(time.sleep)(1)])",
        "for _ in tqdm(range(1), leave=False):\n    print('careful', file=sys.stderr)",
    ],
    ids=["hidden by default", "in a worker", "behind a progress bar"],
)
def test_a_warning_in_a_sweep_is_noticed(complaints, tmp_path, source):
    cells = [
        new_code_cell('out = ""', metadata={"tags": ["parameters"]}),
        new_code_cell("import sys, time, warnings\nfrom joblib import Parallel, delayed\nfrom tqdm import tqdm"),
        new_code_cell(source, metadata={"tags": ["sweep"]}),
    ]
    nbformat.write(new_notebook(cells=cells), tmp_path / "toy.ipynb")
    assert "careful" in complaints(tmp_path / "toy.ipynb")
