"""Multi-label ARFF files, dense or sparse. MEKA counts the labels in the relation; Mulan names them in XML."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import arff
import numpy as np

from mmlib.core.checks import check_size
from mmlib.core.errors import DataError
from mmlib.datasets.types import Dataset
from mmlib.datasets.user.files import listing, read_text, reading
from mmlib.datasets.user.matrices import Metric, Named, Part, assemble

type Attribute = tuple[str, str | list[str]]  # a name, and a type or the nominal values
_TRUTH = {"false": 0.0, "no": 0.0, "true": 1.0, "yes": 1.0}


def sibling(path: Path, side: str) -> Path:
    """The same file name with ``side`` in place of the word "train" or "test"."""

    def swap(found: re.Match[str]) -> str:
        return side.upper() if found[0].isupper() else side.title() if found[0].istitle() else side

    return path.with_name(re.sub(r"(?<![a-z])(train|test)(?![a-z])(?=.*\.arff$)", swap, path.name, flags=re.I))


def _parse(path: Path) -> tuple[str, list[Attribute], np.ndarray, list[str]]:
    """The relation, the attributes, the values (a nominal one as its index) and any string attribute's texts."""
    lines = [line.strip() for line in read_text(path).replace("\t", " ").split("\n")]
    data = [line for line in lines if line and line[0] not in "%@"]
    is_sparse, number = bool(data) and data[0].startswith("{"), 0

    def counted() -> Iterator[str]:
        nonlocal number
        for line in lines:
            number += 1
            yield line

    try:
        file = arff.load(counted(), encode_nominal=True, return_type=arff.LOD_GEN if is_sparse else arff.DENSE_GEN)
        attributes = file["attributes"]
        check_size((len(data), len(attributes)), path.name)
        strings = [i for i, (_, kind) in enumerate(attributes) if kind == "STRING"]
        if len(strings) > 1:
            names = listing(attributes[i][0] for i in strings)
            raise DataError(f"{path.name} has the string attributes {names}. Keep just one, to name the rows.")
        values, ids, count = np.zeros((len(data), len(attributes)), np.float32), [], 0
        for count, row in enumerate(file["data"], 1):
            cells: dict[int, Any] = row if is_sparse else dict(enumerate(row))
            ids += [str(cells.pop(i, "")) for i in strings]
            values[count - 1, list(cells)] = list(cells.values())  # ARFF's missing value arrives as None
            if (wrong := ~np.isfinite(values[count - 1])).any():
                name = attributes[wrong.argmax()][0]
                raise DataError(f"{path.name}, line {number}: {name} has no finite value. Fill it, or delete the row.")
    except DataError:
        raise
    except (arff.ArffException, ValueError, IndexError) as error:
        cause = type(error).__name__
        raise DataError(
            f"{path.name}, line {number}, is not valid ARFF ({cause}): {lines[number - 1][:60]!r}"
        ) from None
    return file["relation"], attributes, values[:count], ids


def _decode(values: np.ndarray, kind: str | list[str]) -> np.ndarray:
    """One attribute as columns. Nominal numbers and truth values are numbers; other values get a column each."""
    if isinstance(kind, str):
        return values[:, None]
    texts = [str(value).lower() for value in kind]
    if all(text in _TRUTH or re.fullmatch(r"[-+]?\d+(\.\d*)?", text) for text in texts):
        return np.array([float(_TRUTH.get(text, text)) for text in texts], np.float32)[values.astype(int), None]
    check_size((len(values), len(kind)), "A nominal attribute with a column a value")
    return values[:, None] == np.arange(len(kind))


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
    pair = [sibling(path, "train"), sibling(path, "test")]
    files = pair if pair[0] != pair[1] and all(file.exists() for file in pair) else [path]
    parsed = [_parse(file) for file in files]
    relation, attributes = parsed[0][:2]
    if parsed[-1][1] != attributes:
        raise DataError(f"{files[0].name} and {files[-1].name} must declare the same attributes in the same order.")
    tagged = _label_columns(files[0], relation, [name for name, _ in attributes], labels)
    others = sorted({i for i, (_, kind) in enumerate(attributes) if kind != "STRING"} - set(tagged))
    if not others:
        raise DataError(f"{path.name} has no features: all its numeric attributes are labels.")
    parts = []
    for file, (_, _, values, ids) in zip(files, parsed, strict=True):
        features, tags = ([_decode(values[:, i], attributes[i][1]) for i in columns] for columns in (others, tagged))
        if odd := [attributes[i][0] for i, column in zip(tagged, tags, strict=True) if column.shape[1] != 1]:
            raise DataError(f"{file.name}: the labels {listing(odd)} must take the values 0 and 1.")
        views = {"features": Named(f"The feature matrix of {file.name}", np.hstack(features))}
        names = Named(file.name, ids) if ids else None
        parts.append(Part(views, Named(f"The label matrix of {file.name}", np.hstack(tags)), ids=names))
    name = sibling(path, "").stem.replace("--", "-").strip("-_. ") if len(files) == 2 else path.stem
    return assemble(name or path.parent.name, parts, Named(path.name, [attributes[i][0] for i in tagged]), metric)
