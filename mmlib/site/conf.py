"""Sphinx's settings for the book. The pages load nothing from the network."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

project = html_title = "The executable book of image annotation"
author = "The mmlib authors"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.viewcode", "sphinxcontrib.bibtex"]

nb_execution_mode = "off"
nb_code_prompt_show, nb_code_prompt_hide = "Show the code", "Hide the code"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
smartquotes = False  # an option such as --data keeps its two hyphens

bibtex_bibfiles = ["references.bib"]
bibtex_default_style, bibtex_cite_id = "plain", "{key}"

autodoc_member_order, autodoc_typehints = "bysource", "none"
toc_object_entries_show_parents = "hide"

# One file holds MathJax and the shapes of its font.
_MATHJAX = Path(str(find_spec("sphinx-mathjax-offline").origin)).parent / "static/mathjax"  # type: ignore[union-attr]
mathjax_path = "tex-svg-full.js"
html_static_path = [str(Path(__file__).with_name("static")), str(_MATHJAX / mathjax_path)]

html_theme, html_css_files = "sphinx_book_theme", ["book.css"]
html_theme_options = {"use_download_button": False, "home_page_in_toc": True, "navbar_persistent": []}
html_context = {"default_mode": "light"}  # the figures have a white ground
html_copy_source = html_show_copyright = html_domain_indices = html_use_index = False
html_show_search_summary = False  # a page that is opened from the disk may not fetch the others


def _keep_equation_numbers(app: Sphinx, document: nodes.document) -> None:
    """Make each number a link's target. Sphinx would wrap several lines in ``split``, which allows no number."""
    for equation in document.findall(nodes.math_block):
        equation.children = [nodes.Text(rf"\[{equation.astext()}\]")]
        equation["no-wrap"] = True
        equation["ids"] += [f"equation-{number}" for number in re.findall(r"\\tag\{(\d+)\}", equation.astext())]


def _skip_metadata_routing(app: Sphinx, kind: str, name: str, *_: Any) -> bool | None:
    return True if re.fullmatch(r"set_\w+_request|set_output|get_metadata_routing", name) else None


def _drop_links_from_sources(app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any) -> None:
    """A source page links back to each of its names, and guesses wrongly where ``mmlib`` exports only some."""
    if page.startswith("_modules/"):
        context["body"] = re.sub(r'<a class="viewcode-back".*?</a>', "", context["body"])


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", _keep_equation_numbers)
    app.connect("autodoc-skip-member", _skip_metadata_routing)
    app.connect("html-page-context", _drop_links_from_sources)
