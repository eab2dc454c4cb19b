"""Guesses at the labels that were not bought."""

from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Block, Floats, Mask, Positions
from frugalfit.gp.process import Inputs, Process
from frugalfit.models.training import TrainingSet
from frugalfit.scores import Candidates
from frugalfit.solvers.least_squares import weighted_least_squares

# The posterior costs the cube of its labels. Any beyond this many serve to correct it instead.
_PROCESS_LABELS = 1200


@dataclass(frozen=True)
class Guess:
    mean: Floats
    spread: Floats

    def towards(self, other: "Guess", share: float) -> "Guess":
        return Guess(self.mean + share * (other.mean - self.mean), self.spread + share * (other.spread - self.spread))


@dataclass(frozen=True)
class Surrogate:
    pool: Guess
    """For the reference rows."""
    held_out: Guess
    """For each labelled row, made without its own label."""
    trained_share: float
    """How many of the labels it learned from."""

    @classmethod
    def of(cls, training: TrainingSet, candidates: Candidates, rows: Block, z: Floats) -> "Surrogate":
        """Guess for the reference `rows`, whose coordinates are z."""
        problem, drawn = training.problem, training.drawn
        own = _inputs(candidates, training.survey.rows(training.positions), problem.rows)
        pool = _inputs(candidates, rows, z)
        everything = cls._learn(training, np.ones(len(drawn), bool), own, pool, z)
        if drawn.all() or drawn.sum() < 3:
            return everything
        # Given rows may have been picked for their labels, which would mislead the surrogate. So they get only
        # as much say as improves its guesses for the drawn rows.
        fair = cls._learn(training, drawn, own, pool, z)
        change, error = (
            (everything.held_out.mean - fair.held_out.mean)[drawn],
            (problem.labels - fair.held_out.mean)[drawn],
        )
        weights = np.sqrt(problem.weights[drawn])
        share = float(np.clip((weights * change) @ error / max((weights * change) @ change, 1e-300), 0, 1))
        held_out = fair.held_out.towards(everything.held_out, share)
        return cls(fair.pool.towards(everything.pool, share), held_out, fair.trained_share)

    @classmethod
    def _learn(cls, training: TrainingSet, usable: Mask, own: Inputs, pool: Inputs, z: Floats) -> "Surrogate":
        problem, rank = training.problem, z.shape[1]
        kept = _training_rows(training, usable, max(_PROCESS_LABELS, min(3 * rank, rank + 2000)))
        # When a plane explains nearly everything, the process learns what is left, or rounding would swamp it.
        plane = weighted_least_squares(problem.rows[kept], problem.labels[kept], np.ones(len(kept)))
        rest = problem.labels - problem.rows @ plane
        nearly_flat = len(kept) > rank + 3 and rest[kept].var() < 1e-4 * problem.labels[kept].var()
        if not nearly_flat:
            plane, rest = 0 * plane, problem.labels
        centre, scale = rest[kept].mean(), rest[kept].std() or 1e-300
        process = Process(own[kept], (rest[kept] - centre) / scale, free_trend=nearly_flat)

        held_out = np.empty(len(rest))
        held_out[kept] = problem.labels[kept] - scale * process.held_out_errors
        others = np.delete(np.arange(len(rest)), kept)
        held_out[others] = problem.rows[others] @ plane + centre + scale * process.predict(own[others])
        return cls(
            Guess(z @ plane + centre + scale * process.predict(pool), scale * process.spread(pool)),
            Guess(held_out, scale * process.spread(own)),
            len(kept) / usable.sum(),
        )


def _training_rows(training: TrainingSet, usable: Mask, most: int) -> Positions:
    rows = np.flatnonzero(usable)
    return rows if len(rows) <= most else np.sort(training.rng().choice(rows, most, replace=False))


def _inputs(candidates: Candidates, rows: Block, z: Floats) -> Inputs:
    basis = candidates.basis
    trends = [z / np.sqrt(basis.rank)]
    if basis.features is not None or candidates.space.components is not None:
        # The views then miss some of the model's features, so ridge regression on those is added.
        trends += [z @ basis.ridge_map(power) for power in (0.5, 1)]
    return Inputs(candidates.views(rows), tuple(trends), candidates.extremity(rows))
