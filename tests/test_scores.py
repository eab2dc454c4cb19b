import tracemalloc

import numpy as np
import pytest
from helpers import hat_diagonal, heavy_rows
from hypothesis import given
from hypothesis import strategies as st

import frugalfit as ff
from frugalfit.geometry import find_basis, lewis
from frugalfit.pool import ArrayPool

X = heavy_rows(3000, 6)
ONE_HOT = np.eye(3)[np.arange(3000) % 3]
ROTATION = np.linalg.qr(np.random.default_rng(0).standard_normal((6, 6)))[0]
SINGLE = X.astype(np.float32)

SAME_SPAN = {
    "plain": (X, X, 1e-10),
    "wild units": (X * np.logspace(-60, 60, 6), X, 1e-10),
    "condition 1e5": (X * np.logspace(0, 5, 6) @ ROTATION, X, 1e-7),
    "condition 1e10": (X * np.logspace(0, 10, 6) @ ROTATION, X, 1e-3),
    "dependent": (np.c_[X, X[:, 0] - 2 * X[:, 1], ONE_HOT, np.ones(3000)], np.c_[X, ONE_HOT], 1e-9),
    "zero column": (np.c_[X, np.zeros(3000)], X, 1e-10),
    "float32 dependent": (np.c_[SINGLE, SINGLE[:, 0] + SINGLE[:, 1]], X, 1e-4),
    "integers": (np.round(9 * X).astype(int) * 10**9, np.round(9 * X), 1e-10),
}


@pytest.mark.parametrize("case", SAME_SPAN)
def test_leverage_depends_only_on_the_span(case):
    awkward, clean, tolerance = SAME_SPAN[case]
    np.testing.assert_allclose(ff.leverage_scores(awkward), hat_diagonal(clean), rtol=tolerance, atol=1e-18)


def test_wide_matrices_use_their_triangular_shortcut_correctly():
    wide = heavy_rows(1500, 200)
    np.testing.assert_allclose(ff.leverage_scores(wide), hat_diagonal(wide), rtol=1e-9)


@pytest.mark.parametrize("offset", [0, 1e3, 1.7e9])
def test_basis_with_an_intercept_is_orthonormal_despite_offsets_and_constants(offset):
    moved = np.c_[np.round(X * 64) / 64 + offset, np.full(3000, 0.1), ONE_HOT]
    z = find_basis(ArrayPool(moved), intercept=True).coordinates(moved)
    np.testing.assert_allclose(z.T @ z / 3000, np.eye(9), atol=1e-8)
    assert np.all(z[:, 0] == 1)


@pytest.mark.parametrize("p", [1, 1.5, 3, 4, 10, 50])
def test_lewis_weights_are_the_fixed_point(p):
    w = ff.lewis_weights(X, p)
    np.testing.assert_allclose(hat_diagonal(X * w[:, None] ** (0.5 - 1 / p)), w, rtol=1e-6, atol=1e-20)


@given(st.integers(0, 99), st.integers(1, 5), st.floats(1, 8))
def test_lewis_weights_sum_to_the_rank_in_any_basis(seed, d, p):
    rows = heavy_rows(60, d, seed)
    rows[0], rows[1] = 0, rows[2]
    w = ff.lewis_weights(rows, p)
    assert w.sum() == pytest.approx(d)
    assert w[0] == 0
    assert w[1] == pytest.approx(w[2])
    np.testing.assert_allclose(ff.lewis_weights(rows @ heavy_rows(d, d + 2, seed + 1), p), w, rtol=1e-5)


@pytest.mark.parametrize("p", [1, 3])
def test_one_column_has_weights_in_closed_form(p):
    powers = np.abs(X[:, 0]) ** p
    np.testing.assert_allclose(ff.lewis_weights(X[:, :1], p), powers / powers.sum())


@pytest.mark.parametrize("p", [1, 1.5, 3])
def test_lemma_5_bounds_every_vector_in_the_span(p):
    w, c = ff.lewis_weights(X, p), 6 ** max(0, 0.5 - 1 / p) * (1 + 1e-6)
    for u in (X @ np.c_[heavy_rows(6, 50), np.linalg.pinv(X)[:, w.argmax()]]).T:
        size = np.linalg.norm(u, p)
        assert np.all(np.abs(u) <= c * w ** (1 / p) * size)
        assert np.linalg.norm(w ** (0.5 - 1 / p) * u) <= c * size


@pytest.mark.parametrize("p", [1, 3])
def test_lemma_6_sampling_by_lewis_weight_keeps_norms(p):
    chance = np.minimum(1, 100 * ff.lewis_weights(X, p))
    kept = np.random.default_rng(0).random(3000) < chance
    powers = np.abs(X @ heavy_rows(6, 200)) ** p
    np.testing.assert_allclose((1 / chance[kept]) @ powers[kept], powers.sum(axis=0), rtol=0.2)


@pytest.mark.parametrize("p", [1, 4])
def test_theorem_30_a_uniform_sample_of_even_rows_has_even_weights(p):
    even = X / np.linalg.norm(X, axis=1, keepdims=True)
    assert ff.lewis_weights(even[:300], p).max() < 2 * 6 / 300


def test_lewis_weights_warn_when_they_do_not_converge(monkeypatch):
    monkeypatch.setattr(lewis, "_MAX_PASSES", 2)
    with pytest.warns(ff.ConvergenceWarning, match="p = 6"):
        ff.lewis_weights(X, 6)


def test_scores_make_no_copy_of_the_pool():
    large = np.random.default_rng(0).standard_normal((200_000, 50), dtype=np.float32)
    tracemalloc.start()
    ff.lewis_weights(large, 1, tol=0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.5 * large.nbytes
