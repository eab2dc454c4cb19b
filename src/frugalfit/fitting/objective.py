"""A target as a search sees it: only its good values matter, and not how bad the bad ones are.

A target's own fit must predict every row, so a few crashed runs at -50 take up all of its attention. A search therefore
has a second fit, to labels of which those below the pool's median are squeezed into a short range. The others
keep their values.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from frugalfit.arrays import Floats, Mask, WithGaps
from frugalfit.fitting.config import ModelConfig
from frugalfit.fitting.target import TargetFit
from frugalfit.inference.conformal import Calibration
from frugalfit.inference.distribution import PredictiveDistribution
from frugalfit.losses import Link, PowerLoss
from frugalfit.models.learners import as_learner, learn_trend
from frugalfit.models.predictor import Predictor
from frugalfit.models.search_process import fit_for_list, fit_for_space, suits_search_process
from frugalfit.models.training import TrainingSet
from frugalfit.models.validation import HeldOut

# One fit is plainly better than another if the other's error is this many times its own. Smaller ratios arise by chance
# among the few labels of a search.
_PLAINLY = 2.0


@dataclass(frozen=True, eq=False)
class Objective:
    """The second fit of a target that is maximised or minimised. Its arrays have an entry for each row of the sample."""

    target: int
    sign: int
    """This is 1 if high labels are good, and -1 if low ones are."""
    labels: WithGaps
    """The squeezed labels."""
    predictor: Predictor
    held_out: HeldOut
    calibration: Calibration
    ranks_rows: bool
    """Whether the best rows are read from this fit, because the target's own is plainly worse on the good rows.

    Otherwise it only chooses the orders, and `best` agrees with every other answer about the target.
    """
    is_outdone: bool = False
    """Whether the target's own fit is plainly better. Only a search within a space keeps such a fit, beside the own."""

    @classmethod
    def of(
        cls, target: int, sign: int, training: TrainingSet, own: TargetFit, config: ModelConfig
    ) -> "Objective | None":
        """Fit the squeezed labels. Return None if there is no need, or on a list if the target's `own` fit outdoes it."""
        if training.loss.is_binary or not own.distribution.calibration.scores.size or not np.ptp(training.labels):
            return None
        signed = sign * training.labels
        values, depths = squeezed(signed, _pool_median(signed, training.weights))
        is_dominated = bool(signed.std() > _PLAINLY * values.std())
        plain = replace(training, labels=sign * values, loss=PowerLoss(), link=Link.identity(), beyond=None)
        is_in_space = training.profile.scaled_by is not None
        if config.model == "flexible" and suits_search_process(plain):
            worst = float(sign * values.min())
            fit = fit_for_space(plain, depths**2, worst) if is_in_space else fit_for_list(plain, depths**2)
        elif isinstance(config.model, str) and is_dominated:
            fit = as_learner(config.model)(plain, learn_trend(plain, config.penalty)[0])
        else:
            return None
        fit = fit.within(own.label_range)
        # Each of these has two entries: the error on the good rows, and the error on all rows.
        errors = _errors(plain.labels, fit.held_out, depths == 0)
        own_errors = _errors(training.labels, own.held_out[training.model_places], depths == 0)
        # A fit that misses very bad rows rings far from its labels, and may put any row first. So that miss decides.
        if is_dominated:
            own_errors = own_errors.clip(min=own_errors[1])
        is_outdone = bool(np.any(errors > _PLAINLY * own_errors))
        if (is_outdone and not is_in_space) or not fit.held_out.is_tested:
            return None
        calibration = replace(
            Calibration.from_held_out(plain, fit.held_out),
            limits=own.distribution.calibration.limits,
            stands_for_pool=own.distribution.calibration.stands_for_pool,
        )
        return cls(
            target,
            sign,
            training.by_model_row(plain.labels),
            fit.predictor,
            fit.held_out.by_model_row(training),
            calibration,
            bool(own_errors[0] > _PLAINLY * errors[0]),
            is_outdone,
        )

    @cached_property
    def distribution(self) -> PredictiveDistribution:
        return PredictiveDistribution(self.predictor, self.calibration)

    def in_place_of(self, own: TargetFit) -> TargetFit:
        """Return the target's fit with this one's labels and distribution."""
        error = own.error and replace(own.error, calibration=self.calibration, exact_share=0.0)
        return replace(own, learned=self.predictor, held_out=self.held_out, error=error, completed=self.labels)

    def unsqueezed(self, values: Floats, labels: WithGaps) -> Floats:
        """Carry values back to the scale of the target's own `labels`, along straight lines between those."""
        is_known = np.isfinite(labels)
        real, own = np.sort(self.sign * labels[is_known]), np.sort(self.sign * self.labels[is_known])
        return values + self.sign * np.interp(self.sign * values, own, real - own)


def _errors(labels: Floats, held_out: HeldOut, is_good: Mask) -> Floats:
    """Return the root mean square held-out error on the good rows, and on all rows."""
    squares = np.nan_to_num(labels - held_out.mean) ** 2
    return held_out.optimism * np.sqrt([squares[is_good].mean(), squares.mean()])


def _pool_median(values: Floats, weights: Floats) -> float:
    """Estimate the pool's median. The labels' own would climb with the search, until the slopes below were squeezed flat.

    Equal values count once, so that a code for a crash is not the median even where most runs crash.
    """
    _, groups, counts = np.unique(values, return_inverse=True, return_counts=True)
    return float(np.quantile(values, 0.5, weights=weights / counts[groups], method="inverted_cdf"))


def squeezed(values: Floats, median: float) -> tuple[Floats, Floats]:
    """Bring the values below the median so close to it that the worst lies no further from it than the best does.

    The curve is a hyperbolic tangent, which keeps their order and has no kink. Each one's depth, from 0 at the median
    to 1 for an infinitely bad value, is returned too.
    """
    shortfalls = np.maximum(median - values, 0)
    # If the median is the best value, the next best sets the scale.
    scale = values.max() - median or shortfalls.min(where=shortfalls > 0, initial=np.finfo(float).max)
    depths = np.tanh(shortfalls / scale)
    return np.maximum(values, median) - scale * depths, depths
