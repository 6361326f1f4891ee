"""Building the site: of the committed book, or of one run. Nothing is executed, and nothing is downloaded."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import nbformat

from mmlib.core import delivery
from mmlib.core.errors import ParameterError
from mmlib.core.locations import BOOK
from mmlib.site import chapters, reference

_AIDS = ["notation", "glossary", "bibliography"]
_MANUAL = ["running", "your-data", "data", "api", "metrics", "extending", "teaching", "departures", "performance"]
_REPORTS = ["contact_sheet.html", "suggestions.csv"]
_BIBLIOGRAPHY = """# Bibliography

These are the works that the chapters cite. They are also there [as BibTeX](references.bib).

```{bibliography}
:all:
```
"""
_LINK = re.compile(r"```.*?```|(!?)\[([^]]*)\]\((?!\w+:)([^)#\s]+)(#[^)\s]*)?\)", re.DOTALL)


class _Site:
    """Sphinx's sources in the folder ``source``. ``pages`` maps a file of the book to its place among them."""

    def __init__(self, source: Path, notebooks: Mapping[str, Path], documents: Mapping[Path, str]) -> None:
        self.source = source
        self.pages = {BOOK / "notebooks" / name: name for name in notebooks} | dict(documents)
        self.write("references.bib", (BOOK / "docs/references.bib").read_text(encoding="utf-8"))
        self.write("bibliography.md", _BIBLIOGRAPHY)
        for original, name in documents.items():
            self.write(name, self._relinked(original.read_text(encoding="utf-8"), original.parent, name))
        for name, path in notebooks.items():
            notebook = chapters.page(path)
            for cell in (cell for cell in notebook.cells if cell.cell_type == "markdown"):
                cell.source = self._relinked(cell.source, BOOK / "notebooks", name)
            self.write(name, nbformat.writes(notebook))

    def write(self, name: str, text: str, mode: str = "w") -> None:
        (self.source / name).parent.mkdir(parents=True, exist_ok=True)
        with (self.source / name).open(mode, encoding="utf-8") as file:
            file.write(text)

    def _relinked(self, text: str, origin: Path, name: str) -> str:
        """Markdown from the folder ``origin``, with its links led into this site, or else turned into text."""
        root = "../" * name.count("/")

        def relink(link: re.Match[str]) -> str:
            mark, words, address, anchor = link.groups("")
            if not address:
                return link[0]
            target = Path(os.path.normpath(origin / address))
            if target.suffix == ".bib":
                return f'<a href="{root}bibliography.html{anchor}">{words}</a>'
            if target.parent == BOOK / "figures" and target.is_dir():
                target = BOOK / "notebooks" / f"{target.name}.ipynb"
            if target in self.pages:
                return f"[{words}]({root}{self.pages[target]}{anchor})"
            if target.is_file() and target.is_relative_to(BOOK) and target.suffix not in (".md", ".ipynb"):
                copy = self.source / "files" / target.relative_to(BOOK)
                copy.parent.mkdir(parents=True, exist_ok=True)
                return f"{mark}[{words}]({root}{Path(shutil.copy(target, copy)).relative_to(self.source).as_posix()})"
            return words

        return _LINK.sub(relink, text)

    def contents(self, parts: Mapping[str, list[str]], shown: bool = False) -> None:
        """End the front page with the table of contents. A part lists names or patterns of pages."""
        for caption, names in parts.items():
            if found := [name for name in names if any(self.source.glob(f"{name}.*"))]:
                entries = "\n".join([":maxdepth: 1" if shown else ":hidden:", ":glob:", *found])
                self.write("index.md", f"\n```{{toctree}}\n:caption: {caption}\n{entries}\n```\n", "a")

    def build(self, out: Path, *options: str) -> None:
        """Run Sphinx, and put its files into ``out``."""
        html = self.source.with_name("html")
        self.write("conf.py", "from mmlib.site.conf import *")
        command = [sys.executable, "-m", "sphinx", "-d", str(self.source.with_name("trees")), *options]
        result = subprocess.run([*command, str(self.source), str(html)], capture_output=True, text=True)
        if result.returncode:
            raise ChildProcessError(f"Sphinx could not build the pages:\n{result.stderr}")
        for file in sorted(html.rglob("*")):
            if file.is_file() and not {"locales", "jupyter_execute"}.intersection(file.parts) and file.suffix != ".map":
                delivery.write(out, file.relative_to(html), file.read_bytes())


def _aids() -> dict[Path, str]:
    return {BOOK / "docs" / f"{name}.md": f"{name}.md" for name in _AIDS[:2]}


def build_book(out: Path) -> Path:
    """The committed chapters, the manual and the reference, as a site in ``out``. Returns its front page."""
    if out in (BOOK, BOOK / "notebooks") or (out / ".data").exists():
        raise ParameterError(
            f"{out} holds {'a run' if (out / '.data').exists() else 'the book'}. Choose another --out."
        )
    originals = sorted((BOOK / "notebooks").glob("*.ipynb"))
    for file in [*originals, *BOOK.glob("figures/*/*")]:
        delivery.write(out, file.name if file in originals else file.relative_to(BOOK), file.read_bytes())
    manual = {file: f"manual/{file.relative_to(BOOK / 'docs').as_posix()}" for file in BOOK.glob("docs/**/*.md")}
    others = {"README.md": "index.md", "CHANGELOG.md": "manual/changelog.md", "data/README.md": "manual/credits.md"}
    documents = manual | _aids() | {BOOK / file: name for file, name in others.items()}
    code = [file.read_text(encoding="utf-8") for file in manual]
    code += [cell.source for file in originals for cell in nbformat.read(file, 4).cells]

    with TemporaryDirectory() as folder:
        site = _Site(Path(folder, "source"), {file.name: out / file.name for file in originals}, documents)
        for part, text in (parts := reference.pages(code)).items():
            site.write(f"reference/{part}.rst", text)
        site.contents(
            {
                "Chapters": ["[0-9]*"],
                "Look it up": _AIDS,
                "Manual": [f"manual/{name}" for name in [*_MANUAL, "credits", "changelog"]],
                "Methods": ["manual/methods/*"],
                "Reference": [f"reference/{part}" for part in parts],
            }
        )
        site.build(out, "--fail-on-warning")
    return out / "index.html"


def build_run(out: Path, notebooks: list[Path]) -> Path:
    """The pages of the executed ``notebooks``, which lie in ``out`` or in folders of it. Returns the front page."""
    named = {path.relative_to(out).as_posix(): path for path in notebooks}
    lines = ["# Your run", f"<p>These pages show a run on <b>{escape((out / '.data').read_text('utf-8'))}</b>.</p>"]
    folders = dict.fromkeys(path.parent for path in notebooks)
    reports = [file for one in folders for name in _REPORTS if (file := one / name).exists()]
    if reports:
        lines.append(f"<p>Reports: {chapters.links(((file, str(file.relative_to(out))) for file in reports), out)}</p>")
    with TemporaryDirectory() as folder:
        site = _Site(Path(folder, "source"), named, _aids())
        site.write("index.md", "\n\n".join(lines) + "\n")
        site.contents({"Chapters": ["[0-9]*"], "Your notebooks": ["own/*/*"], "Look it up": _AIDS}, shown=True)
        site.build(out)
    for path in (path for path in notebooks if path.parent != out and path.stem != "index"):
        forward = (
            f'<meta http-equiv="refresh" content="0; url={quote(path.stem)}.html">'  # for its contact sheet's link
        )
        delivery.write(path.parent, "index.html", forward.encode())
    return out / "index.html"
