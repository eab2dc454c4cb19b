"""The default goal: rows for the trend and for predictions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Positions, distinct
from frugalfit.fitting import Fit
from frugalfit.fitting.config import ModelConfig
from frugalfit.goals.goal import Goal, Round
from frugalfit.goals.steering import guides_of, least_variance_rows, rows_around
from frugalfit.goals.stopping.rule import NON_ADAPTIVE_SHARE, StoppingRule
from frugalfit.goals.total import Mean
from frugalfit.inference.uncertainty import least_labels
from frugalfit.losses import Loss
from frugalfit.sampling import Auto, CandidateSet
from frugalfit.sampling.design import Choice
from frugalfit.sampling.quadrature import GREEDY_LABELS
from frugalfit.sampling.selection import Selection

LEAST_TO_ADAPT = 20
"""A flexible model of fewer labels than this knows too little of its own doubt to choose rows by it."""


@dataclass(frozen=True)
class Predict(Goal):
    """Spread the first rows over the pool. Then put some where a flexible model, or a link, is least sure."""

    kind = usage = "predict"
    stop_option = "error"
    orders_checks = True

    def with_margin(self, margin: str, rows: int) -> Goal:
        """Whoever asks about a margin, and has named no other goal, wants the total."""
        return Mean().with_margin(margin, rows)

    def is_adaptive(self, config: ModelConfig, candidates: CandidateSet, rules: Sequence[StoppingRule]) -> bool:
        # Only the default method's design for narrow pools without prices can be continued by a model.
        if not isinstance(config.options.method, Auto) or candidates.prices or candidates.profile.has_wide_columns:
            return False
        if not all(rule.allows_adaptive_rows for rule in rules):
            return False
        can_guide = not config.link.is_identity or config.model == "flexible"
        return any(rule.needs_checks for rule in rules) or (can_guide and len(candidates.barred) < GREEDY_LABELS)

    def round_size(self, config: ModelConfig, candidates: CandidateSet, spent: float, budget: float) -> float:
        """There are three rounds: the non-adaptive share of the budget, and then the rest in two halves."""
        least = _least_to_adapt(config.model, config.options.loss, candidates)
        if not 2 * least <= budget <= GREEDY_LABELS:
            return budget - spent
        shares = (NON_ADAPTIVE_SHARE, (1 + NON_ADAPTIVE_SHARE) / 2, 1)
        ends = (max(round(share * budget), least) for share in shares)
        return next(end for end in ends if end > spent) - spent

    def acquire(self, round_: Round) -> Selection:
        """A round has up to three parts: rows that settle a doubt, non-adaptive rows, and rows that the model picks."""
        if (fit := round_.fit) is None or round_.takes_every_row:
            return round_.drawn(self.kind)
        least = _least_to_adapt(fit.kind, fit.options.loss, round_.candidates)
        may_adapt = least <= len(fit.values) <= GREEDY_LABELS - round_.budget
        guides = guides_of(fit, round_.candidates.profile) if may_adapt else []
        round_ = round_.after(round_.chosen(_rows_to_check(fit, round_), Choice.TARGETED, self.kind))
        if (non_adaptive := _non_adaptive_size(round_) if guides else int(round_.budget)) > 0:
            round_ = round_.after(replace(round_, budget=non_adaptive).drawn(self.kind))
        if not guides or round_.budget < 1:
            return round_.sample
        rows = least_variance_rows(guides, round_.candidates, round_.pending, int(round_.budget), round_.rng)
        return round_.chosen(rows, Choice.ADAPTIVE, self.kind)


def _least_to_adapt(model: object, loss: Loss, candidates: CandidateSet) -> int:
    """Return the number of labels from which a model may pick rows.

    A link on a few columns is learned from fewer labels than a flexible model is, unless the labels are yes or no, or
    counts. It waits only until the non-adaptive labels are enough for a bound.
    """
    if model == "flexible" or loss.link:
        return LEAST_TO_ADAPT
    return min(least_labels(candidates.profile.rank), LEAST_TO_ADAPT)


def _rows_to_check(fit: Fit, round_: Round) -> Positions:
    """Return the rows that the stopping rules ask for, and the neighbours of outliers. They get up to half of a round."""
    size, candidates = int(round_.budget), round_.candidates
    outliers = np.unique(np.concatenate([fit.sample.indices[target.doubtful] for target in fit.targets]))
    asked = [rule.rows_to_check(fit, candidates, size) for rule in round_.rules]
    return distinct(np.concatenate([*asked, rows_around(outliers, candidates)]))[: math.ceil(size / 2)]


def _non_adaptive_size(round_: Round) -> int:
    """Say how many of a round's rows must be chosen without the model, so that bounds and stopping rules have enough."""
    size = int(round_.budget)
    total = int(round_.sample.drawn.sum()) + size
    asked = [rule.least_non_adaptive(total, round_.candidates) for rule in round_.rules]
    least = max([math.floor(NON_ADAPTIVE_SHARE * total), *asked])
    return min(least - int(round_.sample.design.non_adaptive.sum()), size)
