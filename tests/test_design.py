"""A design's weights, by enumerating every sample of a small pool; and the weights of rows that labels chose."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from helpers import least_squares
from scipy.spatial.distance import pdist

import frugalfit as ff
from frugalfit.sampling.design import Batch, Choice, Design

VALUES = np.array([3.0, -1, 4, 1, -5, 9, 2])


def uniform(size, pool_size, choice=Choice.DRAWN):
    """The batch, the weights and the variances of a simple random sample."""
    weights = np.full(size, pool_size / size)
    return Batch(choice, size, "uniform", budget=size, chances=1 / weights), weights, weights * (weights - 1)


def one_batch(size, pool_size, choice=Choice.DRAWN):
    return Design.given(0).pooled(*uniform(size, pool_size, choice))


def assert_same(design, weights, variances):
    np.testing.assert_allclose([design.weights, design.variances], [weights, variances], atol=1e-12)


def test_two_pooled_batches_estimate_the_total_without_bias():
    design = one_batch(2, 7).pooled(*uniform(3, 5))
    totals = [
        design.weights @ VALUES[[*first, *second]]
        for first in combinations(range(7), 2)
        for second in combinations(set(range(7)) - set(first), 3)
    ]
    assert np.mean(totals) == pytest.approx(VALUES.sum())
    # The first batch has 2/5 of the say, and is known for certain to the second.
    assert_same(design, [0.4 * 3.5 + 0.6] * 2 + [1] * 3, [0.16 * 3.5 * 2.5] * 2 + [0.36 * 10 / 9] * 3)


def test_given_rows_stand_for_themselves_beside_a_drawn_batch():
    design = Design.given(3).pooled(*uniform(2, 4))
    assert_same(design, [1, 1, 1, 2, 2], [0, 0, 0, 2, 2])
    assert design.non_adaptive.tolist() == [False] * 3 + [True] * 2


@pytest.mark.parametrize("choice", [Choice.ADAPTIVE, Choice.TARGETED])
def test_rows_that_labels_chose_weigh_one_and_the_fair_rows_give_them_up(choice):
    non_adaptive = Design((Batch(Choice.BALANCED, 2, budget=2),), np.array([3.0, 7]), np.array([6.0, 42]))
    design = non_adaptive.with_certain(Batch(choice, 2))
    assert_same(design, [2.5, 5.5, 1, 1], [6 * 0.75**2, 42 * 0.75**2, 0, 0])
    assert design.non_adaptive.tolist() == [True, True, False, False]
    assert_same(non_adaptive.with_certain(Batch(choice, 8)), np.ones(10), np.zeros(10))


@pytest.mark.parametrize("choice", [Choice.DRAWN, Choice.BALANCED])
def test_a_random_sample_cut_short_is_a_smaller_random_sample(choice):
    cut, smaller = one_batch(8, 40, choice).cut_short(5), one_batch(5, 40, choice)
    assert_same(cut, smaller.weights, smaller.variances)
    assert (cut.batches[0].size, cut.batches[0].budget) == (5, 5)
    np.testing.assert_allclose(cut.batches[0].chances, 5 / 40)


def test_a_later_batch_cut_short_stands_in_for_its_own_lost_rows():
    whole = one_batch(2, 12).pooled(*uniform(4, 10))
    np.testing.assert_allclose(whole.cut_short(4).weights, [*whole.weights[:2], 10 / 3, 10 / 3])
    assert whole.cut_short(6) is whole
    for count in (2, 1):
        assert_same(whole.cut_short(count), one_batch(count, 12).weights, one_batch(count, 12).variances)
    assert whole.cut_short(0).batches == ()


def test_the_fair_rows_take_back_steered_rows_that_were_never_labelled():
    cut = one_batch(4, 40, Choice.BALANCED).with_certain(Batch(Choice.ADAPTIVE, 6)).cut_short(6)
    np.testing.assert_allclose(cut.weights, [9.5] * 4 + [1, 1])


def test_fair_rows_stand_for_those_that_failed_or_were_never_offered():
    design, known = Design.given(2).pooled(*uniform(6, 30)), np.array([1, 0, 1, 1, 0, 1, 0, 1], bool)
    weights, variances = design.given_labels(known, 40, never_offered=8)
    np.testing.assert_allclose([weights, variances], [[1] + [39 / 4] * 4, [0] + [39 / 4 * 35 / 4] * 4])
    assert design.weights[2] == 5


def test_given_rows_alone_share_the_pool_equally():
    weights, variances = Design.given(3).given_labels(np.array([True, False, True]), 10, 0)
    assert (weights.tolist(), variances.tolist()) == ([5, 5], [0, 0])


class TestSteeredRows:
    X = np.random.default_rng(0).uniform(size=(500, 2))
    Y = np.sin(6 * X[:, 0]) * X[:, 1]

    def check(self, sample):
        steered = sample.design.rows(Choice.ADAPTIVE)
        assert 0.3 < steered.mean() <= 0.6
        assert set(sample.weights[steered]) == {1}
        assert not sample.design.variances[steered].any()
        assert sample.weights.sum() == pytest.approx(500)

    def test_stand_for_no_other_in_python(self):
        self.check(ff.learn(self.X, self.Y.__getitem__, 50, model="flexible", rng=0).sample)

    def test_stand_for_no_other_in_a_campaign(self, tmp_path):
        campaign = ff.Campaign.create(tmp_path / "c", pl.DataFrame(self.X), "y", seed=0)
        for count in (20, 40):
            campaign.tell({row: self.Y[int(row) - 1] for row in campaign.ask(count)["row"]})
        self.check(ff.Campaign(campaign.path).model().sample)
        assert (
            (campaign.export(weights=True)["weight"] == 1).sum()
            == np.sum(~campaign.model().sample.design.non_adaptive)
            > 30
        )

    def test_keep_away_from_those_that_are_still_out(self, tmp_path):
        campaign = ff.Campaign.create(tmp_path / "c", pl.DataFrame(self.X), "y", seed=0)
        campaign.tell({row: self.Y[int(row) - 1] for row in campaign.ask(25)["row"]})
        rows = [int(campaign.ask(1)["row"][0]) - 1 for _ in range(4)]
        assert pdist(self.X[rows]).min() > 0.1


def test_the_readme_s_first_example_agrees_with_all_labels():
    spring = ff.datasets.oscillator()
    model = ff.learn(spring.X, spring.oracle, 300, model="flexible", error=0.03, rng=0)
    X, y = np.asarray(spring.X), spring.oracle(np.arange(len(spring.X)))
    best, (low, high) = least_squares(X, y), model.intervals(0.99, finite_pool=True).T
    losses = [np.mean((X @ x[1:] + x[0] - y) ** 2) for x in (np.r_[model.intercept, model.coef], best)]
    assert losses[0] / losses[1] - 1 < min(model.excess_bound(), 0.02)
    assert np.all((low < best[1:]) & (best[1:] < high))
    assert model.stop_reason == "error reached"
    assert np.sqrt(np.mean((model.predict(spring.X) - y) ** 2)) < 0.03
    assert model.mean(spring.X).low < y.mean() < model.mean(spring.X).high
