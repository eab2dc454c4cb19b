"""Trading off several goals: finding the rows that no other row beats on all of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, starmap
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from frugalfit.arrays import Block, Floats, Mask, stack
from frugalfit.errors import InputError
from frugalfit.goals.acquisition import AcquisitionGoal, Known
from frugalfit.goals.answer import Answer, Question, RowTable
from frugalfit.goals.front import Front, describe_front
from frugalfit.goals.goal import Goal, GoalText, Round
from frugalfit.goals.hypervolume import HypervolumeGain, UtilityScale, hypervolume, is_on_front
from frugalfit.goals.ranking import PoolPosterior, Ranking
from frugalfit.goals.rounds import BatchAcquisition
from frugalfit.goals.scoring import Measure, Trial
from frugalfit.goals.search import Search, caveats
from frugalfit.inference.spec import Spec, as_specs, meets_all, resolved_specs
from frugalfit.pool import Pool
from frugalfit.records import Record, from_record, to_record
from frugalfit.sampling.selection import Selection
from frugalfit.wording import counted, percent

# With more goals than this, most rows are on the front, and it no longer helps anyone to choose.
_MOST_GOALS = 4
# These limit the cost of a round: the joint draws, and the rows that carry their correlations.
_DRAWS, _ANCHORS = 128, 192
# The scale of the goals is taken from so many rows, each drawn so many times.
_TYPICAL_ROWS, _TYPICAL_DRAWS = 512, 8
# The pool is screened in tiles of so many rows, whose draws fit the processor's cache.
_TILE_ROWS = 256

ByTarget = dict[int, Floats]
"""For each target's position, some rows' values. Draws have the shape (rows, draws)."""


@dataclass(frozen=True, eq=False, init=False)
class Pareto(AcquisitionGoal):
    """Find the front: the rows that cannot be bettered on one goal without losing on another.

    Args:
        goals: Two to four of `Maximize`, `Minimize` and `Match`, each on a target or on known values.
        spec: A `Spec`, or a list of them, that the rows must meet. Those of the goals count too.
    """

    kind = "pareto"
    measures = (Measure("median_missed", "median hypervolume missed", percent),)
    goals: tuple[Search, ...]
    spec: tuple[Spec, ...]

    def __init__(self, *goals: Search, spec: Spec | Sequence[Spec] | None = None) -> None:
        for goal in goals:
            if not isinstance(goal, Search):
                raise InputError(
                    "Only goals that maximize, minimize or match can be traded off. Give each by itself, and any "
                    f"limits as a spec, not {getattr(goal, 'usage', '') or goal!r:.60}."
                )
        if not 2 <= len(goals) <= _MOST_GOALS:
            remedy = "Turn the least important into specs." if len(goals) > 2 else "One goal can be used by itself."
            raise InputError(f"A trade-off takes two to four goals, not {len(goals)}. {remedy}")
        specs = as_specs([*as_specs(spec), *(own for goal in goals for own in goal.spec)])
        for goal in goals:
            replace(goal, spec=specs)  # A goal refuses specs that contradict it.
        vars(self).update(goals=tuple(goal.without_specs() for goal in goals), spec=specs)
        _refuse_contradictions(goals, ())

    @classmethod
    def of_texts(cls, kinds: Sequence[type[Goal]], texts: Sequence[GoalText], names: Sequence[str]) -> Self:
        """Make the goal from the user's words for each of its goals. `names` are the targets'."""
        if other := next((kind for kind in kinds if not issubclass(kind, Search)), None):
            raise InputError(
                f"The goal {other.usage} cannot be traded off against others: only maximize, minimize and match can. "
                "Give it alone."
            )
        goals: list[Any] = [kind.parse(replace(text, is_alone=False)) for kind, text in zip(kinds, texts, strict=True)]
        return cls._checked(goals, texts[0].specs, names)

    def resolved(self, pool: Pool, names: Sequence[str]) -> Self:
        goals = [goal.located(pool, names) for goal in self.goals]
        return self._checked(goals, resolved_specs(self.spec, names), names)

    def by_position(self, X: Any) -> Self:
        return type(self)(*(goal.by_position(X) for goal in self.goals), spec=self.spec)

    def to_record(self) -> Record:
        return {"goals": to_record(self.goals, tuple[Goal, ...]), "spec": to_record(self.spec, tuple[Spec, ...])}

    @classmethod
    def from_record(cls, record: Record, supplied: Any) -> Self:
        return cls(*from_record(record["goals"], tuple[Goal, ...]), spec=from_record(record["spec"], tuple[Spec, ...]))

    @property
    def targets(self) -> set[int]:
        return {spec.target for spec in self.spec}.union(*(goal.targets for goal in self.goals))

    @property
    def signs(self) -> Mapping[int, int]:
        """A spec is on the labels as they are, so a target that has one gets no second fit."""
        limited = {spec.target for spec in self.spec}
        return {k: sign for goal in self.goals for k, sign in goal.signs.items() if k not in limited}

    @property
    def known_values(self) -> Known:
        return {name: values for goal in self.goals for name, values in goal.known_values.items()}

    @property
    def has_row_values(self) -> bool:
        return bool(self.known_values)

    def first_rows(self, round_: Round) -> Selection:
        return self.goals[0].first_rows(round_)

    def log_acquisition(self, posterior: PoolPosterior, rows: Block, known: Known) -> Floats:
        return _Gains(self, posterior).alone()(rows, known)

    def pool_acquisition(self, posterior: PoolPosterior) -> Floats:
        gains_of = _Gains(self, posterior).alone()

        def of_block(rows: Block, start: int) -> Floats:
            return gains_of(rows, self._known_at(slice(start, start + rows.shape[0])))

        return np.concatenate(list(posterior.pool.map(of_block)))

    def batch_acquisition(self, posterior: PoolPosterior, rows: Block, known: Known) -> BatchAcquisition:
        return _Gains(self, posterior).in_batch(rows, known)

    def utility(self, posterior: PoolPosterior) -> Floats:
        """The volume of each row's own box, which ranks the rows while none is sure to meet the specs."""
        utilities = np.column_stack([goal.utility(posterior) for goal in self.goals])
        return UtilityScale.of(utilities).coordinates(utilities).prod(axis=1)

    def rank(self, posterior: PoolPosterior, count: int) -> Ranking:
        front = Front.of(self.goals, self.spec, self.targets, posterior)
        return front.ranking(count) if front else super().rank(posterior, count)

    def row_table(self, posterior: PoolPosterior, ranking: Ranking, confidence: float) -> RowTable:
        own = [goal.target for goal in self.goals if goal.known is None]
        targets = list(dict.fromkeys([*own, *(spec.target for spec in self.spec)]))
        return replace(super().row_table(posterior, ranking, confidence), targets=targets)

    def answer(self, question: Question) -> Answer:
        """List rows along the front, with its knee and its ends, and say how it has grown."""
        posterior = question.posterior
        front = Front.of(self.goals, self.spec, self.targets, posterior)
        notices = list(self.notices(question, front.ranking(1))) if front else []
        if not front or notices:
            answer = super().answer(question)
            return replace(answer, details=answer.details | {"front": []})
        answer = describe_front(
            front, question, lambda ranking: self.row_table(posterior, ranking, question.confidence)
        )
        if self.spec:
            sure = f"Each row on the front is sure to meet {self.specs_in_words(question)}."
            answer = replace(answer, sentences=[*answer.sentences, sure])
        return replace(answer, sentences=[*answer.sentences, *caveats(question, self.targets)])

    def score(self, trial: Trial) -> dict[str, float]:
        utilities, passes = self._true_utilities(trial.truth), meets_all(self.spec, trial.truth)
        if not passes.any():
            return {"median_missed": np.nan}
        coordinates, rows = UtilityScale.of(utilities[passes]).coordinates(utilities), trial.fit.sample.indices
        return {"median_missed": 1 - hypervolume(coordinates[rows[passes[rows]]]) / hypervolume(coordinates[passes])}

    def describe_backtest(self, truth: Floats) -> list[str]:
        if not (size := int(is_on_front(self._true_utilities(truth)[meets_all(self.spec, truth)]).sum())):
            return ["No row of the table meets the spec, so there is nothing to find."]
        return [
            f"How much of the front is found? The table's own front has {counted(size, 'row')}.",
            "A front is scored by its hypervolume: the range of outcomes that its rows beat. "
            "The table shows how much of that the labelled rows miss, so 0% means that the whole front was found.",
        ]

    def utilities(self, values: ByTarget, known: Known) -> Floats:
        """Return the utilities of rows from their targets' values and their known ones, with the goals as a last axis."""
        shape = next(iter(values.values())).shape
        own = (
            values[goal.target] if goal.known is None else np.broadcast_to(known[goal.name(())], shape[::-1]).T
            for goal in self.goals
        )
        return np.stack([goal.sign * goal.quantity(each) for goal, each in zip(self.goals, own, strict=True)], axis=-1)

    def _true_utilities(self, truth: Floats) -> Floats:
        return self.utilities(dict(enumerate(truth.T)), self.known_values)

    @classmethod
    def _checked(cls, goals: Sequence[Search], specs: Sequence[Spec], names: Sequence[str]) -> Self:
        """Make the goal once its targets have positions. Known values that came without a name are given one."""
        _refuse_contradictions(goals, names)
        named = [
            replace(goal, target=f"value {k}") if goal.known is not None and not goal.target else goal
            for k, goal in enumerate(goals, 1)
        ]
        if not (made := cls(*named, spec=specs)).targets:
            raise InputError("Every goal's values are known, so no label is needed. Add a goal or a spec on a target.")
        return made


def _refuse_contradictions(goals: Sequence[Search], names: Sequence[str]) -> None:
    for one, other in combinations(goals, 2):
        if one.known is None or other.known is None:
            is_same = one.known is other.known and one.target == other.target
        else:
            is_same = bool(one.target) and one.target == other.target
        if is_same:
            raise InputError(
                f"There are two goals for {one.name(names)!r}: to {one.kind} it and to {other.kind} it. "
                "Keep one. To hold it within limits, add a spec."
            )


class _Gains:
    """Rows' expected gains in hypervolume over the measured rows (Daulton, Balandat and Bakshy, 2021).

    The measured rows' true values are drawn too, so a lucky reading does not hide a gain. In each draw, a row that
    misses a spec adds nothing.
    """

    def __init__(self, goal: Pareto, posterior: PoolPosterior) -> None:
        fit = posterior.fit
        for objective in filter(None, starmap(fit.objective, goal.signs.items())):
            fit = fit if objective.is_outdone else fit.seen_through(objective)
        posterior = replace(posterior, fit=fit)
        self._goal, self._posterior, self._targets = goal, posterior, sorted(goal.targets)
        # A seed that follows from the fit gives every shortlist of a round the same draws, so that they compare fairly.
        self._seed = len(fit.sample)
        self._rng = rng = np.random.default_rng(self._seed)
        self._deviates = {k: ndtri((rng.permutation(_DRAWS) + 0.5) / _DRAWS) for k in self._targets}
        is_measured = np.all([np.isfinite(fit.target_labels(k)) for k in self._targets], axis=0)
        is_measured |= fit.has_label & fit.is_incomplete
        self._places = np.flatnonzero(is_measured & ~np.isin(fit.sample.indices, fit.sample.excluded))
        self._known = goal._known_at(fit.sample.indices[self._places])
        self._scale = self._typical_scale(rng)

    def alone(self) -> Callable[[Block, Known], Floats]:
        """Return a function for rows' log gains if each were the only one ordered. It needs no correlations, so is quick."""
        posterior, rng = self._posterior, self._rng
        gain, shape = HypervolumeGain(_DRAWS, len(self._goal.goals), rng), (len(posterior.fit.sample), _DRAWS)
        drawn = {k: posterior.measured(k).from_normal(rng.standard_normal(shape))[self._places] for k in self._targets}
        gain.take(gain.reach(self._coordinates(drawn, self._known)))
        return partial(self._of_rows, gain)

    def _of_rows(self, gain: HypervolumeGain, rows: Block, known: Known) -> Floats:
        values, labels = {}, {}
        for k in self._targets:
            distribution = self._posterior.distribution(k)
            prediction, shares = distribution.predict_with_doubt(rows)
            values[k] = distribution.calibration.values(prediction, shares)
            labels[k] = distribution.calibration.labels(prediction)
        found = np.empty(rows.shape[0])
        chances = np.ones(len(found)) * self._posterior.fit.chance_of_all(self._goal.spec, labels.__getitem__)
        for start in range(0, len(found), _TILE_ROWS):
            tile = slice(start, start + _TILE_ROWS)
            drawn = {
                k: replace(own, mean=own.mean[tile], spread=own.spread[tile]).from_normal(self._deviates[k][None])
                for k, own in values.items()
            }
            coordinates = self._coordinates(drawn, {name: own[tile] for name, own in known.items()})
            found[tile] = gain.log_gain(gain.reach(coordinates), chances[tile])
        return found

    def in_batch(self, rows: Block, known: Known) -> BatchAcquisition:
        """Return the log gains of a shortlist as rows are taken from it, from joint draws of it and the measured rows."""
        rng, count = np.random.default_rng([self._seed, 1]), len(self._places)
        every = stack([self._posterior.sample_rows[self._places], rows])
        places = np.r_[rng.permutation(count)[: _ANCHORS // 2], count + rng.permutation(rows.shape[0])]
        anchors = every[np.sort(places[:_ANCHORS])]
        drawn = {k: self._posterior.distribution(k).draws(anchors, _DRAWS, rng).values(every) for k in self._targets}
        gain = HypervolumeGain(_DRAWS, len(self._goal.goals), rng)
        reach = gain.reach(self._coordinates(drawn, {name: np.r_[self._known[name], known[name]] for name in known}))
        gain.take(reach[:count])
        reach, chances = reach[count:], self._posterior.fit.pass_chance(self._goal.spec, rows)

        def after_taking(taken: int | None) -> Floats:
            if taken is not None:
                gain.take(reach[[taken]])
            return gain.log_gain(reach, chances)

        return after_taking

    def _typical_scale(self, rng: np.random.Generator) -> UtilityScale:
        """Take the scale from rows that would pass. They are of the fit's own pool, to which a space may be adding."""
        sample, pool = self._posterior.fit.sample, self._posterior.pool
        size = min(sample.origin.shape[0], len(pool)) if sample.origin else len(pool)
        allowed = np.setdiff1d(np.arange(size), sample.excluded) if len(sample.excluded) < size else np.arange(size)
        positions = np.sort(rng.choice(allowed, min(len(allowed), _TYPICAL_ROWS), replace=False))
        rows, shape = pool.take(positions), (len(positions), _TYPICAL_DRAWS)
        drawn = {
            k: self._posterior.distribution(k).values(rows).from_normal(rng.standard_normal(shape))
            for k in self._targets
        }
        utilities, passes = self._goal.utilities(drawn, self._goal._known_at(positions)), self._passes(drawn)
        return UtilityScale.of(utilities[passes if passes.any() else ~passes])

    def _passes(self, drawn: ByTarget) -> Mask:
        everywhere = np.ones(drawn[self._targets[0]].shape, bool)
        return np.all([everywhere, *(spec.is_met(drawn[spec.target]) for spec in self._goal.spec)], axis=0)

    def _coordinates(self, drawn: ByTarget, known: Known) -> Floats:
        return self._scale.coordinates(self._goal.utilities(drawn, known)) * self._passes(drawn)[..., None]
