"""Finding the best rows."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import ndtr

from frugalfit.alignment import row_index
from frugalfit.arguments import check_row_values
from frugalfit.arrays import Block, Floats, Positions, dense
from frugalfit.errors import InputError
from frugalfit.fitting import Fit
from frugalfit.geometry import PoolProfile
from frugalfit.goals.rounds import Aimed, Belief, Merit
from frugalfit.inference.spec import Spec, as_specs, check_target, position_of, resolved_specs
from frugalfit.models.applying import map_rows
from frugalfit.models.predictor import Prediction
from frugalfit.pool import Pool
from frugalfit.sampling import CandidateSet
from frugalfit.sampling.batches import add_survey
from frugalfit.sampling.selection import AnySelection
from frugalfit.sampling.survey import draw_spread

# Improvement is counted from this quantile of the labels. Their very best may be luck, and users want several good rows.
_BAR = 0.9


@dataclass(frozen=True, eq=False, init=False)
class Search(Aimed):
    """Each row is worth its expected improvement (Jones and others, 1998) times its chance of meeting the specs."""

    kind = "search"
    sign: ClassVar[int]
    target: Any
    _: KW_ONLY
    spec: tuple[Spec, ...]
    known: Floats | None

    def __init__(self, target: Any = 0, *, spec: Spec | Sequence[Spec] | None = None, known: Any = None) -> None:
        if np.ndim(target):
            target, known = 0, target
        values = None if known is None else check_row_values("The values to optimise", known)
        vars(self).update(target=check_target(target), spec=as_specs(spec), known=values, index=row_index(known))
        if known is not None and not self.spec:
            raise InputError(
                "Those values are known, so no label is needed to find the best. Add a spec for it to meet."
            )

    def resolved(self, pool: Pool, names: Sequence[str]) -> Self:
        specs, columns = resolved_specs(self.spec, names), pool.encoding.names if pool.encoding else []
        if self.known is not None:
            if len(self.known) != len(pool):
                raise InputError(
                    f"There are {len(self.known)} values to optimise, but X has {len(pool)} rows. Give one for each row."
                )
            return type(self)(self.known, spec=specs)
        if self.target in columns and self.target not in names:
            column = columns.index(self.target)
            return type(self)(map_rows(pool, [lambda rows: dense(rows[:, [column]])[:, 0]])[:, 0], spec=specs)
        return type(self)(position_of(self.target, names), spec=specs)

    @property
    def targets(self) -> set[int]:
        return {spec.target for spec in self.spec} | ({self.target} if self.known is None else set())

    def fair_rows(
        self, sample: AnySelection, candidates: CandidateSet, budget: float, rng: np.random.Generator
    ) -> AnySelection:
        """Limits on totals and errors will rest on these few alone, so their chances are true ones."""
        return add_survey(
            sample, candidates, budget, lambda: draw_spread(candidates, budget, None, rng), rng, self.kind
        )

    def attained(self, labels: Floats, positions: Positions) -> Floats:
        """Each row's value times the sign, or -inf if it has no label or misses a spec. `labels` is (rows, targets)."""
        values = labels[:, self.target] if self.known is None else self.known[positions]
        passes = np.all([np.isfinite(values), *(spec.is_met(labels[:, spec.target]) for spec in self.spec)], axis=0)
        return np.where(passes, self.sign * values, -np.inf)

    def attained_by(self, model: Fit) -> Floats:
        """The same for a model's sample. A label beyond a limit has that limit's value, but passes as it is expected to."""
        told, positions = model.values.reshape(len(model.values), -1), model.sample.indices
        expected = np.column_stack([model.target_labels(k) for k in range(told.shape[1])])
        values = told[:, self.target] if self.known is None else self.known[positions]
        return np.where(np.isfinite(self.attained(expected, positions)), self.sign * values, -np.inf)

    def promise(self, model: Fit, profile: PoolProfile) -> Floats:
        bar = self._bar(model)

        def worth(rows: Block) -> Floats:
            chances = model.pass_chance(self.spec, rows)
            if self.known is not None or bar is None:
                return chances
            return chances * self._improvement(model.target(self.target).predictor.predict(rows), bar)

        return map_rows(profile.pool, [worth])[:, 0] * self._saving(slice(None), bar)

    def merit(self, model: Fit, positions: Positions, rows: Block) -> Merit:
        beliefs, bar = {k: Belief(model.target(k).predictor, rows) for k in self.targets}, self._bar(model)

        def merit(taken: int | None) -> Floats:
            for belief in beliefs.values() if taken is not None else ():
                belief.take(taken or 0)
            worth = math.prod(
                (model.spec_chance(spec, beliefs[spec.target].prediction) for spec in self.spec),
                start=np.ones(len(positions)),
            )
            if self.known is None and bar is not None:
                worth = worth * self._improvement(beliefs[self.target].prediction, bar)
            return worth * self._saving(positions, bar)

        return merit

    def _bar(self, model: Fit) -> float | None:
        """What is to be improved on, times the sign. None while no row has met the specs."""
        values = self.attained_by(model)
        passing = values[np.isfinite(values)]
        return float(np.quantile(passing, _BAR if self.known is None else 1)) if len(passing) else None

    def _improvement(self, prediction: Prediction, bar: float) -> Floats:
        """E max(label - bar, 0) for a normal label. Where that vanishes, the rows that come closest are next."""
        spread = np.maximum(prediction.spread, 1e-100)
        z = np.clip((self.sign * prediction.mean - bar) / spread, -1e30, 1e30)
        return spread * np.maximum(z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi), 1e-12 / (1 + z**2))

    def _saving(self, positions: Positions | slice, bar: float | None) -> Floats | float:
        if self.known is None or bar is None:
            return 1.0
        # Once nothing can be saved, the rows that come closest are next.
        gain = self.sign * self.known[positions] - bar
        return np.where(gain > 0, gain, 1e-30 / (1e-9 * np.ptp(self.known) + 1e-30 - gain.clip(max=0)))


class Maximize(Search):
    """Find the rows with the highest labels.

    Args:
        target: A target's position or name. Or a known value for each row, such as its price, or that column's name.
        spec: A `Spec`, or a list of them, that the rows must meet.
    """

    kind, sign = "maximize", 1


class Minimize(Search):
    """Find the rows with the lowest labels. The arguments are those of `Maximize`."""

    kind, sign = "minimize", -1
