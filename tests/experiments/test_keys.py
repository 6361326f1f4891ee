"""Cache keys of code that is defined in a notebook's cells."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from mmlib.core.fingerprint import digest, requirements
from mmlib.experiments.chapter import Chapter

CELL = """
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple
import numpy as np
from mmlib.models.base import Annotator

POWER, UNUSED = 2, 1

class Pair(NamedTuple):
    left: int
    right: int = 1

@dataclass
class Options:
    shift: float = 0.25

@cache
def offset(n):
    return 0 if n == 0 else offset(n - 1) + 7

class Mine(Annotator):
    weight = 3

    def __init__(self, k=1):
        super().__init__()
        self.k = k

    @property
    def scale(self):
        return self.k * 11

    def fit(self, X, Y):
        self.mean_ = np.mean([row**POWER for row in Y], axis=0)
        return self

def task(model, seed=5):
    return Pair(offset(2)), Options(), model
"""


def key(cell):
    names = {"__name__": "__main__"}
    exec(cell, names)
    return digest((names["task"], clone(names["Mine"]())))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("POWER, UNUSED = 2", "POWER, UNUSED = 3"),
        ("weight = 3", "weight = 4"),
        ("* 11", "* 12"),
        ("+ 7", "+ 8"),
        ("np.mean", "np.median"),
        ("seed=5", "seed=6"),
        ("right: int = 1", "right: int = 2"),
        ("0.25", "0.5"),
        ("Mine(Annotator)", "Mine(Annotator, dict)"),
    ],
)
def test_an_edit_that_can_change_a_result_changes_the_key(old, new):
    assert old in CELL and key(CELL.replace(old, new)) != key(CELL)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("UNUSED = 2, 1", "UNUSED = 2, 9"),
        ("\nclass Mine", "\n\n\n# A comment moves every line.\nclass Mine"),
        ("    weight = 3", '    """A docstring."""\n    weight = 3'),
        ("    return Pair", '    """A docstring."""\n    # And a comment.\n    return Pair'),
    ],
)
def test_other_edits_keep_the_key(old, new):
    assert old in CELL and key(CELL.replace(old, new)) == key(CELL)


def python(script, **environment):
    return subprocess.check_output([sys.executable, "-c", script], env=os.environ | environment, text=True)


def test_a_new_process_gives_the_same_key_even_after_the_code_has_been_used():
    show = "from mmlib.core.fingerprint import digest; print(digest((task, Mine())))"
    use = "import cloudpickle; cloudpickle.dumps(task(Mine().fit([[1]], np.eye(2)))); Mine().get_metadata_routing();"
    assert python(CELL + show, PYTHONHASHSEED="1") == python(CELL + use + show, PYTHONHASHSEED="2")


def test_a_library_in_the_users_own_site_packages_is_not_read_as_their_code(tmp_path, monkeypatch):
    for folder, name in (("lib/site-packages", "installed_for_one_user"), ("project", "written_by_the_user")):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / f"{name}.py").touch()
        monkeypatch.syspath_prepend(tmp_path / folder)

    def task():
        import installed_for_one_user
        import written_by_the_user

        return installed_for_one_user, written_by_the_user

    files, libraries = requirements(task)
    assert "written_by_the_user" in files and "installed_for_one_user" in libraries.keys() - files.keys()


@pytest.mark.parametrize("name", ["book", "data", "truth"])
def test_a_task_may_not_reach_test_tags_through_its_surroundings(toy, empty_cache, name):
    book = Chapter("test", jobs=1)
    names = {"__name__": "__main__", "book": book, "data": toy, "truth": {"tags": np.zeros((300, 12))}}
    exec(f"def helper(): return {name}\ndef task(seed): return {{'found': helper()}}", names)
    with pytest.raises(ValueError, match=f"reaches `{name}`"):
        book.run(names["task"], pd.DataFrame({"seed": [0]}))


def test_a_task_may_not_be_handed_a_data_set(toy, empty_cache):
    with pytest.raises(ValueError, match="test tags"):
        Chapter("test", jobs=1).run(lambda seed, data: {}, pd.DataFrame({"seed": [0]}), data=toy)
