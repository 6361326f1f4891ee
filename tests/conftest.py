"""Settings and fixtures for all tests."""

import ast
from functools import cache
from types import ModuleType

import nbformat
import numpy as np
import pytest
from hypothesis import settings

from mmlib.cli.notebooks import find
from mmlib.datasets.loading import BENCHMARKS
from mmlib.datasets.sources import at_hand
from mmlib.datasets.types import Dataset, Split

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """The longest file starts first, so that the other workers do the rest meanwhile."""
    items.sort(key=lambda item: item.path.name != "test_notebooks_run.py")


def pytest_runtest_setup(item):
    if item.get_closest_marker("benchmark") and not all(map(at_hand, BENCHMARKS)):
        pytest.skip("needs the real data: run `mmlib fetch` or set MMLIB_MIRROR")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MMLIB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def tagged(rng):
    """Simulated codeword counts (90 x 24) whose 12 tags can be learnt from them."""
    Y = (rng.random((90, 12)) < np.linspace(0.4, 0.1, 12)).astype(np.uint8)
    Y[np.arange(90), rng.integers(12, size=90)] = 1
    return rng.poisson(0.3 + Y @ rng.gamma(0.3, 10, (12, 24))).astype(np.float64), Y


@pytest.fixture
def toy(tagged):
    """``tagged`` as a data set of 70 training and 20 test images. It counts as drawn, so that grids are small."""
    X, Y = tagged
    whole = Split(np.arange(90).astype(str), Y, {"counts": X.astype(np.float32)})
    train, test = whole.take(slice(70)), whole.take(slice(70, 90))
    return Dataset("toy", "Toy", list("abcdefghijkl"), train, test, {"counts": "hellinger"}, "counts", drawn=True)


@pytest.fixture(scope="session")
def plain():
    """``plain(3)`` has the functions of a notebook's cells tagged plain. They are the estimators' oracles."""

    @cache
    def load(number):
        (path,), notebook = find([str(number)]), ModuleType("notebook")
        for cell in nbformat.read(path, 4).cells:
            tags = cell.metadata.get("tags", [])
            for node in ast.parse(cell.source).body if {"plain", "protocol"}.intersection(tags) else ():
                if "plain" in tags or isinstance(node, ast.Import | ast.ImportFrom):
                    exec(compile(ast.Module([node]), path.name, "exec"), vars(notebook))
        return notebook

    return load


@pytest.fixture
def chapter(empty_cache):
    """``chapter(3, seeds=2)`` runs a notebook's parameters, methods and protocol cells, and returns their namespace.

    ``methods`` is code to add to the methods cell, as a reader would.
    """

    def run(number, methods="", **parameters):
        (path,), notebook = find([str(number)]), ModuleType("notebook")
        for cell in nbformat.read(path, 4).cells:
            tags = cell.metadata.get("tags", [])
            if {"parameters", "methods", "protocol"}.intersection(tags):
                exec(cell.source + f"\n{methods}" * ("methods" in tags), vars(notebook))
            if "parameters" in tags:
                vars(notebook).update({"data": "demo", "jobs": 1} | parameters)
        return notebook

    return run
