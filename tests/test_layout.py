"""The design's rules for imports."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import mmlib

MAY_IMPORT = {
    "core": {"core"},
    "datasets": {"core", "datasets"},
    "models": {"core", "models"},
    "drawings": {"core", "drawings"},
    "site": {"core", "site"},
    "tagging": {"core", "datasets", "tagging"},
    "experiments": {"core", "datasets", "models", "drawings", "experiments"},
}


def imports(room):
    for file in (Path(mmlib.__file__).parent / room).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


@pytest.mark.parametrize("room", MAY_IMPORT)
def test_imports_run_one_way(room):
    assert {name.split(".")[1] for name in imports(room) if name.startswith("mmlib.")} <= MAY_IMPORT[room]


def test_models_neither_plot_nor_touch_files():
    assert not set(imports("models")) & {"matplotlib", "seaborn", "pathlib", "tqdm", "mmlib.core.store"}


def test_importing_mmlib_loads_no_heavy_library():
    loaded = subprocess.check_output([sys.executable, "-c", "import mmlib, sys; print(*sys.modules)"], text=True)
    assert not set(loaded.split()) & {"numpy", "numba", "sklearn", "pandas", "matplotlib", "cv2", "torch"}
