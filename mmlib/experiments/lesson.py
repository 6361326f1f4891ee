"""``Lesson``: what a chapter needs in order to teach. Galleries, a slider, exercises, and prose that is checked."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL.Image import Image

from mmlib.drawings import files, plots
from mmlib.drawings.gallery import gallery
from mmlib.experiments import display
from mmlib.experiments.chapter import Chapter


class Lesson(Chapter):
    """A ``Chapter`` whose prose states the results of the book's committed run on the benchmarks."""

    def introduce(self) -> None:
        """Say which data this run's experiments use, and whether the prose describes them."""
        if self.committed_run:
            self.say(
                "This is the book's committed run. Its experiments use the benchmarks, and the text describes them."
            )
            return
        names = {"benchmarks": "the benchmarks", "demo": "drawn scenes, with small grids"}
        self.say(
            f"The experiments of this run use {names.get(self.data, self.data)}. The text describes the book's "
            "committed run on the benchmarks, so its findings can differ from the tables and figures here."
        )

    def gallery(
        self, name: str, pictures: Sequence[Image | None], captions: Sequence[str], title: str, **look: Any
    ) -> None:
        """Show and save pictures over their captions. Without a picture that may be shown, there is no figure."""
        if any(picture is not None for picture in pictures):
            self.diagram(name, gallery(pictures, captions, **look), title)

    def slider(
        self,
        name: str,
        draw: Callable[[Axes, Any], None],
        values: Sequence[Any],
        label: str,
        title: str,
        size: tuple[float, float] = (3.1, 2.8),
    ) -> None:
        """Show ``draw(ax, value)`` at the first, middle and last value. In a live notebook, a slider follows."""

        def panels(shown: Sequence[Any]) -> Figure:
            figure, axes = plots.panels(1, len(shown), size)
            for ax, value in zip(axes, shown, strict=True):
                draw(ax, value)
                ax.set_title(f"{label} = {value:g}\n{ax.get_title()}".strip())
            if axes[0].get_legend_handles_labels()[0]:
                plots.legend(figure, columns=2 * len(shown))
            return figure

        self.diagram(name, panels([values[0], values[len(values) // 2], values[-1]]), title)
        if display.is_live():
            display.show_slider(lambda value: files.to_png(panels([value])), values, label)

    def check_answer(self, answer: Any, expected: Any, mistakes: Mapping[str, Any], atol: float = 1e-6) -> None:
        """Say whether an exercise's answer is right. ``mistakes`` maps a hint to what that mistake would give."""
        self.say(_feedback(answer, np.asarray(expected, float), mistakes, atol))

    def tests(self, claim: str = "", test: str = "", data: str = "") -> pd.DataFrame:
        """The tests so far whose claim, test and data contain these words."""
        rows = self._tests
        for column, words in {"claim": claim, "test": test, "data": data}.items():
            rows = rows[rows[column].str.contains(words, regex=False)]
        return rows

    def tested(self, claim: str, test: str = "", data: str = "") -> pd.Series:
        """The one row of ``tests`` with these words."""
        if len(rows := self.tests(claim, test, data)) != 1:
            raise KeyError(f"{len(rows)} tests match {claim!r}, {test!r} and {data!r}.")
        return rows.iloc[0]

    def confirm(self, words: str, *evidence: float | bool) -> None:
        """In the committed run, ``check`` some words of the prose against the results.

        Every truth value among the ``evidence`` must be true, and its numbers must round to the decimal numbers in
        ``words``, in their order.
        """
        if not self.committed_run:
            return
        truths = [one for one in evidence if isinstance(one, bool | np.bool)]
        numbers = [one for one in evidence if not isinstance(one, bool | np.bool)]
        stated = re.findall(r"\d+\.\d+", words)
        agree = len(stated) == len(numbers) and all(
            abs(float(text) - number) <= 0.501 * 0.1 ** len(text.partition(".")[2])
            for text, number in zip(stated, numbers, strict=True)
        )
        found = ", ".join(map(str, evidence))
        self.check(bool(evidence) and agree and all(truths), f'the text says "{words}", but the results are {found}.')


def _feedback(answer: Any, expected: np.ndarray, mistakes: Mapping[str, Any], atol: float) -> str:
    if answer is None or answer is Ellipsis:
        return "There is nothing to check yet: complete the function above, and run both cells again."
    answer = np.asarray(answer, float)
    if answer.shape != expected.shape:
        return f"The answer has the shape {answer.shape}, but it should have {expected.shape}."
    if np.isnan(answer).any():
        return "The answer holds NaN. Look for 0 / 0, or the logarithm of a negative number."
    if np.allclose(answer, expected, rtol=0, atol=atol):
        return "Correct."
    for hint, wrong in mistakes.items():
        if np.allclose(answer, np.asarray(wrong, float), rtol=0, atol=atol):
            return f"Not yet. {hint}"
    worst = np.unravel_index(np.abs(answer - expected).argmax(), answer.shape)
    place = f"Entry {list(map(int, worst))}" if worst else "It"
    return f"Not yet. {place} is {answer[worst]:.4g}, but it should be {expected[worst]:.4g}."
