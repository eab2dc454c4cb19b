"""Choosing a round of rows as a whole: greedily, from a shortlist, by an acquisition function."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from frugalfit.arrays import Block, Floats, Positions
from frugalfit.fitting import Fit
from frugalfit.goals.goal import Round
from frugalfit.gp.posterior_covariance import PivotedCholesky
from frugalfit.inference.regions import failure_chance
from frugalfit.models.applying import map_rows
from frugalfit.models.predictor import Prediction, Predictor
from frugalfit.sampling import CandidateSet
from frugalfit.sampling.prices import Spending

# These two limit the cost of a round, which grows with the square of each. Rows beyond the greedy ones are drawn in
# proportion to their own acquisition.
_SHORTLIST_ROWS, _GREEDY_ROWS = 1000, 300

BatchAcquisition: TypeAlias = Callable[[int | None], Floats]
"""From the place of the row that was just taken, or None at first, to the acquisition of each row of the shortlist."""


class KrigingBeliever(PivotedCholesky):
    """One target's predictions for a shortlist, as if each row that is taken had returned its predicted mean.

    The means then stay as they are, and the spreads shrink around the taken rows (Ginsbourger and others, 2010).
    """

    def __init__(self, predictor: Predictor, rows: Block) -> None:
        super().__init__(predictor.posterior_covariance(rows), 2 * _GREEDY_ROWS)
        self._before = predictor.predict(rows)

    @property
    def prediction(self) -> Prediction:
        left = self.label_variances / (self.posterior_covariance.variances + self.posterior_covariance.noise)
        return Prediction(self._before.mean, self._before.spread * np.sqrt(left))


def greedy_round(
    round_: Round, fit: Fit, acquisition: Floats, in_batch: Callable[[Positions], BatchAcquisition]
) -> Positions:
    """Return the rows with the most acquisition for their price and their chance of giving a label.

    `acquisition` has a value for each row of the pool, as if that row were the only one ordered. It picks a shortlist,
    and `in_batch` then judges the shortlist's rows given those that are pending or already taken.
    """
    candidates, budget, rng, pending = round_.candidates, round_.budget, round_.rng, round_.pending[:_GREEDY_ROWS]
    prices = candidates.prices
    spending = Spending(prices, budget, candidates.paid, candidates.most) if prices else None
    # The jitter settles ties at random. A row that cannot be ordered has a feasibility of 0.
    feasibility = rng.uniform(0.999, 1, len(acquisition)) * _chance_of_a_label(fit, candidates)
    feasibility[candidates.barred] = 0

    def for_money(values: Floats, positions: Positions | slice) -> Floats:
        # Nothing checks a prediction where rows fail, so its acquisition may be any amount. Such rows come last.
        values = (np.nan_to_num(values) * (feasibility[positions] > 0.5) + 1e-200) * feasibility[positions]
        if spending is None:
            return values
        price = spending.price(positions)
        return values * (price <= spending.money) / (price + 1e-2 * spending.prices.typical)

    # In a dense pool the very best rows all lie on one spot, so half of the shortlist is drawn in proportion instead.
    own = for_money(acquisition, slice(None))
    drawn = _largest(own / rng.standard_exponential(len(own)), _SHORTLIST_ROWS + 2 * candidates.expected_labels(budget))
    positions = np.r_[pending, np.union1d(_largest(own, _SHORTLIST_ROWS // 2), drawn[: _SHORTLIST_ROWS // 2])]
    after_taking = in_batch(positions)
    chosen: list[int] = []
    values = after_taking(None)
    for place in range(len(pending)):
        values = after_taking(place)
    most = _GREEDY_ROWS if spending else min(_GREEDY_ROWS, budget)
    while len(chosen) < most and (values := for_money(values, positions)).any():
        chosen.append(positions[place := int(values.argmax())])
        feasibility[chosen[-1]], values = 0, after_taking(place)
        if spending:
            spending.buy(chosen[-1])
    rest = drawn[feasibility[drawn] > 0]
    chosen += (spending.buy_in_order(rest) if spending else rest[: int(budget) - len(chosen)]).tolist()
    return np.array(chosen, np.intp)


def _largest(values: Floats, count: int) -> Positions:
    """Return the places of the largest positive values, in falling order."""
    places = np.argpartition(-values, min(count, len(values)) - 1)[:count]
    return places[np.argsort(-values[places], kind="stable")][: np.count_nonzero(values)]


def _chance_of_a_label(fit: Fit, candidates: CandidateSet) -> Floats | float:
    """Return each row's chance of giving a label, as learned from the rows that have failed."""
    indices, failed = fit.sample.indices, np.isin(fit.sample.indices, candidates.failed)
    labelled = fit.has_label & ~fit.is_incomplete & ~failed
    settled = labelled | failed
    chance = failure_chance(candidates.profile, indices[settled], ~labelled[settled])
    return 1.0 if chance is None else np.maximum(1 - map_rows(candidates.profile.pool, [chance.mean])[:, 0], 1e-9)
