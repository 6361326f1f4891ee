"""The committed notebooks and the docs: their form, their exercises and their examples."""

import ast
import re
import tomllib

import nbformat
import pytest

from mmlib.cli.notebooks import KERNEL, find
from mmlib.cli.pages import chapter_page
from mmlib.core.locations import BOOK
from mmlib.experiments.parameters import PARAMETERS

PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [BOOK / "README.md", *sorted((BOOK / "docs").rglob("*.md"))]
each_notebook = pytest.mark.parametrize("path", find([]), ids=lambda path: path.stem)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@each_notebook
def test_every_cell_is_stored_so_that_nbval_compares_it(path):
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert notebook.metadata.kernelspec == KERNEL
    for tags in (set(cell.metadata.get("tags", [])) for cell in code):
        assert tags in ({"parameters"}, {"methods"}, {"protocol"}) or tags <= {"benchmark", "sweep", "deep"}
    assert not [cell for cell in code if "tolerance=" in cell.source]
    assert not [
        out for cell in code for out in cell.outputs if out.output_type == "error" or out.get("name") == "stderr"
    ]
    assert not re.search(r'NBVAL_|"papermill"|/tmp/|/home/|/root/', path.read_text(encoding="utf-8"))
    assert path.stat().st_size < 1_500_000


@each_notebook
def test_every_figure_has_a_pdf_and_every_tolerance_a_table(path):
    folder = BOOK / "figures" / path.stem
    assert {file.stem for file in folder.glob("*.png")} == {file.stem for file in folder.glob("*.pdf")}
    tolerances = tomllib.loads((BOOK / "figures/tolerances.toml").read_text(encoding="utf-8"))[path.stem]
    assert [name for name in tolerances["tables"] if not list(folder.glob(f"{name}.csv"))] == []


@each_notebook
def test_parameters_are_known_literals(path):
    (cell,) = [cell for cell in nbformat.read(path, 4).cells if "parameters" in cell.metadata.get("tags", [])]
    assert all(line.count("=") == 1 for line in cell.source.splitlines())
    values = {node.targets[0].id: ast.literal_eval(node.value) for node in ast.parse(cell.source).body}
    assert values["data"] == "benchmarks" and values.keys() <= PARAMETERS.keys()


@each_notebook
def test_the_exported_page_has_every_equation_and_loads_nothing(path):
    page = chapter_page(nbformat.read(path, 4))
    assert not re.search(r'<script|<link|src="(?!data:)', page)
    assert not re.findall(r"<m[io]>(\\\w+|&)</m[io]>", page)  # LaTeX that was not understood


@pytest.mark.parametrize("path", find([])[1:], ids=lambda path: path.stem)
def test_the_exercises_solutions_run(path):
    cells = [cell.source for cell in nbformat.read(path, 4).cells if "<summary>Solution" in cell.source]
    solutions = [block for cell in cells for block in PYTHON_BLOCK.findall(cell)]
    assert 3 <= len(solutions) <= 5
    for solution in solutions:
        assert "assert" in solution
        exec(solution, {"__name__": "solution"})


@each_page
def test_the_docs_examples_run_and_their_links_lead_somewhere(page, tmp_path, monkeypatch):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    monkeypatch.chdir(tmp_path)
    for example in PYTHON_BLOCK.findall(text):
        exec(example, names)
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", PYTHON_BLOCK.sub("", text))
    assert [target for target in targets if not (page.parent / target).exists()] == []
