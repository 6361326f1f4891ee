"""Which files of a folder are photos, which row names which, and the data set that they make."""

import os

import numpy as np
import pytest

import mmlib
from mmlib.core.errors import DataError
from mmlib.datasets.user import read_path

CLEAN = {"a.jpg": ["NA", "sky"], "b.png": ["007", "São Paulo"], "c.webp": ["null", "sky"], "trip/d.JPG": []}
TABLE = "image,tags\na.jpg,sky;NA\nb.png,São Paulo;007\nc.webp,null;sky\n"


def test_hidden_files_bins_links_upwards_and_earlier_figures_are_not_photos(photos, read, draw):
    bins = [".thumbnails", "__MACOSX", "#recycle", "trip/@Recycle", "$RECYCLE.BIN/S-1", "#snapshot/x", "@eaDir"]
    runs = ["runs/photos/figures/08_your_own_images", "runs/photos/own/mine/figures/my study", "out/figures/study"]
    for name in ["._a.jpg", *(f"{place}/a.jpg" for place in bins + runs)]:
        draw(photos / name)
    (photos / "out/figures/study/run.csv").touch()
    if os.name != "nt":  # Windows lets only some users make a link
        (photos / "trip" / "loop").symlink_to(photos.parent)
    assert read(f"{TABLE}./{runs[1]}/a.jpg,\n/nas/#recycle/a.jpg,old\n") == CLEAN
    assert read_path(photos).unread == ["/nas/#recycle/a.jpg (hidden, deleted or generated)"]


def test_folders_with_similar_names_hold_photos(photos, read, draw):
    names = {"recycle/x.jpg", "figures/wax/x.jpg", "own/cat/x.jpg"}
    for name in names:
        draw(photos / name)
    assert set(read(TABLE)) == names | set(CLEAN)


def test_raw_files_and_videos_are_named_with_or_without_a_row(photos, read):
    names = ["clip.MOV", "e.ORF", "e.rw2", "trip/e.x3f"]
    for name in [*names, "e.xmp", "Thumbs.db"]:
        (photos / name).touch()
    assert read(TABLE.replace("image,tags", "SourceFile,Subject") + "./clip.MOV,party\n./e.xmp,\n") == CLEAN
    album = read_path(photos)
    assert album.unread == [f"{name} (its format is not read)" for name in names] and "party" not in album.vocabulary


def test_an_unreadable_photo_is_skipped_and_named_until_it_is_mended(photos, read, draw):
    (photos / "b.png").write_text("not a picture")
    assert read(TABLE) == {name: tags for name, tags in CLEAN.items() if name != "b.png"}
    data = mmlib.load(photos)
    assert data.vocabulary == ["NA", "null", "sky"] and {*data.train.ids, *data.test.ids} == {"a.jpg", "c.webp"}
    assert "Not read: b.png (not a picture)." in repr(data)
    with pytest.raises(DataError, match=r"no photo a tag.*b.png \(not a picture\)"):
        read("image,tags\nb.png,sky\n")
    draw(photos / "b.png")
    assert read(TABLE) == CLEAN


@pytest.mark.parametrize("top", ["", "./", "C:\\Users\\me\\", "photos/"])
def test_a_directory_column_tells_photos_of_one_name_apart(photos, read, draw, top):
    draw(photos / "trip" / "a.jpg")
    found = read(f"FileName,Directory,Keywords\na.jpg,{top}.,home\na.jpg,{top}trip,away\n")
    assert (found["a.jpg"], found["trip/a.jpg"]) == (["home"], ["away"])


@pytest.mark.parametrize(("top", "message"), [("", "not under.*'gone/a.jpg'"), ("/me/", "both lead to a.jpg")])
def test_rows_for_two_folders_never_land_on_one_photo(read, top, message):
    with pytest.raises(DataError, match=message):
        read(f"FileName,Directory,Keywords\na.jpg,{top}.,home\na.jpg,{top}gone,away\n")


def test_a_column_of_folders_that_are_not_there_is_passed_over(read):
    assert read("image,folder,tags\nd.jpg,Holidays,sea\n")["trip/d.JPG"] == ["sea"]


def test_a_name_without_a_suffix_means_the_jpeg_beside_a_tiff(photos, read, draw):
    draw(photos / "a.tif")
    found = read("image,tags\na,sky\n")
    assert (found["a.jpg"], found["a.tif"]) == (["sky"], [])


def test_a_name_that_fits_two_photos_is_refused(photos, read, draw):
    draw(photos / "home" / "d.jpg")
    with pytest.raises(DataError, match="line 2: 'd.jpg' could be any of home/d.jpg, trip/d.JPG"):
        read("image,tags\nd.jpg,sky\n")


def test_a_data_set_leaves_out_untagged_photos_and_reads_the_optional_columns(photos):
    (photos / "tags.csv").write_text(
        "image,tags,text,category,split\na.jpg,sky,Blue blue sky,Out,Train\nb.png,sea;sky,grey sea,in,val\n"
        "c.webp,sea,blue whale,out,TEST\ntrip/d.JPG,,,,test\n"
    )
    before = sorted((path, os.stat(path).st_mtime_ns) for path in photos.rglob("*"))
    data = mmlib.load(photos)
    assert (list(data.train.ids), list(data.test.ids)) == (["a.jpg", "b.png"], ["c.webp"])
    assert data.title == "photos, 3 tagged photos of 4"
    assert data.vocabulary == ["sea", "sky"] and data.train.tags.tolist() == [[0, 1], [1, 1]]
    assert data.text_vocabulary == ["blue", "grey", "sea", "sky"]  # the test text's "whale" is not among them
    assert data.train.text[0].tolist() == [2, 0, 0, 1] and data.test.text.tolist() == [[1, 0, 0, 0]]
    assert [data.categories[c] for c in (*data.train.category, *data.test.category)] == ["out", "in", "out"]
    data.require(["counts", "text", "categories", "pictures"])
    assert np.isfinite(data.test.features).all()
    assert before == sorted((path, os.stat(path).st_mtime_ns) for path in photos.rglob("*"))


def test_the_seeded_split_ignores_the_order_of_rows(photos):
    header, *rows = TABLE.splitlines()
    splits = []
    for order in (rows, rows[::-1]):
        (photos / "tags.csv").write_text("\n".join([header, *order]), encoding="utf-8")
        data = mmlib.load(photos / "tags.csv")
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
def test_a_bad_split_is_refused(photos, rows, message):
    (photos / "tags.csv").write_text("image,tags,split\n" + rows)
    with pytest.raises(DataError, match=message):
        mmlib.load(photos)
