"""The reference: every name that ``mmlib`` exports, or that a chapter or the manual imports from it."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterable
from importlib import import_module

import mmlib

_TITLES = {
    "models": "Estimators and their parts",
    "datasets": "Data sets",
    "core": "Measures and other basics",
    "experiments": "Experiments",
    "drawings": "Drawings",
    "tagging": "Tagging your own photos",
}
_IMPORT = re.compile(r"^from (mmlib[\w.]*) import (\([^)]*\)|[^#\n]*)", re.MULTILINE)


def _members(module: str, names: Iterable[str]) -> Iterable[tuple[str, object]]:
    """The named values. A module among them stands for its own public functions and classes."""
    for name in names:
        value = getattr(import_module(module), name, None) or import_module(f"{module}.{name}")
        if not inspect.ismodule(value):
            yield name, value
            continue
        own = (item for item in vars(value).items() if getattr(item[1], "__module__", None) == value.__name__)
        yield from (item for item in own if not item[0].startswith("_"))


def pages(code: Iterable[str]) -> dict[str, str]:
    """For each part of the library, its page in reStructuredText, which is what the docstrings are written in."""
    imports = [("mmlib", mmlib.__all__)]
    imports += [(module, re.findall(r"\w+", names)) for text in code for module, names in _IMPORT.findall(text)]
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    for module, names in imports:
        for name, value in _members(module, names):
            if callable(value) and value.__module__.startswith("mmlib."):
                path = f"mmlib.{name}" if name in mmlib.__all__ else f"{value.__module__}.{name}"
                options = "\n   :members:\n   :inherited-members: BaseEstimator, tuple, BaseException"
                entry = f".. autoclass:: {path}{options}" if inspect.isclass(value) else f".. autofunction:: {path}"
                entries[value.__module__.split(".")[1]][path] = entry
    return {
        part: "\n\n".join([f"{title}\n{'=' * len(title)}", *(entries[part][path] for path in sorted(entries[part]))])
        for part, title in _TITLES.items()
    }
