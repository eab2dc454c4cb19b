"""Going on from earlier labels, and stopping."""

import numpy as np
import pytest
from helpers import curved_labels, excess, heavy_rows

import frugalfit as ff

X = heavy_rows(1200, 3)
Y = curved_labels(X, noise=0.7)


@pytest.mark.parametrize("method", ["uniform", "lewis", "pivotal"])
def test_pooled_weights_are_unbiased_with_lopsided_old_rows(method):
    rows, rng, totals = X[:100], np.random.default_rng(0), []
    values = np.abs(rows[:, 0])
    for _ in range(200):
        sample = ff.Sample.given(np.argsort(values)[-15:])
        for budget in (10, 25):
            sample = ff.select(rows, budget, method=method, after=sample, rng=rng)
        totals.append(sample.weights @ values[sample.indices])
    assert np.all(sample.weights[:15] == 1)
    assert abs(np.mean(totals) - values.sum()) < 3.5 * np.std(totals) / np.sqrt(200)


def test_a_batch_keeps_the_earlier_rows_options_and_exclusions(tmp_path):
    first = ff.select(X, 20, p=1, exclude=np.arange(600), rng=0)
    first.save(tmp_path / "sample.json")
    second, reloaded = (ff.select(X, 30, after=s, rng=1) for s in (first, ff.Sample.load(tmp_path / "sample.json")))
    assert second.indices.tolist() == [*first.indices, *second.new] == reloaded.indices.tolist()
    assert (len(set(second.indices)), second.options.p) == (50, 1)
    assert second.indices.min() >= 600
    assert second.weights.sum() == pytest.approx(600)


def test_auto_can_follow_another_method():
    sample = ff.select(X, 30, after=ff.select(X, 30, method="distinct-volume", rng=0), method="auto", rng=1)
    sample = ff.select(X, 10, after=sample, rng=2)
    assert sample.weights.sum() == pytest.approx(1200, rel=0.25)
    assert excess(ff.fit(X, sample, Y[sample.indices]), X, Y) < 0.15


def test_a_method_without_batches_names_one_that_has_them():
    with pytest.raises(ff.InputError, match=r"all at once.*'auto'"):
        ff.select(X, 10, after=ff.select(X, 20, method="volume", rng=0))
    with pytest.raises(ff.InputError, match="all at once"):
        ff.learn(X, pytest.fail, epsilon=0.1, method="two-stage")


def test_old_labels_help_and_lopsided_ones_do_little_harm():
    def typical(old):
        after = {} if old is None else {"after": ff.Sample.given(old), "labels": Y[old]}
        return np.mean([excess(ff.learn(X, Y.__getitem__, 30, rng=seed, **after), X, Y) for seed in range(10)])

    alone = typical(None)
    assert typical(np.arange(200)) < 0.7 * alone
    assert typical(np.argsort(Y - X @ [1, 1.5, 2])[:100]) < 1.3 * alone


def test_stops_within_epsilon_and_announces_its_cap(caplog):
    models = [ff.learn(X, Y.__getitem__, epsilon=0.1, rng=seed) for seed in range(5)]
    assert "at most 400 labels" in caplog.text
    assert {model.stop_reason for model in models} == {"epsilon reached"}
    assert all(model.excess_bound() <= 0.1 and len(model.sample) < 120 for model in models)
    assert sum(excess(model, X, Y) <= 0.1 for model in models) >= 4


@pytest.mark.parametrize(
    ("y", "options", "reason", "most"),
    [
        (Y, {"budget": 30, "epsilon": 0.001}, "budget spent", 30),
        (0 * Y, {"epsilon": 0.5}, "spending cap reached", 80),
        (0 * Y, {"epsilon": 4}, "spending cap reached", 10),
        (Y, {"budget": 99, "exclude": np.arange(1200) % 20 > 0}, "no rows left", 60),
        (Y, {"epsilon": 0.1, "exclude": X[:, 0] > 0}, "more labels cannot reach epsilon", 30),
        (np.where(X[:, 0] > 0.2, np.nan, Y), {"epsilon": 0.1}, "more labels cannot reach epsilon", 80),
        (X[:, 0], {"epsilon": 0.1}, "epsilon reached", 40),
    ],
)
def test_the_model_records_why_it_stopped(y, options, reason, most):
    model = ff.learn(X, y.__getitem__, rng=0, **options)
    assert model.stop_reason == reason
    assert len(model.sample) <= most


@pytest.mark.parametrize("calls_before_the_stop", [0, 1, 3])
def test_goes_on_from_an_interrupted_run_without_asking_twice(calls_before_the_stop):
    asked, labels = [], np.where(np.arange(1200) % 10, Y, np.nan)

    def oracle(rows, limit=np.inf):
        if len(asked) >= limit:
            raise KeyboardInterrupt
        asked.extend(rows)
        return labels[rows]

    with pytest.raises(KeyboardInterrupt) as caught:
        ff.learn(X, lambda rows: oracle(rows, 7 * calls_before_the_stop), 100, batch_size=7, rng=0)
    model = ff.learn(X, oracle, 40, after=caught.value.sample, labels=caught.value.labels, rng=1)
    assert len(set(asked)) == len(asked) == 7 * calls_before_the_stop + 40
    np.testing.assert_array_equal(model.labels, labels[asked])


def test_a_target_that_is_already_met_buys_nothing():
    done = ff.learn(X, Y.__getitem__, 100, rng=0)
    assert ff.learn(X, pytest.fail, epsilon=0.5, after=done.sample, labels=done.labels).stop_reason == "epsilon reached"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give a budget"),
        ({"epsilon": 0}, "epsilon"),
        ({"epsilon": 0.1, "confidence": 90}, "0.9"),
        ({"budget": 9, "after": ff.Sample.given([1, 2])}, "need their labels"),
        ({"budget": 9, "labels": [1, 2]}, "without the rows"),
        ({"budget": 9, "after": [1, 2]}, "Sample.given"),
    ],
)
def test_unclear_goals_are_refused(options, message):
    with pytest.raises(ff.InputError, match=message):
        ff.learn(X, pytest.fail, **options)
