"""Table 5.1, and the example queries of Figs. 5.6 and 5.7. Examples are picked by position, never by success."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mmlib.core.ranking import top_indices
from mmlib.core.retrieval import cosine
from mmlib.drawings.gallery import gallery
from mmlib.experiments import tables
from mmlib.experiments.chapter import Chapter
from mmlib.experiments.retrieval.data import Pairs
from mmlib.experiments.retrieval.keywords import Annotation

_THESIS_QUERIES = ("music", "warfare")


def statistics(book: Chapter, all_pairs: Sequence[Pairs]) -> pd.DataFrame:
    """Table 5.1: the sizes used here, and on the benchmarks those of the thesis under them."""
    published = tables.published("table_5_1")
    rows = [
        (pairs.title, *map(len, pairs.splits[0]), pairs.Y.shape[1], pairs.X.shape[1], pairs.T.shape[1])
        for pairs in all_pairs
    ]
    table = pd.DataFrame(rows, columns=published.columns)
    published["data"] += " (thesis)"
    return pd.concat([table, published], ignore_index=True) if book.on_benchmarks else table


def _strongest(row: np.ndarray, names: list[str], most: int = 8) -> str:
    return ", ".join(names[j] for j in np.argsort(-row.astype(float), kind="stable")[:most] if row[j] > 0) or "(none)"


def _short(name: str) -> str:
    return name if len(name) <= 20 else f"{name[:8]}…{name[-6:]}"


def pairs_gallery(book: Chapter, pairs: Pairs, count: int = 4) -> Figure:
    """The first training pairs, each picture over its text and keyword."""
    rows = pairs.splits[0][0][:count]
    captions = [
        f"text: {_strongest(pairs.T[i], pairs.words, 12)}\nkeyword: {_strongest(pairs.Y[i], pairs.keywords)}"
        for i in rows
    ]
    return gallery(book.pictures(pairs.data, pairs.ids[rows]), captions)


def text_queries(book: Chapter, pairs: Pairs, images: np.ndarray, texts: np.ndarray) -> tuple[Figure, pd.DataFrame]:
    """The first test text of two keywords (the thesis's, if present), with its own image and its five best."""
    held = pairs.splits[0][1]
    present = [j for j in range(len(pairs.keywords)) if pairs.Y[held, j].any()]
    wanted = sorted(present, key=lambda j: pairs.keywords[j] not in _THESIS_QUERIES)[:2]
    queries = pairs.Y[held][:, wanted].argmax(axis=0)
    shown, captions, rows = [], [], []
    for query, found in zip(held[queries], held[top_indices(cosine(texts[queries], images))], strict=True):
        text, keyword = _strongest(pairs.T[query], pairs.words, 5), _strongest(pairs.Y[query], pairs.keywords)
        kinds = [_strongest(pairs.Y[i], pairs.keywords) for i in found]
        shown += [query, *found]
        captions.append(f"QUERY: {keyword}\n({text})")
        captions += [
            f"{n}. {kind}\n{_short(pairs.ids[i])}" for n, (i, kind) in enumerate(zip(found, kinds, strict=True), 1)
        ]
        rows.append(
            {"text": text, "keyword": keyword, "found": " ".join(pairs.ids[found]), "their keywords": "; ".join(kinds)}
        )
    pictures = book.pictures(pairs.data, pairs.ids[shown])
    return gallery(pictures, captions, columns=len(shown) // len(rows), width=1.6), pd.DataFrame(rows)


def keyword_queries(book: Chapter, annotation: Annotation) -> tuple[Figure, pd.DataFrame]:
    """Four evenly spaced test images with the advanced scheme's keywords; then two searches by keywords."""
    pairs, truth = annotation.study.pairs, annotation.truth
    held, (alone, both) = (
        pairs.splits[0][1],
        (annotation.runs["Advanced", given][0] for given in ("image", "image + text")),
    )
    places = np.linspace(0, len(held) - 1, 6).round().astype(int)
    rows = []
    for i in places[1:5]:
        given = _strongest(pairs.T[held[i]], pairs.words)
        answers = [_strongest(run["predicted"][i], pairs.keywords) for run in (alone, both)]
        caption = f"text: {given}\nfrom the image: {answers[0]}\nwith the text: {answers[1]}"
        rows.append({"task": "image to keywords", "row": i, "result": caption})
    queries = truth[places[[0, 5]]].astype(np.float32)
    for query, found in zip(queries, top_indices(cosine(queries, alone["images"]), 2), strict=True):
        for rank, i in enumerate(found, 1):
            caption = f"QUERY {_strongest(query, pairs.keywords)}\nresult {rank}"
            rows.append({"task": "keywords to image", "row": i, "result": caption})
    table = pd.DataFrame(rows)
    places = table.pop("row").to_numpy()
    table["image"] = pairs.ids[held[places]]
    table["true keywords"] = [_strongest(row, pairs.keywords) for row in truth[places]]
    captions = [f"{result}\n{_short(image)} has: {true}" for _, result, image, true in table.itertuples(index=False)]
    figure = gallery(book.pictures(pairs.data, table["image"].to_numpy()), captions, width=2.5)
    return figure, table.assign(result=table["result"].str.replace("\n", "; "))
