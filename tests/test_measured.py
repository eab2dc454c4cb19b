"""The limits of measured rows' true values."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

import frugalfit as ff
from frugalfit.inference.measured import noise_factor


def measured_bowl(seed, noise):
    """Return a model of a bowl in eight columns, its measured rows' values, the pool and the truth."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(200, 8))
    truth = np.exp(-np.sum((X - 0.4) ** 2, axis=1))
    labels = truth + noise * truth.std() * rng.normal(size=len(X))
    model = ff.learn(X, labels.__getitem__, 48, model="flexible", rng=seed)
    return model, model.targets[0].measured(X[model.sample.indices], model.labels), X, truth


@pytest.mark.parametrize(("share", "settings"), [(0.9, 0), (0.4, 8), (0.3, 10)])
def test_the_noise_factor_is_the_mean_of_a_truncated_inverse_gamma(share, settings):
    squares, optimism = np.random.default_rng(0).chisquare(1, 40), np.exp(settings / 40)
    posterior = stats.invgamma((40 * share - settings) / 2, scale=share * squares.sum() / 2)
    most = optimism**2 * squares.mean() / share
    expected = integrate.quad(lambda factor: factor * posterior.pdf(factor), 0, most)[0] / posterior.cdf(most)
    assert noise_factor(squares, np.full(40, share), optimism) == pytest.approx(expected, rel=0.005)


def test_limits_cover_more_often_where_tuning_takes_noise_for_signal():
    as_fitted, reported = [], []
    for seed in range(6):
        model, values, _, truth = measured_bowl(seed, 0.3)
        usual = replace(values, scores=model.targets[0].distribution.calibration.distribution)
        own = truth[model.sample.indices]
        for covered, (low, high) in (
            (as_fitted, usual.interval(0.9).T),
            (reported, values.interval(0.9).T),
        ):
            covered.append((low <= own) & (own <= high))
    # One of these fits has held-out errors far below the noise itself, which no limits can make up for.
    assert np.mean(reported) > np.mean(as_fitted) + 0.1


def test_limits_and_chances_agree():
    values = measured_bowl(0, 0.3)[1]
    assert values.chance(*values.interval(0.9)[0])[0] == pytest.approx(0.9)


def test_a_simulator_s_limits_stay_narrow_beside_its_errors_on_other_rows():
    model, values, X, truth = measured_bowl(0, 0)
    errors = np.delete(model.predict(X) - truth, model.sample.indices)
    assert np.median(np.diff(values.interval(0.9))) < 0.5 * np.ptp(np.quantile(errors, [0.05, 0.95]))
