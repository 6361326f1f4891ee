"""Finding the photos under a folder, matching a table's names to them, and opening them upright in RGB."""

import hashlib
import os
import re
import warnings
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath

import numpy as np
from joblib import cpu_count
from PIL import ExifTags, Image, ImageOps, JpegImagePlugin
from pillow_heif import register_heif_opener

from mmlib.core.errors import DataError
from mmlib.core.threads import limit_threads, thread_map
from mmlib.datasets.user.files import fold, reading

MAX_PIXELS, MAX_PHOTOS = 80_000_000, 100_000
SHORT_SIDE, LONG_SIDE = 256, 1024  # no feature looks at a picture in more detail than this
COMMON = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp")
SUFFIXES = (*COMMON, ".heic", ".heif", ".hif", ".avif", ".tif", ".tiff", ".gif", ".bmp")
_FORMATS = ("PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP")
#: Files that lie beside photos and hold no picture. Every other file that is not read is reported.
COMPANIONS = re.compile(r"(?i)\.(csv|tsv|xlsx|txt|md|json|toml|xmp|xml|aae|db|ini|html|ipynb|py)$")
#: Hidden files, recycle bins, snapshots, thumbnails, archive debris, and the figures of an earlier run of this book.
_BINS = r"[#@]recycle|\$recycle\.bin|recycler|network trash folder|system volume information|lost\+found"
_COPIES = r"#snapshot|@recently-snapshot|@eadir|[^/]*\.lrdata|__macosx|figures/0\d_\w+|own/[^/]+/figures"
DEBRIS = re.compile(rf"(?i)(^|/)(\.[^/]*$|({_BINS}|{_COPIES})(/|$))")
ABSOLUTE = re.compile(r"(~|[^/]*:)?/")


def _refuse(error: OSError) -> None:
    raise DataError(f"Cannot list the folder {error.filename}: {error.strerror}.")


def find_files(root: Path) -> list[str]:
    """The sorted relative paths of the files under ``root``, photos or not. Debris and our own figures are left out."""
    found: list[str] = []
    seen, count = {root.resolve()}, 0
    for place, folders, files in os.walk(root, onerror=_refuse, followlinks=True):
        here, candidates = Path(place), sorted(folders, key=lambda name: (Path(place, name).is_symlink(), name))
        folders.clear()
        for name in candidates:
            target, inside = (here / name).resolve(), (here / name).relative_to(root).as_posix()
            ours = here.name == "figures" and os.path.exists(target / "run.csv")  # a chapter of any name
            if not (ours or DEBRIS.search(inside) or target in seen or root.is_relative_to(target)):
                seen.add(target)
                folders.append(name)
        found += ((here / name).relative_to(root).as_posix() for name in files if not name.startswith("."))
        if (count := count + sum(name.lower().endswith(SUFFIXES) and name[0] != "." for name in files)) > MAX_PHOTOS:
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
        name = PurePosixPath(name).as_posix()
        if name in self.exact:
            return [name]
        name = fold(name)
        parts = name.split("/")
        # A path from above the folder, perhaps on another computer, ends with the photo's own path.
        ends = ["/".join(parts[i:]) for i in range(1, len(parts)) if ABSOLUTE.match(name) or parts[i - 1] == self.root]
        return next(filter(None, [self.whole.get(name), self.tails.get(name), *map(self.whole.get, ends)]), [])


class _Jpeg(JpegImagePlugin.JpegImageFile):
    """A JPEG as viewers read it: its resolution does not matter, and nor does what follows its last row."""

    def _read_dpi_from_exif(self) -> None:
        pass

    def load_read(self, read_bytes: int) -> bytes:
        data = super().load_read(read_bytes)
        self.info["no end marker"] = not data
        return data or b"\xff\xd9"


def _to_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode in ("I", "F"):
        raise ValueError("signed or 32-bit values have no set range of brightness")
    if picture.mode.startswith("I"):  # 16-bit grey, which a plain conversion clips to white
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA")).convert("RGB")


@lru_cache(maxsize=2000)  # a camera's photo is slow to decode, and checks, features and thumbnails each need it
def _small_copy(path: Path, stamp: str) -> np.ndarray:
    register_heif_opener()
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is stricter
    with reading(path), path.open("rb") as stream:
        jpeg = stream.peek(3).startswith(b"\xff\xd8\xff")
        file = _Jpeg(stream) if jpeg else Image.open(stream, formats=_FORMATS)
        file.draft("RGB", (SHORT_SIDE, SHORT_SIDE))
        if file.width * file.height > MAX_PIXELS:
            raise ValueError(f"{file.width} x {file.height} pixels are beyond the limit of {MAX_PIXELS:,}")
        try:
            file.load()
        except OSError:
            if not jpeg:
                raise
            file.tile, file.info["no end marker"] = [], True  # keep the rows that were decoded
        if file.info.get("no end marker") and not np.ptp(np.asarray(file)[-1]):  # missing rows are black or grey
            raise ValueError("the picture is damaged or cut short")
        picture = _to_rgb(file)
        picture.info.clear()  # Pillow would write the EXIF data out again, and fail on any faulty entry
        with suppress(Exception):
            picture.getexif()[ExifTags.Base.Orientation] = file.getexif()[ExifTags.Base.Orientation]
        ImageOps.exif_transpose(picture, in_place=True)
    scale = min(1, SHORT_SIDE / min(picture.size), LONG_SIDE / max(picture.size))
    width, height = (max(1, round(side * scale)) for side in picture.size)
    return np.asarray(picture.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3))


@dataclass(frozen=True)
class PhotoFolder:
    """Opens a user's photo by its relative path: upright, in RGB, on white if transparent, and reduced."""

    root: Path
    stamps: dict[str, str]  #: a digest of each file, so that cached features follow edits

    @classmethod
    def of(cls, root: Path, photos: list[str]) -> PhotoFolder:
        stamps = dict.fromkeys(photos, "")
        for photo in photos:
            with suppress(OSError), (root / photo).open("rb") as file:  # check_photos will give the reason
                stamps[photo] = hashlib.file_digest(file, "sha256").hexdigest()
        return cls(root, stamps)

    def __call__(self, image_id: str) -> Image.Image:
        return Image.fromarray(_small_copy(self.root / image_id, self.stamps[image_id]))


def check_photos(pictures: PhotoFolder) -> dict[str, str]:
    """Open every photo. Returns those that cannot be used, each with the reason."""

    def fault(photo: str) -> str:
        if re.search("[\ud800-\udfff]", photo):  # how Python holds bytes that are not UTF-8
            return "its name is not UTF-8, so no table can name it"
        try:
            pictures(photo)
        except DataError as error:
            unknown = isinstance(error.__cause__, Image.UnidentifiedImageError)
            return "not a picture" if unknown else str(getattr(error.__cause__, "strerror", None) or error.__cause__)
        return ""

    with limit_threads(cpu_count()):
        faults = thread_map(fault, pictures.stamps)
    return {photo: reason for photo, reason in zip(pictures.stamps, faults, strict=True) if reason}
