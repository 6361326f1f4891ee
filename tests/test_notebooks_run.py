"""Every cell of every notebook runs on the drawn scenes, sweeps included, without an error or a warning."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from mmlib.cli.main import main
from mmlib.cli.notebooks import find
from mmlib.cli.outputs import home


@pytest.fixture
def complaints(empty_cache, tmp_path, monkeypatch):
    """Runs a notebook, and returns what its cells wrote to standard error. A cached fit would hide its warnings."""
    monkeypatch.setenv("PYTHONWARNINGS", "default")  # for the kernel and its workers

    def run(path):
        monkeypatch.delenv("PYTEST_CURRENT_TEST")  # or ipykernel would not pass on what the workers write
        out = tmp_path / "out"
        assert main(["run", str(path), "--out", str(out)]) == 0
        cells = nbformat.read(home(path, out) / path.name, 4).cells
        outputs = [output for cell in cells for output in cell.get("outputs", [])]
        return "".join(output.text for output in outputs if output.get("name") == "stderr")

    return run


@pytest.mark.parametrize("path", find([]), ids=lambda path: path.stem)
def test_a_notebook_runs_without_a_warning(complaints, path):
    text = complaints(path)
    assert not text, text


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
