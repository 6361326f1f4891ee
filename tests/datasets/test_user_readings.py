"""ARFF and MATLAB files as other programs write them."""

import bz2
import gzip
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

import mmlib
from mmlib.core.errors import DataError
from mmlib.datasets.user import weka

HEAD = "@relation 'm: -C -2'\n@attribute id string\n@attribute x real\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n"
TRAIN, TEST = HEAD + "p,1.5,1,0\nq,2.5,0,1\n", HEAD + "r,3.5,1,1\n"


def content(data):
    return [(part.ids.tolist(), part.features.tolist(), part.tags.tolist()) for part in (data.train, data.test)]


CLEAN = [(["p", "q"], [[1.5], [2.5]], [[1, 0], [0, 1]]), (["r"], [[3.5]], [[1, 1]])]


def write(path, text):
    path.write_bytes({".gz": gzip.compress, ".bz2": bz2.compress}.get(path.suffix, bytes)(text.encode()))


@pytest.mark.parametrize(
    ("train", "test", "name"),
    [
        ("medicalTrain-1.arff", "medicalTest-1.arff", "medical-1"),
        ("yeasttrain.arff", "yeasttest.arff", "yeast"),
        ("TrainingSet.arff", "TestSet.ARFF", "Set"),
        ("contest_TRAIN.arff", "contest_test.arff", "contest"),
        ("constraint-train-sparse.arff", "constraint-test-sparse.arff", "constraint-sparse"),
        ("m-train.arff.gz", "m-test.arff.bz2", "m"),
        ("m-train.arff", "m-test.arff.gz", "m"),
    ],
)
def test_a_pair_is_read_from_either_file_or_its_folder(tmp_path, train, test, name):
    write(tmp_path / train, TRAIN)
    write(tmp_path / test, TEST)
    (tmp_path / "backup.tar.gz").touch()
    for path in (tmp_path, tmp_path / train, tmp_path / test):
        data = mmlib.load(path)
        assert (content(data), data.name) == (CLEAN, name)


def test_each_fold_keeps_its_own_partner(tmp_path):
    for name, text in {"Train-1": TRAIN, "Test-1": TEST, "Train-10": TRAIN, "Test-2": TRAIN}.items():
        write(tmp_path / f"medical{name}.arff", text)
    assert content(mmlib.load(tmp_path / "medicalTrain-1.arff")) == CLEAN
    assert len(mmlib.load(tmp_path / "medicalTrain-10.arff").train) == 1
    with pytest.raises(DataError, match="several data files"):
        mmlib.load(tmp_path)


@pytest.mark.parametrize(
    ("written", "name"),
    [
        (r"'Swainson\'s Thrush'", "Swainson's Thrush"),
        (r"'kids\''", "kids'"),
        (r"'\"best\" 5\% a\\b'", r'"best" 5% a\b'),
        (r'"12\" vinyl"', '12" vinyl'),
        ("'rock 'n'roll'", "rock 'n'roll"),
        ("children's", "children's"),
        ("'São 100 %20, or so'", "São 100 %20, or so"),
    ],
)
def test_quotes_and_escapes_leave_a_tags_name(tmp_path, written, name):
    write(tmp_path / "m.arff", TRAIN.replace("attribute a {0,1}", f"attribute {written} {{0,1}} % a tag"))
    assert mmlib.load(tmp_path).vocabulary == [name, "b"]


@pytest.mark.parametrize(
    "rows",
    [
        "p,1.5,1,0,\nq,2.5,0,1 , \n",
        "p,1.5,1,0 % it's first\r\n% a line\r\n'q',2.5,0,1,% 'second', too\r\n",
        "{0 p,1 1.5,2 1,}% first\n{0 q,1 2.5,3 1},\n",
    ],
)
def test_trailing_commas_and_comments_are_passed_over(tmp_path, rows):
    head = HEAD.replace("-2'", "-2' % MEKA").replace("real", "real % in cm").replace("a {0,1}", "a {0,1,}")
    write(tmp_path / "m-train.arff", head + rows)
    write(tmp_path / "m-test.arff", TEST)
    assert content(mmlib.load(tmp_path)) == CLEAN


def test_a_percent_sign_in_a_value_is_no_comment(tmp_path):
    write(tmp_path / "m.arff", HEAD + "my%20cat,1,1,0\n'it\\'s 5 % off',2,0,1\n")
    data = mmlib.load(tmp_path)
    assert {*data.train.ids, *data.test.ids} == {"my%20cat", "it's 5 % off"}


def test_a_damaged_or_oversized_archive_is_named(tmp_path, monkeypatch):
    path = tmp_path / "m.arff.gz"
    path.write_bytes(gzip.compress(TRAIN.encode())[:-20])
    with pytest.raises(DataError, match="Cannot read m.arff.gz"):
        mmlib.load(path)
    write(path, TRAIN)
    monkeypatch.setattr(weka, "MAX_UNPACKED", 50)
    with pytest.raises(DataError, match="m.arff.gz unpacks to more than 50 bytes"):
        mmlib.load(path)


def write_diagonal(path, n):
    attributes = "".join(f"@attribute a{i} {{0,1}}\n" for i in range(n + 2))
    path.write_text(
        f"@relation 'm: -C 2'\n{attributes}@data\n" + "".join(f"{{{i % 2} 1,{i + 2} 1}}\n" for i in range(n))
    )


def test_a_sparse_file_needs_little_more_memory_than_its_features(tmp_path, monkeypatch):
    monkeypatch.setattr("mmlib.datasets.user.units.SAMPLE", 200)  # as small a share as 1,000 of 20,000 images
    write_diagonal(tmp_path / "m.arff", 30)
    mmlib.load(tmp_path)  # loads the compiled kernels, which are no part of the job
    n = 4000
    write_diagonal(tmp_path / "m.arff", n)
    tracemalloc.start()
    try:
        data = mmlib.load(tmp_path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.2 * 4 * n * n
    rows = np.array([int(name.removeprefix("row-")) for name in data.test.ids])
    assert np.array_equal(data.test.features.argmax(axis=1), rows) and np.array_equal(data.test.tags[:, 1], rows % 2)


def test_a_sparse_file_beyond_the_memory_or_the_limit_is_refused(tmp_path, monkeypatch):
    def no_room(self):
        raise MemoryError("Unable to allocate 1.19 GiB")

    write_diagonal(tmp_path / "m.arff", 32_000)
    with pytest.raises(DataError, match="m.arff is 32,000 x 32,002, beyond the limit"):
        mmlib.load(tmp_path)
    write_diagonal(tmp_path / "m.arff", 10)
    monkeypatch.setattr(sparse.csr_array, "toarray", no_room)
    with pytest.raises(DataError, match="does not fit in memory. Unable to allocate 1.19 GiB"):
        mmlib.load(tmp_path)


def load_mat(folder, variables, **options):
    savemat(folder / "a.mat", variables)
    return mmlib.load(folder / "a.mat", **options)


def test_data_and_a_transposed_target_need_no_option(tmp_path, rng, capfd):
    X, Y = rng.normal(size=(593, 72)), rng.integers(2, size=(593, 6))
    clean = load_mat(tmp_path, {"X": X, "Y": Y})
    data = load_mat(tmp_path, {"data": X, "target": 2 * Y.T - 1})
    assert content(data) == content(clean)
    assert [note for note in data.notes if note not in clean.notes] == [
        "Read as features and tags: data, target.",
        "Read with one column per image, since only that fits the sizes: target.",
    ]
    assert content(load_mat(tmp_path, {"X": X.T, "labels": Y.T})) == content(clean)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("names", ["train_data train_target test_data test_target", "Xtrain Ytrain Xtest Ytest"])
def test_named_splits_need_no_option(tmp_path, tagged, names):
    (X, Y), names = tagged, names.split()
    clean = load_mat(tmp_path, {"X_train": X[:70], "Y_train": Y[:70], "X_test": X[70:], "Y_test": Y[70:]})
    data = load_mat(tmp_path, dict(zip(names, [X[:70], Y[:70].T, X[70:], Y[70:].T], strict=True)))
    assert content(data) == content(clean)
    assert "Read as features and tags: {}, {}; for testing: {}, {}.".format(*names) in data.notes
    # Options that name only the training variables still split those.
    assert len(mmlib.load(tmp_path, X_train=names[0], Y_train=names[1], transpose=names[1]).test) == 14


def test_a_file_with_two_readings_is_refused(tmp_path, tagged):
    X, Y = tagged
    for variables, message in [
        ({"data": X, "features": X, "target": Y}, "no X_train.*data .90 x 24., features"),
        ({"data": X, "target": Y, "test_rows": [1, 2]}, "no X_test"),
        ({"data": X, "target": Y, "train_data": X, "train_features": X}, "no X_train"),
        ({"data": X[:24], "target": Y[:24].T}, "24 rows, but target in a.mat has 12.*transpose"),
        ({"data": X[:12], "target": np.eye(24, 12)}, "12 rows, but target in a.mat has 24.*transpose"),
    ]:
        with pytest.raises(DataError, match=message):
            load_mat(tmp_path, variables)
