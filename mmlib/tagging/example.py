"""A folder such as a reader might have, made of drawn scenes, so that the right answers are known."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mmlib.core.fingerprint import digest
from mmlib.core.locations import cache_folder
from mmlib.core.store import replacing
from mmlib.datasets.scenes.paint import SIDE, DrawnPictures
from mmlib.datasets.scenes.world import TAGS, imagine
from mmlib.datasets.user import read_path
from mmlib.datasets.user.album import Album
from mmlib.tagging.collection import Collection, from_album
from mmlib.tagging.mistakes import spoil

N_PHOTOS, UNTAGGED_SHARE, SPOILT_SHARE = 400, 0.2, 0.15


def write_example(folder: Path, n: int = N_PHOTOS) -> dict[str, list[str]]:
    """Write n drawn photos and a flawed ``tags.csv``, unless they are there. Returns each photo's true tags."""
    pictures, names = DrawnPictures(0), [f"scene-{i:03}.png" for i in range(n)]
    truth = {name: list(imagine(pictures.generator(name)).tags) for name in names}
    if not (folder / "tags.csv").exists():
        for name in names:
            with replacing(folder / name) as draft:
                pictures(name).save(draft, compress_level=1)
        first = round(n * UNTAGGED_SHARE)
        given = spoil(np.array([np.isin(TAGS, truth[name]) for name in names[first:]], np.uint8), SPOILT_SHARE)
        cells = [""] * first + ["; ".join(np.array(TAGS)[row == 1]) for row in given]
        with replacing(folder / "tags.csv") as draft:
            pd.DataFrame({"image": names, "tags": cells}).to_csv(draft, index=False)
    return truth


def drawn_example(*, use_learnt: bool, jobs: int = -1) -> Collection:
    """The example with its true tags. Its folder lies in the cache, and moves when the code that draws it changes."""
    folder = cache_folder() / "examples" / digest(write_example)
    try:
        true_words = write_example(folder)
    except OSError:  # a full or read-only cache
        true_words = write_example(folder := Path(tempfile.mkdtemp()))
    album = read_path(folder)
    assert isinstance(album, Album)
    photos = from_album(album, use_learnt=use_learnt, jobs=jobs, side=SIDE, n_words=200)
    truth = np.array([np.isin(album.vocabulary, true_words[name]) for name in album.ids], np.uint8)
    return replace(photos, title="Drawn scenes", truth=truth)
