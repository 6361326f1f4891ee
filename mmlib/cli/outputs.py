"""The output folder: where each notebook's files go, and the drafts that hold them until it has succeeded."""

import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from mmlib.cli.notebooks import find
from mmlib.core import delivery
from mmlib.core.errors import ParameterError
from mmlib.core.locations import BOOK

#: Holds a folder for each of the reader's own notebooks, since a copy writes the same names as its original.
OWN = "own"


def home(notebook: Path, out: Path) -> Path:
    """The folder that receives a notebook's outputs."""
    return out if notebook in find([]) else out / OWN / notebook.stem


def _was_executed(notebook: Path) -> bool:
    return b'"papermill"' in notebook.read_bytes()


def executed(out: Path) -> list[Path]:
    """The notebooks that this run and earlier ones have left in ``out``: the book's, and then the reader's own."""
    paths = [out / path.name for path in find([])] + [
        own / f"{own.name}.ipynb" for own in sorted(out.glob(f"{OWN}/*/"))
    ]
    return [path for path in paths if path.exists() and _was_executed(path)]


def _refuse_overwriting(notebooks: Collection[Path], out: Path) -> None:
    files = [home(path, out) / f"{path.stem}.ipynb" for path in notebooks]
    for notebook, file in zip(notebooks, files, strict=True):
        if files.count(file) > 1:
            raise ParameterError(f"Two notebooks are named {notebook.stem}. Run them with different --out folders.")
        for target in filter(Path.exists, (file, file.with_suffix(".failed.ipynb"))):
            if any(map(target.samefile, notebooks)) or not _was_executed(target):
                raise ParameterError(f"The run would overwrite your notebook {target}. Choose another --out.")


def claim_folder(data: str, chosen: str | None, notebooks: Collection[Path]) -> Path:
    """Make the output folder, unless that would overwrite a notebook, or results on other data of the same name."""
    out = Path(chosen or Path("runs", Path(data).name)).expanduser().resolve()
    if out in (BOOK, BOOK / "notebooks"):
        raise ParameterError(f"{out} holds the book itself, which only `make figures` rewrites. Choose another --out.")
    _refuse_overwriting(notebooks, out)
    record = out / ".data"
    if not chosen and record.exists() and (earlier := record.read_text(encoding="utf-8")) != data:
        raise ParameterError(
            f"{out} holds results on {earlier}. Give --out another folder, or this one to replace them."
        )
    out.mkdir(parents=True, exist_ok=True)
    record.write_text(data, encoding="utf-8")
    for abandoned in out.glob(f"{delivery.DRAFT}*/"):
        with suppress(Timeout, PermissionError), _holding(abandoned):
            pass
    return out


@contextmanager
def _holding(draft: Path) -> Iterator[None]:
    """Lock a draft, and remove it afterwards. The system frees the lock of a run that was killed."""
    lock = draft.with_suffix(".lock")
    held = FileLock(lock).acquire(blocking=False)
    try:
        with held:
            yield
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            lock.unlink()


@contextmanager
def drafting(out: Path) -> Iterator[Path]:
    """A folder for a running notebook. Files moved out of one of ``tempfile``'s would stay owner-only on Windows."""
    draft = out / f"{delivery.DRAFT}{uuid.uuid4().hex[:8]}"
    with _holding(draft):
        draft.mkdir()
        yield draft


def deliver(draft: Path, folder: Path) -> None:
    """Put a draft's files into place, and remove our own outdated figures. Any other file there is the user's."""
    names = [file.relative_to(draft) for file in sorted(draft.rglob("*")) if file.is_file()]
    for name in names:
        if name.parts[0] != delivery.RECORDS:
            delivery.write(folder, name, (draft / name).read_bytes())
    for chapter in draft.glob("figures/*/"):
        for file in filter(Path.is_file, (folder / chapter.relative_to(draft)).glob("*")):
            if (name := file.relative_to(folder)) not in names and delivery.is_ours(folder, name):
                file.unlink()


def drop_page(page: Path, out: Path) -> None:
    """Remove a page that shows earlier results, in case the run stops before it builds the new one."""
    if page.exists() and delivery.is_ours(out, page.relative_to(out)):
        page.unlink()
