"""Which changes reach the list, and in what order."""

from functools import partial

import numpy as np

from mmlib.tagging.suggestions import proposals, suggest


def test_planted_faults_reach_the_top_of_the_list(simulated, listed, scored):
    photos = simulated(300, signal=5, untagged=40)
    busy = 40 + np.flatnonzero(photos.tags[40:, :5].sum(axis=1) > 1)
    missing, wrong = busy[photos.tags[busy, 0] == 1][:4], busy[photos.tags[busy, 1] == 0][-4:]
    photos.tags[missing, 0], photos.tags[wrong, 1] = 0, 1
    table = listed(photos, scored(photos))
    assert list(table) == ["image", "tag", "score", "action", "verdict"] and table["score"].is_monotonic_decreasing
    assert set(photos.ids[:40]) <= set(table["image"])
    tagged = table[table["image"].isin(photos.ids[40:])]
    assert set(tagged.query("action == 'add' and tag == 'NA'")["image"][:4]) == set(photos.ids[missing])
    flagged = tagged.query("action == 'review' and tag == '007'")["image"]
    assert len(set(flagged[:3]) & set(photos.ids[wrong])) == 3


def test_which_pairs_are_proposed(notebook):
    propose = partial(proposals, limits=notebook.LIMITS)
    tags = np.array([[0] * 7, [0] * 7, [1, 1, 0, 0, 0, 0, 0]], np.uint8)
    scores = np.array([[0.01, 0.02, 0, 0, 0, 0, 0], [0.99] * 6 + [0.4], [0.95, 0.3, 0.1, 0.4, 0.3, 0.2, 0.01]])
    add, review = propose(tags, scores)
    assert [list(np.flatnonzero(row)) for row in add] == [[1], [0, 1, 2, 3, 4, 5], [3, 4, 5]]
    assert not review.any()  # no other photo has these tags
    assert np.argwhere(propose(tags[[2, 2]], scores[[2, 1]])[1]).tolist() == [[0, 1]]
    given = np.ones((20, 1), np.uint8)
    assert np.flatnonzero(propose(given, 1 - np.linspace(0, 0.08, 20)[:, None])[1]).tolist() == [18, 19]
    assert not propose(given, 1 - np.linspace(0, 0.01, 20)[:, None])[1].any()


def test_a_tag_that_cannot_be_learnt_is_held_back(simulated, notebook, scored, judged):
    photos = simulated(300, untagged=100)
    verdicts = judged(photos).set_index("tag")["verdict"].loc[photos.vocabulary].to_numpy()
    scores = scored(photos)
    assert (suggest(photos, scores, notebook.LIMITS, verdicts)["tag"] == "noise").sum() > 50
    table = suggest(photos, notebook.hold_back(scores, photos.tags, verdicts), notebook.LIMITS, verdicts)
    assert set(table["tag"]) == set(photos.vocabulary) - {"noise"} and set(table["verdict"]) == {"mostly right"}
    assert suggest(photos, notebook.hold_back(scores, photos.tags, verdicts[[5] * 6]), notebook.LIMITS, verdicts).empty
