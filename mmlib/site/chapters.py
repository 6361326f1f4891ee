"""An executed notebook, prepared to be a page: what is folded, and the links beside each figure and table."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_output
from PIL import Image

from mmlib.core.locations import BOOK

_SETTING = re.compile(r"^(\w+) = (.*?)(?=  #|$)", re.MULTILINE)
_VERDICT = re.compile(r"(Holds|Does not hold|No effect|Inconclusive|Not testable here) \(")
_MENTION = re.compile(
    r"(?s:```.*?```)|\[[^]]*\]\([^)]*\)|(?m:^#.*)"  # code, links and headings stay as they are
    r"|(?P<equations>[Ee]quations?(?:(?:,|\sand|\sto)?\s\(\d+\))+)|[Cc]hapter\s(?P<chapter>\d)\b(?!\sof\sthe)"
)
_KINDS = {".png": "PNG", ".pdf": "PDF", ".csv": "CSV", ".tex": "LaTeX"}


def links(files: Iterable[tuple[Path, str]], folder: Path) -> str:
    """HTML links with the given texts, from a page in ``folder``."""
    return ", ".join(
        f'<a href="{quote(file.relative_to(folder).as_posix())}">{escape(text)}</a>' for file, text in files
    )


def _linked(mention: re.Match[str]) -> str:
    """A mention of equations or of a chapter, as a link."""
    if mention["equations"]:
        return re.sub(r"\((\d+)\)", r'<a href="#equation-\1">(\1)</a>', mention[0])
    chapters = sorted(BOOK.glob(f"notebooks/0{mention['chapter']}_*.ipynb"))
    return f"[{mention[0]}]({chapters[0].name})" if chapters else mention[0]


def _with_files(output: NotebookNode, folder: Path) -> Iterator[NotebookNode]:
    """An output, and under it the links to what was saved of it. A picture is shown from its file."""
    stem = output.get("metadata", {}).get("mmlib", {}).get("files")
    files = {kind: file for ending, kind in _KINDS.items() if stem and (file := folder / f"{stem}{ending}").exists()}
    hint = ""
    if "image/png" not in output.get("data", {}):
        files = {kind: file for kind, file in files.items() if kind in ("CSV", "LaTeX")}
    elif "PNG" in files:
        with Image.open(files["PNG"]) as picture:
            size = f'width="{picture.width}" height="{picture.height}" style="--width: {picture.width}px"'
        address, description = quote(f"{stem}.png"), escape(output.data["text/plain"])
        html = f'<a href="{address}"><img src="{address}" alt="{description}" {size} loading="lazy"></a>'
        output = new_output("display_data", {"text/html": f'<p class="picture">{html}</p>'})
        hint = '<span class="on-phones">Scroll the figure sideways, or tap it to see it whole. </span>'
    yield output
    if files:
        listed = links(((file, kind) for kind, file in files.items()), folder)
        yield new_output("display_data", {"text/html": f'<p class="take-away">{hint}Download: {listed}</p>'})


def _fold_verdicts(outputs: list[NotebookNode]) -> Iterator[NotebookNode]:
    """The outputs, with each run of verdicts folded. The ledger at the end of the page sums them up."""
    for verdicts, group in groupby(
        outputs, lambda one: bool(_VERDICT.match(one.get("data", {}).get("text/plain", "")))
    ):
        if not verdicts:
            yield from group
            continue
        lines = [one.data["text/html"] for one in group]
        summary = f"{len(lines)} tests of claims" if len(lines) > 1 else "One test of a claim"
        folded = f"<details><summary>{summary}</summary>{''.join(lines)}</details>"
        yield new_output("display_data", {"text/html": folded})


def _show_parameters_used(cells: list[NotebookNode]) -> None:
    """Put the values that papermill injected into the parameters cell itself, apart from the output folder."""
    injected = [cell for cell in cells if "injected-parameters" in cell.metadata.get("tags", [])]
    given = dict(re.findall(r"(?m)^(?!out )(\w+) = (.*)$", "\n".join(cell.source for cell in injected)))
    cells[:] = [cell for cell in cells if cell not in injected]
    for cell in (cell for cell in cells if "parameters" in cell.metadata.get("tags", [])):
        cell.source = _SETTING.sub(lambda line: f"{line[1]} = {given.get(line[1], line[2])}", cell.source)


def page(path: Path) -> NotebookNode:
    """The notebook at ``path``, whose saved files lie in ``figures/`` beside it."""
    notebook, folder = nbformat.read(path, 4), path.parent
    cells, replication, saved = notebook.cells, False, set[Path]()
    _show_parameters_used(cells)
    for cell in cells:
        if cell.cell_type == "markdown":
            replication |= bool(re.search(r"(?m)^## Replication$", cell.source))
            cell.source = _MENTION.sub(_linked, cell.source)
        elif cell.cell_type == "code":
            folded = replication or not {"protocol", "hide-input"}.isdisjoint(cell.metadata.get("tags", []))
            cell.metadata = NotebookNode(tags=["hide-input"] * folded)
            stems = (output.get("metadata", {}).get("mmlib", {}).get("files") for output in cell.outputs)
            saved.update((folder / stem).parent for stem in stems if stem)
            cell.outputs = [shown for output in _fold_verdicts(cell.outputs) for shown in _with_files(output, folder)]

    if not (cells[0].cell_type == "markdown" and cells[0].source.startswith("# ")):
        cells.insert(0, new_markdown_cell("# " + re.sub(r"([^\w\s])", r"\\\1", path.stem)))
    title, _, text = cells[0].source.partition("\n")
    download = f'<a href="{quote(path.name)}" download>Download this notebook</a>'
    cells[0].source = f'{title}\n\n<p class="take-away">{download}</p>\n\n{text}'
    if files := [(file, file.name) for one in sorted(saved) for file in sorted(one.glob("*.*"))]:
        cells.append(
            new_markdown_cell(f"<details><summary>All the files of this page</summary>{links(files, folder)}</details>")
        )
    notebook.metadata = NotebookNode(language_info={"name": "python", "pygments_lexer": "ipython3"})
    return nbformat.v4.upgrade(notebook) if notebook.nbformat_minor < 5 else notebook
