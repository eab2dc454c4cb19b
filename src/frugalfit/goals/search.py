"""Finding the best rows."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from frugalfit.alignment import row_index
from frugalfit.arguments import check_row_values
from frugalfit.arrays import Block, Floats, dense
from frugalfit.errors import InputError
from frugalfit.fitting import Fit
from frugalfit.fitting.objective import Objective
from frugalfit.fronts import option
from frugalfit.goals.acquisition import AcquisitionGoal, Known
from frugalfit.goals.answer import Answer, Chart, Question, RowTable
from frugalfit.goals.goal import GoalText, Round
from frugalfit.goals.history import SearchHistory, abridged
from frugalfit.goals.improvement import Improvement, KnownImprovement, TargetImprovement
from frugalfit.goals.outlook import outlook
from frugalfit.goals.ranking import PoolPosterior, Ranking
from frugalfit.goals.rounds import BatchAcquisition
from frugalfit.goals.scoring import Measure, Trial
from frugalfit.goals.space_improvement import SpaceImprovement
from frugalfit.inference.marginals import Marginals
from frugalfit.inference.spec import Spec, as_specs, check_target, meets_all, position_of, resolved_specs
from frugalfit.models.applying import map_rows
from frugalfit.notices import Notice
from frugalfit.pool import Pool
from frugalfit.sampling.batches import add_survey
from frugalfit.sampling.selection import Selection
from frugalfit.sampling.survey import draw_spread
from frugalfit.wording import figure, percent

# In a backtest, a hit is a labelled row that lies in this top share of the table.
_TOP_SHARE = 0.02


@dataclass(frozen=True, eq=False, init=False)
class Search(AcquisitionGoal):
    """A row's acquisition is its expected improvement (Jones and others, 1998) times its chance of meeting the specs."""

    sign: ClassVar[int]
    """This is 1 to maximize and -1 to minimize, so that the best row has the highest signed value."""
    measures = (Measure("median_best", "median best found"), Measure("median_hits", "median hits"))
    target: Any
    """The target to optimise. If the values are `known`, this is the name of their column, or 0 if they have none."""
    _: KW_ONLY
    spec: tuple[Spec, ...]
    known: Floats | None

    def __init__(self, target: Any = 0, *, spec: Spec | Sequence[Spec] | None = None, known: Any = None) -> None:
        if np.ndim(target):
            target, known = name if isinstance(name := getattr(target, "name", None), str) and name else 0, target
        values = None if known is None else check_row_values("The values to optimise", known)
        vars(self).update(target=check_target(target), spec=as_specs(spec), known=values, index=row_index(known))

    @classmethod
    def parse(cls, text: GoalText) -> Self:
        return cls(**cls.arguments_in(text))

    @classmethod
    def arguments_in(cls, text: GoalText) -> dict[str, Any]:
        """Look up the target or the known column that the user's words name."""
        if (position := text.target(text.argument)) is not None:
            return {"target": position, "spec": text.specs}
        name, values = text.column(text.argument)
        if text.is_alone and not text.specs:
            raise InputError(
                f"Each row's {name!r} is known, so no label is needed to {cls.kind} it. Add a {option('spec')}."
            )
        return {"target": name, "spec": text.specs, "known": values}

    def resolved(self, pool: Pool, names: Sequence[str]) -> Self:
        if not (goal := self.located(pool, names)).targets:
            raise InputError(
                "Those values are known, so no label is needed to find the best. Add a spec for it to meet."
            )
        return goal

    def located(self, pool: Pool, names: Sequence[str]) -> Self:
        """Resolve the goal as one of several, which need not go by any label itself."""
        specs, columns = resolved_specs(self.spec, names), pool.encoding.names if pool.encoding else []
        if self.known is not None:
            if len(self.known) != len(pool):
                raise InputError(
                    f"There are {len(self.known)} values to optimise, but X has {len(pool)} rows. Give one for each row."
                )
            return replace(self, spec=specs)
        if self.target in columns and self.target not in names:
            column = columns.index(self.target)
            values = map_rows(pool, [lambda rows: dense(rows[:, [column]])[:, 0]])[:, 0]
            return replace(self, spec=specs, known=values)
        return replace(self, target=position_of(self.target, names), spec=specs)

    def without_specs(self) -> Self:
        bare = copy(self)
        vars(bare).update(spec=())
        return bare

    def name(self, targets: Sequence[str]) -> str:
        """Return the name of its target or of its known column, given the names of the targets if they have any."""
        if self.known is not None or isinstance(self.target, str):
            return self.target or "value"
        return targets[self.target] if self.target < len(targets) else f"target {self.target}"

    def quantity(self, values: Floats) -> Floats:
        """Return what is to be highest or lowest, from the values of its target or of its known column."""
        return values

    def quantity_name(self, targets: Sequence[str]) -> str:
        return self.name(targets)

    def best_name(self, targets: Sequence[str]) -> str:
        """Return what it looks for, such as "highest yield"."""
        return f"{'highest' if self.sign > 0 else 'lowest'} {self.name(targets)}"

    @property
    def targets(self) -> set[int]:
        return {spec.target for spec in self.spec} | ({self.target} if self.known is None else set())

    @property
    def signs(self) -> Mapping[int, int]:
        return {self.target: self.sign} if self.known is None else {}

    @property
    def known_values(self) -> Known:
        return {} if self.known is None else {self.target or "value": self.known}

    @property
    def has_row_values(self) -> bool:
        return self.known is not None

    def first_rows(self, round_: Round) -> Selection:
        """Limits on totals and errors will rest on these few rows alone, so they are a true probability sample."""
        candidates, budget, rng = round_.candidates, round_.budget, round_.rng
        return add_survey(
            round_.sample, candidates, budget, lambda: draw_spread(candidates, budget, None, rng), rng, self.kind
        )

    def log_acquisition(self, posterior: PoolPosterior, rows: Block, known: Known) -> Floats:
        return self._improvement(posterior).of_rows(rows, self._known_quantity(known))

    def batch_acquisition(self, posterior: PoolPosterior, rows: Block, known: Known) -> BatchAcquisition:
        return self._improvement(posterior).in_batch(rows, self._known_quantity(known))

    def utility(self, posterior: PoolPosterior) -> Floats:
        return self.sign * (self._ranking_by(posterior).values(self.target) if self.known is None else self.known)

    def row_table(self, posterior: PoolPosterior, ranking: Ranking, confidence: float) -> RowTable:
        """Where a known column is optimised, the main target is the first that has a spec."""
        main = self.target if self.known is None else self.spec[0].target
        table = super().row_table(self._ranking_by(posterior), ranking, confidence)
        estimates = list(table.estimates)
        if objective := self._ranking_objective(posterior.fit):
            estimates[main] = objective.unsqueezed(estimates[main], posterior.fit.target_labels(main))
        return replace(table, estimates=estimates, targets=sorted(self.targets, key=lambda k: (k != main, k)))

    def answer(self, question: Question) -> Answer:
        """Name the best row, and say how the search has gone."""
        if self.known is None and self.can_aim(question.fit):
            # The outlook needs each row's spread. Made first, that pass gives the ranking its means too.
            self._ranking_by(question.posterior).labels(self.target)
        if (answer := super().answer(question)).is_too_early:
            return replace(answer, details=answer.details | {"best_measured": None, "improvement_chance": None})
        assert answer.rows is not None
        history, sentences = self._history(question.fit), list(answer.sentences)
        leader = answer.rows.ranking.positions[0]
        best_measured, contrast = history.best_measured(question, leader, self.name(question.targets))
        sentences += [contrast] if contrast else []
        headlines = len(sentences)
        if len(steps := history.best_by_order()) > 1:
            best, among = self.best_name(question.targets), "rows that passed" if self.spec else "measured rows"
            sentences.append(f"After each order, the {best} among the {among} was: {abridged(steps)}.")
        chance, remark = self._outlook(question)
        notices = [*answer.notices, remark] if isinstance(remark, Notice) else answer.notices
        sentences += [remark] if isinstance(remark, str) else []
        return replace(
            answer,
            sentences=sentences,
            headlines=headlines,
            details=answer.details | {"best_measured": best_measured, "improvement_chance": chance},
            notices=notices,
            charts=[history.chart(self.quantity_name(question.targets))],
        )

    def progress_chart(self, fit: Fit, name: str) -> Chart:
        return self._history(fit).chart(name)

    def score(self, trial: Trial) -> dict[str, float]:
        utility, rows = self._true_utility(trial.truth), trial.fit.sample.indices
        is_top = np.isfinite(utility) & (utility >= np.quantile(utility, 1 - _TOP_SHARE, method="higher"))
        return {"median_best": self.sign * utility[rows].max(), "median_hits": is_top[rows].sum()}

    def describe_backtest(self, truth: Floats) -> list[str]:
        best, among = self.sign * self._true_utility(truth).max(), " that meets the spec" if self.spec else ""
        return [
            f"How good a row does each method find? The table's best row{among} has the value {figure(best)}."
            if np.isfinite(best)
            else "No row of the table meets the spec, so there is nothing to find.",
            f"A hit is a labelled row that is among the table's best {percent(_TOP_SHARE)}.",
        ]

    def observed(self, fit: Fit) -> Floats:
        """Return the `quantity` for each row of the sample. A label beyond a limit has that limit's value."""
        return self.quantity(fit.target_values(self.target) if self.known is None else self.known[fit.sample.indices])

    def _censoring(self, fit: Fit) -> Floats:
        return fit.target_sides(self.target) if self.known is None else np.zeros(len(fit.sample))

    def _observed_utility(self, fit: Fit) -> Floats:
        """Return the signed value of each row of the sample, or -inf if it has no label or misses a spec.

        A label beyond a limit passes or fails as the model expects it to.
        """
        expected = np.column_stack([fit.target_labels(k) for k in range(len(fit.targets))])
        values = self.observed(fit)
        return np.where(np.isfinite(values) & meets_all(self.spec, expected), self.sign * values, -np.inf)

    def _true_utility(self, truth: Floats) -> Floats:
        values = self.quantity(truth[:, self.target] if self.known is None else self.known)
        return np.where(meets_all(self.spec, truth), self.sign * values, -np.inf)

    def _history(self, fit: Fit) -> SearchHistory:
        measured = self.observed(fit), self._censoring(fit), self._observed_utility(fit)
        return SearchHistory(fit, self.target, self.known, bool(self.spec), self.sign, *measured)

    def _known_quantity(self, known: Known) -> Floats | None:
        return next(map(self.quantity, known.values()), None)

    def _chance_to_beat(self, labels: Marginals, best: float) -> Floats:
        """Return each row's chance of a label whose signed `quantity` is more than `best`."""
        return 1 - labels.cdf(best) if self.sign > 0 else labels.cdf(-best, strict=True)

    def _improvement(self, posterior: PoolPosterior) -> Improvement | SpaceImprovement:
        parts = posterior, self.spec, self.sign, self._observed_utility(posterior.fit)
        if self.known is not None:
            return KnownImprovement(*parts)
        return (SpaceImprovement if self.is_in_space else TargetImprovement)(*parts, self.target)

    def _outlook(self, question: Question) -> tuple[float, str | Notice | None]:
        """Return the chance that the most promising untried row beats the best that was measured, and a remark on it."""
        fit, ranker = question.fit, self._ranking_by(question.posterior)
        place = int((observed := self._observed_utility(fit)).argmax())
        best = observed[place]
        if self.known is None and fit.options.loss.is_binary and best == max(self.sign, 0):
            return 0.0, None  # Nothing beats a yes, but that is no reason to stop looking for more.

        def chance_of(rows: Block | None, known: Floats | None) -> Floats:
            chances = fit.chance_of_all(self.spec, partial(question.posterior.labels, rows=rows))
            if known is not None:
                return chances * (self.sign * self.quantity(known) > best)
            return chances * self._chance_to_beat(ranker.labels(self.target, rows), best)

        position = int(fit.sample.indices[place]) if np.isfinite(best) else None
        return outlook(question, chance_of, self.known, self.name(question.targets), position)

    def _ranking_objective(self, fit: Fit) -> Objective | None:
        """Return the fit of the squeezed labels, if very bad ones have spoiled the target's own fit of the good rows."""
        objective = fit.objective(self.target, self.sign) if self.signs else None
        return objective if objective and objective.ranks_rows else None

    def _ranking_by(self, posterior: PoolPosterior) -> PoolPosterior:
        objective = self._ranking_objective(posterior.fit)
        return replace(posterior, fit=posterior.fit.seen_through(objective)) if objective else posterior


class Maximize(Search):
    """Find the rows with the highest labels.

    Args:
        target: A target's position or name. Or a known value for each row, such as its price, or that column's name.
        spec: A `Spec`, or a list of them, that the rows must meet.
    """

    kind, usage, sign = "maximize", "maximize NAME", 1


class Minimize(Search):
    """Find the rows with the lowest labels. The arguments are those of `Maximize`."""

    kind, usage, sign = "minimize", "minimize NAME", -1


def caveats(question: Question, targets: set[int]) -> list[str]:
    """Say that a search may have missed a better row, unless it has tried every row."""
    fit = question.fit
    is_untried = np.any([np.isnan(fit.target_values(k)[fit.awaited]) for k in targets], axis=0)
    has_tried_all = len(fit.sample) - is_untried.sum() >= len(question.profile.pool)
    return [] if has_tried_all else ["A better row may still lie among those not yet tried."]
