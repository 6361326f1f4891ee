"""The annotator under chapter 4's defects, and as a reviewer of the tags that it was given."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mmlib.datasets.corruption import add_noise, realised_rate
from mmlib.experiments.beyond import tasks
from mmlib.experiments.beyond.comparison import F1
from mmlib.experiments.beyond.methods import OURS
from mmlib.experiments.beyond.study import Study
from mmlib.experiments.completion.protocol import DEFECTS
from mmlib.experiments.intervals import Estimate, mean_estimate
from mmlib.models.kernel import KernelAnnotator

RIVAL = "FastTag-RW"
AUDIT_NOISE = 30
WRONG, HIDDEN = "wrong tags: AUC", "hidden tag in the top three"


class Damage(NamedTuple):
    """Every defect at each of ``rates`` (percent), once a seed."""

    rates: tuple[int, ...]
    seeds: range

    @classmethod
    def planned(cls, seeds: range, quick: bool) -> Damage:
        return cls((70,), seeds[:1]) if quick else cls((30, 70), seeds)


def _taggings(study: Study, defect: str, rate: int, seeds: range) -> list[np.ndarray]:
    return [DEFECTS[defect](study.data.train.tags, rate, seed) for seed in (seeds if rate else seeds[:1])]


def robustness(study: Study, damage: Damage) -> dict[tuple[str, int, str], Estimate]:
    """Per-label F1 on the clean test tags, by defect, rate and method."""
    return {
        (defect, rate, name): study.scores(study.predictions(name, _taggings(study, defect, rate, damage.seeds)))[F1]
        for defect in DEFECTS
        for rate in (0, *damage.rates)
        for name in (RIVAL, OURS)
    }


def curves(estimates: dict[tuple[str, int, str], Estimate], metric: str) -> pd.DataFrame:
    return pd.DataFrame(
        {"defect": defect, "rate": rate, "method": name, **estimate.columns(metric)}
        for (defect, rate, name), estimate in estimates.items()
    )


def estimated_rates(study: Study, damage: Damage) -> pd.DataFrame:
    """The defects that were made, beside those that the calibration infers, in percent of the clean tags."""
    clean, rows = study.data.train.tags, []
    for defect, rate in [("deletion", 0), *((defect, rate) for defect in DEFECTS for rate in damage.rates)]:
        taggings = _taggings(study, defect, rate, damage.seeds)
        runs, made = study.kernel_runs(taggings), 100 * np.mean([realised_rate(clean, Y) for Y in taggings])
        rows.append(
            {
                "defect": f"{defect} {rate}%" if rate else "none",
                "deleted": made * (defect == "deletion"),
                "estimated missing": 100 * np.mean([run.missing for run in runs]),
                "added": made * (defect == "noise"),
                "estimated wrong": 100 * np.mean([run.stray for run in runs]) * (1 / clean.mean() - 1),
            }
        )
    return pd.DataFrame(rows)


def review(study: Study, seeds: range) -> dict[str, dict[str, Estimate]]:
    """How well each ranking finds wrong tags and hidden ones among the training images, in percent."""
    clean = study.data.train.tags
    shared = {"X": study.data.train.features, "clean": clean, "model": KernelAnnotator(study.data.layout)}
    trials = {
        WRONG: ([add_noise(clean, AUDIT_NOISE, seed) for seed in seeds], tasks.wrong_tag_auc),
        HIDDEN: ([tasks.hide_one(clean, seed) for seed in seeds], tasks.hidden_tag_hits),
    }
    found = {}
    for metric, (taggings, measure) in trials.items():
        changed = np.array([(clean != Y).sum(axis=1) for Y in taggings])
        if changed.any():  # with one tag an image there is nothing to hide
            runs = study.book.grid(tasks.audit, [{"given": Y, "measure": measure} for Y in taggings], **shared)
            found[metric] = {name: 100 * mean_estimate([run[name] for run in runs], changed) for name in runs[0]}
    return found


def review_table(found: dict[str, dict[str, Estimate]]) -> pd.DataFrame:
    return pd.DataFrame(
        {"task": metric, "method": name, **estimate.columns("percent")}
        for metric, estimates in found.items()
        for name, estimate in estimates.items()
    )
