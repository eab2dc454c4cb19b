"""Where a campaign stands, as numbers and in plain words."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from frugalfit.api.model import Model
from frugalfit.api.plan import Plan
from frugalfit.arrays import Positions
from frugalfit.campaign.advice import Advice
from frugalfit.campaign.browsing import cells_of
from frugalfit.campaign.doubts import Doubt
from frugalfit.campaign.first_order import next_order_size
from frugalfit.campaign.goals import ErrorGoal, Margin, in_target_order, with_margin
from frugalfit.campaign.related import unused_related
from frugalfit.campaign.snapshot import Snapshot
from frugalfit.campaign.target_status import TARGET_KEYS, TargetStatus
from frugalfit.errors import InputError
from frugalfit.fitting.config import ModelConfig
from frugalfit.fitting.inputs import Input, inputs_of
from frugalfit.fitting.refits import flexible_error
from frugalfit.fitting.summary import Summary
from frugalfit.geometry import PoolProfile
from frugalfit.goals import Goal
from frugalfit.goals.answer import Answer, Question
from frugalfit.goals.outlook import USED_UP
from frugalfit.goals.stopping import StoppingRule
from frugalfit.inference.uncertainty import Reason
from frugalfit.notices import Notice
from frugalfit.records import Record
from frugalfit.sampling import CandidateSet
from frugalfit.tables.writing import readable_rows
from frugalfit.wording import counted, listed, money, written

# An order of this size is advised while the labels are too few for a forecast.
_USUAL_ORDER = 30


@dataclass(frozen=True)
class NextStep:
    """What a front should advise: to tell the pending results, to ask for more rows, or to use the answer."""

    action: Literal["tell", "ask", "finish"]
    rows: int = 0
    """How many rows are pending, or how many to ask for."""


@dataclass(frozen=True, repr=False)
class Status:
    """A campaign's counts, the answer to its goal, and how each target stands."""

    pool: int
    labelled: int
    pending: int
    failed: int
    barred: int
    rows_left: int
    spent: float
    """The price of the rows that were ordered and not cancelled. Without prices, their number."""
    is_priced: bool
    goal: Goal
    rules: tuple[StoppingRule, ...]
    confidence: float
    failures: dict[str, str]
    """For each failed row's ID, the end of its job's error output, if it had one."""
    targets: dict[str, TargetStatus]
    """How each target stands, by its name. It is empty until there is a model."""
    blocks: list[Input]
    """Spectra and vectors, whose coefficients are too many to list."""
    no_model: str | None
    """Why there is no model."""
    answer: Answer
    """What the labels so far say about the goal. It is empty until there is a model."""
    first_order: int = 0
    """How many rows to advise if none has been ordered yet, and else 0."""
    best_settings: dict[str, str] = field(default_factory=dict)
    """The settings of the row that the answer calls best, as text, if it names one."""
    unused_related: Notice | None = None
    """A warning, if the model cannot learn from the campaign's related studies."""

    @classmethod
    def of(
        cls, snapshot: Snapshot, epsilon: float | None, confidence: float, error: ErrorGoal, margin: Margin = None
    ) -> "Status":
        """Give a campaign's status, judged against any stopping rules that the arguments ask about."""
        ledger, names = snapshot.ledger, snapshot.ledger.settings.targets
        plan, failed = snapshot.plan(epsilon, error, margin, confidence), ledger.having("failed")
        try:
            model, no_model = snapshot.model, None
        except InputError as refusal:  # The labels may lie outside the link's range. The counts still stand.
            model, no_model = None, str(refusal)
        targets, blocks = {}, []
        if model:
            targets = {name: _target_status(snapshot, model, plan, k) for k, name in enumerate(names)}
            blocks = _blocks(model, snapshot.profile)
        answer = plan.goal.answer(snapshot.question(confidence)) if model else Answer()
        return cls(
            pool=ledger.settings.size,
            labelled=len(ledger.having("labelled")),
            pending=len(ledger.having("pending")),
            failed=len(failed),
            barred=len(ledger.barred),
            rows_left=ledger.rows_left,
            spent=ledger.spent,
            is_priced=ledger.settings.is_priced,
            goal=plan.goal,
            rules=plan.rules,
            confidence=confidence,
            failures={row.id: row.history[-1].note for row in failed},
            targets=targets,
            blocks=blocks,
            no_model=None if model else no_model or "it needs at least two labels.",
            answer=answer,
            first_order=0 if ledger.order_sizes or model else next_order_size(snapshot),
            best_settings=_best_settings(snapshot, answer),
            unused_related=unused_related(ledger),
        )

    @classmethod
    def of_model(
        cls, model: Model, question: Question, epsilon: float | None, error: ErrorGoal, margin: Margin = None
    ) -> "Status":
        """Give the status of a model that belongs to no campaign. The `question` is about that model."""
        sample, profile, names, confidence = model.sample, question.profile, list(question.targets), question.confidence
        goal, ids = with_margin(sample.goal, margin, len(profile.pool)), question.ids_of(sample.indices)
        config = ModelConfig(
            model.options,
            model.targets[0].trend.link,
            None,
            model.regressor if model.kind == "regressor" else model.kind,
        )
        plan = Plan.of(profile, config, sample.prices, goal, epsilon, in_target_order(error, names), confidence)
        candidates = CandidateSet(profile, barred=np.union1d(sample.indices, sample.excluded), prices=sample.prices)
        targets = {}
        for k, name in enumerate(names):
            summary, fit = model.target_summary(k, confidence), model.targets[k]
            doubts = [Doubt(ids[j], name, k, summary.measured[j], fit.held_out.mean[j]) for j in fit.doubtful]
            advice = Advice.of(plan, model, k, summary, candidates, 0, False)
            targets[name] = TargetStatus(name, summary, advice, doubts, flexible_error(model, profile, k), None)
        has_failed = ~model.has_label
        return cls(
            pool=len(profile.pool),
            labelled=int((~has_failed).sum()),
            pending=0,
            failed=int(has_failed.sum()),
            barred=len(sample.excluded),
            rows_left=len(profile.pool) - len(candidates.barred),
            spent=len(sample),
            is_priced=False,
            goal=plan.goal,
            rules=plan.rules,
            confidence=confidence,
            failures={ids[j]: "" for j in np.flatnonzero(has_failed)},
            targets=targets,
            blocks=_blocks(model, profile),
            no_model=None,
            answer=plan.goal.answer(question),
        )

    @property
    def notices(self) -> list[Notice]:
        """The warnings about the answer, and then those about each target."""
        of_targets = [notice for target in self.targets.values() for notice in target.notices]
        return [*self.answer.notices, *filter(None, [self.unused_related]), *of_targets]

    @property
    def has_rule(self) -> bool:
        """Whether anything was asked that could end the labelling."""
        return any(rule.describe(k) for rule in self.rules for k in range(len(self.targets)))

    @property
    def open_question(self) -> str | None:
        """The option, "error" or "margin", with which the user could ask whether to stop, if they have not."""
        return self.goal.stop_option if self.targets and not self.has_rule else None

    @property
    def next_step(self) -> NextStep:
        """What the user should do next."""
        summaries = [target.summary for target in self.targets.values()]
        more = max((advice.more_labels or 0 for advice in self.advice), default=0) if self.has_rule else 0
        has_limits = any(summary.has_error and math.isfinite(summary.error.high) for summary in summaries)
        is_early = not has_limits and not any(summary.fit.uncertainty.stays_biased for summary in summaries)
        if self.pending and not (self.has_rule and self.more_labels == 0):
            return NextStep("tell", self.pending)
        if self.first_order:
            return NextStep("ask", self.first_order)
        if not self.has_rule and any(notice.code == USED_UP for notice in self.answer.notices):
            return NextStep("finish")
        if self.rows_left and self.goal.later_size and not self.has_rule:
            return NextStep("ask", min(self.goal.later_size, self.rows_left))
        if self.rows_left and (more or is_early):
            # A forecast from few labels is rough, so one order at most doubles them.
            return NextStep("ask", min(more or _USUAL_ORDER, max(self.labelled, _USUAL_ORDER), self.rows_left))
        return NextStep("finish")

    @property
    def headline(self) -> str:
        """A sentence with the counts of rows, and any money spent."""
        verb = "is" if self.labelled == 1 else "are"
        barred = f", {self.barred:,} barred" if self.barred else ""
        rest = f"{self.pending:,} pending, {self.failed:,} failed{barred}"
        spent = f" The orders so far cost {money(self.spent)}." if self.is_priced else ""
        labels = f"{counted(self.labelled, 'label')} {verb} in"
        if len(counts := {name: target.labels for name, target in self.targets.items()}) > 1:
            least, most = min(counts.values()), max(counts.values())
            each = listed([f"{count:,} of {name}" for name, count in counts.items()], most=len(counts))
            labels = f"Each target has {counted(most, 'label')}" if least == most else f"The labels so far are {each}"
        return f"{labels}, from a pool of {counted(self.pool, 'row')} ({rest}).{spent}"

    @property
    def advice(self) -> list[Advice]:
        """The advice on each target that has a goal, or on every target if none has."""
        every = [target.advice for target in self.targets.values()]
        return [advice for advice in every if advice.verdict] or every

    @property
    def more_labels(self) -> int | None:
        """How many more labels the neediest target would take, or None if there is no model or no number would do.

        With no goal, it is how many would bring the trend's bound to 10%.
        """
        more = [advice.more_labels for advice in self.advice]
        return None if not more or None in more else max(count or 0 for count in more)

    def __repr__(self) -> str:
        return f"<Status: {' '.join([*self.answer.lines[:1], self.headline])}>"

    def listed_features(self, summary: Summary) -> Positions:
        """Return the positions of the features that are few enough to list, which are those in no spectrum or vector."""
        in_blocks = [j for block in self.blocks for j in block.features]
        return np.setdiff1d(np.arange(len(summary.names)), np.array(in_blocks, np.intp))

    def to_record(self) -> Record:
        """Return the status as JSON. The first target's results stand at the top, and every target's under "targets"."""
        targets = {name: target.to_record() for name, target in self.targets.items()}
        nothing = dict.fromkeys(TARGET_KEYS) | {"bound_reason": Reason.TOO_FEW if self.labelled < 2 else self.no_model}
        counts = {name: getattr(self, name) for name in ("labelled", "pending", "failed", "barred", "pool", "spent")}
        counts |= self.answer.to_record() | {"notices": [notice.to_record() for notice in self.notices]}
        return counts | next(iter(targets.values()), nothing) | {"targets": targets, "failures": self.failures}


def _target_status(snapshot: Snapshot, model: Model, plan: Plan, k: int) -> TargetStatus:
    ledger, summary = snapshot.ledger, model.target_summary(k, plan.confidence)
    on_offer = {row.position for row in ledger.incomplete if ledger.settings.targets[k] in row.lacks}
    taken = np.array(
        [row.position for row in ledger.having("labelled", "failed") if row.position not in on_offer], np.intp
    )
    candidates = CandidateSet(snapshot.profile, barred=np.union1d(taken, ledger.barred), prices=snapshot.prices)
    doubts = [doubt for doubt in snapshot.doubts() if doubt.column == k]
    return TargetStatus(
        name=ledger.settings.targets[k],
        summary=summary,
        advice=Advice.of(plan, model, k, summary, candidates, len(ledger.having("pending")), bool(doubts)),
        doubts=doubts,
        flexible_error=flexible_error(model, snapshot.profile, k),
        repeat_noise=ledger.repeat_noise(ledger.settings.targets[k]),
    )


def _best_settings(snapshot: Snapshot, answer: Answer) -> dict[str, str]:
    if not (answer.rows and answer.details.get("best") and snapshot.ledger.settings.sheet_columns):
        return {}
    (cells,) = readable_rows(cells_of(snapshot, answer.rows.ranking.positions[:1]))
    return {name: text for name, value in cells.items() if (text := written(value))}


def _blocks(model: Model, profile: PoolProfile) -> list[Input]:
    """List the model's spectra and vectors. There are none if the features are transformed."""
    return [] if profile.features else [part for part in inputs_of(model, profile) if part.is_block]
