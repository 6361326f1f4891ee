"""Pictures that stay inside a downloaded archive."""

import io
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from PIL import Image

from mmlib.datasets.sources import archive_members, fetch_file, sources


@cache
def _open(path: Path, folder: str) -> tuple[zipfile.ZipFile, dict[str, str]]:
    archive = zipfile.ZipFile(path)
    return archive, archive_members(archive, folder)


@dataclass(frozen=True)
class Archive:
    """A listed archive, fetched on first use. Called with an id, it opens ``pattern.format(id)``."""

    file: str
    pattern: str
    sha256: str  # part of the value, so that cached features follow the pinned content

    @classmethod
    def listed(cls, file: str, pattern: str) -> Archive:
        return cls(file, pattern, sources()[file].sha256)

    def _contents(self) -> tuple[zipfile.ZipFile, dict[str, str]]:
        return _open(fetch_file(self.file), sources()[self.file].members)

    def paths(self) -> list[str]:
        return list(self._contents()[1])

    def read(self, path: str) -> bytes:
        archive, members = self._contents()
        return archive.read(members[path])

    def __call__(self, image_id: str) -> Image.Image:
        return Image.open(io.BytesIO(self.read(self.pattern.format(image_id)))).convert("RGB")
