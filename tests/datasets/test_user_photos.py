"""Photo folders and their tag tables, as people and spreadsheets write them."""

import csv
import os
import pickle
import struct
import zlib

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

import mmlib
from mmlib.core.errors import DataError
from mmlib.core.fingerprint import digest
from mmlib.datasets.user import read_path
from mmlib.datasets.user.photos import PhotoFolder, check_photos

CLEAN = {"a.jpg": ["NA", "sky"], "b.png": ["007", "São Paulo"], "c.webp": ["null", "sky"], "trip/d.JPG": []}


def draw(path, seed=0, size=(40, 32)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(256, size=(*size[::-1], 3), dtype=np.uint8)).save(path)


@pytest.fixture
def folder(tmp_path, empty_cache):
    for seed, name in enumerate(CLEAN):
        draw(tmp_path / "photos" / name, seed)
    return tmp_path / "photos"


def read(folder, text, **options):
    (folder / "tags.csv").write_bytes(text.encode())
    album = read_path(folder, **options)
    return {
        name: [album.vocabulary[t] for t in np.flatnonzero(row)]
        for name, row in zip(album.ids, album.tags, strict=True)
    }


SAME = {
    "clean": "image,tags\na.jpg,sky;NA\nb.png,São Paulo;007\nc.webp,null;sky\n",
    "commas": 'image,tags\na.jpg,"sky, NA"\nb.png,"São Paulo,007"\nc.webp,"null, sky,"\ntrip/d.JPG,\n',
    "unquoted": "image,tags\na.jpg,sky,NA\nb.png,São Paulo,007\nc.webp,null,sky\ntrip/d.JPG\n",
    "excel": (
        "\ufeffsep=;\r\nMy photos;\r\n;\r\n Image ;TAGS\r\n"
        'a.jpg;"sky;NA"\r\n;\r\nb.png;São Paulo|007\r\nc.webp;null|sky'
    ),
    "tabs": "\tFile name\tKeywords\tnote\r0\ta.jpg\tsky, NA\tx\r1\tb.png\tSão Paulo, 007\t\r2\tc.webp\tnull, sky\t\r",
    "long": (
        "tag,image\nsky,c.webp\nNA,a.jpg\nsky,a.jpg\nsky,a.jpg\ntag,image\n007,b.png\nSão Paulo,b.png\nnull,c.webp\n"
    ),
    "with ids": "id,name,file_name,tags\n1,x,a.jpg,sky;NA\n2,y,b.png,São Paulo;007\n3,z,c.webp,null;sky\n",
    "numbered": "image,Tag 1,Tag 2,Tag 3\na.jpg,sky,NA,\nb.png,São Paulo,,007\nc.webp,null,sky,\n",
    "lines": 'image,tags\na.jpg,"sky\nNA"\nb.png,"São Paulo\n007"\nc.webp,"null\nsky"\n',
    "pandas": (
        "image,tags\na.jpg,\"['sky', 'NA']\"\nb.png,\"['São Paulo', '007']\"\nc.webp,\"['null', 'sky']\"\nd.jpg,[]\n"
    ),
    "sloppy": (
        'image,tags\nA.JPG,sky;NA;SKY \n./b,Sa\u0303o\xa0 Paulo;007\0\nC:\\me\\c.webp,null;sky\nc.webp,"sky, null"\n'
    ),
    "from above": (
        "image,tags\nphotos/a.jpg,sky;NA\n/home/me/b.png,São Paulo;007\nc.webp,null;sky\nphotos\\trip\\d.jpg,\n"
    ),
}


@pytest.mark.parametrize("layout", SAME)
def test_every_layout_gives_the_clean_result(folder, layout):
    assert read(folder, SAME[layout]) == CLEAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("a.jpg,sky\n", "no header.*'a.jpg,sky'"),
        ("image,tags\n", "no photo a tag"),
        ("image,tags\na.jpg,sky\nx.jpg,sea\n\ny.jpg,\n", r"'x.jpg' \(line 3\), 'y.jpg' \(line 5\)"),
        ("image,tags\nelsewhere/a.jpg,sky\n", "not under"),
        ("image,tags\n../a.jpg,sky\n", "not under"),
        ("Title\nimage,tag\na.jpg,sky\n,sea\n", "line 4: the row names no image"),
        ('image,tags\na.jpg,"sky\nb.png,sea\n', "line 2: a quotation mark"),
        ("image,text,tags\na.jpg,calm, blue,sky\n", "line 2: 'sky' lies beyond"),
        ("image,tags\na.jpg,sky;sea,my best\n", "line 2: 'my best' lies beyond"),
        ('image,tags\na.jpg,sky;sea\nb.png,"Paris, France"\n', "line 3: is 'Paris, France' one tag"),
        ("image,tags\na.jpg,sky sea sand\nb.png,sky sea sun\n", "one tag or several"),
        ("file,photo,tags\na.jpg,b.png,sky\n", "could each be the image"),
        ("image,labels,keywords\na.jpg,sky,sea\n", "could each hold the tags"),
        ("image,label1,label2\na.jpg,0,1\n", "column of 0 and 1"),
    ],
)
def test_an_unclear_table_is_refused_with_its_line(folder, text, message):
    with pytest.raises(DataError, match=f"tags.csv.*{message}"):
        read(folder, text)


def test_commas_and_spaces_can_belong_to_a_tag(folder):
    assert read(folder, 'image,tags\na.jpg,"Paris, France; sky"\n')["a.jpg"] == ["Paris, France", "sky"]
    assert read(folder, 'image,tag\na.jpg,"Paris, France"\na.jpg,sky\n')["a.jpg"] == ["Paris, France", "sky"]
    assert read(folder, "image,tags\na.jpg,New York\nb.png,New Delhi\n")["b.png"] == ["New Delhi"]
    assert read(folder, "image,tags\na.jpg,sky sea\n", separator=" ")["a.jpg"] == ["sea", "sky"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sets(st.text("aé0=\"',.<$-", min_size=1, max_size=5), min_size=2, max_size=5), st.sampled_from(",;\t"))
def test_any_tag_survives_one_to_a_row(folder, tags, delimiter):
    tags = {f"x{tag}x" for tag in tags}
    with (folder / "tags.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("image", "tag"), *(("a.jpg", tag) for tag in tags)])
    assert set(read_path(folder).vocabulary) == tags


def test_a_row_pasted_from_the_suggestions_loses_its_guard(folder):
    assert read(folder, "image,tag\na.jpg,'@home\na.jpg,'80s\n")["a.jpg"] == ["'80s", "@home"]


def test_another_encoding_is_refused_with_the_fix(folder):
    (folder / "tags.csv").write_bytes(SAME["clean"].encode("cp1252"))
    with pytest.raises(DataError, match="tags.csv, line 3, is not UTF-8.*CSV UTF-8"):
        read_path(folder)


def test_hidden_files_links_upwards_and_earlier_figures_are_not_photos(folder):
    for name in ("._a.jpg", ".thumbnails/a.jpg", "__MACOSX/a.jpg", "runs/photos/figures/08_your_own_images/trust.png"):
        draw(folder / name)
    if os.name != "nt":  # Windows lets only some users make a link
        (folder / "trip" / "loop").symlink_to(folder.parent)
    (folder / "phone.HEIC").write_bytes(b"")
    assert read(folder, SAME["clean"]) == CLEAN
    assert read_path(folder / "tags.csv").unread == ["phone.HEIC"]
    with pytest.raises(DataError, match="line 2: 'phone.HEIC' is not a JPEG"):
        read(folder, "image,tags\nphone.HEIC,sky\n")


def test_a_name_that_fits_two_photos_is_refused(folder):
    draw(folder / "home" / "d.jpg")
    with pytest.raises(DataError, match="line 2: 'd.jpg' could be any of home/d.jpg, trip/d.JPG"):
        read(folder, "image,tags\nd.jpg,sky\n")


def opened(path):
    return np.asarray(PhotoFolder.of(path.parent, [path.name])(path.name)).astype(int)


def test_a_rotated_photo_is_upright_and_reduced(tmp_path):
    stored = Image.new("RGB", (1200, 600), "blue")
    stored.paste("red", (0, 0, 600, 600))
    exif = Image.Exif()
    exif[0x0112] = 6  # turn clockwise to view, so the left half goes to the top
    stored.save(tmp_path / "a.jpg", exif=exif)
    pixels = opened(tmp_path / "a.jpg")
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
        ("misnamed.jpg", "RGB", (1, 200, 3), {"format": "png"}, (1, 200, 3)),
    ],
)
def test_every_kind_of_picture_keeps_its_colour(tmp_path, name, mode, colour, saved, expected):
    Image.new(mode, (20, 10), colour).save(tmp_path / name, **saved)
    assert np.abs(opened(tmp_path / name) - expected).max() <= 2


def test_all_broken_and_oversized_photos_are_named_at_once(folder):
    (folder / "a.jpg").write_bytes((folder / "a.jpg").read_bytes()[:-300])
    (folder / "c.webp").write_text("not a picture")
    png = bytearray((folder / "b.png").read_bytes())
    png[16:24] = struct.pack(">II", 9000, 9000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (folder / "b.png").write_bytes(png)
    with pytest.raises(DataError, match=r"3 of the photos: a.jpg \(.*truncated.*b.png \(9000 x 9000.*c.webp \(not a"):
        check_photos(PhotoFolder.of(folder, list(CLEAN)))


def test_the_cache_key_and_the_picture_follow_an_edit(folder):
    before = PhotoFolder.of(folder, ["b.png"])
    assert pickle.loads(pickle.dumps(before))("b.png").size == (40, 32)
    draw(folder / "b.png", size=(50, 50))
    after = PhotoFolder.of(folder, ["b.png"])
    assert digest(before) != digest(after) and after("b.png").size == (50, 50)


def test_a_data_set_leaves_out_untagged_photos_and_reads_the_optional_columns(folder):
    (folder / "tags.csv").write_text(
        "image,tags,text,category,split\na.jpg,sky,Blue blue sky,Out,Train\nb.png,sea;sky,grey sea,in,val\n"
        "c.webp,sea,blue whale,out,TEST\ntrip/d.JPG,,,,test\n"
    )
    before = sorted((path, os.stat(path).st_mtime_ns) for path in folder.rglob("*"))
    data = mmlib.load(folder)
    assert (list(data.train.ids), list(data.test.ids)) == (["a.jpg", "b.png"], ["c.webp"])
    assert data.title == "photos, 3 tagged photos of 4"
    assert data.vocabulary == ["sea", "sky"] and data.train.tags.tolist() == [[0, 1], [1, 1]]
    assert data.text_vocabulary == ["blue", "grey", "sea", "sky"]  # the test text's "whale" is not among them
    assert data.train.text[0].tolist() == [2, 0, 0, 1] and data.test.text.tolist() == [[1, 0, 0, 0]]
    assert [data.categories[c] for c in (*data.train.category, *data.test.category)] == ["out", "in", "out"]
    data.require(["counts", "text", "categories", "pictures"])
    assert np.isfinite(data.test.features).all()
    assert before == sorted((path, os.stat(path).st_mtime_ns) for path in folder.rglob("*"))


def test_the_seeded_split_ignores_the_order_of_rows(folder):
    header, *rows = SAME["clean"].splitlines()
    splits = []
    for order in (rows, rows[::-1]):
        (folder / "tags.csv").write_text("\n".join([header, *order]), encoding="utf-8")
        data = mmlib.load(folder / "tags.csv")
        splits.append((list(data.train.ids), list(data.test.ids), data.vocabulary))
    assert splits[0] == splits[1] and len(splits[0][1]) == 1


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a.jpg,sky,train\nb.png,sea,later\n", "line 3: write train or test, not 'later'"),
        ("a.jpg,sky,train\nb.png,sea,\n", "line 3: b.png has no split"),
        ("a.jpg,sky,train\na.jpg,sea,test\n", "line 2, 3: a.jpg has more than one split"),
        ("a.jpg,sky,train\nb.png,sea,train\n", "others test"),
        ("a.jpg,sky,\n", "at least 2"),
    ],
)
def test_a_bad_split_is_refused(folder, rows, message):
    (folder / "tags.csv").write_text("image,tags,split\n" + rows)
    with pytest.raises(DataError, match=message):
        mmlib.load(folder)
