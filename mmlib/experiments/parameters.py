"""Notebook parameters: their types, checked and converted once, before any work."""

import ast
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from mmlib.core.errors import DataError, ParameterError
from mmlib.datasets.loading import resolve


def _text(value: Any) -> str:
    # papermill turns -p out 2027 into a number.
    if isinstance(value, bool) or not isinstance(value, str | int | Path):
        raise ValueError
    return str(value)


def _data(value: Any) -> str:
    return value if value == "benchmarks" else str(resolve(_text(value)))


def _flag(value: Any) -> bool:
    return {"true": True, "false": False}[str(value).lower()]


def _count(value: Any, least: int = 1) -> int:
    if (number := int(str(value))) < least:
        raise ValueError
    return number


def _one_of(*choices: str) -> Callable[[Any], str]:
    return lambda value: choices[choices.index(value)]


#: Every parameter of every notebook: its converter, and what it must be.
PARAMETERS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "data": (_data, "'benchmarks', a data set's name or a path"),
    "out": (_text, "a folder"),
    "jobs": (
        lambda value: -1 if str(value) == "-1" else _count(value),
        "a positive whole number, or -1 for all cores",
    ),
    "scheduler": (_text, "an address such as tcp://127.0.0.1:8786"),
    "photos": (_flag, "True or False"),
    "seeds": (_count, "a positive whole number"),
    "seed": (lambda value: _count(value, 0), "a whole number from 0"),
    "n_tags": (lambda value: value if value == "auto" else _count(value), "a positive whole number, or 'auto'"),
    "features": (_one_of("auto", "learnt", "hand-made"), "'auto', 'learnt' or 'hand-made'"),
    "query": (_text, "keywords separated by commas"),
}


def refuse_unknown(given: Collection[str], valid: Collection[str]) -> None:
    if unknown := [name for name in given if name not in valid]:
        raise ParameterError(f"Unknown parameter {', '.join(unknown)}. The valid names are {', '.join(valid)}.")


def convert(values: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters in their proper types. One that is not in ``PARAMETERS`` passes as it is."""
    converted = dict(values)
    for name in values.keys() & PARAMETERS.keys():
        converter, expected = PARAMETERS[name]
        try:
            converted[name] = converter(values[name])
        except DataError:
            raise
        except ValueError, KeyError:
            raise ParameterError(
                f"The parameter {name} must be {expected}, not {values[name]!r}. "
                f"The valid names are {', '.join(PARAMETERS)}."
            ) from None
    return converted


def injected_names() -> list[str]:
    """The names that papermill injected into the running notebook. papermill itself only warns of a typo."""
    from IPython import get_ipython

    shell = get_ipython()
    cells = [cell for cell in shell.user_ns["In"] if cell.startswith("# Parameters\n")] if shell else []
    nodes = (node for cell in cells[-1:] for node in ast.walk(ast.parse(cell)))
    return [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
