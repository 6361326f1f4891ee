"""The HTML pages of a run. They load nothing: pictures are inline, and equations are MathML."""

import re
from html import escape, unescape
from pathlib import Path
from urllib.parse import quote

from latex2mathml.converter import convert
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from mmlib.cli.notebooks import find
from mmlib.cli.outputs import OWN
from mmlib.core.store import replacing

_STYLE = """
body { max-width: 58rem; margin: 2rem auto; padding: 0 1rem; font: 16px/1.55 system-ui, sans-serif; color: #222 }
a { color: #0072b2 } .anchor-link { display: none } h2 { margin-top: 2.2em } img { max-width: 100% }
pre { font-size: 12px; line-height: 1.4; margin: 0; overflow-x: auto } :not(pre) > code { font-size: 0.88em }
.highlight { padding: 0.6em 0.8em; margin: 0.8em 0; border-radius: 4px } .output { margin: 0.8em 0; overflow-x: auto }
table { border-collapse: collapse; font-size: 14px; margin: 0.6em 0 } th { border-bottom: 2px solid #bbb }
th, td { padding: 0.25em 0.7em; text-align: left } tbody tr:nth-child(even) { background: #f5f5f5 }
math { font-size: 1.1em } math[display=block] { margin: 1em 0; overflow-x: auto; overflow-y: hidden; padding: 0.3em 0 }
details { border-left: 3px solid #0072b2; padding-left: 0.8em } summary { cursor: pointer }
""" + HtmlFormatter().get_style_defs(".highlight")


def _mathml(latex: str, display: str) -> str:
    spaced = re.sub(r"(\\(?:log|exp))(?= )", r"\1\\,", latex)  # browsers leave no gap after a function's name
    return convert(spaced.replace("{aligned}", "{align*}"), display=display)


class _Renderer(IPythonRenderer):
    root = ""

    def inline_math(self, body: str) -> str:
        return _mathml(body, "inline")

    def block_math(self, body: str) -> str:
        return _mathml(body, "block")

    def link(self, text: str, url: str, title: str | None = None) -> str:
        return super().link(text, re.sub(r"^(\w+)\.ipynb", rf"{self.root}\1.html", url), title)


def _page(title: str, body: str) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head>\n<body>\n{body}\n</body></html>\n"
    )


def _output(output: NotebookNode) -> str:
    data = output.get("data", {})
    text = escape(output.get("text") or data.get("text/plain", ""))
    if "image/png" in data:
        return f'<img alt="{text}" src="data:image/png;base64,{data["image/png"].strip()}">'
    return data.get("text/html") or f"<pre>{text}</pre>"


def chapter_page(notebook: NotebookNode, root: str = "") -> str:
    """An executed notebook as one page. ``root`` leads from that page to the index and the book's chapters."""
    renderer = _Renderer(escape=False)
    renderer.root = root
    markdown = MarkdownWithMath(renderer=renderer)
    parts = [f'<nav><a href="{root}index.html">Contents</a></nav>']
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            parts.append(markdown.render(cell.source))
        elif "injected-parameters" not in cell.metadata.get("tags", []):
            parts.append(highlight(cell.source, PythonLexer(), HtmlFormatter()))
            parts += [f'<div class="output">{_output(output)}</div>' for output in cell.get("outputs", [])]
    return _page(notebook.cells[0].source.partition("\n")[0].lstrip("# "), "\n".join(parts))


def write_index(out: Path) -> Path:
    """``index.html``: every notebook that has run into ``out``, with its notebook, tables and figures."""

    def link(path: Path, text: str) -> str:
        return f'<a href="{quote(path.relative_to(out).as_posix())}">{escape(text)}</a>'

    parts = ["<h1>The executable book of image annotation</h1>"]
    pages = [page for notebook in find([]) if (page := out / f"{notebook.stem}.html").exists()]
    for page in pages:
        title = unescape(page.read_text(encoding="utf-8").partition("<title>")[2].partition("</title>")[0])
        files = [page.with_suffix(".ipynb"), *sorted((out / "figures" / page.stem).glob("*.*"))]
        listing = ", ".join(link(file, file.name) for file in files)
        parts.append(f"<h3>{link(page, title)}</h3><details><summary>Files</summary>{listing}</details>")
    for folder in sorted(out.glob(f"{OWN}/*/")):
        if (page := folder / f"{folder.name}.html").exists():
            listing = ", ".join(link(file, file.name) for file in sorted(folder.rglob("*.*")) if file != page)
            parts.append(f"<h3>Yours: {link(page, page.stem)}</h3><details><summary>Files</summary>{listing}</details>")
    reports = [file for file in sorted(out.glob("*.*")) if file.suffix in (".csv", ".html")]
    if links := [link(file, file.name) for file in reports if file not in pages and file.name != "index.html"]:
        parts.append(f"<h3>Reports</h3><p>{', '.join(links)}</p>")
    with replacing(out / "index.html") as draft:
        draft.write_text(_page("The executable book of image annotation", "\n".join(parts)), encoding="utf-8")
    return out / "index.html"
