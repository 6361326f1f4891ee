"""The measures, the protocol and the tables of notebook 02."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import jaccard_score

from mmlib import CorrCTM, CorrLDA, SLDABin
from mmlib.core.coherence import frequent_pairs, hellinger_neighbours, out_of_place, recalled, tag_overlap
from mmlib.core.errors import DataError
from mmlib.core.locations import BOOK
from mmlib.core.perplexity import hold_out, surprise


@pytest.fixture
def notebook(chapter):
    return chapter(2, seeds=2)


@pytest.fixture
def undrawn(toy):
    """Data that gets the full grids."""
    return replace(toy, drawn=False)


def committed(name):
    return pd.read_csv(BOOK / "figures" / "02_topic_models" / f"{name}.csv")


def perplexity(notebook, model, train, scored, of):
    runs = pd.DataFrame([{"model": model} | notebook.trial(model, 0, *train, scored[0])])
    return notebook.estimates(runs, scored[1], 5)[f"{of} perplexity"].value


@pytest.mark.parametrize("constant", [1 / 12, 0.5])
def test_a_constant_predictor_scores_the_vocabulary_size_in_both_families(constant, tagged):
    np.testing.assert_allclose(np.exp(surprise(np.full((90, 12), constant), tagged[1])), 12)


def test_word_perplexity_is_the_geometric_mean_over_all_test_words(notebook, tagged):
    X, Y = tagged
    Y[-1] = 0
    chances = SLDABin(4).fit(X[:60], Y[:60]).decision_function(X[60:])
    expected = np.exp(-np.log(chances / chances.sum(axis=1, keepdims=True))[Y[60:] == 1].mean())
    assert perplexity(notebook, SLDABin(4), (X[:60], Y[:60]), (X[60:], Y[60:]), "word") == pytest.approx(expected)


def test_feature_perplexity_scores_tokens_that_inference_did_not_see(notebook, rng):
    """On pure noise nothing beats the uniform guess, unless the scored tokens leak."""
    X, Y = rng.poisson(0.3, (400, 30)).astype(np.float32), rng.random((400, 6)) < 0.4
    seen, held = hold_out(X)
    assert (seen + held == X).all() and seen.min() == 0 and 0.08 < held.sum() / X.sum() < 0.12
    images = X, Y.astype(np.uint8)
    model = CorrLDA(20, start_iter=100).fit(*images)
    leaked = surprise(model.codeword_probabilities(X), held)
    assert np.exp(np.average(leaked, weights=held.sum(axis=1))) < 28
    assert perplexity(notebook, model, images, images, "feature") > 29


def test_pairs_are_ordered_and_counted_once():
    pairs = frequent_pairs(np.array([[1, 1, 0], [1, 0, 0], [1, 0, 0], [1, 0, 1], [0, 0, 1]]), 0.25)
    assert np.argwhere(pairs).tolist() == [[1, 0], [2, 0]]  # a quarter exactly is not enough
    for topics in ([[0, 1]], [[0, 1], [0, 1], [1, 2]]):
        assert recalled(pairs, np.array(topics)).tolist() == [True, False]


def test_a_word_is_out_of_place_if_it_never_meets_a_true_tag():
    training, truth = np.array([[1, 1, 0, 0], [0, 0, 1, 0]]), np.array([[1, 0, 0, 1], [0, 0, 0, 0]])
    np.testing.assert_equal(out_of_place(np.ones((2, 4)), truth, training), [0.25, np.nan])


def test_neighbours_and_their_overlap(rng, tagged):
    shares, tags = rng.dirichlet(np.ones(5), 90), tagged[1]
    found = hellinger_neighbours(shares[10:], shares[:10], 3)
    assert (found == np.argsort(-np.sqrt(shares[:10]) @ np.sqrt(shares[10:]).T, axis=1)[:, :3]).all()
    expected = np.mean([jaccard_score(tags[0], tags[10 + row]) for row in found[0]])
    assert tag_overlap(tags[:10], tags[10:][found])[0] == pytest.approx(expected)


def test_following_a_run_ends_where_a_fit_does(notebook, tagged):
    X, Y = tagged
    _, followed = notebook.follow(CorrCTM(4), 1, X, Y, np.arange(60), np.arange(60, 90), [1, 3])
    fitted = notebook.trial(CorrCTM(4, n_iter=3), 1, X[:60], Y[:60], X[60:])
    np.testing.assert_array_equal(followed["scores"], fitted["scores"])
    direct = CorrCTM(4, n_iter=3, random_state=1).fit(X[:60], Y[:60])
    np.testing.assert_array_equal(fitted["scores"], direct.decision_function(X[60:]))


def test_test_tags_reach_neither_the_choice_nor_the_predictions(notebook, undrawn):
    shuffled = replace(undrawn, test=replace(undrawn.test, tags=undrawn.test.tags[::-1, ::-1].copy()))
    notebook.USUAL_K, notebook.TOPIC_LADDER = 2, [2, 12]
    one, other = (
        notebook.run_trials(data, notebook.tuned(data, ["corrCTM", "sLDA-bin"])) for data in (undrawn, shuffled)
    )
    assert [model.n_topics for model in [*one["model"], *other["model"]]] == [12] * 8
    np.testing.assert_array_equal(one["score"], other["score"])
    np.testing.assert_array_equal(np.stack(one["scores"]), np.stack(other["scores"]))


def test_a_method_without_topics_is_scored_but_has_no_perplexity(chapter, toy):
    notebook = chapter(2, seeds=1)
    notebook.METHODS |= {"Ridge": [Ridge(1e9), Ridge(1.0)], "Few": CorrLDA(3)}
    chosen = notebook.tuned(toy, ["Ridge", "Few"])
    assert chosen["model"][0].alpha == 1
    rows = notebook.score_rows(toy, notebook.run_trials(toy, chosen))
    assert rows[["method", "K"]].to_numpy().tolist() == [["Ridge", ""], ["Few", "3"]]
    assert list(notebook.at_every_k(toy, chosen).index) == [("Few", 10), ("Few", 20), ("Few", 30)]


def test_the_committed_effects_are_the_differences_of_the_committed_tables():
    """Each margin is what the rounding of its table can explain."""
    claims = committed("claims").query("data == 'LabelMe'")

    def effect(start):
        (measured,) = claims.loc[claims["claim"].str.startswith(start), "measured"]
        return measured

    F1, pairs, curves = (committed(name).query("data == 'LabelMe'") for name in ("table_2_4", "table_2_2", "fig_2_5"))
    F1, pairs = F1.set_index("method")["F1"], pairs.set_index("method")["recalled"]
    curves = curves.pivot(index="topics", columns="method", values="perplexity")

    lead = (F1["sLDA-bin"] + F1["sCTM-bin"] - F1["corrLDA"] - F1["corrCTM"]) / 2
    assert effect("On uniform scenes") == pytest.approx(lead, abs=0.11)
    lower = 100 * (1 - curves["corrCTM"] / curves["corrLDA"]).mean()
    assert effect("corrCTM predicts an image's words") == pytest.approx(lower, abs=0.1)
    rise = 100 * (curves.iloc[-1] / curves.iloc[1] - 1)[["sLDA-bin", "sCTM-bin"]].mean()
    assert effect("Regression models overfit") == pytest.approx(rise, abs=0.1)
    assert effect("corrCTM's topics hold") == pytest.approx(pairs["corrCTM"] - pairs["corrLDA"], abs=0.11)


def test_data_without_counts_is_refused(notebook, toy):
    with pytest.raises(DataError, match="codeword counts"):
        notebook.tuned(replace(toy, counts=None), ["corrLDA"])


def test_the_published_scores_cannot_be_per_label(notebook):
    assert (committed("published_caps")["above the cap"] == "yes").sum() == 9
    assert notebook.published_lead("Corel 5K", "corrCTM", "F1") == "+2.03"
    assert notebook.published_lead("Toy", "corrCTM", "F1") == ""
