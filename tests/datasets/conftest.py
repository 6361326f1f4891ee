"""A small folder of photos, for the tests of users' tables and pictures."""

import numpy as np
import pytest
from PIL import Image

from mmlib.datasets.user import read_path


@pytest.fixture
def draw():
    """``draw(path)`` saves a picture of noise."""

    def save(path, seed=0, size=(40, 32), **options):
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(seed).integers(256, size=(*size[::-1], 3), dtype=np.uint8)
        Image.fromarray(pixels).save(path, **options)

    return save


@pytest.fixture
def photos(tmp_path, empty_cache, draw):
    for seed, name in enumerate(["a.jpg", "b.png", "c.webp", "trip/d.JPG"]):
        draw(tmp_path / "photos" / name, seed)
    return tmp_path / "photos"


@pytest.fixture
def read(photos):
    """``read(text)`` saves the text as the table of ``photos``, and returns each photo's tags."""

    def tags(text, encoding="utf-8", **options):
        (photos / "tags.csv").write_bytes(text.encode(encoding))
        album = read_path(photos, **options)
        rows = zip(album.ids, album.tags, strict=True)
        return {name: [album.vocabulary[t] for t in np.flatnonzero(row)] for name, row in rows}

    return tags
