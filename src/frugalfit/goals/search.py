"""Finding the best rows."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from frugalfit.alignment import row_index
from frugalfit.arguments import check_row_values
from frugalfit.arrays import Block, Floats, dense
from frugalfit.errors import InputError
from frugalfit.fitting import Fit
from frugalfit.fronts import option
from frugalfit.goals.acquisition import AcquisitionGoal, Known
from frugalfit.goals.answer import Answer, Chart, Question, RowTable, Series
from frugalfit.goals.goal import GoalText, Round
from frugalfit.goals.ranking import PoolPosterior, Ranking
from frugalfit.goals.rounds import MOST_TAKEN, BatchAcquisition
from frugalfit.goals.scoring import Measure, Trial
from frugalfit.inference.marginals import Marginals
from frugalfit.inference.spec import Spec, as_specs, check_target, meets_all, position_of, resolved_specs
from frugalfit.models.applying import map_rows
from frugalfit.pool import Pool
from frugalfit.sampling.batches import add_survey
from frugalfit.sampling.selection import Selection
from frugalfit.sampling.survey import draw_spread
from frugalfit.wording import figure, percent

# Improvement is counted from this quantile of the labels. Their very best may be luck, and users want several good rows.
_INCUMBENT_QUANTILE = 0.9
# In a backtest, a hit is a labelled row that lies in this top share of the table.
_TOP_SHARE = 0.02
_ROUNDS_SHOWN = 6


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

    @property
    def targets(self) -> set[int]:
        return {spec.target for spec in self.spec} | ({self.target} if self.known is None else set())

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
        return self._log_worth(posterior, lambda k: posterior.distribution(k).labels(rows), known)

    def batch_acquisition(self, posterior: PoolPosterior, rows: Block, known: Known) -> BatchAcquisition:
        believers = {k: posterior.distribution(k).believer(rows, MOST_TAKEN) for k in self.targets}

        def after_taking(taken: int | None) -> Floats:
            if taken is not None:
                for believer in believers.values():
                    believer.take(taken)
            return self._log_worth(posterior, lambda k: believers[k].labels, known)

        return after_taking

    def utility(self, posterior: PoolPosterior) -> Floats:
        return self.sign * (posterior.values(self.target) if self.known is None else self.known)

    def row_table(self, posterior: PoolPosterior, ranking: Ranking, confidence: float) -> RowTable:
        """Where a known column is optimised, the main target is the first that has a spec."""
        main = self.target if self.known is None else self.spec[0].target
        targets = sorted(self.targets, key=lambda k: (k != main, k))
        return replace(super().row_table(posterior, ranking, confidence), targets=targets)

    def answer(self, question: Question) -> Answer:
        """Name the best row, and say how the search has gone."""
        if (answer := super().answer(question)).is_too_early:
            return answer
        fit, sentences = question.fit, list(answer.sentences)
        name = self.quantity_name(question.targets)
        if len(steps := self._best_by_order(fit)) > 1:
            among = "among rows that passed" if self.spec else "measured"
            sentences.append(f"The best {name} {among}, order by order: {abridged(steps)}.")
        sentences += caveats(question, self.targets)
        return replace(answer, sentences=sentences, charts=[self.progress_chart(fit, name)])

    def progress_chart(self, fit: Fit, name: str) -> Chart:
        """Chart each labelled row's value in the order asked, and the best so far of those that meet the specs."""
        kept = fit.has_label
        positions, values, sides = fit.sample.indices[kept], self.observed(fit)[kept], self._censoring(fit)[kept]
        passes, counts = np.isfinite(self._observed_utility(fit))[kept], np.arange(1.0, kept.sum() + 1)
        series = [Series("measured", "points", counts[passes], values[passes], positions[passes], sides[passes])]
        if self.spec and not passes.all():
            series.append(Series("misses the spec", "crosses", counts[~passes], values[~passes], positions[~passes]))
        best = self.sign * np.fmax.accumulate(np.where(passes, self.sign * values, np.nan))
        caption = (
            "The best measured, as labels came in. A line that has gone flat is no proof that nothing better is left."
        )
        return Chart(caption, "labels", name, [*series, Series("best so far", "steps", counts, best)])

    def score(self, trial: Trial) -> dict[str, float]:
        utility, rows = self._true_utility(trial.truth), trial.fit.sample.indices
        is_top = np.isfinite(utility) & (utility >= np.quantile(utility, 1 - _TOP_SHARE, method="higher"))
        return {"median_best": self.sign * utility[rows].max(), "median_hits": is_top[rows].sum()}

    def describe_backtest(self, truth: Floats) -> list[str]:
        best, among = self.sign * self._true_utility(truth).max(), " that meets the spec" if self.spec else ""
        return [
            f"What is found? The table's best row{among} has {figure(best)}."
            if np.isfinite(best)
            else "No row of the table meets the spec, so there is nothing to find.",
            f"Hits are labelled rows among its best {percent(_TOP_SHARE)}.",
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

    def _best_by_order(self, fit: Fit) -> list[str]:
        """Write the best value among the rows that passed, after each batch that has a label."""
        utility, sides = self._observed_utility(fit), self._censoring(fit)
        best = [np.lexsort((self.sign * sides[:end], utility[:end]))[-1] for end in ends_of_orders(fit)]
        return [
            ("", ">", "<")[int(sides[k])] + figure(self.sign * utility[k]) if np.isfinite(utility[k]) else "none"
            for k in best
        ]

    def _log_worth(self, posterior: PoolPosterior, labels: Callable[[int], Marginals], known: Known) -> Floats:
        """Return the log acquisition of some rows, from the distribution of their `labels` for each target."""
        fit, observed = posterior.fit, self._observed_utility(posterior.fit)
        with np.errstate(divide="ignore"):
            log_chance = np.sum([np.log(fit.spec_chance(spec, labels(spec.target))) for spec in self.spec], axis=0)
            if not np.isfinite(observed).any():
                return log_chance
            if self.known is not None:
                return log_chance + np.log(self._known_improvement(posterior, *known.values()))
        incumbent = self.sign * np.quantile(observed[np.isfinite(observed)], _INCUMBENT_QUANTILE)
        if fit.options.loss.is_binary:
            # Nothing beats a yes, but users want several. From half way, the improvement is half the chance of one.
            incumbent = 0.5
        return log_chance + labels(self.target).log_expected_improvement(incumbent, self.sign)

    def _known_improvement(self, posterior: PoolPosterior, values: Floats) -> Floats:
        """Return by how much each known value is expected to beat that of the best measured row that truly passes.

        A row that was seen to pass may have been lucky, so each measured row is that incumbent with some chance.
        """
        fit, passed = posterior.fit, np.isfinite(observed := self._observed_utility(posterior.fit))
        chances = np.prod([fit.spec_chance(spec, posterior.measured(spec.target)) for spec in self.spec], axis=0)
        order = np.flatnonzero(passed)[np.argsort(-observed[passed])]
        # The expected improvement is the integral, up to the value, of the chance that the incumbent lies lower still.
        knots, is_lower = observed[order][::-1], np.r_[1, np.cumprod(1 - chances[order])[:-1]][::-1]
        areas = np.r_[0, np.cumsum(np.diff(knots) * is_lower[:-1])]
        return np.interp(self.sign * values, knots, areas) + np.maximum(self.sign * values - knots[-1], 0)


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


def ends_of_orders(fit: Fit) -> list[int]:
    """Return the size of the sample after each batch that has a label."""
    sizes = [batch.size for batch in fit.sample.design.batches]
    ends = np.cumsum(sizes).tolist()
    return [end for end, size in zip(ends, sizes, strict=True) if fit.has_label[end - size : end].any()]


def abridged(steps: Sequence[str]) -> str:
    """List what each order gave, and leave out the middle of a long list."""
    return ", ".join(steps if len(steps) <= _ROUNDS_SHOWN else [steps[0], "...", *steps[2 - _ROUNDS_SHOWN :]])


def caveats(question: Question, targets: set[int]) -> list[str]:
    """Say that a search may have missed a better row, unless it has tried every row."""
    fit = question.fit
    is_untried = np.any([np.isnan(fit.target_values(k)[fit.awaited]) for k in targets], axis=0)
    has_tried_all = len(fit.sample) - is_untried.sum() >= len(question.profile.pool)
    return [] if has_tried_all else ["A better row may still lie among those not yet tried."]
