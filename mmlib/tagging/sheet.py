"""The contact sheet: one HTML file that holds its thumbnails, its scores and its search."""

import base64
import io
import json
from collections import defaultdict
from html import escape
from pathlib import Path
from string import Template

import numpy as np
import pandas as pd
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from mmlib.core.ranking import top_indices
from mmlib.core.store import cached
from mmlib.core.threads import thread_map
from mmlib.datasets.types import Pictures
from mmlib.tagging.collection import Collection
from mmlib.tagging.trust import VERDICTS

MAX_CARDS = 5000  # about 40 MB, which a browser still sorts at each keystroke
_THUMBNAIL, _SEARCHED_TAGS = (240, 180), 25


def _thumbnails(pictures: Pictures, ids: list[str]) -> list[str]:
    def one(name: str) -> str:
        picture, jpeg = pictures(name), io.BytesIO()
        picture.thumbnail(_THUMBNAIL)
        picture.save(jpeg, "jpeg", quality=75)
        return base64.b64encode(jpeg.getvalue()).decode()

    with threadpool_limits(cpu_count()):
        return thread_map(one, ids)


def _chips(given: list[str], changes: list[tuple[str, float, str, str]]) -> str:
    chips = [f'<li class="given">{escape(tag)}</li>' for tag in given]
    for tag, score, action, verdict in changes:
        doubt = " unproven" * (verdict in VERDICTS[2:]) + " faint" * (score < 0.1)
        chips.append(
            f'<li class="{action}{doubt}" data-score="{score}" title="This tag: {verdict}">'
            f"{'+' if action == 'add' else '?'} {escape(tag)} <b>{score:.2f}</b></li>"
        )
    return "".join(chips)


def contact_sheet(
    photos: Collection,
    scores: np.ndarray,
    suggestions: pd.DataFrame,
    tags: pd.DataFrame,
    verdict: str,
    sure: float,
    back: str = "",
) -> str:
    """The page: one card per photo, those with the best suggestions first.

    ``tags`` is the table that ``trust.per_tag`` made with ``sure``, and ``verdict`` a sentence on the whole model.
    ``back`` is the address of the page that lists the run, if there is one.
    """
    changes = defaultdict(list)
    for image, *change in suggestions.itertuples(index=False):
        changes[image].append(tuple(change))
    rank = {image: place for place, image in enumerate(changes)}
    rows = sorted(range(len(photos.ids)), key=lambda row: rank.get(photos.ids[row], len(rank)))[:MAX_CARDS]
    names, thumbnails = [str(photos.ids[row]) for row in rows], {}
    if photos.pictures:
        thumbnails = dict(zip(sorted(names), cached(_thumbnails, photos.pictures, sorted(names)), strict=True))
    cards = []
    for row, name, best in zip(rows, names, top_indices(scores[rows], _SEARCHED_TAGS), strict=True):
        beliefs = {int(tag): round(float(scores[row, tag]), 3) for tag in best if scores[row, tag] >= 0.01}
        given = np.flatnonzero(photos.tags[row]).tolist()
        picture = f'<img alt="" src="data:image/jpeg;base64,{thumbnails[name]}">' if thumbnails else ""
        cards.append(
            f'<figure data-given="{given}" data-beliefs="{escape(json.dumps(beliefs))}">{picture}'
            f"<figcaption>{escape(name)}</figcaption><output></output>"
            f"<ul>{_chips(photos.words(row), changes.get(name, []))}</ul></figure>"
        )
    cut = f" Only the {MAX_CARDS:,} with the best suggestions are shown; suggestions.csv covers all."
    return Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8")).substitute(
        title=escape(photos.title),
        back=f'<p><a href="{escape(back)}">Back to the run</a></p>' if back else "",
        summary=escape(photos.summary() + cut * (len(rows) < len(photos.ids))),
        verdict=escape(verdict),
        sure=f"{sure:g}",
        table=tags.to_html(index=False, na_rep="", border=0, float_format="{:.0f}".format),
        words="".join(f'<option value="{escape(tag)}">' for tag in photos.vocabulary),
        cards="\n".join(cards),
    )
