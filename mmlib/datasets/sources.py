"""Downloads of the public files listed in ``data/sources.csv``, each checked against its SHA-256."""

import atexit
import csv
import hashlib
import os
import shutil
import tempfile
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mmlib.core.errors import DataError
from mmlib.core.locations import BOOK, cache_folder
from mmlib.core.store import keep

#: To connect, and between two bytes: GitHub stays silent while it builds an archive.
TIMEOUT_SECONDS = (15, 180)
RETRIES = 2
#: This process's temporary copies of the files that the cache could not take.
_unstored: dict[Path, Path] = {}


@dataclass(frozen=True)
class Source:
    """A public file. If ``members`` names a folder of a zip archive, the digest covers that folder's files."""

    file: str
    address: str
    sha256: str
    members: str = ""


@cache
def sources() -> dict[str, Source]:
    """Every listed file, by its path in a mirror."""
    with (BOOK / "data" / "sources.csv").open(newline="", encoding="utf-8") as file:
        return {row["file"]: Source(**row) for row in csv.DictReader(file)}


def archive_members(archive: zipfile.ZipFile, folder: str) -> dict[str, str]:
    """The files under ``folder``: their paths without the archive's top folder, to their full names."""
    paths = {name.partition("/")[2]: name for name in archive.namelist() if not name.endswith("/")}
    return {path: paths[path] for path in sorted(paths) if path.startswith(folder)}


def _digest(path: Path, members: str) -> str:
    if not members:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    # GitHub builds archives on demand, so their bytes may change while their members do not.
    with zipfile.ZipFile(path) as archive:
        files = archive_members(archive, members).items()
        lines = "".join(f"{hashlib.sha256(archive.read(name)).hexdigest()}  {short}\n" for short, name in files)
    return hashlib.sha256(lines.encode()).hexdigest()


def cached_path(source: Source) -> Path:
    """Where the cache keeps a listed file."""
    return cache_folder() / "downloads" / source.sha256[:12] / Path(source.file).name


def at_hand(name: str) -> bool:
    """Whether a data set's files can be had without the public addresses."""
    files = (source for source in sources().values() if source.file.startswith(f"{name}/"))
    return bool(os.environ.get("MMLIB_MIRROR")) or all(cached_path(source).exists() for source in files)


def _download(address: str, path: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    # Under nbval, a bar would fail the cell.
    downloader = pooch.HTTPDownloader(progressbar=not os.environ.get("MMLIB_EXPECTED"), timeout=TIMEOUT_SECONDS)
    files = pooch.Pooch(path.parent, "", {path.name: None}, {path.name: address}, RETRIES)
    files.fetch(path.name, downloader=downloader)


def fetch_file(name: str) -> Path:
    """The cached copy of a listed file, fetched first if need be. Only a checked file enters the cache."""
    source = sources()[name]
    path = cached_path(source)
    if path.exists():
        return path
    if path in _unstored:
        return _unstored[path]
    draft = Path(tempfile.mkdtemp(prefix="mmlib-"), path.name)
    atexit.register(shutil.rmtree, draft.parent, ignore_errors=True)
    mirror = os.environ.get("MMLIB_MIRROR")
    address = f"{mirror.rstrip('/')}/{name}" if mirror else source.address
    try:
        if address.startswith(("http://", "https://")):
            _download(address, draft)
        else:
            shutil.copyfile(Path(address).expanduser(), draft)
        if _digest(draft, source.members) != source.sha256:
            raise OSError("its SHA-256 is not the pinned one, so it is truncated or altered")
    except (OSError, zipfile.BadZipFile) as error:
        cause = str(error) if type(error) is OSError else f"{type(error).__name__}: {str(error)[:160]}"
        raise DataError(
            f"Could not get {name} from {address} ({cause}). Check the connection and try again, or set "
            f"MMLIB_MIRROR to a folder or base URL that holds a good copy of {name}. The 'demo' data needs no download."
        ) from None
    if not keep(path, draft.read_bytes()):
        return _unstored.setdefault(path, draft)
    shutil.rmtree(draft.parent)
    return path


def fetch(name: str) -> list[Path]:
    """Fetch every file of a data set into the cache."""
    paths = [fetch_file(file) for file in sources() if file.startswith(f"{name}/")]
    if not set(paths).isdisjoint(_unstored.values()):
        raise DataError(f"The cache could not take {name}.")
    return paths
