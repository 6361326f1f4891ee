"""From probabilities to the list of changes that a person should look at."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmlib.core.ranking import top_k
from mmlib.tagging.collection import Collection


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Which changes reach the list. A change's score is the probability that it is right."""

    sure: float  #: every missing tag is proposed from this score
    add_from: float  #: a photo's best few missing tags are proposed from this score
    for_untagged: int  #: how many those are on an untagged photo
    for_tagged: int  #: and on a tagged one
    review_from: float  #: given tags are flagged above this score
    doubtful_share: float  #: this share of them, the most doubtful, has a lower limit
    doubtful_from: float  #: that lower limit


def proposals(tags: np.ndarray, scores: np.ndarray, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
    """Two photos x tags masks: the tags to add, and the given tags to review. An untagged photo gets its best."""
    absent, untagged = np.where(tags, -1, scores), ~tags.any(axis=1, keepdims=True)
    best = np.where(untagged, top_k(absent, limits.for_untagged), top_k(absent, limits.for_tagged))
    add = best & (absent >= limits.add_from)
    # A tag that was given once has no other photo to be compared with.
    doubt = np.where((tags == 1) & (tags.sum(axis=0) > 1), 1 - scores, 0)
    bar = np.clip(np.quantile(doubt[tags == 1], 1 - limits.doubtful_share), limits.doubtful_from, limits.review_from)
    return (add | (absent >= limits.sure) | (untagged & top_k(absent, 1) & (absent > 0))) == 1, doubt > bar


def suggest(photos: Collection, scores: np.ndarray, limits: Limits, verdicts: np.ndarray) -> pd.DataFrame:
    """The columns image, tag, score, action and the tag's verdict, best first.

    A score is the probability that the change is right. ``verdicts`` has one for each tag of the vocabulary.
    """
    add, review = proposals(photos.tags, scores, limits)
    rows, columns = np.nonzero(add | review)
    adding, applies = add[rows, columns], scores[rows, columns].astype(np.float64)
    table = pd.DataFrame(
        {
            "image": photos.ids[rows],
            "tag": np.array(photos.vocabulary, dtype=object)[columns],
            "score": np.where(adding, applies, 1 - applies),
            "action": np.where(adding, "add", "review"),
            "verdict": verdicts[columns],
        }
    )
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True).round({"score": 3})
