"""Labels for a mean or a total. They are a probability sample, so that the limits follow from the design."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from frugalfit.alignment import row_index
from frugalfit.arguments import check_error, check_row_values
from frugalfit.arrays import Block, Floats
from frugalfit.errors import InputError
from frugalfit.fitting import Fit
from frugalfit.fitting.config import ModelConfig
from frugalfit.fitting.summary import CAUSES
from frugalfit.fronts import option
from frugalfit.geometry import PoolProfile
from frugalfit.goals.answer import TOO_EARLY, Answer, Question
from frugalfit.goals.goal import Goal, GoalText, Round
from frugalfit.goals.scoring import BACKTEST_CONFIDENCE, Measure, Trial
from frugalfit.goals.stopping import InterimAnalysis, MarginRule, StoppingRule
from frugalfit.inference.audit import audited_totals, exposures
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.stating import estimate_in_words, lacking
from frugalfit.inference.totals import Estimator
from frugalfit.models.predictor import Prediction
from frugalfit.models.validation import supported_range
from frugalfit.notices import Notice
from frugalfit.pool import Pool
from frugalfit.sampling import Auto, CandidateSet
from frugalfit.sampling.batches import add_survey
from frugalfit.sampling.sampler import Draw
from frugalfit.sampling.selection import Selection
from frugalfit.sampling.survey import draw_among, draw_spread
from frugalfit.wording import figure, percent, rough

UNSEEN_ERRORS = (
    "The limits allow for errors that the sample has missed: an unchecked item may be wrong by its whole book value, "
    "or by the largest percentage found so far if that is more."
)

# Fewer labels than this say too little of how their spread varies to set inclusion probabilities by it.
_LEAST_TO_GUIDE = 15
# No row's inclusion probability falls below this share of an equal one, so a model that is wrongly sure of a row can
# raise that row's weight, and its part of the variance, only about threefold.
_DEFENSIVE_SHARE = 0.3


def _share_held(held: Floats) -> float:
    """Return the share of intervals that held the truth, among the trials that gave an interval."""
    return float(np.nanmean(held)) if np.isfinite(held).any() else math.nan


class Total(Goal, ABC):
    """What `Mean` and `Audit` share: a probability sample, an answer with limits, and a margin to stop at."""

    takes_book = True
    stop_option = "margin"
    measures = (
        Measure("median_width", "median width", rough),
        Measure("coverage", "intervals with the truth", percent, _share_held),
    )

    @abstractmethod
    def draw(self, round_: Round) -> Draw:
        """Draw a round's rows with known inclusion probabilities."""

    def acquire(self, round_: Round) -> Selection:
        sample, candidates = round_.sample, round_.candidates
        return add_survey(sample, candidates, round_.budget, lambda: self.draw(round_), round_.rng, self.kind)

    def answer(self, question: Question) -> Answer:
        """The sentences cover every target, and the estimates are those of the first."""
        fit, profile, confidence = question.fit, question.profile, question.confidence
        is_binary, rows = fit.options.loss.is_binary, len(profile.pool)
        totals = [self.totals(fit, profile, k, None, confidence)[0] for k in range(len(fit.targets))]
        sentences, notices = [], []
        for k, (name, total) in enumerate(zip(question.targets, totals, strict=True)):
            if math.isnan(total.value):
                notices.append(
                    Notice(TOO_EARLY, f"It is too early to give the total of {name}: it has too few labels.")
                )
                continue
            whole, part = ("number of yes for", "share") if is_binary else ("total of", "mean")
            mean = estimate_in_words(total.over(rows), confidence, is_binary)
            sentences.append(f"The {whole} {name} is {estimate_in_words(total, confidence)}, and its {part} {mean}.")
            if misstatement := self.misstatement(total, k):
                size = estimate_in_words(misstatement, confidence)
                sentences.append(
                    f"The misstatement, which is the book total minus the true total, is {size}. {UNSEEN_ERRORS}"
                )
            if total.reason:
                cause = CAUSES.get(total.reason, total.reason)
                text = f"The {whole} {name} has no {lacking(total)}, so it may be far off: {cause}."
                notices.append(Notice("no_limits", text))
        misstatement = self.misstatement(totals[0], 0)
        estimates = {"mean": totals[0].over(rows), "total": totals[0]}
        if misstatement:
            return Answer(sentences, estimates | {"misstatement": misstatement}, notices=notices)
        return Answer(sentences, estimates, {"misstatement": None}, notices=notices)

    def score(self, trial: Trial) -> dict[str, float]:
        labels, fit = trial.truth[:, 0], trial.fit
        if trial.is_random:
            _, low, high = _plain_total(fit.target_values(0), len(labels))
        else:
            _, low, high = self.totals(fit, trial.profile, 0, None, BACKTEST_CONFIDENCE)[0]
        rounding = 1e-12 * np.abs(labels).sum()
        is_held = low - rounding <= labels.sum() <= high + rounding
        return {"median_width": high - low, "coverage": is_held if np.isfinite(high - low) else np.nan}

    def describe_backtest(self, truth: Floats) -> list[str]:
        return [
            f"The total is {figure(truth[:, 0].sum())}. "
            f"How wide is its {percent(BACKTEST_CONFIDENCE)} interval, and how often does the interval contain it? "
            "'uniform' is a plain average of random rows."
        ]

    def _total_at(self, analysis: InterimAnalysis) -> Estimate:
        return self.totals(analysis.fit, analysis.profile, analysis.target, None, analysis.confidence)[0]


@dataclass(frozen=True)
class Mean(Total):
    """Labels for the pool's mean, and so for its total, quantiles and shares.

    Args:
        margin: Stop once the mean's limits lie within this of it.
    """

    kind, usage, first_size = "mean", "total", 30
    margin: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "margin", None if self.margin is None else check_error(self.margin, "margin"))

    @classmethod
    def parse(cls, text: GoalText) -> Goal:
        return Audit(text.column(text.book)[1]) if text.book else cls()

    def with_margin(self, margin: str, rows: int) -> "Mean":
        return Mean(_margin_on_total(margin, rows) / rows)

    def stopping_rule(self, profile: PoolProfile) -> StoppingRule | None:
        if self.margin is None:
            return None
        rows = len(profile.pool)
        words = f"a total within {figure(self.margin * rows)} (a mean within {figure(self.margin)})"
        return MarginRule(self.margin, lambda analysis: self._total_at(analysis).over(rows), words)

    def is_adaptive(self, config: ModelConfig, candidates: CandidateSet, rules: Sequence[StoppingRule]) -> bool:
        # With a price for opening a group, each round would pay to open its groups again.
        return isinstance(config.options.method, Auto) and not (candidates.prices and candidates.prices.group_cost)

    def round_size(self, config: ModelConfig, candidates: CandidateSet, spent: float, budget: float) -> float:
        return max(math.ceil(budget / 3), _LEAST_TO_GUIDE)

    def draw(self, round_: Round) -> Draw:
        """Use Neyman's allocation: a row's inclusion probability is in proportion to its likely error."""
        fitted = []
        if fit := round_.fit:
            fitted = [
                (target.predictor, supported_range(labels := fit.target_labels(k), labels - target.held_out.mean))
                for k, target in enumerate(fit.targets)
                if target.error and target.error.labels >= _LEAST_TO_GUIDE
            ]

        def guide(rows: Block) -> tuple[Floats, Floats]:
            found = [(predictor.predict(rows), supported) for predictor, supported in fitted]
            errors = np.mean([_relative_errors(*each) for each in found], axis=0)
            return found[0][0].mean, _DEFENSIVE_SHARE + (1 - _DEFENSIVE_SHARE) * errors

        return draw_spread(round_.candidates, round_.budget, guide if fitted else None, round_.rng)


@dataclass(frozen=True, eq=False)
class Audit(Total):
    """Labels for a total, where each row has a recorded value that its label should equal.

    Args:
        book: Each row's recorded value. With several targets, it is that of the first.
        margin: Stop once the total's limits lie within this of it.
    """

    kind, first_size = "audit", 60
    book: Floats
    margin: float | None = None

    def __post_init__(self) -> None:
        given: Any = self.book
        vars(self).update(book=check_row_values("The book values", given), index=row_index(given))
        vars(self).update(margin=None if self.margin is None else check_error(self.margin, "margin"))
        if not self.book.any():
            raise InputError("Every book value is 0, so nothing says how large an error could be. Use Mean instead.")

    @property
    def has_row_values(self) -> bool:
        return True

    def resolved(self, pool: Pool, names: Sequence[str]) -> "Audit":
        if len(self.book) != len(pool):
            raise InputError(f"There are {len(self.book)} book values, but X has {len(pool)} rows. Give one for each.")
        return self

    def with_margin(self, margin: str, rows: int) -> "Audit":
        return Audit(self.book, _margin_on_total(margin, rows))

    def stopping_rule(self, profile: PoolProfile) -> StoppingRule | None:
        if self.margin is None:
            return None
        return MarginRule(self.margin, self._total_at, f"a total within {self.margin:,.10g}", target=0)

    def draw(self, round_: Round) -> Draw:
        """Use monetary-unit sampling: a row is drawn in proportion to its book value, so the largest are all taken."""
        rows = round_.candidates.rows
        sizes = exposures(self.book)[rows]
        return draw_among(round_.candidates, rows, self.book[rows, None], sizes, round_.budget, round_.rng)

    def screened(self, fit: Fit) -> Fit:
        """An audit expects a few labels far from the rest. Only one that is off by over its book value looks like a slip."""
        first, *others = fit.targets
        book = self.book[fit.sample.indices[first.doubtful]]
        is_slip = np.abs(fit.target_values(0)[first.doubtful] - book) > np.abs(book)
        return replace(fit, targets=(replace(first, doubtful=first.doubtful[is_slip]), *others))

    def misstatement(self, total: Estimate, target: int, rows: Any = slice(None)) -> Estimate | None:
        book = float(self.book[rows].sum())
        return None if target else Estimate(book - total.value, book - total.high, book - total.low, total.reason)

    def _estimate_totals(self, estimator: Estimator, target: int) -> list[Estimate]:
        return estimator.totals() if target else audited_totals(estimator, self.book)


def _relative_errors(predicted: Prediction, supported: tuple[float, float]) -> Floats:
    """Return the error to expect of each row's prediction, as a multiple of the rows' mean.

    Whatever is predicted beyond the `supported` range may be wholly wrong. So a row that is predicted far beyond it
    becomes sure to be drawn, as in the take-all stratum of a business survey (Hidiroglou, 1986).
    """
    errors = np.hypot(predicted.spread, predicted.mean - predicted.mean.clip(*supported)) + 1e-300
    return errors / errors.mean()


def _margin_on_total(margin: str, rows: int) -> float:
    """Read a margin that is written as "500" for the total, or as "mean:0.05" for the mean of so many rows."""
    what, _, number = margin.rpartition(":")
    try:
        factor, width = {"": 1, "total": 1, "mean": rows}[what.strip()], float(number)
    except (KeyError, ValueError):
        raise InputError(
            f"{option('margin', margin, quoted=True)} is not a number. Write 500 for the total, or mean:0.05."
        ) from None
    return check_error(width, "margin") * factor


def _plain_total(labels: Floats, rows: int) -> Estimate:
    """Return Student's interval for the total from a simple random sample, with the correction for a finite pool."""
    count = len(labels)
    spread = labels.std(ddof=1) * np.sqrt(1 / count - 1 / rows) if count > 1 else np.inf
    reach = stdtrit(max(count - 1, 1), (1 + BACKTEST_CONFIDENCE) / 2) * spread
    return Estimate(*(rows * (labels.mean() + np.array([0, -reach, reach]))))
