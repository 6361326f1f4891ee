"""The lasso and the coupled dictionaries, against notebook 05's plain form, optimality conditions and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.linear_model import Lasso as PeerLasso
from threadpoolctl import threadpool_limits

from mmlib.core.retrieval import unit_rows
from mmlib.models.retrieval import CoupledDictionary
from mmlib.models.retrieval.coupling import Coupling, starting_atoms
from mmlib.models.retrieval.lasso import TOLERANCE, Lasso, sparse_codes


def unit(rng, n, d, offset=0.0):
    return unit_rows(rng.normal(offset, size=(n, d))).astype(np.float32)


def worst_violation(samples, atoms, codes, sigma):
    """The lasso's optimality conditions, written out in float64."""
    samples, atoms, codes = (x.astype(float) for x in (samples, atoms, codes))
    gradient = 2 * (codes @ atoms - samples) @ atoms.T
    return np.where(codes != 0, np.abs(gradient + sigma * np.sign(codes)), np.abs(gradient) - sigma).max() / 2


@pytest.mark.parametrize(
    ("d", "k", "sigma", "offset"),
    [
        (200, 60, 0.01, 0),
        (200, 60, 0.3, 0),
        (10, 210, 0.01, 2),
        (128, 210, 0.01, 1),
        (60, 150, 0.001, 0),
        (3, 1, 0.1, 0),
    ],
)
def test_codes_meet_the_optimality_conditions(rng, d, k, sigma, offset):
    samples, atoms = unit(rng, 60, d, offset), unit(rng, k, d, offset)
    assert worst_violation(samples, atoms, sparse_codes(samples, atoms, sigma), sigma) < 1.5 * TOLERANCE


@given(st.integers(0, 10**6), st.integers(1, 50), st.integers(1, 70), st.sampled_from([0.003, 0.03, 0.5, 3.0]))
def test_repeated_opposite_and_zero_atoms_are_solved(seed, d, k, sigma):
    rng = np.random.default_rng(seed)
    atoms = unit(rng, k, d, rng.integers(3))
    atoms = np.vstack([atoms, atoms[:2], -atoms[:1], 0 * atoms[:1]])
    samples = np.vstack([unit(rng, 6, d), atoms[:1], 0 * atoms[:1]])
    codes = sparse_codes(samples, atoms, sigma)
    assert worst_violation(samples, atoms, codes, sigma) < 1.5 * TOLERANCE
    assert not codes[-1].any() and not codes[:, -1].any()


@pytest.mark.parametrize("sigma", [0.01, 0.2])
def test_codes_equal_scikit_learns(rng, sigma):
    samples, atoms = unit(rng, 10, 100), unit(rng, 50, 100)
    peer = PeerLasso(sigma / 200, fit_intercept=False, tol=1e-10).fit(atoms.T.astype(float), samples.T.astype(float))
    np.testing.assert_allclose(sparse_codes(samples, atoms, sigma), peer.coef_, atol=2e-4)


def test_stopping_early_is_never_worse_than_the_start(rng):
    samples, atoms = unit(rng, 40, 60, 1).astype(float), unit(rng, 120, 60, 1).astype(float)
    start = sparse_codes(samples, atoms, 0.0021)
    codes = Lasso(atoms @ atoms.T, 0.002).solve(samples @ atoms.T, start, max_iter=10)
    before, after = (np.square(samples - A @ atoms).sum(axis=1) + 0.002 * np.abs(A).sum(axis=1) for A in (start, codes))
    assert np.all(after <= before + 1e-6) and after.sum() < before.sum()


def test_codes_do_not_depend_on_the_threads(rng):
    samples, atoms = unit(rng, 600, 50), unit(rng, 45, 50)
    found = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            found.append(sparse_codes(samples, atoms, 0.02))
    np.testing.assert_allclose(*found, atol=1e-3)


@pytest.fixture
def sides(rng):
    hidden = rng.normal(size=(70, 4))
    return [unit_rows(hidden @ rng.normal(size=(4, d)) + rng.normal(size=(70, d))).astype("f4") for d in (50, 6)]


def first(sides, k):
    return [unit_rows(side[:k]) for side in sides]


@pytest.mark.parametrize("gamma", [1e-4, 0.3])
def test_the_dictionaries_equal_the_plain_form(plain, sides, gamma):
    model = CoupledDictionary(n_atoms=5, sigma=0.1, gamma=gamma).learn_atoms(*sides)
    atoms = plain(5).learn_dictionaries(sides, starting_atoms(sides, 5, np.random.RandomState(0)), 0.1, gamma)
    np.testing.assert_allclose(np.hstack([model.image_atoms_, model.text_atoms_]), np.hstack(atoms), atol=1e-3)


def test_rounding_does_not_choose_between_equal_texts(sides, rng):
    X, T = sides[0], sides[1][rng.integers(8, size=70)]
    fits = [
        CoupledDictionary(n_atoms=30, sigma=0.1).learn_atoms(X, T + size * rng.normal(size=T.shape))
        for size in (0, 1e-7)
    ]
    np.testing.assert_allclose(*(fit.text_atoms_ for fit in fits), atol=0.01)


def literal_objective(state):
    (V, T), (D_V, D_T), (A_V, A_T), (M_1, M_2) = (
        [x.astype(float) for x in pair] for pair in (state.samples, state.atoms, state.codes, state.maps)
    )
    rebuilt = np.sum((V - A_V @ D_V) ** 2) + np.sum((T - A_T @ D_T) ** 2)
    coupled = np.sum((A_V - A_T @ M_1) ** 2) + np.sum((A_T - A_V @ M_2) ** 2)
    sparse, small = np.abs(A_V).sum() + np.abs(A_T).sum(), np.sum(M_1**2) + np.sum(M_2**2)
    return rebuilt + state.sigma * sparse + state.gamma * coupled + state.mu * small


@pytest.mark.parametrize("gamma", [0, 1e-4, 1.0])
@pytest.mark.parametrize("k", [8, 45])
def test_no_step_raises_the_objective(sides, gamma, k):
    state = Coupling(sides, first(sides, k), 0.01, gamma, 1e-3)
    values = [literal_objective(state)]
    for _ in range(6):
        for step in (state.update_codes, state.update_atoms, state.update_map):
            for side in (0, 1):
                step(side)
                values.append(literal_objective(state))
    assert np.diff(values).max() < 1e-5 and values[-1] < values[2]
    assert state.objective() == pytest.approx(values[-1], rel=1e-5)
    assert max(np.linalg.norm(atoms, axis=1).max() for atoms in state.atoms) <= 1 + 1e-6


def test_the_code_step_is_a_lasso_on_the_data_stacked_with_both_coupling_terms(sides):
    state = Coupling(sides, first(sides, 8), 0.05, 0.5, 1e-3)
    state.round()
    state.update_codes(0)
    root, other, (forward, back) = np.sqrt(0.5), state.codes[1], state.maps
    data = np.hstack([sides[0], root * other @ forward, root * other])
    atoms = np.hstack([state.atoms[0], root * np.eye(8), root * back])
    assert worst_violation(data, atoms, state.codes[0], 0.05) < TOLERANCE
    assert worst_violation(data[:, :-8], atoms[:, :-8], state.codes[0], 0.05) > 0.01  # with one term, as printed


def test_atom_steps_reach_a_general_optimisers_minimum(sides):
    state = Coupling(sides, first(sides, 4), 0.05, 0, 1e-3)
    state.update_codes(1)
    codes, start = state.codes[1].astype(float), state.atoms[1].astype(float).ravel()
    for _ in range(100):
        state.update_atoms(1)

    def loss(flat):
        return np.sum((sides[1] - codes @ flat.reshape(4, 6)) ** 2)

    inside = {"type": "ineq", "fun": lambda flat: 1 - np.sum(flat.reshape(4, 6) ** 2, axis=1)}
    assert loss(state.atoms[1]) == pytest.approx(minimize(loss, start, constraints=inside, tol=1e-10).fun, rel=1e-5)


def test_fifty_rounds_with_a_dead_atom_stay_bounded(sides):
    for side in sides:
        side[0] = 0
    state = Coupling(sides, first(sides, 10), 0.01, 1e-4, 1e-3)
    history = [state.round() for _ in range(50)]
    assert not state.codes[0][:, 0].any() and np.diff(history).max() < 1e-5
    assert max(np.abs(matrix).max() for matrix in state.maps) < 2


def test_training_pairs_are_coded_as_queries_are(sides, rng):
    classes = rng.integers(3, size=70)
    model = CoupledDictionary("simple", 12, gamma=1.0).fit(*sides, classes)
    codes = [model.encode_images(sides[0]), model.encode_texts(sides[1])]
    assert worst_violation(sides[0], model.image_atoms_, codes[0], model.sigma) < TOLERANCE
    np.testing.assert_allclose(model.new_mapping().fit(*codes, classes).text_weights_, model.mapping_.text_weights_)


def test_the_scale_of_a_sample_does_not_matter(sides, rng):
    model = CoupledDictionary(n_atoms=12).fit(*sides, rng.integers(3, size=70))
    for scale in (1e-25, 1e25):
        np.testing.assert_allclose(model.project_images(scale * sides[0]), model.project_images(sides[0]), atol=1e-4)


def test_nearly_equal_atoms_are_chosen_whatever_the_other_rows(rng):
    atoms = unit_rows(np.repeat(unit(rng, 30, 33, 1), 7, axis=0) + np.float32(1e-6) * unit(rng, 210, 33))
    samples = unit(rng, 50, 33, 1)
    alone = np.vstack([sparse_codes(sample[None], atoms, 0.01) for sample in samples])
    np.testing.assert_allclose(sparse_codes(samples, atoms, 0.01), alone, atol=1e-5)
