"""The result figures of notebook 04. Each function returns a figure and the table behind it."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mmlib.drawings import plots
from mmlib.experiments.completion.protocol import DEFECTS, TASKS, Condition, Method
from mmlib.experiments.completion.study import Study
from mmlib.experiments.completion.tasks import BINS, KINDS, METRICS
from mmlib.experiments.intervals import Estimate

Profiles = Mapping[tuple[str, str, str], tuple[np.ndarray, Estimate]]
THESIS_METRICS = list(METRICS)[:3]
_KIND_COLOURS = dict(zip(KINDS, ("blue", "vermilion", "sand", "grey"), strict=True))


def penalty_histograms(profiles: Profiles) -> tuple[Figure, pd.DataFrame]:
    """Z by kind of entry: one row of panels a defect, one column a weighting. The table holds the means."""
    places = list(dict.fromkeys(key[:2] for key in profiles))
    n_rows = len({defect for defect, _ in places})
    figure, axes = plots.panels(n_rows, len(places) // n_rows, size=(3.3, 2.3))
    for (defect, weighting, kind), (shares, _) in profiles.items():
        ax, colour = axes[places.index((defect, weighting))], plots.PALETTE[_KIND_COLOURS[kind]]
        ax.stairs(shares / shares.max(), BINS, color=colour, linewidth=1.6, label=kind)
        ax.stairs(shares / shares.max(), BINS, color=colour, fill=True, alpha=0.15)
        ax.set(title=f"{weighting}; {defect}", xlabel="penalty Z", ylabel="entries (peak = 1)", xlim=(0, 1))
    plots.legend(figure)
    names = ("defect", "weighting", "entries")
    rows = [dict(zip(names, key, strict=True)) | mean.columns("mean Z") for key, (_, mean) in profiles.items()]
    return figure, pd.DataFrame(rows)


def curves(
    studies: Sequence[Study], where: Sequence[Condition], names: Sequence[str], task: str, defect: str
) -> tuple[Figure, pd.DataFrame]:
    """Part of Fig. 4.3: one row of panels a data set, one column a metric."""
    where = [condition for condition in where if condition.defect == defect]
    table = pd.concat([study.scores(where, names, task) for study in studies], ignore_index=True)
    figure, axes = plots.panels(len(studies), len(THESIS_METRICS), size=(3.3, 2.4 if len(studies) > 1 else 3.2))
    drawn = table[table["metric"].isin(THESIS_METRICS)].groupby(["data", "metric"], sort=False)
    for ax, ((title, metric), rows) in zip(axes, drawn, strict=True):
        plots.lines(ax, rows, "rate", "score")
        ax.set(title=title, xlabel=f"{defect} (%)", ylabel=f"{metric} (%)", xticks=rows["rate"].unique())
    plots.legend(figure, columns=4)
    return figure, table


def gains(studies: Sequence[Study], rate: int, what: Sequence[Method], task: str) -> tuple[Figure, pd.DataFrame]:
    """Each weighting's gain over its unweighted model: one row of panels a data set, one column a defect."""
    figure, axes = plots.panels(len(studies), len(DEFECTS), size=(4.9, 0.27 * len(what) + 0.9))
    places, rows = np.arange(len(what)), []
    for ax, (study, defect) in zip(axes, ((study, defect) for study in studies for defect in DEFECTS), strict=True):
        for metric, shift, colour in zip(THESIS_METRICS, (-0.2, 0.2), ("vermilion", "blue"), strict=False):
            found = [study.gain(Condition(defect, rate), method, task, metric) for method in what]
            values, errors = [one.value for one in found], np.abs([[x.value - x.low, x.high - x.value] for x in found])
            ax.barh(places + shift, values, 0.4, xerr=errors.T, color=plots.PALETTE[colour], label=metric, linewidth=0)
            rows += [
                {"data": study.title, "defect": defect, "method": method.name, "metric": metric} | one.columns("gain")
                for method, one in zip(what, found, strict=True)
            ]
        ax.axvline(0, color="0.2", linewidth=0.8)
        ax.set_yticks(places, [method.name for method in what])
        ax.set(title=f"{study.title}, {rate}% {defect}", xlabel="gain (points)", ylim=(len(what) - 0.4, -0.6))
        ax.grid(False, axis="y")
    plots.legend(figure)
    return figure, pd.DataFrame(rows)


def headline(study: Study, where: Sequence[Condition], names: Sequence[str]) -> tuple[Figure, pd.DataFrame]:
    """F1-macro for both tasks under each condition. The table has the other metrics too."""
    table = pd.concat([study.scores(where, names, task) for task in TASKS], ignore_index=True)
    figure, axes = plots.panels(len(TASKS), len(where), size=(4.4, 1.7))
    drawn = table[table["metric"] == "F1-macro"].groupby(["task", "rate", "defect"], sort=False)
    for ax, ((task, rate, defect), rows) in zip(axes, drawn, strict=True):
        plots.bars(ax, rows, "score")
        ax.set(title=f"{task}, {rate}% {defect}", xlabel="F1-macro (%)")
    return figure, table
