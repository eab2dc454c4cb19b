"""Pools with more columns than labels: their blocks, their design, and their fits."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import cross_val_predict

import frugalfit as ff
from frugalfit.datasets import embeddings, fingerprints, spectra
from frugalfit.geometry import PoolProfile
from frugalfit.geometry import wide as wide_profile
from frugalfit.geometry.metric import Metric
from frugalfit.geometry.spectra import Correction
from frugalfit.gp.regression import Labelled
from frugalfit.inference.uncertainty import Reason
from frugalfit.losses import PowerLoss
from frugalfit.models.screening import screen_columns
from frugalfit.models.wide import ensemble
from frugalfit.models.wide import fit as wide_fit
from frugalfit.models.wide.regression import root_of
from frugalfit.pool import ArrayPool, as_pool
from frugalfit.sampling import wide as wide_design
from frugalfit.sampling.candidate_set import CandidateSet

MODELS = ("linear", "flexible")


def profile_of(X):
    return PoolProfile(as_pool(X), True, None, 0)


def blocks_of(X):
    return [(block.kind, block.columns[0], len(block.columns)) for block in profile_of(X).wide.blocks]


def learn(X, y, budget, **options):
    return ff.learn(X, lambda rows: y[rows], budget, rng=options.pop("rng", 0), **options)


def unlabelled_error(model, X, y):
    return np.mean(np.delete(model.predict(X) - y, model.sample.indices) ** 2)


def factor_table(rows=600, columns=80, noise=3.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 6)) @ rng.normal(size=(6, columns)) + rng.normal(size=(rows, columns))
    return X, X @ rng.normal(size=columns) + noise * rng.normal(size=rows)


def mixed_units(columns, seed=1):
    return 10 ** np.random.default_rng(seed).uniform(-4, 4, columns)


# Blocks


def test_embeddings_fingerprints_and_spectra_each_form_one_block():
    assert blocks_of(embeddings(300, 96, rng=0)[0]) == [("vector", 0, 96)]
    assert blocks_of(spectra(100, 120, rng=0)[0]) == [("spectrum", 0, 120)]
    ((kind, _, width),) = blocks_of(fingerprints(500, 256, rng=0)[0])
    assert kind == "vector"
    assert width > 240


def test_principal_components_are_known_by_their_falling_sizes():
    X = np.random.default_rng(0).normal(size=(200, 300)) / np.arange(1, 301) ** 0.5
    X[:, 50], X[:, 70] = 0, 1e-12 * X[:, 70]
    assert [(block.scaling, len(block.columns)) for block in profile_of(X).wide.blocks] == [("falling", 299)]
    assert [block.scaling for block in profile_of(X[:, ::-1]).wide.blocks] == ["own"]


def test_a_spectrum_keeps_its_sharp_peaks():
    rng = np.random.default_rng(0)
    peaks = np.exp(-(((np.arange(300) - np.c_[[40, 130, 220]]) / 4) ** 2))
    assert blocks_of(rng.random((100, 3)) @ peaks + 1e-3 * rng.normal(size=(100, 300))) == [("spectrum", 0, 300)]


def test_columns_beside_a_spectrum_form_a_block_whatever_their_sizes():
    X, rng = spectra(150, 80, rng=0)[0], np.random.default_rng(0)
    table = np.c_[rng.normal(20, 5, 150), X, 100 * embeddings(150, 64, rng=0)[0], rng.normal(size=150) * 1e4]
    assert blocks_of(table) == [("spectrum", 1, 80), ("vector", 0, 66)]


def test_names_tell_a_score_from_coordinates_of_its_size():
    X = np.random.default_rng(0).normal(size=(100, 71))
    frame = pl.DataFrame(X, schema=[*(f"e{j}" for j in range(70)), "score"])
    assert blocks_of(frame) == [("vector", 0, 70), ("table", 70, 1)]


def test_what_makes_a_pool_wide():
    rng = np.random.default_rng(0)
    X, level = factor_table()[0], rng.integers(120, size=600)
    assert profile_of(X).is_wide(200)
    assert not profile_of(X).is_wide(250)
    assert not profile_of(X[:, :60]).has_wide_columns
    assert profile_of(embeddings(200, 60)[0]).has_wide_columns
    assert profile_of(load_digits().data).has_wide_columns
    assert not profile_of(np.c_[X[:, :3], np.eye(120)[level][:, 1:]]).has_wide_columns
    assert not profile_of(pl.DataFrame({"x": X[:, 0], "level": level.astype(str)})).has_wide_columns
    assert profile_of(X[:, :5] @ rng.normal(size=(5, 100))).rank == 6


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_a_nan_outside_the_sample_is_refused(storage, monkeypatch):
    monkeypatch.setattr(wide_profile, "_SAMPLE_ROWS", 50)
    X = factor_table()[0]
    X[417, 9] = np.nan
    with pytest.raises(ff.InputError, match="row 417, column 9"):
        ff.select(storage(X), 20, rng=0)


# The design


def test_each_step_lowers_the_summed_variance_the_most():
    rng = np.random.default_rng(0)
    points, in_pool = rng.normal(size=(40, 3)), rng.random(40) < 0.7
    K = np.exp(-np.sum((points[:, None] - points) ** 2, axis=2) / 4)

    def remaining(rows):
        explained = K[:, rows] @ np.linalg.solve(K[np.ix_(rows, rows)] + 0.1 * np.eye(len(rows)), K[rows])
        return np.diag(K - explained)[in_pool].sum()

    rows = [0, 1]
    for _ in range(8):
        rows.append(min(set(range(30)) - set(rows), key=lambda row: remaining([*rows, row])))
    assert wide_design._greedy(K[:30], 0.1, in_pool, np.ones(30), 2, 8).tolist() == rows[2:]


def test_batches_continue_the_design_and_skip_excluded_rows(monkeypatch):
    monkeypatch.setattr(wide_profile, "_SAMPLE_ROWS", 100)
    monkeypatch.setattr(wide_design, "_GREEDY_LABELS", 90)
    X, excluded = factor_table()[0], np.arange(0, 600, 2)
    first = ff.select(X, 30, exclude=excluded, rng=0)
    second = ff.select(X, 120, after=first, rng=1)
    assert np.array_equal(second.indices[:30], first.indices)
    assert len(set(second.indices) - set(excluded)) == 150
    assert second.weights.sum() == pytest.approx(300)


def test_the_design_visits_every_cluster():
    rng = np.random.default_rng(0)
    cluster = np.r_[np.zeros(330, int), np.repeat(np.arange(1, 10), 30)]
    X = rng.normal(size=(10, 80))[cluster] + 0.3 * rng.normal(size=(600, 80))
    assert set(cluster[ff.select(X, 14, rng=0).indices]) == set(range(10))


def test_of_two_equal_rows_the_cheaper_is_bought():
    X = np.tile(factor_table(150)[0], (2, 1))
    draw = wide_design.draw_wide(
        CandidateSet(profile_of(X)), 20, np.random.default_rng(0), lambda rows: 1 + (rows < 150) / 10
    )
    assert np.mean(draw.rows >= 150) > 0.85


def test_storage_changes_neither_rows_nor_predictions(monkeypatch):
    monkeypatch.setattr(wide_profile, "_SAMPLE_ROWS", 300)
    X, y = fingerprints(400, 128, rng=0)
    first, *others = (learn(P, y, 30, model="flexible") for P in (X, sparse.csr_array(X), ArrayPool(X, 37)))
    for model in others:
        assert np.array_equal(model.sample.indices, first.sample.indices)
        assert np.allclose(model.predict(sparse.csr_array(X)), first.predict(X), atol=1e-6)
        assert np.allclose(model.predict_interval(sparse.csr_array(X)), first.predict_interval(X), atol=1e-5)


def test_no_basis_is_found(monkeypatch):
    monkeypatch.setattr(PoolProfile, "basis", property(lambda _: pytest.fail("the basis was asked for")))
    X, y = factor_table()
    model = learn(X, y, 40, model="flexible")
    assert model.regularised
    assert model.bound_reason == Reason.TOO_FEW
    assert np.isfinite([model.error().value, model.total(X).value]).all()


# The fits


@pytest.mark.parametrize("rank", [0, 3, 9])
def test_a_kernel_s_root_gives_it_back_with_no_spare_column(rank):
    X = np.random.default_rng(0).normal(size=(9, rank))
    root = root_of(X @ X.T)
    np.testing.assert_allclose(root @ root.T, X @ X.T, atol=1e-12)
    assert root.shape == (9, max(rank, 1))


@pytest.mark.parametrize("intercept", [True, False])
def test_a_member_is_ridge_regression_and_its_held_out_values_are_those_of_fitting_again(intercept):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(15, 20)) / 4
    y = 1 + 3 * X[:, 0] + 0.3 * rng.normal(size=15)
    metric = Metric(Correction(), np.zeros(20), np.ones(20), np.empty((20, 0)), np.empty(0))
    data = Labelled({}, y, np.ones(15))
    blend = ensemble.fit_blend([metric], ("linear",), X, data, PowerLoss(), ff.Link.identity(), intercept=intercept)
    ridge = Ridge(blend.noise, fit_intercept=intercept)
    # With an intercept they differ a little, because its prior is wide but not flat.
    tolerance = 0.02 if intercept else 1e-8
    np.testing.assert_allclose(X @ X.T @ blend.terms[0].dual + blend.offset, ridge.fit(X, y).predict(X), atol=tolerance)
    np.testing.assert_allclose(blend.held_out, cross_val_predict(ridge, X, y, cv=15), atol=tolerance)


@pytest.mark.parametrize("model", MODELS)
def test_a_table_is_independent_of_its_units(model):
    X, y = factor_table()
    tables = [X * mixed_units(80, seed) + seed for seed in (1, 2)]
    first, second = (learn(table, y, 40, model=model).predict(table) for table in tables)
    assert np.allclose(first, second, atol=1e-3 * y.std())


@pytest.mark.parametrize("kind", ["uniform", "bits", "components", "sixty"])
def test_the_unit_of_a_few_columns_moves_no_prediction(kind):
    rng = np.random.default_rng(0)
    X = {
        "uniform": rng.random((300, 90)),
        "bits": np.c_[rng.random((300, 80)) < rng.uniform(0.05, 0.6, 80), np.eye(6)[rng.integers(6, size=300)]],
        "components": rng.normal(size=(300, 90)) / np.arange(1, 91) ** 0.5,
        "sixty": rng.random((300, 60)),
    }[kind]
    y = X[:, :4] @ [3, 2, 1, 1] + X[:, 0] * X[:, 1] + 0.2 * rng.normal(size=300)
    units = np.r_[1000, 2.5, 1 / 60, np.ones(X.shape[1] - 4), 25.4]
    units = 10 ** rng.uniform(-1, 1, 60) if kind == "sixty" else units
    first, second = (learn(table, y, 40, model="flexible") for table in (X, X * units))
    np.testing.assert_allclose(second.predict(X * units), first.predict(X), atol=0.01 * y.std())
    np.testing.assert_allclose(second.coef * units, first.coef, atol=0.01 * y.std())


def test_screening_finds_a_curve_and_an_interaction_but_no_idle_column():
    rng = np.random.default_rng(0)
    X, noise = rng.uniform(-1, 1, (120, 200)), rng.normal(size=120)
    y = 2 * X[:, 7] + 2 * X[:, 50] ** 2 + 2 * X[:, 7] * X[:, 199] + 0.1 * noise
    columns, error = screen_columns(X, y)
    assert columns.tolist() == [7, 50, 199]
    assert error < 0.05 * y.var()
    assert not screen_columns(X, noise)[0].size


@pytest.mark.parametrize("idle", ["numbers", "categories"])
def test_the_labels_pick_the_columns_that_matter(idle, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.random((500, 90))
    if idle == "categories":
        X = np.hstack([X[:, :6], *np.eye(20)[rng.integers(20, size=(4, 500))]])
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 0.3 * rng.normal(size=500)
    model = learn(X, y, 100, model="flexible")
    assert unlabelled_error(model, X, y) < 0.03 * y.var()
    model.save(tmp_path / "model.json")
    np.testing.assert_allclose(ff.Model.load(tmp_path / "model.json").predict(X), model.predict(X))


def test_ridge_on_chosen_rows_beats_ridge_on_random_ones():
    X, y = embeddings(800, 96, rng=0)
    draws = [np.random.default_rng(seed).choice(800, 50, replace=False) for seed in range(10)]
    random = np.mean([(RidgeCV(np.logspace(-3, 2)).fit(X[r], y[r]).predict(X) - y) ** 2 for r in draws])
    assert np.mean([unlabelled_error(learn(X, y, 50, rng=seed), X, y) for seed in range(3)]) < random


@pytest.mark.parametrize("intercept", [True, False])
def test_coefficients_give_the_predictions(intercept):
    X, y = spectra(120, 80, rng=0)
    model = learn(X, y, 25, intercept=intercept)
    assert np.allclose(X @ model.coef + model.intercept, model.predict(X))
    assert (model.intercept != 0) == intercept
    assert unlabelled_error(model, X, y) < 0.3 * y.var()


def test_scatter_is_corrected_without_being_asked_for():
    X, y = spectra(150, 80, scatter=0.3, rng=0)
    linear, flexible = (learn(X, y, 30, model=model) for model in MODELS)
    assert unlabelled_error(flexible, X, y) < 0.5 * unlabelled_error(linear, X, y)


def test_exact_labels_give_the_exact_model_once_they_outnumber_the_columns():
    X, y = factor_table(noise=0)
    assert np.abs(learn(X, y, 100).predict(X) - y).max() < 1e-4 * y.std()


@pytest.mark.parametrize("declared", [True, False])
def test_a_cheap_score_counts_for_what_it_is_worth(declared):
    X, signal = embeddings(500, 96, rng=0)
    score = np.random.default_rng(1).normal(size=500)
    y = signal / signal.std() + 2 * score
    table = pl.DataFrame({"text": X, "score": 1e3 * score}) if declared else np.c_[X, score * X.std()]
    model = learn(table, y, 50)
    assert model.coef[-1] * (1e3 if declared else X.std()) == pytest.approx(2, abs=0.4)
    assert unlabelled_error(model, table, y) < 1.2


@pytest.mark.parametrize("model", MODELS)
def test_the_error_and_the_intervals_are_calibrated(model):
    X, y = embeddings(500, 96, rng=1)
    fits = [learn(X, y, 60, model=model, rng=seed) for seed in range(4)]
    said = np.mean([fit.error().value / np.sqrt(unlabelled_error(fit, X, y)) for fit in fits])
    inside = [np.delete(np.prod(fit.predict_interval(X) - y[:, None], axis=1) < 0, fit.sample.indices) for fit in fits]
    assert 0.85 < said < 1.2
    assert 0.85 < np.mean(inside) < 0.96


def test_there_is_no_cliff_where_the_routes_meet():
    X, y = factor_table(1000, 70, noise=6)
    errors = [unlabelled_error(learn(X, y, budget), X, y) for budget in (60, 71, 110, 205, 220)]
    assert np.all(np.diff(np.log(errors)) < 0.15)


def test_wild_labels_spare_the_robust_loss_and_the_flexible_model():
    X, y = factor_table()
    sample = ff.select(X, 100, rng=0)
    labels = y[sample.indices] + np.where(np.arange(100) % 50 == 7, 30 * y.std(), 0)
    plain, robust, flexible = (
        unlabelled_error(ff.fit(X, sample, labels, **options), X, y)
        for options in ({}, {"p": 1}, {"model": "flexible"})
    )
    assert max(robust, flexible) < 0.3 * y.var() < plain / 2


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kind", ["logistic", "poisson", "sigmoid"])
def test_losses_and_links(kind, model):
    X = factor_table()[0]
    index = X @ X[0]
    index, rng = index / index.std(), np.random.default_rng(0)
    chances = 1 / (1 + np.exp(-3 * index))
    means, y, options = {
        "logistic": (chances, 1.0 * (rng.random(600) < chances), {"loss": kind}),
        "poisson": (np.exp(1 + index / 2), 1.0 * rng.poisson(np.exp(1 + index / 2)), {"loss": kind}),
        "sigmoid": (chances, chances + 0.02 * rng.normal(size=600), {"link": kind}),
    }[kind]
    fitted = learn(X, y, 100, model=model, **options)
    assert fitted.predict(5 * X).min() >= 0
    assert unlabelled_error(fitted, X, means) < 0.4 * means.var()
    assert 0.7 < fitted.error().value / np.sqrt(unlabelled_error(fitted, X, y)) < 1.4


def test_many_labels_are_fitted_in_parts(monkeypatch):
    X, y = factor_table()
    whole = learn(X, y, 230, model="flexible")
    for module, name in ((wide_fit, "_SPREAD_LABELS"), (ensemble, "_PART_LABELS")):
        monkeypatch.setattr(module, name, 120)
    monkeypatch.setattr(wide_fit, "TUNING_LABELS", (100, 120))
    monkeypatch.setattr(ensemble, "TRIAL_LABELS", (50, 50))
    monkeypatch.setattr(ensemble, "TUNING_LABELS", (100, 100))
    parts = ff.fit(X, whole.sample, whole.labels, model="flexible")
    error = unlabelled_error(parts, X, y)
    assert error < 1.6 * unlabelled_error(whole, X, y)
    assert parts.error().value == pytest.approx(np.sqrt(error), rel=0.25)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("budget", [1, 2, 3, 20])
def test_the_fewest_labels_and_equal_ones(budget, model):
    X, y = spectra(60, 64, rng=0)
    assert np.isfinite(learn(X, y, budget, model=model).predict(X)).all()
    assert np.allclose(learn(X, np.full(60, 7.0), budget, model=model).predict(X), 7)


def test_old_failed_and_missing_labels_of_several_targets():
    X, y = factor_table()
    sample = ff.select(X, 60, after=ff.Sample.given(range(20)), rng=0)
    labels = np.c_[y, -2e9 * y, y][sample.indices]
    labels[::7, 0], labels[:, 2] = np.nan, np.nan
    predicted = ff.fit(X, sample, labels, model="flexible").predict(X)
    assert np.mean((predicted[:, :2] / [1, -2e9] - y[:, None]) ** 2) < 0.3 * y.var()
    assert np.isnan(predicted[:, 2]).all()


def test_failures_are_a_gap_only_if_they_lie_together():
    rng = np.random.default_rng(0)
    cluster = rng.integers(4, size=600)
    X = rng.normal(size=(4, 80))[cluster] + 0.5 * rng.normal(size=(600, 80))
    together, scattered = (np.where(failed, np.nan, X[:, 0]) for failed in (cluster == 0, rng.random(600) < 0.25))
    assert learn(X, together, 100).bound_reason == Reason.GAP
    assert learn(X, scattered, 100).bound_reason == Reason.TOO_FEW


def test_outside_flags_unlike_spectra_and_no_others():
    X, y = spectra(200, 80, rng=0)
    model, new = learn(X[:150], y[:150], 20), X[150:]
    assert model.outside(X).sum() <= 1
    assert model.outside(new + 0.05 * np.exp(-(((np.arange(80) - 30) / 2) ** 2))).all()
    assert model.outside(3 * new).mean() > 0.9


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("make", [spectra, fingerprints])
def test_a_saved_model_predicts_the_same(make, model, tmp_path):
    X, y = make(120, 96, rng=0)
    table = pl.DataFrame({"x": X, "site": np.arange(120) % 3, "day": np.arange(120)}).cast({"site": pl.String})
    fitted = learn(table, y, 25, model=model)
    fitted.save(tmp_path / "model.json")
    loaded = ff.Model.load(tmp_path / "model.json")
    assert np.allclose(loaded.predict(table), fitted.predict(table))
    assert np.allclose(loaded.predict_interval(table), fitted.predict_interval(table))
    assert not loaded.outside(table).any()
