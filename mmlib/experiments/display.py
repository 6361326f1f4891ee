"""What a notebook shows. All text is escaped, so a user's tag can never become markup or mathematics."""

from html import escape

import pandas as pd
from IPython import get_ipython
from IPython.display import display

from mmlib.experiments.claims import BASES, interval

_NO_MATHS = "tex2jax_ignore mathjax_ignore"


def _show(plain: str, kind: str, content: str | bytes, **details: str) -> None:
    if get_ipython() is None:  # a plain script
        print(plain)
    else:
        display({"text/plain": plain, kind: content}, raw=True, metadata={kind: details} if details else None)


def show_text(text: str) -> None:
    _show(text, "text/html", f'<p class="{_NO_MATHS}"><em>{escape(text)}</em></p>')


def show_table(table: pd.DataFrame, caption: str) -> None:
    with pd.option_context("display.max_colwidth", None, "display.precision", 8):
        html, plain = table.to_html(index=False, na_rep="", border=0), table.to_string(index=False, na_rep="")
    page = f'<div class="{_NO_MATHS}"><p><strong>{escape(caption)}</strong></p>{html}</div>'
    _show(f"{caption}\n{plain}", "text/html", page)


def show_ledger(ledger: pd.DataFrame, tests: pd.DataFrame, caption: str) -> None:
    """Each claim in bold, with its ``tests`` under it. A test's verdict stands in the column of its basis."""
    lines = [("th", ["claim, and its tests", "effect [95% interval]", "published", *BASES.values()])]
    for claim in ledger.to_dict("records"):
        lines.append(("th", [f"{claim['claim']} ({claim['source']})", "", "", *map(claim.get, BASES.values())]))
        for test in tests[tests["claim"] == claim["claim"]].to_dict("records"):
            verdicts = [test["verdict"] if test["basis"] == basis else "" for basis in BASES]
            label = "; ".join(filter(None, [test["data"], test["test"]]))
            lines.append(("td", [label, interval(test), test["published"], *verdicts]))
    rows = (
        "".join(f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in cells) for tag, cells in lines
    )
    table = "".join(f"<tr>{row}</tr>" for row in rows)
    plain = "\n".join("  " * (tag == "td") + " | ".join(cells) for tag, cells in lines)
    page = f'<div class="{_NO_MATHS}"><p><strong>{escape(caption)}</strong></p><table>{table}</table></div>'
    _show(f"{caption}\n{plain}", "text/html", page)


def show_picture(png: bytes, description: str) -> None:
    _show(description, "image/png", png, alt=description)
