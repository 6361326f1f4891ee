"""What a notebook shows. All text is escaped, so a user's tag can never become markup or mathematics."""

from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import display

from mmlib.experiments.claims import BASES, interval

_NO_MATHS = "tex2jax_ignore mathjax_ignore"
#: Behind black text, for each verdict.
_TINTS = {"holds": "#bfe3f5", "holds in part": "#e0f0f8", "inconclusive": "#fbefc4", "does not hold": "#f9cdb0"}


def _show(plain: str, kind: str, content: str | bytes, files: str = "", **details: str) -> None:
    """``files`` is the path of what was saved of it, without an ending. The book's pages link to those files."""
    if get_ipython() is None:  # a plain script
        print(plain)
    else:
        metadata = ({kind: details} if details else {}) | ({"mmlib": {"files": files}} if files else {})
        display({"text/plain": plain, kind: content}, raw=True, metadata=metadata)


def _show_captioned(files: str, caption: str, plain: str, html: str) -> None:
    page = f'<div class="{_NO_MATHS}"><p><strong>{escape(caption)}</strong></p>{html}</div>'
    _show(f"{caption}\n{plain}", "text/html", page, files)


def show_text(text: str) -> None:
    _show(text, "text/html", f'<p class="{_NO_MATHS}"><em>{escape(text)}</em></p>')


def show_table(files: str, table: pd.DataFrame, caption: str) -> None:
    table = table.loc[
        :, (table.notna() & (table != "")).any() | table.empty
    ]  # such as published numbers, on other data
    with pd.option_context("display.max_colwidth", None, "display.precision", 8):
        html, plain = table.to_html(index=False, na_rep="", border=0), table.to_string(index=False, na_rep="")
    _show_captioned(files, caption, plain, html)


def _chip(verdict: str, remark: str = "") -> str:
    look = f"background: {_TINTS.get(verdict, '#e4e4e4')}; color: #000; padding: 0.1em 0.4em; border-radius: 0.3em"
    return f'<span style="{look}">{escape(f"{verdict} {remark}".strip())}</span>'


def _evidence(test: Mapping[Any, Any]) -> str:
    parts = [test["data"], test["test"], interval(test), test["published"] and f"Published: {test['published']}"]
    return ". ".join(filter(None, parts))


def show_ledger(files: str, ledger: pd.DataFrame, tests: pd.DataFrame, caption: str) -> None:
    """Each claim with its verdicts, and its ``tests`` folded under it. It is a list, so that it fits any width."""
    plain, html = [], []
    for claim in ledger.to_dict("records"):
        verdicts = {basis: claim[basis] for basis in BASES.values() if claim[basis]}
        own = tests[tests["claim"] == claim["claim"]].to_dict("records")
        plain.append(f"{claim['claim']} ({claim['source']}): {'; '.join(f'{v} {b}' for b, v in verdicts.items())}")
        plain += [f"  {test['verdict']}: {_evidence(test)}" for test in own]
        chips = " ".join(_chip(verdict, basis) for basis, verdict in verdicts.items())
        items = "".join(f"<li>{_chip(test['verdict'])} {escape(_evidence(test))}</li>" for test in own)
        html.append(
            f'<details class="claim" style="margin: 0.6em 0"><summary>{escape(claim["claim"])}. {chips}</summary>'
            f"<p>Source: {escape(claim['source'])}</p><ul>{items}</ul></details>"
        )
    _show_captioned(files, caption, "\n".join(plain), "".join(html))


def show_picture(files: str, png: bytes, description: str) -> None:
    _show(description, "image/png", png, files, alt=description)


def is_live() -> bool:
    """Whether somebody is at the keyboard. papermill and nbval tell the kernel that it cannot ask for input."""
    shell = get_ipython()
    return hasattr(shell, "kernel") and bool(shell.get_parent()["content"].get("allow_stdin"))


def show_slider(picture: Callable[[Any], bytes], values: Sequence[Any], label: str) -> None:
    """A slider over ``values``, above the PNG that ``picture`` makes of the chosen one."""
    from ipywidgets import Image, SelectionSlider, VBox

    first = values[len(values) // 2]
    slider = SelectionSlider(options=values, value=first, description=label, continuous_update=False)
    slider.style.description_width = "initial"
    image = Image(value=picture(first), format="png", layout={"max_width": "30em"})
    slider.observe(lambda change: setattr(image, "value", picture(change.new)), "value")
    display(VBox([slider, image]))
