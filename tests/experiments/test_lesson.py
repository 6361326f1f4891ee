"""What a lesson adds to a chapter: checked prose, feedback on an exercise, galleries and the slider."""

import numpy as np
import pytest
from jupyter_client.manager import start_new_kernel
from PIL import Image

from mmlib.experiments.chapter import PUBLISHING
from mmlib.experiments.intervals import mean_estimate
from mmlib.experiments.lesson import Lesson


@pytest.fixture
def book(tmp_path):
    return Lesson("10_test", out=tmp_path)


@pytest.fixture
def committed(tmp_path, monkeypatch):
    monkeypatch.setenv(PUBLISHING, "1")
    return Lesson("10_test", data="benchmarks", out=tmp_path)


def test_prose_is_confirmed_by_numbers_that_round_to_it(committed):
    committed.confirm("gains 3.8 on Corel 5K and 0.049 on IAPR TC-12", 3.77, np.True_, np.float32(0.0488))


@pytest.mark.parametrize(
    "evidence", [(3.86, 1.7), (1.7, 3.8), (3.8,), (3.8, 1.7, False), (-3.8, 1.7), (np.nan, 1.7), ()]
)
def test_prose_that_the_results_contradict_fails_the_committed_run_alone(book, committed, evidence):
    book.confirm("gains 3.8 and 1.7", *evidence)
    with pytest.raises(AssertionError, match="gains 3.8 and 1.7"):
        committed.confirm("gains 3.8 and 1.7", *evidence)


def test_a_readers_run_says_that_the_prose_is_about_another(book, capsys):
    book.introduce()
    assert "use drawn scenes" in (said := capsys.readouterr().out) and "committed run" in said


def test_a_test_is_found_by_its_words_or_not_at_all(book):
    for data, values in {"Corel": [1, 2, 3], "Wiki": [4, 5, 6]}.items():
        book.claim("A (new) helps", mean_estimate(values), source="Thesis", data=data)
    assert book.tested("(new)", data="Wiki").measured == 5
    with pytest.raises(KeyError, match="2 tests match"):
        book.tested("helps")


@pytest.mark.parametrize(
    ("answer", "feedback"),
    [
        (..., "nothing to check yet"),
        ([1, 2], "shape (2,), but it should have (3,)"),
        ([1, np.nan, 3], "holds NaN"),
        ([-1, -2, -3], "Not yet. The sign is wrong."),
        ([1, 2.5, 3], "Entry [1] is 2.5, but it should be 2."),
        ([1, 2, 3], "Correct."),
    ],
)
def test_an_exercises_check_says_what_is_wrong(book, capsys, answer, feedback):
    book.check_answer(answer, [1, 2, 3], {"The sign is wrong.": [-1, -2, -3]})
    assert feedback in capsys.readouterr().out


def test_captions_without_pictures_make_no_figure(book):
    book.gallery("withheld", [None], ["a"], "Title")
    book.gallery("shown", [None, Image.new("RGB", (8, 8))], ["a", "b"], "Title")
    assert [file.name for file in book.folder.glob("*.png")] == ["shown.png"]


SLIDER = """
from mmlib.experiments.lesson import Lesson
drawn = []
def draw(ax, value):
    ax.plot([0, value])
    drawn.append(value)
Lesson("10_test", out=OUT).slider("lines", draw, range(5), "slope", "Lines")
"""
MOVE = """
import ipywidgets
(box,) = [one for one in ipywidgets.widgets.widget._instances.values() if isinstance(one, ipywidgets.VBox)]
slider, image = box.children
before, slider.value = image.value, 1
assert drawn[-1] == 1 and image.value != before
"""


def test_a_slider_follows_the_static_picture_in_a_live_kernel_alone(tmp_path):
    manager, client = start_new_kernel()

    def shown(code, live):
        messages = []
        reply = client.execute_interactive(code, allow_stdin=live, output_hook=messages.append, timeout=120)
        assert reply["content"]["status"] == "ok", reply["content"]
        bundles = (message["content"]["data"] for message in messages if message["msg_type"] == "display_data")
        return [kind for bundle in bundles for kind in bundle if kind != "text/plain"]

    try:
        code = SLIDER.replace("OUT", repr(str(tmp_path)))
        assert shown(code, live=False) == ["image/png"]
        assert shown(code, live=True) == ["image/png", "application/vnd.jupyter.widget-view+json"]
        shown(MOVE, live=True)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
