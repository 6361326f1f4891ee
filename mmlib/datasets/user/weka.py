"""Multi-label ARFF files, dense or sparse. MEKA counts the labels in the relation; Mulan names them in XML."""

import re
from array import array
from collections.abc import Iterator
from difflib import get_close_matches
from fileinput import hook_compressed
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote
from xml.etree import ElementTree

import arff
import numpy as np
from scipy import sparse

from mmlib.core.checks import check_size
from mmlib.core.errors import DataError
from mmlib.datasets.types import Dataset
from mmlib.datasets.user.files import listing, read_text, reading
from mmlib.datasets.user.matrices import Named, Part, assemble
from mmlib.datasets.user.units import Metric

type Attribute = tuple[str, str | list[str]]  # a name, and a type or the nominal values
MAX_UNPACKED = 1_000_000_000  # bytes
_TRUTH = {"false": 0.0, "no": 0.0, "true": 1.0, "yes": 1.0}
_SIDE = re.compile(r"(train(?:ing)?|test(?:ing)?)", re.I)
_QUOTED = r"""(?P<mark>['"])(?P<text>(?:\\.|[^\\])*?)(?P=mark)(?![^\s,{}%])"""
_COMMENT = re.compile(rf"({_QUOTED})|(?<![^\s,}}])%.*")
_NAME = re.compile(rf"@attribute\s+{_QUOTED}", re.I)


def unpacked(path: Path) -> Path:
    """The path of a compressed ARFF file without its last suffix. Any other path stays as it is."""
    return path.with_suffix("") if path.name.lower().endswith((".arff.gz", ".arff.bz2")) else path


def family(path: Path) -> str:
    """What the names of an ARFF pair share: all but "train", "test" and the compression."""
    return _SIDE.sub("/", unpacked(path).stem) + "/" if unpacked(path).suffix.lower() == ".arff" else path.name


def _pair(path: Path) -> list[Path]:
    """The training and the test file, or ``path`` alone."""
    kin = [file.name for file in path.parent.iterdir() if family(file) == family(path)]
    others = [name for name in kin if name.lower().count("train") != path.name.lower().count("train")]
    files = [path, *map(path.with_name, get_close_matches(path.name, others, n=1, cutoff=0))]
    return sorted(files, key=lambda file: -file.name.lower().count("train"))


def _text(path: Path) -> str:
    if path == unpacked(path):
        return read_text(path)
    with reading(path), hook_compressed(path, "r", encoding="utf-8-sig") as file:
        if file.buffer.seek(MAX_UNPACKED + 1) > MAX_UNPACKED:  # type: ignore[attr-defined]
            raise DataError(f"{path.name} unpacks to more than {MAX_UNPACKED:,} bytes. Unpack it yourself first.")
        file.seek(0)
        return file.read()


def _tidy(line: str) -> str:
    """A line without a comment or a trailing comma. A quoted name is percent-encoded, or liac-arff would spoil it."""
    line = _COMMENT.sub(r"\1", line) if "%" in line else line
    if found := _NAME.match(line):
        line = f"@attribute '{quote(re.sub(r'\\([\'"%\\])', r'\1', found['text']))}' {line[found.end() :]}"
    return re.sub(r",\s*}$", "}", line.rstrip(", "))


def _parse(path: Path) -> tuple[str, list[Attribute], sparse.csc_array, list[str]]:
    """The relation, the attributes, the values (a nominal one as its index) and any string attribute's texts."""
    lines = [line.strip() for line in _text(path).replace("\t", " ").split("\n")]
    data = [line for line in lines if line and line[0] not in "%@"]
    is_sparse, number = bool(data) and data[0].startswith("{"), 0

    def counted() -> Iterator[str]:
        nonlocal number
        for line in lines:
            number += 1
            yield _tidy(line)

    try:
        file = arff.load(counted(), encode_nominal=True, return_type=arff.LOD_GEN if is_sparse else arff.DENSE_GEN)
        attributes = [(unquote(name), kind) for name, kind in file["attributes"]]
        check_size((len(data), len(attributes)), path.name)
        strings = [i for i, (_, kind) in enumerate(attributes) if kind == "STRING"]
        if len(strings) > 1:
            names = listing(attributes[i][0] for i in strings)
            raise DataError(f"{path.name} has the string attributes {names}. Keep just one, to name the rows.")
        values, columns, starts, ids = array("f"), array("i"), array("i", [0]), []
        for row in file["data"]:
            cells: dict[int, Any] = row if is_sparse else dict(enumerate(row))
            ids += [str(cells.pop(i, "")) for i in strings]
            numbers = np.array(list(cells.values()), np.float32)  # ARFF's missing value arrives as None
            if (wrong := ~np.isfinite(numbers)).any():
                name = attributes[list(cells)[wrong.argmax()]][0]
                raise DataError(f"{path.name}, line {number}: {name} has no finite value. Fill it, or delete the row.")
            values.frombytes(numbers.tobytes())
            columns.extend(cells)
            starts.append(len(values))
    except DataError:
        raise
    except (arff.ArffException, ValueError, IndexError) as error:
        cause = type(error).__name__
        raise DataError(
            f"{path.name}, line {number}, is not valid ARFF ({cause}): {lines[number - 1][:60]!r}"
        ) from None
    matrix = sparse.csr_array((values, columns, starts), (len(starts) - 1, len(attributes)))
    return file["relation"], attributes, matrix.tocsc(), ids


def _meanings(kind: str | list[str]) -> list[float] | None:
    """The numbers that an attribute's nominal values stand for, or None if they are other words."""
    texts = [] if isinstance(kind, str) else [str(value).lower() for value in kind]
    numeric = all(text in _TRUTH or re.fullmatch(r"[-+]?\d+(\.\d*)?", text) for text in texts)
    return [float(_TRUTH.get(text, text)) for text in texts] if numeric else None


def _decode(values: sparse.csc_array, kinds: list[str | list[str]]) -> sparse.csr_array:
    """Attributes as columns. Nominal numbers and truth values are numbers; other values get a column each."""
    blocks, start = [], 0
    for kind, run in groupby(kinds):
        block, meanings = values[:, start : (start := start + len(list(run)))], _meanings(kind)
        if meanings is None or meanings != list(range(len(meanings))):
            table = sparse.eye_array(len(kind), format="csr") if meanings is None else sparse.csr_array(np.c_[meanings])
            block = sparse.hstack([table[column.toarray().astype(int)] for column in block.T])
        blocks.append(block)
    return sparse.hstack(blocks, dtype=np.float32).tocsr()


def _xml_labels(path: Path) -> list[str]:
    with reading(path):
        nodes = ElementTree.parse(path).iter()
        return [node.attrib["name"] for node in nodes if node.tag.rpartition("}")[2] == "label"]


def _label_columns(path: Path, relation: str, names: list[str], labels: int | str | None) -> list[int]:
    if labels is None and (stated := re.search(r"-C\s+(-?\d+)", relation)):
        labels = int(stated[1])
    if isinstance(labels, int):
        if not 0 < abs(labels) < len(names):
            raise DataError(f"{path.name} has {len(names)} attributes, so {labels} cannot be its number of labels.")
        return list(range(len(names))[:labels] if labels > 0 else range(len(names))[labels:])
    files = [path.parent / str(labels)] if labels else sorted(path.parent.glob("*.[xX][mM][lL]"))
    files = [file for file in files if not file.name.startswith(".")]
    if len(files) > 1:  # Mulan calls them NAME.xml and NAME-train.arff
        files = [file for file in files if path.name.lower().startswith(file.stem.lower())]
    if not files:
        raise DataError(
            f"{path.name} does not say which attributes are labels. Put Mulan's XML file beside it, or pass the "
            "option labels: that file's name, or a count (6 for the first six attributes, -6 for the last six)."
        )
    file = max(files, key=lambda file: len(file.name))
    wanted = set(_xml_labels(file))
    if not wanted or wanted - set(names):
        absent = listing(sorted(wanted - set(names))) or "it lists none"
        raise DataError(f"The labels of {file.name} are not attributes of {path.name}: {absent}.")
    return [i for i, name in enumerate(names) if name in wanted]


def read_arff(path: Path, labels: int | str | None = None, metric: Metric = None) -> Dataset:
    """Read one file, or a pair whose names differ by "train" and "test". ``labels`` is a count or an XML file."""
    files = _pair(path)
    parsed = [_parse(file) for file in files]
    relation, attributes = parsed[0][:2]
    if parsed[-1][1] != attributes:
        raise DataError(f"{files[0].name} and {files[-1].name} must declare the same attributes in the same order.")
    tagged = _label_columns(files[0], relation, [name for name, _ in attributes], labels)
    others = sorted({i for i, (_, kind) in enumerate(attributes) if kind != "STRING"} - set(tagged))
    if not others:
        raise DataError(f"{path.name} has no features: all its numeric attributes are labels.")
    if odd := [attributes[i][0] for i in tagged if _meanings(attributes[i][1]) is None]:
        raise DataError(f"{path.name}: the labels {listing(odd)} must take the values 0 and 1.")
    parts = []
    for file, (_, _, values, ids) in zip(files, parsed, strict=True):
        features, tags = (_decode(values[:, kept], [attributes[i][1] for i in kept]) for kept in (others, tagged))
        views = {"features": Named(f"The feature matrix of {file.name}", features, checked=True)}
        names = Named(file.name, ids) if ids else None
        parts.append(Part(views, Named(f"The label matrix of {file.name}", tags), ids=names))
    pieces = zip(*(_SIDE.split(unpacked(file).stem) for file in files), strict=True)
    name = "".join(piece[0] for piece in pieces if piece[0] == piece[-1]).replace("--", "-").strip("-_. ")
    return assemble(name or path.parent.name, parts, Named(path.name, [attributes[i][0] for i in tagged]), metric)
