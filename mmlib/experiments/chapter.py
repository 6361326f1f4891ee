"""``Chapter``: a notebook's one handle on its parameters, data, grids and outputs."""

import os
import platform
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib import metadata
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL.Image import Image

from mmlib.core import delivery
from mmlib.core.fingerprint import digest
from mmlib.core.locations import cache_folder
from mmlib.core.ranking import usual_size
from mmlib.core.store import report_unwritable
from mmlib.core.threads import limit_threads
from mmlib.datasets.loading import load_for_experiments
from mmlib.datasets.types import Dataset
from mmlib.drawings import files, plots
from mmlib.experiments import claims, display, parameters, tables
from mmlib.experiments.checking import Committed
from mmlib.experiments.edges import open_edges
from mmlib.experiments.grid import run_grid
from mmlib.experiments.intervals import Estimate
from mmlib.experiments.tables import PerColumn

PUBLISHING = "MMLIB_PUBLISHING"  #: set while `make figures` makes the committed run
_LIBRARIES = ("mmlib", "numpy", "scipy", "numba", "scikit-learn", "pandas", "pillow", "opencv-python-headless", "torch")
_LARGE = 1000  # entries of an array that is taken to be data


def _refuse_test_tags(name: str, value: Any, largest: float = _LARGE) -> None:
    if isinstance(value, Chapter | Dataset) or (isinstance(value, np.ndarray) and value.size > largest):
        raise ValueError(
            f"A task reaches `{name or type(value).__name__}`, which could bring it test tags. "
            "Give it the arrays that it needs as arguments, through book.run(task, cases, X=...)."
        )


class Chapter:
    """Checks a notebook's parameters, then runs its grids and saves and shows its results.

    Outputs go to ``<out>/figures/<name>/``; ``out`` defaults to ``runs/<data>`` in the cache folder.
    Cells run on one thread and grids on ``jobs`` processes, so no result depends on the number of cores.

    Under nbval (``MMLIB_EXPECTED`` names the committed ``figures/``) nothing is saved. A fresh table must
    agree with the committed one within its tolerance, and the committed one is then shown, so that
    nbval can compare every stored digit although processors differ in the last.
    """

    def __init__(self, name: str, **given: Any) -> None:
        parameters.refuse_unknown(parameters.injected_names(), given)
        self.name, self.parameters = name, parameters.convert(given)
        self.data: str = self.parameters.get("data", "demo")
        self.on_benchmarks = self.data == "benchmarks"
        first = self.parameters.get("seed", 0)
        self.seeds = range(first, first + self.parameters.get("seeds", 1))
        out = self.parameters.get("out") or cache_folder() / "runs" / Path(self.data).name
        self.out = Path(out).expanduser().resolve()
        self.folder = self.out / "figures" / name
        #: Whether `mmlib run` is at work. ``out`` is then a draft, whose files move up when the notebook has finished.
        self.drafting = self.out.name.startswith(delivery.DRAFT)
        expected = os.environ.get("MMLIB_EXPECTED")
        self._committed = Committed(Path(expected), name) if expected else None
        #: Whether `make figures` is making the committed run, or nbval is checking it.
        self.committed_run = bool(expected or os.environ.get(PUBLISHING))
        self._claims: dict[tuple[str, str, str], pd.DataFrame] = {}
        self._said: set[str] = set()
        limit_threads(1)
        plots.use_theme()
        warnings.filterwarnings("ignore", "IProgress not found")  # libraries look for widgets; our bars are text
        warnings.filterwarnings("ignore", "A worker stopped while")  # joblib renews a grown worker; no job is lost
        self._save("run.csv", lambda: tables.to_csv(self._record()).encode())

    def save(self, name: str | Path, content: bytes) -> None:
        """Write a file into the output folder. An earlier one that somebody has changed is kept."""
        try:
            delivery.write(self.out, name, content)
        except OSError as error:
            if self.parameters.get("out"):
                raise
            report_unwritable(error)

    def _save(self, name: str, content: Callable[[], bytes]) -> None:
        if not self._committed:
            self.save(self._files(name), content())

    def _files(self, name: str) -> str:
        return f"figures/{self.name}/{name}"

    def _record(self) -> pd.DataFrame:
        """One row of parameters and library versions, so that runs can be gathered into one table."""
        versions = {name: found.version for name in _LIBRARIES for found in metadata.distributions(name=name)}
        row = {"chapter": self.name, **self.parameters, "python": platform.python_version(), **versions}
        return pd.DataFrame([row]).drop(columns="out", errors="ignore")

    @property
    def scenes(self) -> Dataset:
        """The drawn scenes, on which every walkthrough runs."""
        return load_for_experiments("demo")

    def datasets(self, *benchmarks: str, needs: Sequence[str] = (), standard: bool = False) -> list[Dataset]:
        """The named benchmarks if ``data`` is "benchmarks", and otherwise the one data set that it names.

        One image stands for its twins. With ``standard`` a benchmark keeps them, as publications do.
        """
        found = [load_for_experiments(one, standard) for one in (benchmarks if self.on_benchmarks else [self.data])]
        for data in found:
            data.require(needs)
            if data.notes:
                self._say_once(" ".join(data.notes))
        return found

    def pictures(self, data: Dataset, ids: Sequence[str] | np.ndarray) -> list[Image | None]:
        """The pictures that may be shown: drawn ones, the user's own, and benchmarks' only with ``photos``."""
        allowed = data.drawn or self.parameters.get("photos") or Path(self.data).is_absolute()
        return [data.pictures(str(name)) if allowed and data.pictures else None for name in ids]

    def quick[Choice](self, data: Dataset, full: Choice, demo: Choice) -> Choice:
        """``demo`` on the drawn scenes, whose run should be short, and ``full`` on any other data."""
        return demo if data.drawn else full

    def n_tags(self, data: Dataset, usual: int = 5) -> int:
        """How many tags an image gets: the parameter ``n_tags``, or ``usual_size`` if that is "auto"."""
        given = self.parameters.get("n_tags", "auto")
        return usual_size(data.train.tags, usual) if given == "auto" else min(given, len(data.vocabulary))

    def grid(self, task: Callable[..., Any], cases: Sequence[Mapping[str, Any]], /, **shared: Any) -> list[Any]:
        """``run_grid`` with this run's jobs and scheduler."""
        jobs, scheduler = self.parameters.get("jobs", -1), self.parameters.get("scheduler", "")
        return run_grid(task, cases, shared, jobs=jobs, scheduler=scheduler, progress=not self._committed)

    def run(self, task: Callable[..., Any], cases: pd.DataFrame, /, **shared: Any) -> pd.DataFrame:
        """``grid`` on a table: each row of ``cases``, joined with the dictionary that ``task`` returns for it.

        The task receives ``shared`` and the columns that its signature names. The other columns are labels, outside
        the cache key. A task that yields several dictionaries gets a row for each.
        """
        rows, wanted = cases.to_dict("records"), signature(task).parameters
        named = [{name: value for name, value in row.items() if name in wanted} for row in rows]
        digest(task, _refuse_test_tags)
        arguments = {
            id(one): one for row in (shared, *named) for one in row.values() if not isinstance(one, np.ndarray)
        }
        digest(list(arguments.values()), partial(_refuse_test_tags, largest=np.inf))
        results = [found if isinstance(found, list) else [found] for found in self.grid(task, named, **shared)]
        return pd.DataFrame(row | one for row, found in zip(rows, results, strict=True) for one in found)

    def say(self, text: str) -> None:
        """Show a computed sentence. Build it from what ``table``, ``figure`` or ``numbers`` returned."""
        display.show_text(text)

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self.say(text)

    def numbers(
        self, name: str, table: pd.DataFrame, *, decimals: PerColumn = 1, tolerance: PerColumn | None = None
    ) -> pd.DataFrame:
        """Round a table and save it as ``<name>.csv``, without showing it. Returns it as saved.

        ``checking.differences`` defines ``tolerance``, which replaces the one in ``figures/tolerances.toml``.
        """
        table = tables.rounded(table, decimals)
        if self._committed:
            return self._committed.table(name, table, tolerance)
        self._save(f"{name}.csv", lambda: tables.to_csv(table).encode())
        return table

    def _write_table(
        self, name: str, table: pd.DataFrame, caption: str, decimals: PerColumn, tolerance: PerColumn | None
    ) -> pd.DataFrame:
        table = self.numbers(name, table, decimals=decimals, tolerance=tolerance)
        self._save(f"{name}.tex", lambda: tables.to_latex(table, caption).encode())
        return table

    def table(
        self,
        name: str,
        table: pd.DataFrame,
        caption: str,
        *,
        decimals: PerColumn = 1,
        tolerance: PerColumn | None = None,
    ) -> pd.DataFrame:
        """``numbers``, also saved as LaTeX, and shown under a caption that names the data, split and metric."""
        table = self._write_table(name, table, caption, decimals, tolerance)
        display.show_table(self._files(name), table, caption)
        return table

    def figure(
        self,
        name: str,
        figure: Figure,
        table: pd.DataFrame,
        title: str,
        *,
        point: str = "",
        decimals: PerColumn = 1,
        tolerance: PerColumn | None = None,
    ) -> pd.DataFrame:
        """Title, save and show a figure, and save the ``table`` behind it as ``numbers`` does.

        ``point`` says what the figure shows on the benchmarks. There it stands above the title.
        """
        table = self.numbers(name, table, decimals=decimals, tolerance=tolerance)
        self.diagram(name, figure, f"{point}\n{title}" if point and self.on_benchmarks else title)
        return table

    def diagram(self, name: str, figure: Figure, title: str) -> None:
        """Title and show a picture that has no numbers behind it, and save it as PNG and PDF."""
        plots.headline(figure, title)
        png = files.to_png(figure)
        self._save(f"{name}.png", lambda: png)
        self._save(f"{name}.pdf", lambda: files.to_pdf(figure))
        display.show_picture(self._files(name), png, title.replace("\n", ". "))

    def check(self, holds: bool, otherwise: str) -> None:
        """Unless ``holds``, fail the committed benchmark run. Any other run only shows ``otherwise`` as a note."""
        if holds:
            return
        if self.committed_run:
            raise AssertionError(otherwise)
        self._say_once(f"Note: {otherwise}")

    def check_edges(self, chosen: pd.DataFrame, data: str, natural: Mapping[str, float] | None = None) -> pd.DataFrame:
        """``check`` that no row of ``best`` or ``choose`` ends a grid where the score still rises, and return them.

        ``natural`` has the value that a setting cannot pass, such as 1 for a number of neighbours.
        """
        rows = chosen.to_dict("records")
        edges = {f"{row['method']}: {edge}": None for row in rows for edge in open_edges(row, natural or {})}
        self.check(not edges, f"on {data}, a wider grid might do better. {'. '.join(edges)}.")
        return chosen

    def claim(
        self,
        claim: str,
        effect: Estimate | None,
        *,
        source: str,
        data: str,
        test: str = "",
        smallest: float = 0,
        own: bool = False,
        published: str = "",
        decimals: int = 2,
        tolerance: float | None = None,
    ) -> str:
        """Enter one test of a claim in the ledger, show its verdict and return it.

        ``effect`` is positive if the claim is true, and None if it cannot be tested here. ``test`` names its metric
        and conditions, ``smallest`` is the smallest effect that matters, and ``own`` says that the data and features
        are the source's own. Tests with the same ``claim`` share a row of the ledger.
        """
        measured = effect.columns("measured") if effect else dict.fromkeys(("measured", "low", "high"), np.nan)
        verdict = claims.verdict(measured["low"], measured["high"], smallest)
        cells = {"claim": claim, "source": source, "data": data, "published": published, **measured, "verdict": verdict}
        cells |= {"test": test, "smallest": float(smallest), "basis": "own" if own else "other"}
        places = {name: claims.decimals_for(value, decimals, smallest) for name, value in measured.items()}
        row = tables.rounded(pd.DataFrame([cells]), places | {"smallest": claims.MOST_DECIMALS})
        if self._committed:
            row = self._committed.claim(row, tolerance)
        self._claims[claim, test, data] = row
        self.say(claims.sentence(row.to_dict("records")[0]))
        return verdict

    @property
    def _tests(self) -> pd.DataFrame:
        return pd.concat(self._claims.values(), ignore_index=True)

    def ledger(self) -> None:
        """Save the tests entered so far as ``claims`` and their summary as ``ledger``, and show the two together."""
        caption = "The claims. Open one for its tests, with 95% intervals. A positive effect supports the claim."
        tests = self._tests
        summary = claims.ledger(tests)
        for name, table in {"claims": tests, "ledger": summary}.items():
            self._write_table(name, table, caption, claims.MOST_DECIMALS, 0)
        display.show_ledger(self._files("claims"), summary, tests, caption)
