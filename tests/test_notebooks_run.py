"""Every cell of every notebook runs on the drawn scenes, sweeps included, without an error or a warning."""

import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from mmlib.cli.main import main
from mmlib.cli.notebooks import find, without_bars


@pytest.fixture
def complaints(empty_cache, tmp_path, monkeypatch, capfd):
    """Runs a notebook, and returns what it wrote to standard error. A cached fit would hide its warnings."""
    monkeypatch.setenv("PYTHONWARNINGS", "default")  # for the kernel and its workers

    def run(path):
        status = main(["run", str(path), "--out", str(tmp_path / "out")])
        # The command passes on its cells' standard error, and worker processes write to the same stream.
        text = without_bars(capfd.readouterr().err)
        assert status == 0, text
        return re.sub(rf"{path.stem}: done in \d+ s", "", text).strip()

    return run


@pytest.mark.parametrize("path", find([]), ids=lambda path: path.stem)
def test_a_notebook_runs_without_a_warning(complaints, path):
    text = complaints(path)
    assert not text, text


@pytest.mark.parametrize(
    "source",
    [
        "warnings.warn_explicit('careful', DeprecationWarning, 'library.py', 1)",
        "Parallel(2)([delayed(warnings.warn)('careful', DeprecationWarning)])",
        "for _ in tqdm(range(1), leave=False):\n    print('careful', file=sys.stderr)",
    ],
    ids=["hidden by default", "in a worker", "behind a progress bar"],
)
def test_a_warning_in_a_sweep_is_noticed(complaints, tmp_path, source):
    cells = [
        new_code_cell('out = ""', metadata={"tags": ["parameters"]}),
        new_code_cell("import sys, warnings\nfrom joblib import Parallel, delayed\nfrom tqdm import tqdm"),
        new_code_cell(source, metadata={"tags": ["sweep"]}),
    ]
    nbformat.write(new_notebook(cells=cells), tmp_path / "toy.ipynb")
    assert "careful" in complaints(tmp_path / "toy.ipynb")
