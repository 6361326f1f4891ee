"""Finding the photos under a folder, matching a table's names to them, and opening them upright in RGB."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath

import numpy as np
from joblib import cpu_count
from PIL import Image, ImageOps

from mmlib.core.errors import DataError
from mmlib.core.threads import limit_threads, thread_map
from mmlib.datasets.user.files import fold, listing, reading

MAX_PIXELS, MAX_PHOTOS = 80_000_000, 100_000
SHORT_SIDE, LONG_SIDE = 256, 1024  # no feature looks at a picture in more detail than this
SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp")
UNREAD = (".heic", ".heif", ".avif", ".tif", ".tiff", ".gif", ".bmp", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf")
#: Folders of thumbnails and archive debris, and the figures of an earlier run of this book.
_NOT_PHOTOS = re.compile(r"/(\.[^/]*|__MACOSX|@eaDir|figures/0\d_\w+)$")


def _refuse(error: OSError) -> None:
    raise DataError(f"Cannot list the folder {error.filename}: {error.strerror}.")


def find_pictures(root: Path) -> list[str]:
    """The sorted relative paths of the picture files under ``root``, readable or not. Hidden files are left out."""
    found: list[str] = []
    seen = {root.resolve()}
    for place, folders, files in os.walk(root, onerror=_refuse, followlinks=True):
        here, candidates = Path(place), sorted(folders, key=lambda name: (Path(place, name).is_symlink(), name))
        folders.clear()
        for name in candidates:
            target = (here / name).resolve()
            if not (_NOT_PHOTOS.search((here / name).as_posix()) or target in seen or root.is_relative_to(target)):
                seen.add(target)
                folders.append(name)
        names = (name for name in files if name.lower().endswith(SUFFIXES + UNREAD) and not name.startswith("."))
        found += ((here / name).relative_to(root).as_posix() for name in names)
        if len(found) > MAX_PHOTOS:
            raise DataError(f"{root} holds more than the limit of {MAX_PHOTOS:,} photos.")
    return sorted(found)


class Finder:
    """Matches a table's name to photos: exactly, or else without letter case, leading folders or the suffix."""

    def __init__(self, root: Path, photos: list[str]) -> None:
        self.root, self.exact = fold(root.name), set(photos)
        self.whole: dict[str, list[str]] = defaultdict(list)
        self.tails: dict[str, list[str]] = defaultdict(list)
        for photo in photos:
            for path in (fold(photo), fold(photo).rpartition(".")[0]):
                self.whole[path].append(photo)
                parts = path.split("/")
                for start in range(1, len(parts)):
                    self.tails["/".join(parts[start:])].append(photo)

    def __call__(self, name: str) -> list[str]:
        name = PurePosixPath(name.replace("\\", "/")).as_posix()
        if name in self.exact:
            return [name]
        name = fold(name)
        parts = name.split("/")
        # A path from above the folder, perhaps on another computer, ends with the photo's own path.
        absolute = parts[0] in ("", "~") or parts[0].endswith(":")
        ends = ["/".join(parts[i:]) for i in range(1, len(parts)) if absolute or parts[i - 1] == self.root]
        return next(filter(None, [self.whole.get(name), self.tails.get(name), *map(self.whole.get, ends)]), [])


def _to_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I"):  # 16-bit grey, which a plain conversion clips to white
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA")).convert("RGB")


@lru_cache(maxsize=2000)  # a camera's photo is slow to decode, and checks, features and thumbnails each need it
def _small_copy(path: Path, stamp: tuple[int, int]) -> np.ndarray:
    with reading(path), Image.open(path, formats=("JPEG", "PNG", "WEBP")) as file:
        if file.width * file.height > MAX_PIXELS:
            raise ValueError(f"{file.width} x {file.height} pixels are beyond the limit of {MAX_PIXELS:,}")
        file.draft("RGB", (SHORT_SIDE, SHORT_SIDE))
        picture = _to_rgb(ImageOps.exif_transpose(file))
    scale = min(1, SHORT_SIDE / min(picture.size), LONG_SIDE / max(picture.size))
    width, height = (max(1, round(side * scale)) for side in picture.size)
    return np.asarray(picture.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3))


@dataclass(frozen=True)
class PhotoFolder:
    """Opens a user's photo by its relative path: upright, in RGB, on white if transparent, and reduced."""

    root: Path
    stamps: dict[str, tuple[int, int]]  #: each file's size and time, so that cached features follow edits

    @classmethod
    def of(cls, root: Path, photos: list[str]) -> PhotoFolder:
        stamps = {}
        for photo in photos:
            if re.search("[\ud800-\udfff]", photo):  # how Python holds bytes that are not UTF-8
                raise DataError(f"The file name {photo!a} is not UTF-8, so no table can name it. Rename the file.")
            with reading(root / photo):
                status = (root / photo).stat()
            stamps[photo] = status.st_size, status.st_mtime_ns
        return cls(root, stamps)

    def __call__(self, image_id: str) -> Image.Image:
        return Image.fromarray(_small_copy(self.root / image_id, self.stamps[image_id]))


def check_photos(pictures: PhotoFolder) -> None:
    """Open every photo, and name all that are broken or too large in one error."""

    def fault(photo: str) -> str:
        try:
            pictures(photo)
        except DataError as error:
            unknown = isinstance(error.__cause__, Image.UnidentifiedImageError)
            return f"{photo} ({'not a JPEG, PNG or WebP picture' if unknown else error.__cause__})"
        return ""

    with limit_threads(cpu_count()):
        faults = list(filter(None, thread_map(fault, pictures.stamps)))
    if faults:
        raise DataError(f"Cannot read {len(faults)} of the photos: {listing(faults)}. Replace or remove them.")
