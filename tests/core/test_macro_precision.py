"""Macro average precision, and metrics on data frames."""

import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import average_precision_score

from mmlib.core.metrics import annotation_scores, macro_average_precision


@pytest.mark.parametrize("decimals", [0, 8], ids=["ties", "no ties"])
def test_it_equals_scikit_learns_over_the_tags_that_occur(tagged, rng, decimals):
    Y = tagged[1]
    scores = (Y + rng.normal(size=Y.shape)).round(decimals)
    assert macro_average_precision(Y, scores) == pytest.approx(average_precision_score(Y, scores), abs=1e-12)
    Y[:, 0] = 0
    expected = average_precision_score(Y[:, 1:], scores[:, 1:])
    assert macro_average_precision(sparse.csr_array(Y), scores) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("metric", [annotation_scores, macro_average_precision])
def test_frames_must_agree_on_the_order_of_tags(tagged, metric):
    Y = pd.DataFrame(tagged[1], columns=list("abcdefghijkl"))
    assert metric(Y, Y) == metric(tagged[1], tagged[1])
    with pytest.raises(ValueError, match="column 'l' where 'a' belongs"):
        metric(Y, Y.iloc[:, ::-1])
