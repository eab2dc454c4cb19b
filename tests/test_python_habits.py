"""What people who know NumPy, pandas and scikit-learn try first."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest

import frugalfit as ff
from frugalfit import arguments
from frugalfit.losses import NAMED_LOSSES
from frugalfit.losses.links import NAMED_LINKS
from frugalfit.models.learners import LEARNERS
from frugalfit.sampling.methods import METHODS

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(size=(100, 3)), columns=["a", "b", "c"])
Y = (3 * X["a"] + X["b"]).to_numpy() + RNG.normal(0, 0.01, 100)


def test_an_estimate_stands_for_its_value_where_one_number_is_wanted():
    one = ff.Estimate(1234.567, 1200.0, 1300.0)
    assert (float(one), round(one), round(one, 1), f"{one:>9,.1f}") == (1234.567, 1235, 1234.6, "  1,234.6")
    assert f"{one}" == str(one)
    two = ff.Estimate.stacked([one, ff.Estimate(0.5, 0, 1)])
    assert f"{two:.1f}" == "[1234.6, 0.5]"
    with pytest.raises(TypeError, match="2 targets"):
        float(two)


def test_a_summary_lists_each_targets_coefficients():
    labels = pd.DataFrame({"yield": Y, "<cost>": -Y})
    model = ff.learn(X, lambda rows: labels.iloc[rows], 30, rng=0)
    text = str(model.summary(0.8))
    found = [np.take(line.split(), [1, 3, 4]) for line in text.splitlines() if line.startswith("a ")]
    np.testing.assert_allclose(np.array(found, float), np.c_[model.coef[:, 0], model.intervals(0.8)[:, 0]], rtol=1e-3)
    assert "Target yield: The error is about" in text
    assert "Target &lt;cost&gt;:" in model.summary()._repr_html_()


@pytest.mark.parametrize(("level", "expected"), [(0.001, 1), (0.07, 7), (0.5, 50), (0.505, 51), (0.999, 100)])
def test_a_fully_labelled_pools_quantile_is_a_label_that_a_row_has(level, expected):
    model = ff.fit(X, ff.Sample.given(np.arange(100)), np.argsort(Y) + 1)
    assert tuple(model.quantile(X, level)) == (expected,) * 3


def test_the_types_of_named_arguments_list_every_name():
    pairs = [(arguments.ModelName, LEARNERS), (arguments.LossName, NAMED_LOSSES), (arguments.MethodName, METHODS)]
    assert all(set(get_args(names)) == set(known) for names, known in pairs)
    assert get_args(arguments.LinkName) == NAMED_LINKS
