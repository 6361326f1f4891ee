"""A folder of photos with its tag table."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mmlib.core.checks import check_size
from mmlib.core.errors import DataError
from mmlib.core.store import cached
from mmlib.datasets.twins import picture_groups
from mmlib.datasets.types import Dataset, Split
from mmlib.datasets.user import photos
from mmlib.datasets.user.files import fold, listing
from mmlib.datasets.user.matrices import seeded_test_rows, with_categories
from mmlib.datasets.user.table import Row, Table, read_table
from mmlib.datasets.user.tags import spellings, split_tags

TEXT_WORDS = 1000
# The chapters cut their own validation images from the training split.
_IS_TEST = dict.fromkeys(("train", "training", "val", "valid", "validation"), False) | {"test": True, "testing": True}


@dataclass(frozen=True, repr=False)
class Album:
    """Every readable photo under a folder, in order of path. A photo that the table does not tag has a row of zeros."""

    table: str  #: the table's file name
    ids: np.ndarray  #: paths relative to the folder
    tags: np.ndarray  #: photos x tags, 0/1 in uint8
    vocabulary: list[str]
    rows: list[list[Row]]  #: each photo's rows of the table
    pictures: photos.PhotoFolder
    unread: list[str]  #: the skipped files, each as "path (reason)"; broken photos come first

    def __repr__(self) -> str:
        return f"Album({len(self.ids)} photos, {self.tags.any(axis=1).sum()} tagged, {len(self.vocabulary)} tags)"

    @property
    def notes(self) -> list[str]:
        return [f"Not read: {listing(self.unread, 100)}."] if self.unread else []

    def _single(self, column: str, chosen: np.ndarray) -> list[str] | None:
        """Each chosen photo's one value in an optional column. None if the table does not use the column."""
        cells = [[row.extras.get(column, "") for row in self.rows[i]] for i in chosen]
        if not any(map(any, cells)):
            return None
        for i, values in zip(chosen, cells, strict=True):
            if len(found := spellings(filter(None, values))) != 1:
                problem = f"more than one {column} ({listing(found.values())})" if found else f"no {column}"
                raise DataError(
                    f"{self.table}, line {listing(row.line for row in self.rows[i])}: {self.ids[i]} has {problem}. "
                    f"Give every tagged photo one {column}, or remove that column."
                )
        return [next(filter(None, values)) for values in cells]

    def _test_rows(self, chosen: np.ndarray, groups: np.ndarray) -> np.ndarray:
        if (parts := self._single("split", chosen)) is None:
            return seeded_test_rows(groups, self.table)
        for i, part in zip(chosen, parts, strict=True):
            if fold(part) not in _IS_TEST:
                raise DataError(f"{self.table}, line {self.rows[i][0].line}: write train or test, not {part!r}.")
        test = np.array([_IS_TEST[fold(part)] for part in parts])
        if test.all() or not test.any():
            raise DataError(f"{self.table}: the split column must mark some tagged photos train and others test.")
        return test

    def _text(self, chosen: np.ndarray, test: np.ndarray) -> tuple[np.ndarray | None, list[str]]:
        """Counts of the training texts' commonest words, and those words."""
        from sklearn.feature_extraction.text import CountVectorizer

        texts = [" ".join({row.extras.get("text", "") for row in self.rows[i]}) for i in chosen]
        counter = CountVectorizer(max_features=TEXT_WORDS, preprocessor=fold, dtype=np.float32)
        training = [text for text, held in zip(texts, test, strict=True) if not held]
        if not any(map(counter.build_analyzer(), training)):
            return None, []
        return counter.fit(training).transform(texts).toarray(), list(counter.get_feature_names_out())

    def dataset(self) -> Dataset:
        """The tagged photos with hand-made features. An untagged photo is no example of a tag's absence."""
        from mmlib.datasets import pixels

        chosen = np.flatnonzero(self.tags.any(axis=1))
        groups = picture_groups(self.pictures, self.ids[chosen])
        ids, test = self.ids[chosen], self._test_rows(chosen, groups)
        text, words = self._text(chosen, test)
        category, categories = None, []
        if (names := self._single("category", chosen)) is not None:
            spelt = spellings(names)
            category, categories = np.searchsorted(list(spelt), list(map(fold, names))), list(spelt.values())
        whole = Split(ids, self.tags[chosen], {}, text, category, groups)
        views = pixels.hand_made(self.pictures, ids[~test], ids[test])
        train, held = replace(whole.take(~test), views=views[0]), replace(whole.take(test), views=views[1])
        name = self.pictures.root.name
        title = name if len(ids) == len(self.ids) else f"{name}, {len(ids):,} tagged photos of {len(self.ids):,}"
        data = Dataset(name, title, self.vocabulary, train, held, pixels.METRICS, pixels.COUNTS, categories, words)
        return with_categories(replace(data, pictures=self.pictures, notes=self.notes))


def _match(table: Table, root: Path, files: list[str], others: list[str]) -> list[str]:
    """The file that each row names."""
    find, find_other = photos.Finder(root, files), photos.Finder(root, others)
    names = [row.image.replace("\\", "/") for row in table.rows]
    folders = [row.extras.get("directory", "").replace("\\", "/") for row in table.rows]
    paths = [f"{at}/{end}" if at and end and "/" not in end else end for at, end in zip(folders, names, strict=True)]
    if len(set(paths)) <= len(set(names)) and not any(map(find, set(paths) - set(names))):
        paths = names  # the column of folders neither tells two rows apart nor leads to a photo
    named, missing, origins = [], dict[str, str](), dict[str, str]()
    for row, path in zip(table.rows, paths, strict=True):
        where = f"{table.file}, line {row.line}"
        if not path:
            raise DataError(f"{where}: the row names no image. Repeat the file name in every row, or delete the row.")
        found = [path] if photos.DEBRIS.search(path) else find(path) or find_other(path)[:1]
        found = [file for file in found if file.lower().endswith(photos.COMMON)] or found  # a.jpg, not its a.tif
        if len(found) > 1:
            raise DataError(f"{where}: {path!r} could be any of {listing(found)}. Write its path in full.")
        if not found:
            missing.setdefault(path, f"{path!r} (line {row.line})")
        elif photos.ABSOLUTE.match(path) and fold(first := origins.setdefault(found[0], path)) != fold(path):
            raise DataError(f"{where}: {path!r} and {first!r} both lead to {found[0]}. Correct or delete one of them.")
        named += found
    if missing:
        raise DataError(
            f"{table.file} names photos that are not under {root}: {listing(missing.values())}. "
            "Add the files, correct the names, or delete the rows."
        )
    return named


def read_album(path: Path, separator: str | None = None) -> Album:
    """Read a tag table and open the photos under its folder. ``separator`` is what divides tags in a cell."""
    table, every = read_table(path), photos.find_files(path.parent)
    files = [file for file in every if file.lower().endswith(photos.SUFFIXES)]
    others = sorted(set(every) - set(files))
    named, row_tags = _match(table, path.parent, files, others), split_tags(table, separator)
    pictures = photos.PhotoFolder.of(path.parent, files)
    skipped = cached(photos.check_photos, pictures)
    place = {photo: i for i, photo in enumerate(file for file in files if file not in skipped)}
    tagged = {file for file, tags in zip(named, row_tags, strict=True) if tags}
    for file in sorted(tagged.difference(files).union(file for file in others if not photos.COMPANIONS.search(file))):
        skipped[file] = "hidden, deleted or generated" if photos.DEBRIS.search(file) else "its format is not read"
    unread = [f"{file} ({reason})".encode(errors="replace").decode() for file, reason in skipped.items()]
    kept = [entry for entry in zip(named, table.rows, row_tags, strict=True) if entry[0] in place]
    spelt = spellings(tag for _, _, tags in kept for tag in tags)
    if not spelt:
        advice = f"Not read: {listing(unread)}." if tagged else "Tag some photos first."
        raise DataError(f"{table.file} gives no photo a tag, so there is nothing to learn from. {advice}")
    check_size((len(place), len(spelt)), "The table of photos by tags")
    column = {name: i for i, name in enumerate(spelt)}
    matrix = np.zeros((len(place), len(column)), np.uint8)
    rows: list[list[Row]] = [[] for _ in place]
    for photo, row, tags in kept:
        matrix[place[photo], [column[fold(tag)] for tag in tags]] = 1
        rows[place[photo]].append(row)
    return Album(table.file, np.array(list(place)), matrix, list(spelt.values()), rows, pictures, unread)
