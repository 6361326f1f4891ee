"""``Conclusion``: the closing chapter's view of the claims that the other chapters have tested."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from mmlib.core.locations import BOOK
from mmlib.experiments import claims, display
from mmlib.experiments.lesson import Lesson
from mmlib.experiments.tables import read_like


class Conclusion(Lesson):
    """Reads the ``claims.csv`` of the chapters in this run's output folder, or the committed ones if it has none."""

    @cached_property
    def _own_files(self) -> list[Path]:
        folder = self.out.parent if self.drafting else self.out
        return [] if self.committed_run else sorted(folder.glob("figures/*/claims.csv"))

    def introduce(self) -> None:
        if self._own_files:
            super().introduce()
            self.say(f"The claims are those of {', '.join(file.parent.name for file in self._own_files)} in this run.")
        else:
            self.say("The claims below are those of the book's committed run on the benchmarks.")

    @property
    def _tests(self) -> pd.DataFrame:
        numbers = pd.DataFrame(columns=["measured", "low", "high", "smallest"], dtype=float)
        files = self._own_files or sorted(BOOK.glob("figures/*/claims.csv"))
        tables = (read_like(file, numbers).assign(notebook=file.parent.name) for file in files)
        return pd.concat(tables, ignore_index=True)

    def ledgers(self, name: str, tests: pd.DataFrame) -> None:
        """Show each chapter's claims among ``tests``, and save one row for each claim."""
        chapters = dict(list(tests.groupby("notebook")))
        summaries = {notebook: claims.ledger(own) for notebook, own in chapters.items()}
        if summaries:
            self._write_table(name, pd.concat(summaries, names=["notebook"]).droplevel(1), "The claims", 0, 0)
        for notebook, own in chapters.items():
            number, _, words = str(notebook).partition("_")
            caption = f"Chapter {number.lstrip('0')}: {words.replace('_', ' ')}. Open a claim for its tests."
            display.show_ledger(f"figures/{notebook}/claims", summaries[notebook], own, caption)
