"""Labels that are bought for a total."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import frugalfit as ff

RNG = np.random.default_rng(0)
X, NOISE = RNG.uniform(size=(600, 2)), RNG.standard_normal(600)
Y = 10 * X[:, 0] ** 2 + (0.1 + X[:, 1]) * NOISE
BOOK = RNG.lognormal(5, 1.5, 600)
GROUPS = np.arange(600) // 10


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.mark.parametrize(
    "options", [{}, {"cost": 1 + 4 * X[:, 0]}, {"groups": GROUPS, "group_cost": 3}, {"exclude": np.arange(0, 600, 3)}]
)
def test_the_chances_are_true(options):
    samples = [ff.select(X, 90, goal=ff.Mean(), rng=seed, **options) for seed in range(150)]
    totals = [sample.weights @ Y[sample.indices] for sample in samples]
    truth = np.delete(Y, options.get("exclude", [])).sum()
    assert abs(np.mean(totals) - truth) < 3 * stats.sem(totals) < 0.04 * truth
    if "cost" in options:
        assert max(options["cost"][sample.indices].sum() for sample in samples) <= 90


def test_later_rounds_go_where_labels_scatter_and_stay_unbiased():
    y = 1.0 * (X[:, 0] + 0.1 * NOISE > 0.5)
    first = ff.select(X, 60, goal=ff.Mean(), loss="logistic", rng=0)
    samples = [ff.select(X, 60, after=first, labels=y[first.indices], rng=seed) for seed in range(12)]
    assert np.mean([np.mean(np.abs(X[sample.new, 0] - 0.5) < 0.25) for sample in samples]) > 0.55
    totals = [np.sum(y[sample.new] / sample.design.batches[-1].chances) for sample in samples]
    assert np.mean(totals) == pytest.approx(np.delete(y, first.indices).sum(), rel=0.05)


def with_far_rows(*, are_giants):
    """The label follows the first column. Two rows have it a thousandfold, either truly or by a slip of the unit."""
    rows = np.c_[np.exp(2 * X[:, 0]), X[:, 1]]
    factors = np.where(np.arange(600) < 2, 1000, 1)
    y = rows[:, 0] * (1 + 0.2 * NOISE) * (factors if are_giants else 1)
    rows[:, 0] *= factors
    return rows, y


@pytest.mark.parametrize("are_giants", [True, False])
def test_rows_that_are_predicted_far_beyond_the_labels_are_bought(are_giants):
    rows, y = with_far_rows(are_giants=are_giants)
    for seed in range(2):
        model = ff.learn(rows, y.__getitem__, 60, goal=ff.Mean(), model="linear", rng=seed)
        assert np.isin([0, 1], model.sample.indices).all()
        # Their own errors are in the thousands, and must not widen the limits for the other rows.
        found, plain_half_width = model.mean(rows), 1.645 * y[2:].std() / np.sqrt(60)
        assert found.high - found.low < 2 * plain_half_width
        assert found.value == pytest.approx(y.mean(), abs=plain_half_width)


def test_limits_allow_for_far_predictions_that_no_label_tests():
    rows, y = with_far_rows(are_giants=False)
    sample = ff.select(rows, 40, goal=ff.Mean(), rng=0)
    model = ff.fit(rows, sample, y[sample.indices])
    assert model.mean(rows).value > y.mean() + 1
    assert holds(model.mean(rows), y.mean())
    assert model.error().high > 0.9 * np.sqrt(np.mean((model.predict(rows) - y) ** 2))


def test_a_mean_a_quantile_and_a_share_hold_and_beat_an_average():
    models = [ff.learn(X, Y.__getitem__, 60, goal=ff.Mean(), rng=seed) for seed in range(10)]
    for answer, truth, plain in (
        (lambda m: m.mean(X), Y.mean(), Y.std()),
        (lambda m: m.share(X, ff.Spec(2, 5)), np.mean((Y >= 2) & (Y <= 5)), 0.45),
        (lambda m: m.quantile(X, 0.7), np.quantile(Y, 0.7), 6.5),
    ):
        found = [answer(model) for model in models]
        assert sum(holds(each, truth) for each in found) >= 8
        assert np.median([each.high - each.low for each in found]) < 0.8 * 2 * 1.645 * plain / np.sqrt(60)


def test_a_quantile_beyond_the_labels_has_an_open_limit_and_all_labels_give_the_exact_one():
    assert ff.learn(X, Y.__getitem__, 30, goal=ff.Mean(), rng=0).quantile(X, 0.995).high == np.inf
    whole = ff.fit(X, ff.Sample.given(np.arange(600)), Y)
    assert tuple(whole.quantile(X, 0.3)) == (np.quantile(Y, 0.3, method="inverted_cdf"),) * 3
    assert tuple(whole.share(X, ff.Spec(high=1))) == pytest.approx((np.mean(Y <= 1),) * 3)


def test_a_part_with_no_label_may_be_anything():
    model = ff.learn(X, (1.0 * (NOISE > 2)).__getitem__, 60, loss="logistic", rng=0)
    part = np.isin(np.arange(600), np.setdiff1d(np.arange(20), model.sample.indices))
    assert 0 <= model.mean(X, where=part).low < 0.9 <= model.mean(X, where=part).high <= 1


def test_a_margin_waits_for_rare_rows_as_an_error_does():
    rows = np.random.default_rng(0).uniform(size=(5000, 1))
    model = ff.learn(rows, lambda at: np.sin(at), 150, goal=ff.Mean(margin=10), model="linear", rng=0)
    # A part of one row in twenty is missed by 58 labels with a chance of 0.95^58, which is about 0.05.
    assert (model.stop_reason, len(model.sample)) == ("margin reached", 58)


def test_a_margin_stops_it():
    model = ff.learn(X, Y.__getitem__, 500, goal=ff.Mean(margin=0.12), rng=0)
    found = model.mean(X)
    assert model.stop_reason == "margin reached"
    assert 0.08 < found.high - found.value <= 0.12


def test_an_audit_with_no_error_gives_the_textbook_limit():
    """One monetary unit in each of n equal intervals: 1 - 0.05^(1/n) of the book may be wrong."""
    book = np.full(6000, 7.0)
    found = ff.learn(book[:, None], book.__getitem__, 100, goal=ff.Audit(book), rng=0).total(book[:, None])
    limit = 7 * 5900 * (1 - 0.05 ** (1 / 100))
    assert (found.value, found.value - found.low, found.high - found.value) == pytest.approx(
        (42000, limit, limit), rel=0.06
    )


def test_an_audit_takes_large_items_whole_and_any_sign_of_book_value(tmp_path):
    book = BOOK * np.resize([1, 1, 1, -1, 0], 600)
    true = np.where(NOISE > 1.3, 0.5 * book + 5, book)
    ff.learn(X, true.__getitem__, 100, goal=ff.Audit(book), rng=0).save(tmp_path / "model.json")
    model = ff.Model.load(tmp_path / "model.json")
    assert np.isin(np.argsort(-np.abs(book))[:10], model.sample.indices).all()
    assert holds(model.total(X), true.sum())
    small = (book > 0) & (book < 30)
    assert np.ptp(tuple(model.total(X, where=small))) <= 2.01 * book[small].sum()


def test_an_audit_uses_a_column_that_foretells_errors():
    true, widths = BOOK * (1 - 0.9 * (X[:, 0] > 0.6)), []
    for rows in (X, X[:, 1:]):
        found = ff.learn(rows, true.__getitem__, 150, goal=ff.Audit(BOOK), rng=0).total(rows)
        assert holds(found, true.sum())
        widths.append(found.high - found.low)
    assert widths[0] < 0.7 * widths[1]


def test_an_order_by_number_visits_several_groups(tmp_path):
    pool = pl.DataFrame({"a": X[:, 0], "site": GROUPS.astype(str)})
    campaign = ff.Campaign.create(tmp_path / "c", pool, "y", goal="total", group="site", group_cost=3, seed=0)
    order = campaign.ask(24)
    assert len(order) == 24
    assert 1 < order["site"].n_unique() < 12


def test_a_margin_waits_for_a_target_that_has_no_label_yet():
    def oracle(rows):
        return np.c_[Y[rows], np.where(next(calls), Y[rows], np.nan)]

    calls = iter(range(100))
    model = ff.learn(X, oracle, 200, goal=ff.Mean(margin=5), rng=0)
    assert model.stop_reason == "margin reached"
    assert np.isfinite(model.mean(X).high).all()


def test_equal_labels_give_a_quantile_no_limits():
    found = ff.learn(X, lambda rows: np.full(len(rows), 5.0), 30, goal=ff.Mean(), rng=0).quantile(X, 0.5)
    assert tuple(found) == (5, -np.inf, np.inf)


@pytest.mark.parametrize("barred", [1, 2, 3, 20])
def test_an_order_that_takes_all_but_some_barred_rows_leaves_a_true_total(tmp_path, barred):
    y = 10 + Y[:60]
    campaign = ff.Campaign.create(tmp_path / "c", pl.DataFrame(X[:60], ["a", "b"]), "y", goal="total", seed=0)
    first = campaign.ask(5)["row"].cast(int).to_list()
    campaign.bar([str(row) for row in range(60, 0, -1) if row not in first][:barred])
    campaign.tell({row: y[row - 1] for row in [*first, *campaign.ask(60)["row"].cast(int)]})
    assert campaign.export(weights=True)["weight"].sum() == pytest.approx(60)
    assert campaign.total()[0].total.value == pytest.approx(y.sum(), rel=0.02)


def test_an_audit_of_yes_or_no_labels_stays_between_none_and_all():
    book = 1.0 * (X[:, 0] > 0.5)
    found = ff.learn(X, book.__getitem__, 6, goal=ff.Audit(book), loss="logistic", rng=0).mean(X, where=X[:, 1] < 0.1)
    assert 0 <= found.low <= found.high <= 1
