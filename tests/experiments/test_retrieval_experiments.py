"""Chapter 5's protocol: what becomes text and keywords, and that test pairs never reach a choice."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone

import mmlib
from mmlib.core.errors import DataError
from mmlib.datasets.pairs import keyword_pairs, retrieval_pairs
from mmlib.experiments import tables
from mmlib.models.kernel import KernelRetrieval
from mmlib.models.retrieval import CoupledDictionary
from mmlib.models.retrieval.sharing import Matches, atom_settings, fit_retrievers, query_aps


@pytest.fixture
def pairs(toy):
    """Made of tags and one narrow descriptor, which needs no kernel map."""
    return retrieval_pairs(toy, kernel_map=None)


def small_plan(notebook, pairs):
    plan = notebook.planned(pairs, "5.2", thesis_atoms=8, after_pca=["PLS", "CCA"])
    plan.sizes = [4, 8]
    return plan


def with_other_test_pairs(pairs, rng):
    held, X, T, Y = pairs.splits[0][1], pairs.X.copy(), pairs.T.copy(), pairs.Y.copy()
    X[held], T[held], Y[held] = 3 * X[held] + 1, rng.permutation(T[held]), rng.permutation(Y[held])
    return replace(pairs, X=X, T=T, Y=Y)


def choices(runs):
    runs = runs.dropna(subset="score")
    return [(run.method, run.model.get_params(), run.score) for run in runs.itertuples()]


def test_keywords_are_the_commonest_training_tags_and_the_text_is_the_rest(toy, pairs):
    counts = dict(zip(toy.vocabulary, toy.train.tags.sum(axis=0), strict=True))
    assert sorted(pairs.keywords + pairs.words) == sorted(toy.vocabulary)
    assert min(map(counts.get, pairs.keywords)) >= max(map(counts.get, pairs.words))
    assert pairs.Y[np.concatenate(pairs.splits[0])].any(axis=1).all()
    assert "the 6 commonest tags" in pairs.describe() and "6 other tags" in pairs.describe()


def test_too_little_data_is_refused(toy):
    with pytest.raises(DataError, match="needs 8 training"):
        keyword_pairs(replace(toy, train=toy.train.take(slice(5))), kernel_map=None)


def test_a_draw_has_as_many_of_each_class_and_tests_on_the_rest(chapter):
    class_draw, category = chapter(5).class_draw, np.repeat([0, 1, 2], [20, 30, 40])
    fit, held = class_draw(category, 0, per_class=10)
    assert np.bincount(category[fit]).tolist() == [10] * 3 and sorted([*fit, *held]) == list(range(90))
    assert set(fit) != set(class_draw(category, 1, per_class=10)[0])


def test_shared_fits_give_what_separate_fits_give(pairs):
    train, (X, T, Y) = ([side[rows] for side in (pairs.X, pairs.T, pairs.Y)] for rows in pairs.splits[0])
    models = [CoupledDictionary("simple", 8), CoupledDictionary("advanced", 8), CoupledDictionary("advanced", 8, 0.3)]
    models.append(KernelRetrieval("euclidean", "euclidean"))  # which does not compare by cosine
    shared = [query_aps(Matches(*fitted).similarity(), Y).mean() for fitted in fit_retrievers(models, *train, X, T)]
    assert shared == pytest.approx([clone(model).fit(*train).score(X, T, Y) for model in models], abs=1e-4)


def test_test_pairs_never_reach_a_choice(chapter, pairs, rng):
    notebook = chapter(5)
    plans = [small_plan(notebook, one) for one in (pairs, with_other_test_pairs(pairs, rng))]
    first, second = map(notebook.compare, plans)
    assert choices(first) == choices(second) and len(choices(first)) == len(notebook.METHODS)
    assert not np.allclose(*(runs["matches"][0].similarity() for runs in (first, second)))


def test_the_two_schemes_share_their_dictionary_and_each_draw_has_its_own_folds(chapter, pairs):
    notebook = chapter(5)
    plan = small_plan(notebook, pairs)
    plan.splits = dict.fromkeys(range(3), pairs.splits[0])
    chosen = notebook.tuned(notebook.validate, plan, notebook.METHODS).set_index(["method", "draw"])
    for draw in plan.splits:
        assert atom_settings(chosen["model"]["Simple", draw]) == atom_settings(chosen["model"]["Advanced", draw])
    assert chosen["score"]["Ridge"].nunique() == 3


def test_test_pairs_never_reach_a_choice_of_annotator(chapter, pairs, rng):
    notebook = chapter(5)
    plans = [small_plan(notebook, one) for one in (pairs, with_other_test_pairs(pairs, rng))]
    first, second = (notebook.compare_keywords(plan, 2) for plan in plans)
    assert choices(first) == choices(second)
    assert first.query("method == 'Multi-kernel SVM'")["input"].tolist() == ["image + text"]
    assert not np.allclose(*(runs["images"].iloc[-1] for runs in (first, second)))


def test_a_readers_method_is_tuned_and_scored_like_a_plain_fit(chapter, pairs):
    line = 'from sklearn.cross_decomposition import PLSSVD\nMETHODS["Mine"] = candidates(PLSSVD(), n_components=[2, 4])'
    notebook = chapter(5, line, seed=3)
    plan = small_plan(notebook, pairs)
    runs = notebook.compare(plan).query("method == 'Mine'")
    assert runs["candidates"].tolist() == [2]

    fit, held = pairs.splits[0]
    images, texts = clone(runs["model"].item()).fit(pairs.X[fit], pairs.T[fit]).transform(pairs.X[held], pairs.T[held])
    expected = query_aps(notebook.cosine(images, texts), pairs.Y[held]).mean(axis=1)
    found = notebook.map_on_test(plan, runs, "method").loc["Mine"]
    assert [found[way].value for way in notebook.DIRECTIONS] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["table_5_2", "table_5_3"])
def test_published_averages_match_their_columns(name):
    table = tables.published(name)
    np.testing.assert_allclose(table["Average"], table[["Img2Text", "Text2Img"]].mean(axis=1), atol=1e-4)


@pytest.mark.benchmark
@pytest.mark.parametrize("name", ["CCA", "LCFS"])
def test_wiki_baselines_land_near_the_thesis(chapter, name):
    notebook = chapter(5)
    plan = notebook.planned(notebook.pairs_of(mmlib.load("wiki")), "5.3", thesis_atoms=210, redraw=True)
    assert [len(rows) for rows in plan.splits[0]] == [1300, 1566]
    table = notebook.cases({name: notebook.as_printed(plan)[name]}, draw=plan.splits)
    found = notebook.map_on_test(plan, notebook.run_trials(notebook.trial, plan, table), "method")
    published = tables.published("table_5_3").set_index("method")["Average"][name]
    assert found["Average"][name].value == pytest.approx(published, abs=0.015)
