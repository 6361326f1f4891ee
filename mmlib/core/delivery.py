"""Putting files into an output folder without losing one that somebody has changed since.

``.written/`` records the SHA-256 of each file as we left it. A file that differs from its record moves to ``kept/``.
"""

import hashlib
import sys
import time
import uuid
from pathlib import Path

from mmlib.core.store import replacing

RECORDS = ".written"
DRAFT = ".running-"  #: starts the name of the folder, inside the output folder, to which a running notebook writes


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def is_ours(folder: Path, name: str | Path) -> bool:
    """Whether a file in the folder is exactly as we wrote it."""
    record = folder / RECORDS / f"{name}.sha256"
    return record.exists() and record.read_bytes() == _checksum((folder / name).read_bytes())


def write(folder: Path, name: str | Path, content: bytes) -> None:
    """Write ``folder / name``, whole or not at all."""
    target = folder / name
    if target.exists() and not is_ours(folder, name) and target.read_bytes() != content:
        kept = folder / "kept" / time.strftime("%Y-%m-%d") / name
        kept = kept.with_stem(f"{kept.stem}-{uuid.uuid4().hex[:6]}") if kept.exists() else kept
        with replacing(kept) as draft:
            draft.write_bytes(target.read_bytes())
        print(f"{target} may hold your changes, so it is kept as {kept}", file=sys.stderr)
    for path, data in ((target, content), (folder / RECORDS / f"{name}.sha256", _checksum(content))):
        with replacing(path) as draft:
            draft.write_bytes(data)
