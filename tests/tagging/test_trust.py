"""The verdicts, the report and the planted mistakes."""

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from mmlib.drawings import plots
from mmlib.drawings.files import to_png
from mmlib.tagging import trust
from mmlib.tagging.mistakes import spoil
from mmlib.tagging.trust import photo_precisions


def test_verdicts_tell_visible_tags_from_noise(simulated, notebook, held_out, judged):
    photos = simulated(200)
    given, scores, guess = held_out(photos)
    tags = judged(photos).set_index("tag")
    assert list(tags["verdict"][photos.vocabulary]) == ["mostly right"] * 5 + ["could be luck"]
    assert tags["AUC"]["noise"] == pytest.approx(100 * roc_auc_score(given[:, 5], scores[:, 5]))
    assert "better than that guess" in notebook.in_words(notebook.against_guess(given, scores, guess), 200, 200)
    band = trust.reliability(given, scores, notebook.BANDS).iloc[-1]
    exact = binomtest(round(band["given"] * band["pairs"] / 100), int(band["pairs"])).proportion_ci()
    assert (band["low"], band["high"]) == pytest.approx((100 * exact.low, 100 * exact.high))


@pytest.mark.parametrize("n", [3, 6, 30])
def test_pictures_that_say_nothing_get_an_honest_report(simulated, notebook, scored, listed, held_out, judged, n):
    photos = simulated(n, signal=0)
    (given, scores, guess), tags = held_out(photos), judged(photos)
    sentence = notebook.in_words(notebook.against_guess(given, scores, guess), len(given), n)
    assert "treat every suggestion as a guess" in sentence and f"only {n} tagged photos" in sentence
    assert set(tags["verdict"]) <= {"could be luck", "too few photos"}
    spoilt = notebook.run_all(photos).loc["planted"]
    assert trust.caught(photos.tags, spoilt["Y"], spoilt["belief"], notebook.LIMITS)["planted"].sum() > 0
    figure, (left, right) = plots.panels(1, 2)
    notebook.plot_tags(left, tags)
    notebook.plot_bands(right, trust.reliability(given, scores, notebook.BANDS))
    examples = notebook.examples(photos, listed(photos, scored(photos)))
    assert all(to_png(one).startswith(b"\x89PNG") for one in (figure, examples))


def test_ties_do_not_sink_the_guess():
    assert photo_precisions(np.eye(4, dtype=np.uint8), np.ones((4, 4))) == pytest.approx([1, 1 / 2, 1 / 3, 1 / 4])


def test_spoiling_plants_one_fault_a_photo_and_leaves_it_a_tag(tagged):
    Y = tagged[1]
    spoilt = spoil(Y, 0.1)
    assert ((spoilt > Y).sum(), (spoilt < Y).sum(), (spoilt != Y).sum(axis=1).max()) == (9, 9, 1)
    assert spoilt.any(axis=1).all()
