"""Cache keys that cover data, parameters and the code that will run on them.

The code of an importable function or class is its module and, transitively, everything that module imports. Source is
compared as syntax trees without docstrings, so rewording a comment keeps the cache. Installed libraries count by
version. A function or class defined in a notebook counts by its instructions and by the values that it names.
"""

import ast
import dis
import hashlib
import io
import pickle
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib import metadata, util
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_PACKAGE = Path(__file__).resolve().parents[1]
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "PIL": "pillow", "cv2": "opencv-python-headless"}
#: What Python adds to a class, and what says only where or how it was written down.
_INCIDENTAL = frozenset(
    {"__doc__", "__module__", "__firstlineno__", "__dict__", "__weakref__", "__slotnames__", "_abc_impl"}
    | {
        "__classdictcell__",
        "__annotate_func__",
        "__annotations_cache__",
        "__dataclass_fields__",
        "__dataclass_params__",
    }
)


@cache
def _version(library: str) -> str:
    found = metadata.distributions(name=_DISTRIBUTIONS.get(library, library))
    return "".join(f"{library} {distribution.version}" for distribution in found)


def _importable(module: str) -> bool:
    """False for a notebook's or a script's own namespace, which no other process can import."""
    return module != "__main__" and getattr(sys.modules.get(module), "__spec__", True) is not None


@cache
def _source(module: str) -> Path | None:
    """The file of a module of mmlib or of the user's own; None for a library, or a name that is no module."""
    top, *rest = module.split(".")
    if top in sys.stdlib_module_names or not _importable(top) or (spec := util.find_spec(top)) is None:
        return None
    places = spec.submodule_search_locations or [(spec.origin or "").removesuffix(".py")]
    stem = Path(next(iter(places))).resolve()
    if top != "mmlib" and _LIBRARY_FOLDERS.intersection(stem.parts):
        return None
    stem = stem.joinpath(*rest)
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


@cache
def _read(module: str) -> tuple[str, frozenset[str]]:
    """A module's digest and imports. Read once per process, as the module itself is."""
    path, top = _source(module), module.partition(".")[0]
    if path is None:
        return "" if top == "mmlib" else _version(top), frozenset()
    tree = ast.parse(path.read_bytes())
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    imports: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = util.resolve_name("." * node.level + (node.module or ""), package)
            imports.update([origin], (f"{origin}.{alias.name}" for alias in node.names))
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:]
    if module == "mmlib":  # its public names are loaded lazily
        files = (file.relative_to(_PACKAGE.parent).with_suffix("") for file in _PACKAGE.rglob("*.py"))
        imports.update(".".join(file.parts).removesuffix(".__init__") for file in files)
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest(), frozenset(imports)


def _reached(modules: set[str]) -> set[str]:
    seen: set[str] = set()
    while modules:
        seen |= modules
        modules = {name for module in modules for name in _read(module)[1]} - seen
    return seen


def _code_digest(modules: set[str]) -> str:
    seen = _reached(modules)
    # After an edit, the code in memory may not be the code on disk. The keys then serve this process alone.
    loaded = sys.modules["mmlib"]._LOADED
    edits = [path.stat().st_mtime if path.exists() else time.time() for path in filter(None, map(_source, seen))]
    own = [(loaded, edit) for edit in sorted(edits) if loaded < edit <= time.time()]
    return "".join(sorted({_read(module)[0] for module in seen})) + str(own)


def _instructions(code: CodeType) -> Iterator[tuple[str, Any]]:
    """What compiled code does, without its file, line numbers and docstring. Nested code follows in its place."""
    counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    yield "signature", (code.co_varnames, counts, code.co_flags & 0b1100, code.co_exceptiontable)  # *args, **kwargs
    for step in dis.get_instructions(code):
        if not isinstance(step.argval, CodeType):
            yield step.opname, step.argval
        else:
            yield from _instructions(step.argval)


def _found_by_name(value: Any, module: str) -> bool:
    path = getattr(value, "__qualname__", "").split(".")
    found: Any = sys.modules[module]
    for name in path:
        found = getattr(found, name, None)
    return found is value or module == "builtins"


def _is_wrapper(value: Any) -> bool:
    return callable(value) and not isinstance(value, MethodType) and hasattr(value, "__wrapped__")


class _Named(NamedTuple):
    name: str
    value: Any


class _Hasher(cloudpickle.Pickler):
    """Pickles a value to hash it, noting the modules of the functions and classes that it meets."""

    def __init__(self, value: Any, check: Callable[[str, Any], None] | None = None) -> None:
        self.stream = io.BytesIO()
        super().__init__(self.stream, protocol=pickle.HIGHEST_PROTOCOL)
        self.fast = True  # no memo: equal values hash alike whether or not they are the same object
        self.modules: set[str] = set()
        self.local: dict[int, Any] = {}
        self.check, self.name = check, ""
        self.dump(value)

    def _function(self, function: FunctionType) -> tuple[Any, ...]:
        steps = list(_instructions(function.__code__))
        self.modules.update(name for kind, name in steps if kind == "IMPORT_NAME")
        used = {name for kind, name in steps if kind in ("LOAD_GLOBAL", "LOAD_NAME")} & function.__globals__.keys()
        named = [_Named(name, function.__globals__[name]) for name in sorted(used)]
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        named += [_Named(name, cell.cell_contents) for name, cell in cells]
        return steps, _Named("a default argument", (function.__defaults__, function.__kwdefaults__)), named

    def _definition(self, value: Any) -> tuple[Any, ...]:
        """What stands for a function or class that cannot be imported."""
        if id(value) in self.local:
            return "again", list(self.local).index(id(value))
        self.local[id(value)] = value
        if isinstance(value, type):
            own = sorted(vars(value).keys() - _INCIDENTAL)
            return value.__qualname__, value.__bases__, [(name, vars(value)[name]) for name in own]
        # Wrappers such as functools.cache and numba.njit pickle by name, or with a random number.
        return self._function(value) if isinstance(value, FunctionType) else (type(value), value.__wrapped__)

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, _Named):
            self.name = value.name
            return tuple(value)
        if self.check:
            self.check(self.name, value)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            content = hashlib.sha256(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
            return f"{value.dtype.str} {value.shape} {content.hexdigest()}"
        if isinstance(value, set | frozenset):
            return f"set {sorted(map(digest, value))}"
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif isinstance(value, FunctionType | type) or _is_wrapper(value):
            module = getattr(value, "__module__", None) or "__main__"
            if importable := module in sys.modules and _importable(module):
                self.modules.add(module)
            if not importable or not _found_by_name(value, module):
                return self._definition(value)
        return None


def digest(value: Any, check: Callable[[str, Any], None] | None = None) -> str:
    """A key that changes with any array, setting, function or class in ``value``, or with their code.

    ``check`` sees every object that is met, with the name through which a notebook's code last reached one.
    """
    hasher = _Hasher(value, check)
    return hashlib.sha256(hasher.stream.getvalue() + _code_digest(hasher.modules).encode()).hexdigest()[:40]


def versions(modules: Iterable[str]) -> dict[str, str]:
    """For each module, its digest or its library's version here; "" if this machine lacks it."""
    return {module: _read(module)[0] for module in modules}


def requirements(value: Any) -> tuple[dict[str, str], dict[str, str]]:
    """The ``versions`` of what the code in ``value`` can import: source files, and installed libraries."""
    reached = _reached(_Hasher(value).modules)
    files = {module for module in reached if _source(module)}
    return versions(files), versions({module.partition(".")[0] for module in reached - files} - {"mmlib"})
