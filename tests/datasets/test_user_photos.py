"""Opening a user's pictures."""

import os
import pickle
import struct
import sys
import zlib

import numpy as np
import pytest
from PIL import Image
from pillow_heif import register_heif_opener

from mmlib.datasets.pixels import hand_made
from mmlib.datasets.user.photos import PhotoFolder, check_photos

register_heif_opener()


def opened(path):
    return np.asarray(PhotoFolder.of(path.parent, [path.name])(path.name)).astype(int)


def exif(resolution=(3, 1, b"H")):
    """Says to turn the picture clockwise, with a resolution of the given type, count and bytes."""
    return b"Exif\0\0II*\0" + struct.pack("<IHHHIIHHI4sI", 8, 2, 0x112, 3, 1, 6, 0x11A, *resolution, 0)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize(
    ("name", "data"),
    [
        *((f"a.{suffix}", exif()) for suffix in ("jpg", "heic", "avif", "tif")),
        *(("faulty.jpg", exif(entry)) for entry in [(2, 3, b"72"), (7, 1, b"H"), (5, 1, b"\xff\xff")]),
    ],
)
def test_a_rotated_photo_is_upright_and_reduced(tmp_path, name, data):
    stored = Image.new("RGB", (600, 300), "blue")
    stored.paste("red", (0, 0, 300, 300))  # the left half goes to the top
    stored.save(tmp_path / name, exif=data)
    pixels = opened(tmp_path / name)
    assert pixels.shape == (512, 256, 3)
    assert np.allclose([pixels[10, 200], pixels[-10, 10]], [[255, 0, 0], [0, 0, 255]], atol=3)


@pytest.mark.parametrize(
    ("name", "mode", "colour", "saved", "expected"),
    [
        ("grey.jpg", "L", 90, {}, (90, 90, 90)),
        ("deep.png", "I;16", 90 * 257, {}, (90, 90, 90)),
        ("bits.png", "1", 1, {}, (255, 255, 255)),
        ("print.jpg", "CMYK", (0, 255, 255, 0), {}, (255, 0, 0)),
        ("clear.png", "RGBA", (255, 0, 0, 128), {}, (255, 127, 127)),
        ("clear.webp", "RGBA", (0, 0, 0, 0), {}, (255, 255, 255)),
        ("veil.png", "LA", (0, 0), {}, (255, 255, 255)),
        ("palette.png", "P", 0, {"transparency": 0}, (255, 255, 255)),
        ("shared.HEIC", "RGB", (1, 200, 3), {"format": "jpeg"}, (1, 200, 3)),
        ("phone.heic", "RGB", (90, 90, 90), {}, (90, 90, 90)),
        ("web.avif", "RGB", (90, 90, 90), {}, (90, 90, 90)),
        ("scan.tiff", "I;16B", 90 * 257, {}, (90, 90, 90)),
        ("old.gif", "RGB", (1, 200, 3), {}, (1, 200, 3)),
        ("old.bmp", "RGB", (1, 200, 3), {}, (1, 200, 3)),
        ("misnamed.jpg", "RGB", (1, 200, 3), {"format": "png"}, (1, 200, 3)),
    ],
)
def test_every_kind_of_picture_keeps_its_colour(tmp_path, name, mode, colour, saved, expected):
    Image.new(mode, (20, 10), colour).save(tmp_path / name, **saved)
    assert np.abs(opened(tmp_path / name) - expected).max() <= 2


@pytest.mark.parametrize(("trailer", "progressive"), [(b"", False), (b"", True), (b"\0Camera\xff\x02data", False)])
def test_a_panorama_needs_no_end_marker(tmp_path, draw, trailer, progressive):
    draw(tmp_path / "whole.jpg", size=(1200, 200), progressive=progressive)
    (tmp_path / "a.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:-2] + trailer)
    assert np.array_equal(opened(tmp_path / "a.jpg"), opened(tmp_path / "whole.jpg"))


@pytest.mark.filterwarnings("error")
def test_a_jpeg_of_108_megapixels_is_read(tmp_path):
    Image.new("L", (12_000, 9000), 90).save(tmp_path / "a.jpg")
    pixels = opened(tmp_path / "a.jpg")
    assert pixels.shape == (256, 341, 3) and (pixels == 90).all()


def test_a_jpeg_that_breaks_off_in_the_middle_is_not_filled_with_black(tmp_path, draw):
    draw(path := tmp_path / "a.jpg", size=(200, 200))
    path.write_bytes(path.read_bytes()[:9000] + b"\xff\x02" + path.read_bytes()[9000:])
    assert "damaged" in check_photos(PhotoFolder.of(tmp_path, ["a.jpg"]))["a.jpg"]


def test_each_unusable_photo_has_its_reason(photos, draw):
    draw(photos / "a.jpg", size=(200, 200))
    for name in ("a.jpg", "c.webp"):
        (photos / name).write_bytes((photos / name).read_bytes()[: (photos / name).stat().st_size // 2])
    png = bytearray((photos / "b.png").read_bytes())
    png[16:24] = struct.pack(">II", 9000, 9000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (photos / "b.png").write_bytes(png)
    Image.new("F", (9, 9), 0.5).save(photos / "depth.tif")
    reasons = {"a.jpg": "cut short", "b.png": "9000 x 9000", "c.webp": "", "depth.tif": "32-bit", "gone.jpg": "No such"}
    faults = check_photos(PhotoFolder.of(photos, [*reasons, "trip/d.JPG"]))
    assert list(faults) == list(reasons) and all(reasons[name] in faults[name] for name in reasons)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_that_is_not_utf_8_is_skipped(photos, read, draw):
    draw(photos / os.fsdecode(b"caf\xe9.jpg"))
    assert list(read("image,tags\na.jpg,sky\n")) == ["a.jpg", "b.png", "c.webp", "trip/d.JPG"]


def test_features_follow_an_edit_that_keeps_the_size_and_date(photos, draw):
    path, colours = photos / "e.bmp", []
    for seed in range(2):
        draw(path, seed)
        os.utime(path, ns=(0, 0))
        pictures = pickle.loads(pickle.dumps(PhotoFolder.of(photos, ["e.bmp"])))
        assert np.array_equal(pictures("e.bmp"), Image.open(path))
        colours.append(hand_made(pictures, ["e.bmp"], side=64, n_words=4)[0]["Rgb"])
    assert not np.array_equal(*colours)
