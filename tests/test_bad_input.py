import numpy as np
import pytest
from helpers import curved_labels, heavy_rows

import frugalfit as ff

X = heavy_rows(600, 3)
Y = curved_labels(X)


def spoiled(row, column, value):
    rows = X.copy()
    rows[row, column] = value
    return rows


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": spoiled(7, 1, np.nan)}, "NaN .* row 7, column 1"),
        ({"X": spoiled(500, 2, -np.inf)}, "infinity at row 500, column 2"),
        ({"X": spoiled(500, 2, np.nan), "method": "uniform"}, "row 500, column 2"),
        ({"X": spoiled(500, 2, np.nan), "features": ff.Polynomial(2)}, "row 500, column 2"),
        ({"X": np.ma.masked_greater(X, 3)}, "NaN"),
        ({"X": X * 1e200}, "Rescale"),
        ({"X": X * 1e-200}, "Rescale"),
        ({"X": X[:0]}, "empty"),
        ({"X": X[:, 0]}, "reshape"),
        ({"X": X.astype(str)}, "data frame"),
        ({"X": X * 0, "intercept": False}, "all zeros"),
        ({"X": np.broadcast_to(0.0, (10**6, 10**5))}, "limit is 8,192"),
        ({"features": ff.Polynomial(60)}, "Lower the degree"),
        ({"features": "cubic"}, "features must"),
        ({"p": 0.5}, "p must"),
        ({"p": np.inf}, "p must"),
        ({"budget": 0}, "budget must"),
        ({"budget": 20.5}, "budget must"),
        ({"budget": True}, "budget must"),
        ({"budget": 3, "method": "volume"}, "at least 4"),
        ({"batch_size": 0}, "batch_size"),
        ({"method": "best"}, "Unknown method 'best'.*leveraged-volume"),
        ({"method": ff.sampling.OneStage(rate=0.9)}, "budget is 50"),
        ({"link": "logit"}, "Unknown link 'logit'.*sigmoid"),
        ({"link": "sigmoid:5:1"}, "lower first"),
        ({"penalty": -1}, "penalty"),
        ({"exclude": [600]}, "exclude holds 600"),
        ({"exclude": range(600)}, "No row is left"),
    ],
)
def test_refused_before_any_label_is_bought(arguments, message):
    with pytest.raises(ff.InputError, match=message):
        ff.learn(**{"X": X, "oracle": lambda rows: pytest.fail("bought a label"), "budget": 50} | arguments)


def test_labels_must_line_up():
    sample = ff.select(X, 30, rng=0)
    with pytest.raises(ff.InputError, match=r"shape \(600,\).*30 rows"):
        ff.fit(X, sample, Y)
    with pytest.raises(ff.InputError, match=f"infinite for row {sample.indices[0]}"):
        ff.fit(X, sample, np.r_[np.inf, np.ones(29)])


@pytest.mark.parametrize("other", [X[::-1], X[:, ::-1], X[:-1], 2 * X], ids=["rows", "columns", "shorter", "scaled"])
@pytest.mark.parametrize("method", ["auto", "uniform"])
def test_another_x_is_refused(other, method):
    sample = ff.select(X, 30, method=method, rng=0)
    with pytest.raises(ff.InputError, match="same order"):
        ff.fit(other, sample, Y[sample.indices])


def test_x_sorted_in_place_is_refused():
    rows = X.copy()
    sample = ff.select(rows, 30, rng=0)
    rows.sort(axis=0)
    with pytest.raises(ff.InputError, match="re-sorted"):
        ff.fit(rows, sample, Y[sample.indices])


@pytest.mark.parametrize("zeros", [0, 0.6])
def test_percentages_do_not_fit_a_unit_sigmoid(zeros):
    percent = 100 * ff.Link.sigmoid()(X[:, 0]) * (np.random.default_rng(0).random(600) >= zeros)
    with pytest.raises(ff.InputError, match=r"spans 0 to 1.*sigmoid\(0, 100\)") as caught:
        ff.learn(X, percent.__getitem__, 300, link="sigmoid", rng=0)
    assert len(caught.value.labels) == 32
    assert ff.fit(X, caught.value.sample, caught.value.labels, link="sigmoid:0:100").coef[0] > 0


def test_noise_that_carries_labels_outside_the_link_is_accepted():
    noisy = ff.Link.clip()(5 * X[:, 0]) + 0.3 * np.random.default_rng(0).standard_normal(600)
    for seed in range(10):
        assert ff.learn(X, noisy.__getitem__, 40, method="lewis", link="clip", penalty=0, rng=seed).coef[0] > 0
