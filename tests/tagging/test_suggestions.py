"""Which changes reach the list, and in what order."""

from functools import partial

import numpy as np

from mmlib.tagging.suggestions import proposals, suggest


def test_planted_faults_reach_the_top_of_the_list(simulated, notebook, scored):
    photos = simulated(300, signal=5, untagged=40)
    busy = 40 + np.flatnonzero(photos.tags[40:, :5].sum(axis=1) > 1)
    missing, wrong = busy[photos.tags[busy, 0] == 1][:4], busy[photos.tags[busy, 1] == 0][-4:]
    photos.tags[missing, 0], photos.tags[wrong, 1] = 0, 1
    table = suggest(photos, scored(photos), notebook.LIMITS)
    assert list(table) == ["image", "tag", "score", "action"] and table["score"].is_monotonic_decreasing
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
