"""Tag tables, as people, spreadsheets and exiftool write them."""

import csv

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mmlib.core.errors import DataError
from mmlib.datasets.user import read_path, table
from mmlib.datasets.user.album import read_album

CLEAN = {"a.jpg": ["NA", "sky"], "b.png": ["007", "São Paulo"], "c.webp": ["null", "sky"], "trip/d.JPG": []}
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
def test_every_layout_gives_the_clean_result(read, layout):
    assert read(SAME[layout]) == CLEAN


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
        ('image,tags\na.jpg,sky\nb.png,"[1, 2]"\n', r"line 3: write the list \[1, 2\]"),
        ("image,tags\na.jpg,\"('sky', 'sea')\"\n", "line 2: write the list"),
        ("image,tags\na.jpg,[np.str_('sky')]\n", "line 2: write the list"),
        ("image,label1,label2\na.jpg,0,1\n", "column of 0 and 1"),
    ],
)
def test_an_unclear_table_is_refused_with_its_line(read, text, message):
    with pytest.raises(DataError, match=f"tags.csv.*{message}"):
        read(text)


def test_commas_and_spaces_can_belong_to_a_tag(read):
    assert read('image,tags\na.jpg,"Paris, France; sky"\n')["a.jpg"] == ["Paris, France", "sky"]
    assert read('image,tag\na.jpg,"Paris, France"\na.jpg,sky\n')["a.jpg"] == ["Paris, France", "sky"]
    assert read("image,tags\na.jpg,New York\nb.png,New Delhi\n")["b.png"] == ["New Delhi"]
    assert read("image,tags\na.jpg,sky sea\n", separator=" ")["a.jpg"] == ["sea", "sky"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sets(st.text("aé0=\"',.<$-", min_size=1, max_size=5), min_size=2, max_size=5), st.sampled_from(",;\t"))
def test_any_tag_survives_one_to_a_row(photos, tags, delimiter):
    tags = {f"x{tag}x" for tag in tags}
    with (photos / "tags.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("image", "tag"), *(("a.jpg", tag) for tag in tags)])
    assert set(read_path(photos).vocabulary) == tags


def test_a_row_pasted_from_the_suggestions_loses_its_guard(read):
    assert read("image,tag\na.jpg,'@home\na.jpg,'80s\n")["a.jpg"] == ["'80s", "@home"]


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        ('"[1, 2]"', ["1", "2"]),
        ("[1, 2]", ["1", "2"]),
        ("[ 1 20]", ["1", "20"]),
        ('"[New York, 80s]"', ["80s", "New York"]),
        ("['sky' 'sea']", ["sea", "sky"]),
        ('"[""Paris, France"", ""it\'s [1]""]"', ["it's [1]", "Paris, France"]),
        ("[draft];(old)", ["(old)", "[draft]"]),
    ],
)
def test_a_list_in_brackets_gives_its_items(read, cell, tags):
    assert read(f"image,tags\na.jpg,{cell}\nb.png,\n")["a.jpg"] == tags


@pytest.mark.parametrize(
    "text",
    [
        'SourceFile,Subject\n./a.jpg,"Nature|Cat, Places|Paris"\n./b.png,\n',
        'SourceFile,Keywords\n./a.jpg,"Nature|Cat, Places|Paris"\n',
        'FileName,HierarchicalSubject\na.jpg,"Nature|Cat, Places|Paris"\n',
        "SourceFile,Subject\na.jpg,Nature|Cat;Places|Paris\n",
        "SourceFile,File:FileName,File:Directory,XMP:Label,XMP:Subject,IPTC:Keywords,XMP:HierarchicalSubject\n"
        './a.jpg,a.jpg,.,Red,"Cat, Paris",Places,Nature|Cat\n./b.png,b.png,.,-,-,-,-\n',
    ],
)
def test_exiftool_joins_keywords_with_commas_and_their_steps_with_bars(read, text):
    found = read(text)
    assert (found["a.jpg"], found["b.png"]) == (["Cat", "Nature", "Paris", "Places"], [])


@pytest.mark.parametrize("header", ["image,keywords", "SourceFile,tags"])
def test_other_tables_keep_a_comma_between_bars(read, header):
    assert read(f'{header}\na.jpg,"sky|Paris, France|sea"\n')["a.jpg"] == ["Paris, France", "sea", "sky"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_excels_encodings_keep_every_letter(read, encoding):
    assert read(SAME["tabs"], encoding) == CLEAN
    assert read("image,tags\r\na.jpg,é;€;ß;“x”;½°\r\n", encoding)["a.jpg"] == ["ß", "½°", "é", "“x”", "€"]


def test_another_encoding_is_refused_with_the_fix(read):
    with pytest.raises(DataError, match="tags.csv is not UTF-8.*CSV UTF-8"):
        read("image,tags\na.jpg,空、海\n", "shift_jis")


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_is_read_from_the_sheet_with_the_table(photos):
    rows = [["My photos"], [], ["Image", "Tags"], ["a.jpg", "NA\nSão Paulo"], ["b.png", 2024], ["c.webp", "007"]]
    album = read_album(workbook(photos / "tags.xlsx", [["notes"]], rows))
    assert album.vocabulary == ["007", "2024", "NA", "São Paulo"]
    assert album.tags.tolist() == [[0, 0, 1, 1], [0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]]
    with pytest.raises(DataError, match="has 2 sheets"):
        read_album(workbook(photos / "tags.xlsx", rows, rows))


def test_a_folder_opens_by_its_workbook_or_unicode_text_unless_it_has_a_csv_file(photos, read):
    (photos / "tags.txt").write_text("image\ttags\na.jpg\t空\n", encoding="utf-16")
    assert read_path(photos).vocabulary == ["空"]
    (photos / "tags.txt").rename(photos / "notes.txt")
    workbook(photos / "tags.xlsx", [["image", "tags"], ["a.jpg", "sea"]])
    assert read_path(photos).vocabulary == ["sea"]
    assert read(SAME["clean"]) == CLEAN


def test_a_damaged_workbook_and_one_that_unpacks_beyond_the_limit_are_refused(photos, monkeypatch):
    path = workbook(photos / "tags.xlsx", [["image", "tags"], ["a.jpg", "x" * 30_000]])
    monkeypatch.setattr(table, "MAX_BYTES", 2 * path.stat().st_size)
    with pytest.raises(DataError, match="beyond the limit"):
        read_album(path)
    path.write_text("image,tags")
    with pytest.raises(DataError, match="Cannot read tags.xlsx"):
        read_album(path)
