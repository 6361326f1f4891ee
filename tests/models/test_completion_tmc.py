"""TMC against the plain form of notebook 04, finite differences and SciPy's non-negative least squares."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse

from mmlib.models.completion import tmc_objective
from mmlib.models.completion.nonnegative import nonnegative_minimum
from mmlib.models.completion.tmc import TMC
from mmlib.models.completion.tmc_objective import Objective


def small(seed, scale=1.0):
    """An objective on 11 images, 4 tags and 3 features, with a T and a w."""
    rng = np.random.default_rng(seed)
    V, observed = scale * rng.normal(size=(11, 3)), (rng.random((11, 4)) < 0.4).astype(np.uint8)
    objective = Objective(V, observed, rng.uniform(0.1, 1, (11, 4)), eta=0.3, lam=0.7, mu=0.2, gamma=0.1)
    return objective, observed.astype(float), rng.uniform(0.1, 1, (11, 4)), rng.random(3)


def in_plain_form(plain, objective, observed, T, w):
    """The value and the gradient, at the weights of ``small``."""
    return plain(4).tmc_objective(
        np.r_[T.ravel(), w], objective.V, observed, objective.Z, 0.3 * 11, 0.7 * 11, 0.2, 0.1 / 11
    )


@given(seed=st.integers(0, 1000))
def test_the_objective_equals_the_plain_form(plain, seed):
    objective, observed, T, w = small(seed)
    T[T < 0.5] = 0
    assert objective(objective.at(T, w)) == pytest.approx(in_plain_form(plain, objective, observed, T, w)[0], rel=1e-10)


@given(seed=st.integers(0, 1000))
def test_both_gradients_pass_finite_differences(plain, seed):
    objective, observed, T, w = small(seed)
    stiffness = np.arange(1.0, 5)
    gradient = (2 * objective.Z + stiffness) * T - objective.drive(objective.at(T, w), stiffness)
    numeric = optimize.approx_fprime(
        np.r_[T.ravel(), w], lambda x: in_plain_form(plain, objective, observed, x[:-3], x[-3:])[0], 1e-7
    )
    np.testing.assert_allclose(gradient.ravel(), numeric[:-3], atol=1e-4)
    np.testing.assert_allclose(in_plain_form(plain, objective, observed, T, w)[1], numeric, atol=1e-4)


def test_the_feature_weights_minimise_the_plain_form(plain):
    objective, observed, T, w = small(3)
    best = optimize.minimize(lambda w: in_plain_form(plain, objective, observed, T, w)[0], w, bounds=[(0, None)] * 3).x
    assert best.max() > 0
    np.testing.assert_allclose(objective.best_w(objective.at(T, w)).w, best, atol=1e-3)


def test_a_residual_of_one_costs_its_penalty():
    objective = Objective(np.ones((1, 1)), np.ones((1, 1), np.uint8), np.full((1, 1), 0.25), 0, 0, 0, 0)
    assert objective(objective.at(np.zeros((1, 1)), np.zeros(1))) == 0.25


@pytest.mark.parametrize("scale", [1, 10])
def test_descent_reaches_a_stationary_point_without_rising(scale):
    objective, observed, _, w = small(0, scale)
    model = TMC(max_iter=400, tol=1e-9)
    at = model._descend(objective, objective.at(observed, w))
    T = sparse.vstack(at.T).toarray()
    gradient = 2 * objective.Z * T - objective.drive(at, np.zeros(4))
    assert np.all(np.diff(model.history_) < 0) and len(model.history_) > 5
    assert np.abs(np.minimum(gradient, T)).max() < 0.02


def test_the_printed_step_size_overshoots():
    objective, T, _, w = small(0, scale=10)
    values = [objective(objective.at(T, w))]
    for t in (1, 2, 3, 4):
        T = np.maximum(T - (2 * objective.Z * T - objective.drive(objective.at(T, w), np.zeros(4))) / t, 0)
        values.append(objective(objective.at(T, w)))
    assert max(values) > 1e3 * values[0]


@pytest.mark.parametrize("settings", [{}, {"reweight": True}, {"visual": 100, "cooccurrence": 0, "sparsity": 0}])
def test_the_fitted_objective_never_rises(tagged, settings):
    history = TMC(**settings).fit(*tagged).history_
    assert len(history) > 2 and np.all(np.diff(history) < 0)


def test_constant_penalties_give_the_plain_model(tagged):
    X, Y = tagged
    np.testing.assert_array_equal(TMC().fit(X, Y, np.ones(Y.shape)).completed_, TMC().fit(X, Y).completed_)


def test_blocks_do_not_change_the_result(tagged, monkeypatch):
    whole = TMC().fit(*tagged).completed_
    monkeypatch.setattr(tmc_objective, "_BLOCK", 16)
    np.testing.assert_allclose(TMC().fit(*tagged).completed_, whole, atol=1e-3)


def test_an_entry_with_a_small_penalty_gives_way(tagged):
    X, Y = tagged
    plain = TMC().fit(X, Y).completed_
    i, j = np.unravel_index(np.where(Y, plain, np.inf).argmin(), Y.shape)
    Z = np.ones(Y.shape)
    Z[i, j] = 0.01
    assert TMC().fit(X, Y, Z).completed_[i, j] < plain[i, j] - 0.2


def test_a_small_penalty_lifts_an_unassigned_tag_even_where_sparsity_keeps_it_at_zero(tagged):
    X, Y = tagged
    plain = TMC().fit(X, Y).completed_
    i, j = np.unravel_index(np.where(plain < 0, plain, -np.inf).argmax(), Y.shape)
    Z = np.ones(Y.shape)
    Z[i, j] = 0.1
    assert plain[i, j] + 0.1 < TMC().fit(X, Y, Z).completed_[i, j] < 0


@given(st.integers(0, 1000))
def test_coordinate_descent_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    A, y = rng.normal(size=(30, 6)), rng.normal(size=30)
    (found,), best = nonnegative_minimum(A.T @ A, (A.T @ y)[None]), optimize.nnls(A, y)[0]
    np.testing.assert_allclose(found, best + A.T @ (y - A @ best), atol=0.01)


def test_a_new_image_minimises_its_row_of_the_visual_term(tagged):
    X, Y = tagged
    model = TMC(shrinkage=0).fit(X[:80], Y[:80])
    V = model._directions(X.astype(np.float32))
    expected = optimize.nnls(np.maximum(model.completed_, 0), V[:80] * model.feature_weights_ @ V[85])[0]
    np.testing.assert_allclose(np.maximum(model.decision_function(X[[85]])[0], 0), expected, atol=0.01)


def test_a_training_image_completed_as_a_new_one_gets_its_own_row(tagged):
    X, Y = tagged
    model = TMC(cooccurrence=1, tol=1e-8, max_iter=200).fit(X, Y)
    np.testing.assert_allclose(model.complete(X, Y).clip(0), model.completed_.clip(0), atol=0.02)


@pytest.mark.parametrize("setting", [{"visual": 0}, {"sparsity": -1}, {"max_iter": 0}, {"shrinkage": np.nan}])
def test_bad_settings_are_refused_by_name(tagged, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        TMC(**setting).fit(*tagged)
