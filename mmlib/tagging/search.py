"""Finding photos by keywords."""

import difflib

import numpy as np

from mmlib.datasets.user.files import fold
from mmlib.tagging.collection import Collection


def keywords(photos: Collection, query: str) -> tuple[list[int], str]:
    """The tags that a query names, and a remark on words that are no tag. An empty query names two tags itself."""
    column = {fold(tag): i for i, tag in enumerate(photos.vocabulary)}
    words = [fold(query)] if fold(query) in column else list(filter(None, map(fold, query.split(","))))
    if not words:
        counts = photos.tags.sum(axis=0, dtype=np.int64)
        first = np.argsort(-counts, kind="stable")[len(counts) // 5]  # common enough to learn, rare enough to seek
        partner = np.argmax(photos.tags[photos.tags[:, first] == 1].sum(axis=0) * (np.arange(len(counts)) != first))
        return list(dict.fromkeys([int(first), int(partner)])), ""
    remarks = []
    for word in (word for word in words if word not in column):
        near = [photos.vocabulary[column[name]] for name in difflib.get_close_matches(word, column)]
        remarks.append(f'No photo is tagged "{word}", so it was left out{f" (similar: {near[0]})" if near else ""}.')
    return [column[word] for word in dict.fromkeys(words) if word in column], " ".join(remarks)
