"""The figures and computed sentences of notebook 08."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from mmlib.drawings import plots
from mmlib.drawings.flowchart import flowchart
from mmlib.drawings.gallery import gallery as captioned
from mmlib.experiments.own.collection import Collection
from mmlib.experiments.own.study import Study
from mmlib.experiments.own.trust import FEW, VERDICTS

SMALL = 100  # tagged photos, below which the report warns of its own uncertainty
_COLOURS = dict(zip(VERDICTS, ("green", "blue", "vermilion", "grey"), strict=True))


def pipeline() -> Figure:
    """What goes in, what is learnt from what, and what comes out."""
    boxes = {
        "tagged": (0, 1, "tagged photos\nand tags.csv", "sand"),
        "untagged": (0, 0, "untagged photos", "sand"),
        "choose": (1, 1, "choose a model,\nleaving one photo out", "cyan"),
        "fit": (1, 0, "a probability for\nevery photo and tag", "cyan"),
        "folds": (2, 1, "repeat without a fifth of\nthe photos, and test on it", "cyan"),
        "list": (2, 0, "suggestions.csv:\nadd, review", "teal"),
        "trust": (3, 1, "a verdict\non each tag", "teal"),
        "sheet": (3, 0, "contact sheet\nwith a search", "teal"),
    }
    learning = ["tagged > choose", "choose > fit", "untagged > fit", "choose > folds"]
    return flowchart(boxes, [*learning, "folds > trust", "fit > list", "list > sheet", "trust > sheet"], (9, 2.7))


def trust_figure(tags: pd.DataFrame, bands: pd.DataFrame) -> Figure:
    """Each tag's AUC against its number of photos, and what a score is worth."""
    figure, (left, right) = plots.panels(1, 2)
    judged = tags.dropna(subset="AUC")
    for verdict, rows in judged.groupby("verdict"):
        colour, marker = plots.PALETTE[_COLOURS[str(verdict)]], "osXD"[VERDICTS.index(str(verdict))]
        left.scatter(rows["photos"], rows["AUC"], s=22, color=colour, marker=marker, label=verdict)
    if judged.empty:
        left.text(0.5, 0.7, "No tag has enough photos", ha="center", transform=left.transAxes)
    else:
        left.legend(loc="lower right")
    left.axhline(50, color="0.5", linestyle=":")
    left.set(xscale="log", xlim=(FEW * 0.8, max(tags["photos"].max() * 1.3, 30)), ylim=(0, 103))
    left.set(xlabel="photos with the tag", ylabel="AUC (%)", title="One point a tag")
    left.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    used = bands[bands["pairs"] > 0]
    errors = np.abs([used["given"] - used["low"], used["high"] - used["given"]])
    right.plot([0, 100], [0, 100], color="0.5", linestyle=":")
    right.errorbar(used["score"], used["given"], errors, marker="o", color=plots.PALETTE["blue"])
    right.set(xlabel="score (%, middle of its band)", ylabel="tag was given (%)", title="What a score is worth")
    return figure


def overall_sentence(photos: Collection, study: Study, overall: pd.DataFrame) -> str:
    """Whether the pictures helped at all, in words."""
    first, ranking = overall.to_dict("records")
    text = (
        f"On {len(study.held_tags):,} held-out photos the best suggestion was a given tag {first['model']:.0f}% of the "
        f"time, against {first['guess']:.0f}% for always guessing the commonest tag. "
    )
    if ranking["low"] > 0 and len(study.held_tags) >= 2 * FEW:  # fewer photos give no meaningful interval
        text += f"The model ranks a photo's tags better than that guess does, by {ranking['gain']:.0f} points of MAP."
    else:
        text += "These photos do not show that the model beats that guess: treat every suggestion as a guess."
    if len(photos.tagged) < SMALL:
        text += f" With only {len(photos.tagged)} tagged photos, all these numbers are rough. Tag more and run again."
    return text


def tally(tags: pd.DataFrame) -> pd.DataFrame:
    """How many tags have each verdict."""
    return pd.DataFrame({"verdict": VERDICTS, "tags": [(tags["verdict"] == verdict).sum() for verdict in VERDICTS]})


def gallery(photos: Collection, rows: np.ndarray, lines: list[str]) -> Figure:
    """Some photos, each over its name, its given tags and one more line."""
    pictures = [photos.pictures(str(photos.ids[row])) if photos.pictures else None for row in rows]
    captions = [
        f"{str(photos.ids[row])[-34:]}\ngiven: {', '.join(photos.words(row))[:100] or 'nothing'}\n{line[:140]}"
        for row, line in zip(rows, lines, strict=True)
    ]
    return captioned(pictures, captions)


def examples(photos: Collection, suggestions: pd.DataFrame) -> Figure:
    """The first four untagged photos, then the four best additions to tagged photos and the four best reviews."""
    row_of = {name: row for row, name in enumerate(photos.ids)}
    rows, lines = list(photos.untagged[:4]), []
    for row in rows:
        own = suggestions[suggestions["image"] == photos.ids[row]]
        lines.append(
            "ADD " + ", ".join(f"{tag} {score:.2f}" for tag, score in zip(own["tag"], own["score"], strict=True))
        )
    others = suggestions[suggestions["image"].isin(photos.ids[photos.tagged])].sort_values("action", kind="stable")
    for image, tag, score, action in others.groupby("action").head(4).itertuples(index=False):
        rows.append(row_of[image])
        lines.append(f"{action.upper()} {tag} {score:.2f}")
    if not rows:
        rows, lines = [0], ["nothing to suggest for any photo"]
    return gallery(photos, np.array(rows), lines)


def search(photos: Collection, scores: np.ndarray, wanted: list[int]) -> tuple[Figure, str]:
    """The eight best matches that a search of the given tags alone would miss, and a title for them."""
    match, found = scores[:, wanted].prod(axis=1), photos.tags[:, wanted].all(axis=1)
    rows = np.lexsort((-match, found))[: min(8, int((~found).sum()) or 8)]
    words = " and ".join(f'"{photos.vocabulary[tag]}"' for tag in wanted)
    shown = "the best of them" if found.all() else "the best of the others"
    title = f"{photos.title}: a search for {words}. The given tags find {found.sum():,}; these are {shown}"
    return gallery(photos, rows, [f"match {match[row]:.2f}" for row in rows]), title
