"""Labels for a mean or a total. They are a probability sample, so that the limits follow from the design."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from frugalfit.alignment import row_index
from frugalfit.arguments import check_error, check_row_values
from frugalfit.arrays import Block, Floats
from frugalfit.errors import InputError
from frugalfit.fitting import Fit
from frugalfit.fitting.config import ModelConfig
from frugalfit.geometry import PoolProfile
from frugalfit.goals.goal import Goal, Look
from frugalfit.goals.stop import Stop
from frugalfit.inference.audit import audited_totals, exposures
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.totals import Estimator
from frugalfit.pool import Pool
from frugalfit.sampling import Auto, CandidateSet
from frugalfit.sampling.batches import add_survey
from frugalfit.sampling.sampler import Draw
from frugalfit.sampling.selection import AnySelection
from frugalfit.sampling.survey import draw_among, draw_spread

# Fewer labels than this say too little of their own variance to steer by, or to stop on.
_FIRST_LOOK, _LEAST_TO_GUIDE = 30, 15
# No row's chance falls below this share of an equal one, however sure the model is.
_DEFENSIVE_SHARE = 0.3


class Total(Goal, ABC):
    kind = "total"
    reached = Stop.MARGIN
    margin: float | None

    @abstractmethod
    def draw(self, candidates: CandidateSet, budget: float, model: Fit | None, rng: np.random.Generator) -> Draw: ...

    @abstractmethod
    def estimate(self, look: Look) -> Estimate:
        """What the margin is on."""

    def next_rows(
        self, sample: AnySelection, candidates: CandidateSet, budget: float, model: Fit | None, rng: np.random.Generator
    ) -> AnySelection:
        return add_survey(
            sample, candidates, budget, partial(self.draw, candidates, budget, model, rng), rng, self.kind
        )

    def first_look(self, profile: PoolProfile, confidence: float) -> int:
        return 0 if self.margin is None else _FIRST_LOOK

    def need(self, look: Look) -> int | Stop | None:
        if self.margin is None:
            return None
        (value, low, high), labels = self.estimate(look), look.fit.uncertainty.drawn
        if low == high:
            return 0
        if not math.isfinite(width := max(high - value, value - low)):
            return Stop.UNBOUNDED if look.fit.uncertainty.stays_biased else max(labels, _FIRST_LOOK - labels)
        # Stopping at the first good look favours looks whose variance came out low. So that is raised by its standard error.
        excess = (width / self.margin) ** 2 * (1 + look.is_automatic * math.sqrt(2 / labels))
        if excess <= 1:
            return max(min(_FIRST_LOOK - labels, look.rows_left), 0)
        # The variance is in proportion to 1 / m - 1 / N.
        size = labels + look.rows_left
        return max(math.ceil(1 / ((1 / labels - 1 / size) / excess + 1 / size)) - labels, 1)


@dataclass(frozen=True)
class Mean(Total):
    """Labels for the pool's mean, and so for its total, quantiles and shares.

    Args:
        margin: Stop once the mean's limits lie within this of it.
    """

    kind = "mean"
    margin: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "margin", None if self.margin is None else check_error(self.margin, "margin"))

    def steers(self, config: ModelConfig, candidates: CandidateSet) -> bool:
        # Each round would pay to open its groups again.
        return isinstance(config.options.method, Auto) and not (candidates.prices and candidates.prices.group_cost)

    def round_size(self, profile: PoolProfile, spent: float, budget: float) -> float:
        return max(math.ceil(budget / 3), _LEAST_TO_GUIDE)

    def draw(self, candidates: CandidateSet, budget: float, model: Fit | None, rng: np.random.Generator) -> Draw:
        """Neyman's allocation: chances in proportion to the spread of a row's label."""
        fitted = [fit for fit in model.targets if fit.error and fit.error.labels >= _LEAST_TO_GUIDE] if model else []

        def guide(rows: Block) -> tuple[Floats, Floats]:
            found = [fit.predictor.predict(rows) for fit in fitted]
            spreads = np.mean([(each.spread + 1e-300) / (each.spread + 1e-300).mean() for each in found], axis=0)
            return found[0].mean, _DEFENSIVE_SHARE + (1 - _DEFENSIVE_SHARE) * spreads

        return draw_spread(candidates, budget, guide if fitted else None, rng)

    def estimate(self, look: Look) -> Estimate:
        return self.totals(look.model, look.profile, look.target, None, look.confidence)[0].over(len(look.profile.pool))

    def wish(self, target: int) -> str | None:
        return None if self.margin is None else f"a mean within {self.margin:g}"


@dataclass(frozen=True, eq=False)
class Audit(Total):
    """Labels for a total, where each row has a recorded value that its label should equal.

    Args:
        book: Each row's recorded value. With several targets, it is that of the first.
        margin: Stop once the total's limits lie within this of it.
    """

    kind = "audit"
    book: Floats
    margin: float | None = None

    def __post_init__(self) -> None:
        given: Any = self.book
        vars(self).update(book=check_row_values("The book values", given), index=row_index(given))
        vars(self).update(margin=None if self.margin is None else check_error(self.margin, "margin"))
        if not self.book.any():
            raise InputError("Every book value is 0, so nothing says how large an error could be. Use Mean instead.")

    def resolved(self, pool: Pool, names: Sequence[str]) -> "Audit":
        if len(self.book) != len(pool):
            raise InputError(f"There are {len(self.book)} book values, but X has {len(pool)} rows. Give one for each.")
        return self

    def draw(self, candidates: CandidateSet, budget: float, model: Fit | None, rng: np.random.Generator) -> Draw:
        """Monetary-unit sampling: chances in proportion to the book value, so that the largest items are all taken."""
        return draw_among(
            candidates,
            candidates.rows,
            self.book[candidates.rows, None],
            exposures(self.book)[candidates.rows],
            budget,
            rng,
        )

    def need(self, look: Look) -> int | Stop | None:
        return None if look.target else super().need(look)

    def estimate(self, look: Look) -> Estimate:
        return self.totals(look.model, look.profile, look.target, None, look.confidence)[0]

    def wish(self, target: int) -> str | None:
        return None if self.margin is None or target else f"a total within {self.margin:g}"

    def screened(self, fit: Fit) -> Fit:
        """An audit expects a few labels far from the rest. Only one that is off by over its book value looks like a slip."""
        first, *others = fit.targets
        book = self.book[fit.sample.indices[first.doubtful]]
        is_slip = np.abs(fit.target_values(0)[first.doubtful] - book) > np.abs(book)
        return replace(fit, targets=(replace(first, doubtful=first.doubtful[is_slip]), *others))

    def _estimate_totals(self, estimator: Estimator, target: int) -> list[Estimate]:
        return estimator.totals() if target else audited_totals(estimator, self.book)
