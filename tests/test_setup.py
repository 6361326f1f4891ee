"""What a new user's set-up depends on: the declared libraries, their pins, and the Makefile's choice of Python."""

import ast
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from mmlib.core.locations import BOOK

PROJECT = tomllib.loads((BOOK / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def test_every_imported_library_is_declared():
    extras = PROJECT["optional-dependencies"]
    lines = [*PROJECT["dependencies"], *extras["deep"], *extras["cluster"]]
    declared = {canonicalize_name(Requirement(line).name) for line in lines}
    imported = set()
    for file in (BOOK / "mmlib").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    providers = packages_distributions()
    libraries = imported - sys.stdlib_module_names - {"mmlib"}
    assert [
        name for name in libraries if declared.isdisjoint(map(canonicalize_name, providers.get(name, [name])))
    ] == []


@pytest.mark.parametrize(
    ("system", "pinned"),
    [("Darwin Kernel Version 23.6.0: Mon", False), ("Darwin Kernel Version 24.0.0: Mon", True), ("#1 SMP", True)],
)
def test_opencv_is_not_pinned_before_macos_15(system, pinned):
    lines = (BOOK / "constraints.txt").read_text(encoding="utf-8").splitlines()
    (pin,) = (Requirement(line) for line in lines if line.startswith("opencv"))
    assert pin.marker.evaluate({"platform_version": system}) == pinned


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_says_when_it_finds_no_recent_python(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(BOOK / name, tmp_path)
    result = subprocess.run(["make", "install", "PYTHON=false"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode and "needs Python 3.14 or newer" in result.stderr
    assert not (tmp_path / ".venv").exists()
