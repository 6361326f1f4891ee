import errno
import os
import subprocess
import sys

import numpy as np
import pytest

from mmlib.core.store import Shelf, cached

pytestmark = pytest.mark.usefixtures("empty_cache")


def test_an_entry_with_a_damaged_block_is_computed_again(empty_cache):
    cached(np.ones, 10_000)
    (file,) = (empty_cache / "features").iterdir()
    with file.open("r+b") as stream:
        stream.seek(4096)
        stream.write(bytes(4096))
    assert cached(np.ones, 10_000).all()


def test_an_entry_whose_class_has_gone_counts_as_missing(monkeypatch):
    Shelf("fits")["key"] = subprocess.CompletedProcess([], 0)
    monkeypatch.delattr(subprocess, "CompletedProcess")
    with pytest.raises(KeyError):
        Shelf("fits")["key"]


def test_an_object_of_a_notebooks_class_is_read_in_another_process():
    script = "from mmlib.core.store import Shelf\nclass Mine:\n    score = 7\nShelf('fits')['key'] = Mine()"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert Shelf("fits")["key"].score == 7


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_cache_is_mentioned_once_and_still_read(empty_cache, monkeypatch, capsys, number):
    def refuse(*paths):
        raise OSError(number, os.strerror(number))

    Shelf("fits")["earlier"] = 1
    monkeypatch.setattr(os, "replace", refuse)
    assert [cached(abs, -n) for n in range(3)] == [0, 1, 2]
    (message,) = capsys.readouterr().err.splitlines()
    assert str(empty_cache) in message and os.strerror(number) in message
    assert Shelf("fits")["earlier"] == 1 and not list((empty_cache / "features").iterdir())
