"""The interface that every goal has."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from frugalfit.alignment import check_row_order
from frugalfit.arrays import NO_ROWS, Floats, Positions
from frugalfit.errors import InputError
from frugalfit.fitting import Fit
from frugalfit.fitting.config import ModelConfig
from frugalfit.fronts import command, option
from frugalfit.geometry import PoolProfile
from frugalfit.goals.answer import Answer, Chart, Question
from frugalfit.goals.ranking import PoolPosterior, Ranking
from frugalfit.goals.scoring import Measure, Trial
from frugalfit.goals.stopping import StoppingRule
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.spec import Spec
from frugalfit.inference.totals import Estimator
from frugalfit.inference.uncertainty import Reason
from frugalfit.pool import Pool
from frugalfit.records import Tagged
from frugalfit.sampling import CandidateSet
from frugalfit.sampling.batches import add_batch, add_chosen
from frugalfit.sampling.design import Choice
from frugalfit.sampling.selection import Selection

UNKNOWN = Estimate(np.nan, -np.inf, np.inf, Reason.TOO_FEW)
"""The estimate for a target that has no labels."""


@dataclass(frozen=True)
class GoalText:
    """A goal as the user wrote it, such as "maximize strength", with the means to look up the names in it."""

    argument: str
    """What follows the first word. It may be empty."""
    specs: tuple[Spec, ...]
    book: str | None
    target: Callable[[str], int | None]
    """From a name to that target's position, or to None if it is no target's. No name means the only target."""
    column: Callable[[str], tuple[str, Floats]]
    """From the name of a known column to its own spelling and its value in every row. An unknown name is refused."""
    is_alone: bool = True
    """If not, it is one of several goals that are traded off."""


@dataclass(frozen=True)
class Round:
    """All that a goal is given to choose the next rows."""

    sample: Selection
    """The rows so far, pending ones included."""
    candidates: CandidateSet
    budget: float
    """How many rows to add, or with prices how much money to spend."""
    fit: Fit | None
    """This is None unless there are labels, and the goal `is_adaptive`."""
    rng: np.random.Generator
    rules: Sequence[StoppingRule] = ()

    @property
    def pending(self) -> Positions:
        """The rows that were ordered, and whose labels may still come."""
        fit = self.fit
        labelled = fit.sample.indices[fit.has_label & ~(fit.is_incomplete & fit.sample.drawn)] if fit else NO_ROWS
        return np.setdiff1d(self.sample.indices, np.r_[labelled, self.candidates.failed])

    @property
    def takes_every_row(self) -> bool:
        """Whether the budget covers all the candidates, so that there is nothing to choose."""
        return not self.candidates.prices and self.budget >= self.candidates.count

    def drawn(self, goal: str) -> Selection:
        """Spend the budget by the sample's own method, without a look at any label."""
        return add_batch(self.sample, self.candidates, self.budget, self.rng, goal)

    def chosen(self, rows: Positions, choice: Choice, goal: str) -> Selection:
        """Add rows that the labels so far have picked. Each stands only for itself."""
        return add_chosen(self.sample, self.candidates.profile, rows, choice, goal)

    def after(self, grown: Selection) -> "Round":
        """Return what is left of a round without prices, once the sample has grown by a part of it."""
        added = grown.indices[len(self.sample) :]
        return replace(self, sample=grown, candidates=self.candidates.after(added), budget=self.budget - len(added))


class Goal(Tagged):
    """What the labels are for. A goal chooses the rows, gives the answer, and scores itself in a backtest.

    A new goal is one subclass, and one entry in `GOALS`. Every method has a default: rows come from the sample's own
    method, only the budget ends the labelling, and there is no answer beyond the model's.
    """

    kind: ClassVar[str] = "goal"
    """The name that it is stored under."""
    usage: ClassVar[str] = ""
    """How a user writes it, such as "maximize NAME". It is empty for a goal that another goal's `parse` makes."""
    takes_specs: ClassVar[bool] = False
    takes_book: ClassVar[bool] = False
    first_size: ClassVar[int | None] = None
    """How many rows to suggest for a campaign's first order. With None, that follows from the pool's columns."""
    later_size: ClassVar[int | None] = None
    """How many to suggest for each later order, if no label can show that the goal is done."""
    pool_size: ClassVar[int | None] = None
    """How many rows to draw from a space, if the usual number is too few for this goal."""
    stop_option: ClassVar[str | None] = None
    """The option, "error" or "margin", with which the user can ask whether this goal is done."""
    covers_pool: ClassVar[bool] = True
    """Whether its rows can stand for the whole pool, so that totals are worth showing."""
    orders_checks: ClassVar[bool] = False
    """Whether its rounds include the stopping rules' `rows_to_check`."""
    measures: ClassVar[Sequence[Measure]] = ()
    """The scores that it has in a backtest."""
    index: Any = None
    """If the goal has a value for each row, and those came from pandas, this is their index."""
    is_in_space: bool = False
    """Whether it chooses among the settings of a space, which lie as close together as it likes. It may ignore this."""

    @classmethod
    def parse(cls, text: GoalText) -> "Goal":
        """Make the goal from the user's words."""
        return cls()

    @classmethod
    def averages_pool(cls) -> bool:
        """Say whether its answer is a mean or a share over the pool. A space must then give it a fair, fixed draw."""
        return cls.stop_option == "margin"

    @property
    def targets(self) -> set[int] | None:
        """The targets whose labels it goes by. None means all of them."""
        return None

    @property
    def signs(self) -> Mapping[int, int]:
        """The targets of which only one end matters, with 1 for the high end and -1 for the low. See `Objective`."""
        return {}

    @property
    def has_row_values(self) -> bool:
        """Whether it holds a value for each row, such as a price, and so belongs to one pool."""
        return False

    def resolved(self, pool: Pool, names: Sequence[str]) -> Self:
        """Check the goal against the pool, and put positions in place of the targets' `names`."""
        return self

    def by_position(self, X: Any) -> Self:
        """Check that the goal's values are in the order of X, and drop their index, so that they fit X as an array too."""
        if self.index is None:
            return self
        check_row_order(X, goal=self.index.to_series())
        checked = copy(self)
        vars(checked).update(index=None)
        return checked

    def in_space(self) -> Self:
        """Return a copy that `is_in_space`."""
        marked = copy(self)
        vars(marked).update(is_in_space=True)
        return marked

    def stopping_rule(self, profile: PoolProfile) -> StoppingRule | None:
        """Return the rule that the goal's own margin sets, if it has one."""
        return None

    def with_margin(self, margin: str, rows: int) -> "Goal":
        """Return the goal with a margin, as the user wrote it, for a pool of so many rows."""
        raise InputError(
            f"{option('margin')} is for a total or a share, and these labels are for another goal. "
            f"Leave it out, or change the goal with {command('configure', goal='total')}."
        )

    def is_adaptive(self, config: ModelConfig, candidates: CandidateSet, rules: Sequence[StoppingRule]) -> bool:
        """Say whether the labels so far can bear on the next rows. Only then is a model fitted between rounds."""
        return False

    def round_size(self, config: ModelConfig, candidates: CandidateSet, spent: float, budget: float) -> float:
        """Say how many labels to buy before the next fit, if the goal is adaptive and only the budget ends it."""
        return budget - spent

    def acquire(self, round_: Round) -> Selection:
        """Spend a round's budget, and return the sample with its new rows."""
        return round_.drawn(self.kind)

    def best_plate(self, round_: Round, plates: Positions) -> int | None:
        """Say which plate a round should be confined to, or return None if the labels so far favour none.

        A plate is a set of rows that can be run together. `plates` has each row's, or -1 for a row that is on none.
        """
        return None

    def screened(self, fit: Fit) -> Fit:
        """Return the fit, less any outliers that this goal expects to see."""
        return fit

    def answer(self, question: Question) -> Answer:
        """Say what the labels so far show."""
        return Answer()

    def rank(self, posterior: PoolPosterior, count: int) -> Ranking:
        """Return a pool's best rows."""
        raise InputError(
            "The model has no goal that says which rows are best. Pass goal=Maximize(), Minimize() or a Spec."
        )

    def progress_chart(self, fit: Fit, name: str) -> Chart | None:
        """Chart how the goal has advanced as labels came in, if it can. `name` is that of the value that it follows."""
        return None

    def totals(
        self, fit: Fit, profile: PoolProfile, target: int, domains: Positions | None, confidence: float
    ) -> list[Estimate]:
        """Estimate one target's total over each domain of the pool."""
        if not (estimator := fit.estimator(profile, target, domains, confidence)):
            return [UNKNOWN] * (1 if domains is None else domains.max() + 1)
        return self._estimate_totals(estimator, target)

    def misstatement(self, total: Estimate, target: int, rows: Any = slice(None)) -> Estimate | None:
        """If the goal has recorded values for the target, return their sum over some rows less those rows' `total`."""
        return None

    def score(self, trial: Trial) -> dict[str, float]:
        """Score one run of a backtest, with a value for the key of each of the `measures`."""
        return {}

    def describe_backtest(self, truth: Floats) -> list[str]:
        """Say what a backtest's scores mean, and what all the labels show. `truth` has shape (rows, targets)."""
        return []

    def _estimate_totals(self, estimator: Estimator, target: int) -> list[Estimate]:
        return estimator.totals()
