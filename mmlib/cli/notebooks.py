"""Finding notebooks, and cleaning executed ones."""

import re
from collections.abc import Sequence
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from mmlib.core.errors import ParameterError
from mmlib.core.locations import BOOK
from mmlib.datasets.user.files import reading

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
CONCLUSION = "09_what_held"  #: gathers the claims of the other chapters, so it runs after them


def find(wanted: Sequence[str]) -> list[Path]:
    """Notebooks by number (``4``), name (``tag_reweighting``) or path; all of the book's if none is named."""
    paths = sorted((BOOK / "notebooks").glob("[0-9]*.ipynb"))
    known = {key: p for p in paths for key in (p.name, p.stem, p.stem[:2], p.stem[:2].lstrip("0"), p.stem[3:])}

    def one(name: str) -> Path:
        path = Path(name).expanduser()
        if path.is_file() and (path.suffix == ".ipynb" or name.lower() not in known):
            return path.resolve()
        if name.lower() not in known:
            names = ", ".join(p.stem for p in paths)
            raise ParameterError(f"No notebook {name}. There are {names}, or give the path of your own.")
        return known[name.lower()]

    return sorted(set(map(one, wanted))) or paths


def declared_parameters(path: Path) -> list[str]:
    """The names in a notebook's parameters cell, which holds one literal per line."""
    with reading(path):
        cells = nbformat.read(path, 4).cells
    if not cells:
        raise ParameterError(f"{path.name} has no cells.")
    source = "\n".join(cell.source for cell in cells if "parameters" in cell.metadata.get("tags", []))
    return re.findall(r"^(\w+) *=", source, re.MULTILINE)


def without_bars(text: str) -> str:
    """Standard error without tqdm's bars, which redraw a line up to its "[00:03...]". A message may follow one."""
    return re.sub(r"\r([^\r\n]*?\[\d+:\d\d[^]\r\n]*\])? *", "", text)


def drop_progress(notebook: NotebookNode) -> None:
    """Remove progress bars from the stored outputs."""
    for cell in notebook.cells:
        for output in list(cell.get("outputs", [])):
            if output.get("name") == "stderr":
                output.text = without_bars(output.text)
                if not output.text.strip():
                    cell.outputs.remove(output)


def drop_run_details(notebook: NotebookNode) -> None:
    """Remove what belongs to one run: injected parameters, times, paths and versions."""
    notebook.metadata = NotebookNode(kernelspec=KERNEL, language_info={"name": "python"})
    notebook.cells = [cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.get("tags", [])]
    for cell in notebook.cells:
        cell.metadata = NotebookNode({key: cell.metadata[key] for key in ("tags", "jupyter") if cell.metadata.get(key)})
    for count, cell in enumerate((cell for cell in notebook.cells if cell.cell_type == "code"), 1):
        for node in (cell, *cell.outputs):
            if "execution_count" in node:
                node.execution_count = count
