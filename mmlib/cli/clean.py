"""``mmlib clean``. The cache folder may also hold the user's files, so only names that mmlib gives are removed."""

import re

from mmlib.core.locations import cache_folder
from mmlib.datasets.sources import cached_path, sources

_OURS = {
    "fits": r"\.?[0-9a-f]{32,}\.pickle",
    "features": r"\.?[0-9a-f]{32,}\.pickle",
    "examples": r"[0-9a-f]{32,}/(scene-\d+\.png|tags\.csv)",
}


def clean(downloads: bool) -> int:
    """Remove what can be computed again. Downloads go only on request, since their addresses may not last."""
    files = {path for path in map(cached_path, sources().values()) if downloads and path.exists()}
    for name, pattern in _OURS.items():
        folder = cache_folder() / name
        files.update(path for path in folder.rglob("*") if re.fullmatch(pattern, path.relative_to(folder).as_posix()))
    size = sum(file.stat().st_size for file in files)
    for file in files:
        file.unlink(missing_ok=True)
    print(f"Freed {size / 1e6:,.1f} MB in {len(files):,} files from {cache_folder()}")
    return 0
