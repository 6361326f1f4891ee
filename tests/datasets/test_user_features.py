"""Feature files: small ones written here, and public ones where the mirror has them."""

import os
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

import mmlib
from mmlib.core.errors import DataError
from mmlib.datasets.benchmarks import nuswide_labels
from mmlib.datasets.user.lear import read_vectors

SAMPLES = Path(os.environ.get("MMLIB_MIRROR", "no mirror"), "formats")
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs the mirror's formats folder")


@pytest.fixture
def arrays(tagged):
    X, Y = tagged
    return {"X_train": X[:70], "Y_train": Y[:70], "X_test": X[70:], "Y_test": Y[70:]}


def assert_holds(data, arrays):
    found = (data.train.features, data.train.tags, data.test.features, data.test.tags)
    for matrix, expected, dtype in zip(found, arrays.values(), ["float32", "uint8"] * 2, strict=True):
        assert matrix.dtype == dtype and np.array_equal(matrix, expected)


def load_npz(folder, variables, **options):
    np.savez(folder / "a.npz", **variables)
    return mmlib.load(folder / "a.npz", **options)


def test_npz(tmp_path, arrays):
    words = ["NA", "007", "São Paulo", *"abcdefghi"]
    data = load_npz(tmp_path, {name.lower(): value for name, value in arrays.items()} | {"vocabulary": words})
    assert_holds(data, arrays)
    assert (data.vocabulary, data.layout, data.counts) == (words, ((24, "hellinger"),), "features")
    assert_holds(mmlib.load(tmp_path), arrays)


def test_mat_with_other_names_sparse_signs_and_columns_for_images(tmp_path, arrays):
    X, Y, Xs, Ys = arrays.values()
    words = np.array(["São Paulo", *"abcdefghijk"], dtype=object)
    savemat(tmp_path / "a.mat", {"a": sparse.csc_array(X), "b": 2.0 * Y.T - 1, "c": Xs, "d": Ys, "w": words})
    options = {"X_train": "a", "Y_train": "b", "X_test": "c", "Y_test": "d", "vocabulary": "w"}
    assert_holds(mmlib.load(tmp_path / "a.mat", **options), arrays)
    with pytest.raises(DataError, match="70 rows, but b in a.mat has 12.*transpose"):
        mmlib.load(tmp_path / "a.mat", **options, transpose=[])
    lines = [f'{key} = "{value}"' for key, value in {"path": "a.mat", "transpose": "b", **options}.items()]
    (tmp_path / "a.toml").write_text("\n".join(lines))
    data = mmlib.load(tmp_path / "a.toml")
    assert_holds(data, arrays)
    assert data.vocabulary == list(words)


def test_without_pymatreader_only_a_mat_73_file_is_refused(tmp_path, arrays, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymatreader", None)
    savemat(tmp_path / "a.mat", arrays | {"Y_test": arrays["Y_test"].astype(object)})  # a cell array
    assert_holds(mmlib.load(tmp_path / "a.mat"), arrays)
    (tmp_path / "a.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    with pytest.raises(DataError, match="a.mat is a MATLAB v7.3 file.*Python 3.14"):
        mmlib.load(tmp_path / "a.mat")


def test_mat_73_with_a_single_test_image(tmp_path, arrays):
    h5py = pytest.importorskip("h5py")
    arrays |= {name: arrays[name][:1] for name in ("X_test", "Y_test")}
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        for name, value in arrays.items():
            file.create_dataset(name, data=value.T.astype(float)).attrs["MATLAB_class"] = np.bytes_("double")
    with (tmp_path / "a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert_holds(mmlib.load(tmp_path / "a.mat"), arrays)


def test_each_view_gets_its_metric_and_classes_become_categories(tmp_path, tagged):
    X, y = tagged[0], np.arange(90) % 3 + 1
    variables = {"deep": X - 1.5, "bow": X, "colour": X / X.sum(axis=1, keepdims=True), "y": y, "T": X[:, :2]}
    data = load_npz(tmp_path, variables, X_train=["deep", "bow", "colour"], Y_train="y", T_train="T")
    assert data.metrics == {"deep": "euclidean", "bow": "hellinger", "colour": "hellinger"} and data.counts == "bow"
    assert (len(data.train), len(data.test), data.categories) == (72, 18, ["1", "2", "3"])
    rows = [int(name.removeprefix("row-")) for name in data.test.ids]
    assert np.array_equal(data.test.category + 1, y[rows]) and np.array_equal(data.test.text, X[rows, :2])
    assert load_npz(tmp_path, {"X": X, "y": y}, metric="manhattan").layout == ((24, "manhattan"),)


def spoilt(matrix, value):
    matrix = matrix.astype(float)
    matrix[4, 2] = value
    return matrix


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("X_train", lambda X: spoilt(X, np.nan), "X_train in a.npz.*row 5, column 3.* is nan"),
        ("X_test", lambda X: spoilt(X, 1e300), "X_test in a.npz.*row 5, column 3"),
        ("Y_train", lambda Y: spoilt(Y, -1), "Y_train in a.npz must hold only 0 and 1.*row 5, column 3"),
        ("X_train", lambda X: X[1:], "X_train in a.npz has 69 rows, but Y_train in a.npz has 70"),
        ("X_test", lambda X: X[:, 1:], "24 columns, but X_test in a.npz has 23"),
        ("X_train", lambda X: X.reshape(70, 4, 6), r"shape \(70, 4, 6\)"),
        ("Y_train", np.zeros_like, "no training image a tag"),
        ("vocabulary", lambda _: ["a"], "lists 1 names, but there are 12"),
    ],
)
def test_faults_are_named(tmp_path, arrays, name, change, message):
    with pytest.raises(DataError, match=message):
        load_npz(tmp_path, arrays | {name: change(arrays.get(name))})


def test_unknown_names_options_and_files_are_explained(tmp_path, arrays):
    with pytest.raises(DataError, match=r"no Y_test. It holds X_train \(70 x 24\)"):
        load_npz(tmp_path, {name: arrays[name] for name in list(arrays)[:3]})
    with pytest.raises(DataError, match="Unknown option colour.*X_train"):
        load_npz(tmp_path, arrays, colour=1)
    for name in ("b.npz", "b.mat", "b.arff", "b.toml", "b.xlsx", "b_train_Gist.fvec"):
        (tmp_path / name).write_text("not what its name says")
        with pytest.raises(DataError, match=name):
            mmlib.load(tmp_path / name)
    with pytest.raises(DataError, match="several data files: a.npz, b.arff"):
        mmlib.load(tmp_path)


class Marker:
    """Unpickling it creates a folder."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_nothing_is_unpickled(tmp_path, arrays):
    with pytest.raises(DataError, match="X_train.*never loaded"):
        load_npz(tmp_path, arrays | {"X_train": np.array([Marker(tmp_path / "ran")])})
    assert not (tmp_path / "ran").exists()


def test_a_huge_matrix_is_refused_from_its_header(tmp_path, arrays):
    np.savez(tmp_path / "a.npz", Y=arrays["Y_train"])
    with zipfile.ZipFile(tmp_path / "a.npz", "a") as archive, archive.open("X.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)})
    savemat(tmp_path / "a.mat", {"X": sparse.csc_array((10**6, 10**4)), "Y": arrays["Y_train"]})
    for name in ("a.npz", "a.mat"):
        with pytest.raises(DataError, match=f"X in {name} is 1,000,000 x .*beyond the limit"):
            mmlib.load(tmp_path / name)


ATTRIBUTES = (
    "@attribute id string\n@attribute x\tnumeric\n@attribute shade {red,green,blue}\n"
    "@attribute 'São Paulo' {0,1}\n@ATTRIBUTE NA {1,0}\n@data\n"
)


def test_mulan_pair_dense_and_sparse(tmp_path):
    (tmp_path / "m-train.arff").write_text(f"@relation m\n{ATTRIBUTES}p,0.5,blue,1,0\n% note\nq,-2,red,0,1\n", "utf-8")
    (tmp_path / "m-test.arff").write_text(f"@relation m\n{ATTRIBUTES}{{0 r,2 green}}\n", "utf-8")
    with pytest.raises(DataError, match="does not say which attributes are labels"):
        mmlib.load(tmp_path)
    nested = '<label name="NA"><label name="São Paulo"/></label>'
    xml = f'<labels xmlns="http://mulan.sourceforge.net/labels">{nested}</labels>'
    (tmp_path / "m.xml").write_text(xml, "utf-8")
    # An entry that a sparse row omits takes the attribute's first value, which for NA is 1.
    expected = {"X": [[0.5, 0, 0, 1], [-2, 1, 0, 0]], "Y": [[1, 0], [0, 1]], "Xs": [[0, 0, 1, 0]], "Ys": [[0, 1]]}
    for path in (tmp_path, tmp_path / "m-test.arff"):
        data = mmlib.load(path)
        assert_holds(data, expected)
        assert (data.name, data.vocabulary, list(data.train.ids)) == ("m", ["São Paulo", "NA"], ["p", "q"])


@pytest.mark.parametrize(("count", "vocabulary"), [(1, ["a"]), (-2, ["b", "c"])])
def test_meka_counts_labels_from_either_end(tmp_path, count, vocabulary):
    attributes = "".join(f"@attribute {name} {{0,1}}\n" for name in "abc")
    (tmp_path / "m.arff").write_text(f"@relation 'm: -C {count}'\n{attributes}@data\n1,1,0\n1,0,1\n")
    assert mmlib.load(tmp_path / "m.arff").vocabulary == vocabulary


@pytest.mark.parametrize("row", ["q,?,red,0,1", "q,1,red,0", "q,one,red,0,1", "q,1,pink,0,1", "q,1,red,?,1"])
def test_a_bad_arff_row_is_named_by_its_line(tmp_path, row):
    (tmp_path / "m.arff").write_text(f"@relation 'm: -C -2'\n{ATTRIBUTES}p,0.5,blue,1,0\n\n{row}\n", "utf-8")
    with pytest.raises(DataError, match="m.arff, line 10"):
        mmlib.load(tmp_path / "m.arff")


def write_vectors(path, matrix):
    head, value = {".fvec": ("<u4", "<f4"), ".hvecs": ("<u2", "<u2"), ".hvecs32": ("<u4", "<u4")}[path.suffix]
    path.write_bytes(b"".join(np.array(len(row), head).tobytes() + row.astype(value).tobytes() for row in matrix))


def test_lear_folder(tmp_path, arrays):
    for side in ("train", "test"):
        X, Y = arrays[f"X_{side}"], arrays[f"Y_{side}"]
        for name, matrix in {
            "DenseSift.hvecs": X,
            "Gist.fvec": X / 7,
            "Hsv.hvecs32": X * 10**5,
            "tags.hvecs": Y,
        }.items():
            write_vectors(tmp_path / f"voc_{side}_{name}", matrix)
        np.savetxt(tmp_path / f"voc_{side}_classes.txt", Y[:, :2], "%d")
        (tmp_path / f"voc_{side}_list.txt").write_text("".join(f"{side}/{i:03}\n" for i in range(len(X))))
    (tmp_path / "voc_classes.txt").write_text("cat\ndog\n")
    (tmp_path / "voc_dictionary.txt").write_text("\n".join("abcdefghijkl"))
    data = mmlib.load(tmp_path, metric={"Gist": "euclidean", "Hsv": "hellinger"})
    assert data.metrics == {"DenseSift": "hellinger", "Gist": "euclidean", "Hsv": "hellinger"}
    assert (data.vocabulary, data.text_vocabulary[1], data.test.ids[7]) == (["cat", "dog"], "b", "test/007")
    assert np.array_equal(data.test.views["Hsv"], X * 10**5) and np.array_equal(data.test.text, Y)
    assert_holds(mmlib.load(tmp_path, views="DenseSift", labels="tags"), arrays)
    gist = tmp_path / "voc_test_Gist.fvec"
    gist.write_bytes(gist.read_bytes()[:-4])
    with pytest.raises(DataError, match="voc_test_Gist.fvec is cut short"):
        mmlib.load(tmp_path)
    gist.unlink()
    with pytest.raises(DataError, match="voc_test_Gist is missing"):
        mmlib.load(tmp_path)


def test_nuswide_layout(tmp_path, arrays):
    labels, features = tmp_path / "Groundtruth" / "TrainTestLabels", tmp_path / "Low_Level_Features"
    labels.mkdir(parents=True)
    features.mkdir()
    (tmp_path / "Concepts81.txt").write_bytes(b"".join(b"c%d\r\n" % i for i in range(12)))
    for side in ("Train", "Test"):
        X, Y = arrays[f"X_{side.lower()}"], arrays[f"Y_{side.lower()}"]
        for i, column in enumerate(Y.T):
            np.savetxt(labels / f"Labels_c{i}_{side}.txt", column, "%d")
        np.savetxt(features / f"BoW_{side}_int.dat", X, "%d", newline=" \n")
        np.savetxt(features / f"{side}_Normalized_CH.dat", X - 0.5, newline=" \n")
        np.savetxt(tmp_path / f"{side}_Tags1k.dat", Y, "%d", delimiter="\t", newline="\t\n")
    data = mmlib.load(tmp_path)
    assert (data.metrics, data.counts) == ({"BoW": "hellinger", "CH": "euclidean"}, "BoW")
    assert np.array_equal(data.test.text, Y) and data.vocabulary[11] == "c11"
    assert_holds(mmlib.load(tmp_path, views=["BoW"]), arrays)
    (labels / "Labels_c3_Test.txt").write_text("0\n")
    with pytest.raises(DataError, match="Labels_c3_Test.txt has 1 rows"):
        mmlib.load(tmp_path)


@needs_samples
def test_public_mulan_meka_and_matlab_files():
    mulan = mmlib.load(SAMPLES / "Corel5k-train-sparse.arff")
    assert (mulan.train.features.shape, mulan.test.tags.shape) == ((4500, 499), (500, 374))
    assert mulan.words(mulan.train.tags[0]) == ["city", "mountain", "sky", "sun"]
    matlab = mmlib.load(SAMPLES / "corel5k_v73.mat", X_train="xt", Y_train="yt", X_test="xs", Y_test="ys")
    assert_holds(
        matlab, dict(enumerate([mulan.train.features, mulan.train.tags, mulan.test.features, mulan.test.tags]))
    )
    music = mmlib.load(SAMPLES / "Music.arff")
    assert (len(music.train) + len(music.test), music.layout, len(music.vocabulary)) == (592, ((71, "euclidean"),), 6)


@needs_samples
@pytest.mark.benchmark
def test_public_lear_files_equal_the_benchmark():
    corel = mmlib.load("corel5k").test
    assert np.array_equal(read_vectors(SAMPLES / "corel5k_test_DenseSift.hvecs"), corel.views["DenseSift"])
    assert np.array_equal(read_vectors(SAMPLES / "corel5k_test_annot.hvecs"), corel.tags)
    data = mmlib.load(SAMPLES / "corel5k_test_Gist.fvec")
    assert data.layout == ((1000, "hellinger"), (512, "euclidean")) and len(data.train) + len(data.test) == 499


@needs_samples
@pytest.mark.benchmark
def test_published_nuswide_labels_with_simulated_features(tmp_path):
    zipfile.ZipFile(SAMPLES.parent / "nuswide" / "Groundtruth.zip").extractall(tmp_path)
    (tmp_path / "Concepts81.txt").write_bytes((SAMPLES.parent / "nuswide" / "Concepts81.txt").read_bytes())
    for side, rows in (("Train", 161_789), ("Test", 107_859)):
        (tmp_path / f"BoW_{side}_int.dat").write_text("1 2 \n" * rows)
    data, (concepts, train, test) = mmlib.load(tmp_path), nuswide_labels()
    assert (
        data.vocabulary == concepts and np.array_equal(data.train.tags, train) and np.array_equal(data.test.tags, test)
    )
