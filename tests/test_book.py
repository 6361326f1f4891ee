"""The committed notebooks and the docs: their form, their citations and their examples."""

import ast
import re
import tomllib

import nbformat
import pytest

from mmlib.cli.notebooks import KERNEL, find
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
        assert tags in ({"parameters"}, {"methods"}, {"protocol"}, {"plain"}, {"exercise"}, {"hide-input"}) or tags <= {
            "benchmark",
            "sweep",
            "deep",
        }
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


def prose(path):
    return "\n".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown")


@pytest.mark.parametrize("path", find([])[1:7], ids=lambda path: path.stem)
def test_a_chapter_teaches_first_and_judges_claims_last(path):
    cells = nbformat.read(path, 4).cells
    parts = ["The experiment", "What we found", "Exercises", "Replication"]
    starts = [next(i for i, cell in enumerate(cells) if f"## {part}\n" in f"{cell.source}\n") for part in parts]
    assert starts == sorted(starts) and "downloads" in cells[starts[0]].source
    lesson = {tag for cell in cells[: starts[0]] for tag in cell.metadata.get("tags", [])}
    assert "plain" in lesson and not lesson & {"benchmark", "sweep"}
    assert not re.findall(r"Eqs?\. \d|(?:Holds|Does not hold|No effect|Inconclusive) \(", str(cells[: starts[-1]]))


@each_notebook
def test_equations_are_numbered_in_order_and_checked_words_are_in_the_prose(path):
    text, code = prose(path), [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    numbers = [int(number) for number in re.findall(r"\\tag\{(\d+)\}", text)]
    assert numbers == list(range(1, len(numbers) + 1))
    assert {int(number) for number in re.findall(r"(?i)equations? \((\d+)\)", text)} <= set(numbers)
    calls = (node for source in code for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
    checked = [call.args[0].value for call in calls if ast.unparse(call.func) == "book.confirm"]
    assert [words for words in checked if words not in " ".join(text.split())] == []


def test_the_chapters_cite_every_entry_of_the_bibliography_by_its_author_and_year():
    text = (BOOK / "docs/references.bib").read_text(encoding="utf-8")
    entries = dict(re.findall(r"@\w+\{(\w+),(.*?)\n\}", text, re.DOTALL))
    cited = re.findall(r"\[([^]]+)\]\(\.\./docs/references\.bib#(\w+)\)", "".join(map(prose, find([]))))
    assert {key for _, key in cited} == entries.keys()
    for words, key in cited:
        assert re.search(r"author = \{([^,]+)", entries[key])[1] in words
        assert re.findall(r"year = \{(\d+)", entries[key]) == re.findall(r"\d{4}", words)


@each_page
def test_the_docs_examples_run_and_their_links_lead_somewhere(page, tmp_path, monkeypatch):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    monkeypatch.chdir(tmp_path)
    for example in PYTHON_BLOCK.findall(text):
        exec(example, names)
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", PYTHON_BLOCK.sub("", text))
    assert [target for target in targets if not (page.parent / target).exists()] == []
