"""The disk cache of features and fits. An entry appears whole or not at all, so runs may share it."""

import os
import pickle
import sys
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle

from mmlib.core.fingerprint import digest
from mmlib.core.locations import cache_folder


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of ``path`` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


@cache
def _say_once(text: str) -> None:
    print(text, file=sys.stderr)


def report_unwritable(error: OSError) -> None:
    _say_once(
        f"Cannot write to the cache {cache_folder()} ({error.strerror}), so new results are not stored. "
        "Run `mmlib clean`, or set MMLIB_CACHE to another folder."
    )


def keep(path: Path, *parts: bytes) -> bool:
    """Write a file of the cache, and say whether that worked. A full or read-only cache stops nothing."""
    try:
        with replacing(path) as draft, draft.open("wb") as file:
            file.writelines(parts)
    except OSError as error:
        report_unwritable(error)
        return False
    return True


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


class Shelf:
    """One folder of the cache, read and written like a dictionary. A damaged entry counts as missing."""

    def __init__(self, name: str) -> None:
        self.folder = cache_folder() / name

    def __getitem__(self, key: str) -> Any:
        try:
            with (self.folder / f"{key}.pickle").open("rb") as file:
                checksum, content = file.read(4), file.read()
            if checksum == _checksum(content):
                return pickle.loads(content)
        except Exception:  # unpickling raises errors of every type, as when a class has since moved
            pass
        raise KeyError(key)

    def __setitem__(self, key: str, value: Any) -> None:
        content = cloudpickle.dumps(value)  # also takes the classes that a notebook defines
        keep(self.folder / f"{key}.pickle", _checksum(content), content)


def cached[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """``function(*arguments)``, kept under ``features/`` until the arguments or the code change."""
    shelf, key = Shelf("features"), digest((function, arguments))
    try:
        return shelf[key]
    except KeyError:
        pass
    shelf[key] = result = function(*arguments)
    return result
