"""Many targets at once: those that move together share their tuning, and each keeps its own answers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import frugalfit as ff
from frugalfit.fitting.curves import Curve, curves_of
from frugalfit.models import sharing
from frugalfit.models.flexible import ensemble

RNG = np.random.default_rng(0)
X = RNG.uniform(size=(400, 3))
TIMES = np.linspace(0.3, 1, 9)
CLEAN = (1 + X[:, :1]) * np.exp(-(0.5 + 2 * X[:, 1:2]) * TIMES)
DECAY = CLEAN + 0.02 * RNG.standard_normal(CLEAN.shape)
SAMPLE = ff.select(X, 40, rng=0)


def fitted(y, **options):
    return ff.fit(X, SAMPLE, y[SAMPLE.indices], **{"model": "flexible"} | options)


def misses(model, truth):
    return np.sqrt(np.mean((model.predict(X) - truth) ** 2, axis=0))


def test_a_curve_is_tuned_once_and_each_point_keeps_its_accuracy_and_its_intervals(monkeypatch):
    tune, calls = ensemble.regression_members, []
    monkeypatch.setattr(ensemble, "regression_members", lambda *arguments: calls.append(1) or tune(*arguments))
    model = fitted(DECAY)
    assert len(calls) <= 2
    alone, (low, high) = fitted(DECAY[:, ::4]), np.moveaxis(model.predict_interval(X), -1, 0)
    assert np.mean((low <= DECAY) & (high >= DECAY)) > 0.88
    assert np.mean((high - low)[:, ::4]) == pytest.approx(np.mean(np.diff(alone.predict_interval(X))), rel=0.1)
    assert model.error().value[::4] == pytest.approx(alone.error().value, rel=0.2)
    assert np.all(misses(model, DECAY)[::4] < 1.1 * misses(alone, DECAY[:, ::4]))


def test_a_target_that_moves_apart_is_fitted_as_if_alone_and_one_with_a_detail_of_its_own_keeps_it():
    apart, detailed = np.sin(7 * X[:, 2]), CLEAN[:, 4] + 0.1 * np.sin(12 * X[:, 2])
    model = fitted(np.c_[DECAY[:, 1:8], apart, detailed])
    assert sharing.moving_together(model.values)[1:] == [[7]]
    assert np.array_equal(model.predict(X)[:, 7], fitted(apart).predict(X))
    assert np.std(model.predict(X)[:, 8] - detailed) < 1.5 * misses(fitted(detailed), detailed)


def test_a_curve_with_missing_and_censored_cells_survives_saving(tmp_path):
    told = np.where(DECAY < 0.25, "<0.25", DECAY.astype(object))
    told[np.random.default_rng(1).random(told.shape) < 0.1] = np.nan
    told[:, 0] = np.nan
    model = fitted(told)
    assert np.all(misses(model, CLEAN)[1:] < 0.04)
    model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(ff.Model.load(tmp_path / "model.json").predict_interval(X), model.predict_interval(X))


def test_processes_with_one_kernel_hold_one_factor():
    model = fitted(DECAY[:, 0])
    process = model.targets[0].learned.members[0]
    assert replace(process, dual=-process.dual).posterior is process.posterior
    assert replace(process, noise=2 * process.noise).posterior is not process.posterior


def test_groups_ignore_units_and_signs_and_a_few_targets_stand_alone():
    labels = np.c_[DECAY * np.logspace(-90, 90, 9) * (-1) ** np.arange(9), np.full(400, 0.1), np.full(400, np.nan)]
    assert sharing.moving_together(labels) == [*sharing.moving_together(DECAY), [9], [10]]
    assert len(sharing.moving_together(DECAY)) == 1
    assert sharing.moving_together(DECAY[:, :3]) == [[0], [1], [2]]


def test_numbered_targets_that_move_together_form_a_curve():
    hours = [12, 0.5, 2, 1, 24]
    table = pd.DataFrame(
        {"cost": X[:, 2]} | {f"level-{at}h": DECAY[:, np.argsort(np.argsort(hours))[k]] for k, at in enumerate(hours)}
    )
    table[[f"noise_{k}" for k in range(5)]] = np.random.default_rng(1).normal(size=(400, 5))
    model = ff.fit(X, SAMPLE, table.iloc[SAMPLE.indices])
    assert curves_of(model) == [Curve("level h", (2, 4, 3, 1, 5), (0.5, 1, 2, 12, 24))]
    names = ["cost", "2", "-2", "0", "-1", "3", *"abcde"]
    assert curves_of(model, names) == [Curve("", (2, 4, 3, 1, 5), (-2, -1, 0, 2, 3))]


def test_rounds_serve_several_targets_whatever_their_units():
    y = np.c_[1 / (0.02 + (X[:, 0] - 0.3) ** 2 + np.abs(X[:, 1] - X[:, 0]) ** 3), np.exp(4 * X[:, 1] * X[:, 2])]
    plain, scaled = (ff.learn(X, (y * unit).__getitem__, 44, model="flexible", rng=0) for unit in ([1, 1], [1, 2**30]))
    assert np.array_equal(plain.sample.indices, scaled.sample.indices)
    assert not plain.sample.design.non_adaptive.all()
    assert (
        misses(plain, y)[0]
        < misses(ff.fit(X, once := ff.select(X, 44, rng=0), y[once.indices], model="flexible"), y)[0]
    )


def test_rounds_fit_only_a_curve_s_leaders_and_the_last_fit_has_every_point():
    model = ff.learn(X, DECAY.__getitem__, 40, model="flexible", rng=0)
    assert not model.sample.design.non_adaptive.all()
    assert np.all(misses(model, CLEAN) < 0.02)
