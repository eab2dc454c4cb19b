"""What the goals that aim at one part of the pool share. Their rows are chosen by an acquisition function.

An acquisition function says how much a row's label would be worth to the goal, given the labels so far.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from frugalfit.arrays import Block, Floats, Positions
from frugalfit.errors import InputError
from frugalfit.fitting import Fit
from frugalfit.fitting.config import ModelConfig
from frugalfit.geometry import PoolProfile
from frugalfit.goals.answer import TOO_EARLY, Answer, Question, RowTable
from frugalfit.goals.goal import Goal, Round
from frugalfit.goals.ranking import PoolPosterior, Ranking
from frugalfit.goals.rounds import BatchAcquisition, greedy_round
from frugalfit.goals.stopping import StoppingRule
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.spec import SURE, Spec
from frugalfit.inference.stating import chance_in_words, limits_in_words
from frugalfit.inference.uncertainty import Reason
from frugalfit.notices import Notice
from frugalfit.records import Record
from frugalfit.sampling import CandidateSet
from frugalfit.sampling.batches import require_batches
from frugalfit.sampling.design import Choice
from frugalfit.sampling.selection import Selection
from frugalfit.wording import listed, share

# A target needs this many labels, which must differ, before its model says where to look.
_LEAST_LABELS = 8
# Unless the user sets the size of a round, a budget is spent in this many, since each costs a fit.
_ROUNDS = 8


class AcquisitionGoal(Goal, ABC):
    """A goal whose first round is drawn at random, and whose later rounds take the rows with the most acquisition.

    A subclass gives its `targets`, its `acquisition` and its `utility`. Its best rows and its answer follow from those.
    """

    takes_specs = True
    covers_pool = False
    first_size, later_size = 10, 10
    spec: tuple[Spec, ...]

    @property
    @abstractmethod
    def targets(self) -> set[int]:
        """The targets whose labels it goes by."""

    @abstractmethod
    def acquisition(self, fit: Fit, profile: PoolProfile) -> Floats:
        """Return what the label of each row of the pool would be worth by itself, from 0 up."""

    @abstractmethod
    def utility(self, posterior: PoolPosterior) -> Floats:
        """Return how good each row of a pool is believed to be. The best row has the highest value."""

    def batch_acquisition(self, fit: Fit, positions: Positions, rows: Block) -> BatchAcquisition | None:
        """Return the acquisition of a shortlist as rows are taken from it. With None, rows do not affect each other."""
        return None

    def is_adaptive(self, config: ModelConfig, candidates: CandidateSet, rules: Sequence[StoppingRule]) -> bool:
        require_batches(config.options.method, "go on in rounds for this goal")
        if not isinstance(config.model, str):
            raise InputError(
                "This goal needs a model that knows where it is unsure, which a regressor does not. Leave out model."
            )
        return True

    def round_size(self, spent: float, budget: float) -> float:
        size = max(budget // _ROUNDS, 1)
        return size if spent else max(size, min(_LEAST_LABELS + 2, budget))

    def acquire(self, round_: Round) -> Selection:
        fit, profile = round_.fit, round_.candidates.profile
        if fit is None or not self._can_aim(fit) or round_.takes_every_row:
            return self.first_rows(round_)
        acquisition = self.acquisition(fit, profile)

        def in_batch(positions: Positions) -> BatchAcquisition:
            return self.batch_acquisition(fit, positions, profile.rows(positions)) or (lambda _: acquisition[positions])

        return round_.chosen(greedy_round(round_, fit, acquisition, in_batch), Choice.TARGETED, self.kind)

    def first_rows(self, round_: Round) -> Selection:
        """Spend a round while the labels do not yet say where to look."""
        return round_.drawn(self.kind)

    def rank(self, posterior: PoolPosterior, count: int) -> Ranking:
        return posterior.ranked(self.utility(posterior), posterior.pass_chances(self.spec), self.targets, count)

    def answer(self, question: Question) -> Answer:
        """Name the best row, and list those that follow it."""
        ranking = self.rank(PoolPosterior(question.fit, question.profile.pool, True), question.count)
        rows = self.row_table(ranking)
        notices = list(self.notices(question, ranking))
        if any(notice.code == TOO_EARLY for notice in notices):
            return Answer(details={"best": None}, rows=rows, notices=notices)
        description, record = describe_row(question, rows, 0)
        sentences, specs = [f"The best row so far is {description}"], self.specs_in_words(question)
        if ranking.chances[0] < SURE:
            sentences = [f"The row most likely to meet {specs} is {description}"]
        elif specs:
            sentences.append(f"Its chance of meeting {specs} is {share(ranking.chances[0])}.")
        return Answer(sentences, details={"best": record}, rows=rows, notices=notices)

    def row_table(self, ranking: Ranking) -> RowTable:
        """Say what a front should show of the ranked rows."""
        return RowTable("The best rows", ranking, sorted(self.targets), self.spec)

    def notices(self, question: Question, ranking: Ranking) -> Iterator[Notice]:
        """Warn if a ranking would mean nothing yet, or if even its first row may miss the specs."""
        for k in sorted(self.targets):
            if not (summary := question.fit.target_summary(k, question.confidence)).has_error:
                name, is_equal = question.targets[k], summary.reason == Reason.ALL_EQUAL
                cause = f"the labels of {name} are all equal" if is_equal else f"{name} has too few labels"
                yield Notice(TOO_EARLY, f"It is too early to say which rows are best: {cause}.")
                return
        if np.isnan(chance := ranking.chances[0]):
            yield Notice(TOO_EARLY, "The labels are too few to say which rows meet the spec.")
        elif chance < SURE:
            likely = "likely" if chance < 0.5 else "sure"
            text = f"No row is {likely} to meet the spec: the best chance is {chance_in_words(chance)}."
            yield Notice("none_sure_to_pass", text)

    def specs_in_words(self, question: Question) -> str:
        return listed([spec.in_words(question.targets[spec.target]) for spec in self.spec])

    def _can_aim(self, fit: Fit) -> bool:
        labels = [fit.target_labels(k) for k in self.targets]
        return all(np.isfinite(own).sum() >= _LEAST_LABELS and np.nanmin(own) < np.nanmax(own) for own in labels)


def describe_row(question: Question, rows: RowTable, place: int) -> tuple[str, Record]:
    """Describe one of the listed rows by its known values and its main target, both in words and as JSON."""
    fit, target, positions = question.fit, rows.targets[0], rows.ranking.positions[[place]]
    name, row, (id_,) = question.targets[target], question.profile.rows(positions), question.ids_of(positions)
    limits = fit.target(target).prediction_intervals(row, question.confidence)[0]
    estimate = Estimate(fit.target(target).predictor.mean(row)[0], *limits)
    if fit.options.loss.is_binary:
        predicted = f"its chance of {name} is {chance_in_words(estimate.value)}"
    else:
        predicted = f"its {name} is predicted as {limits_in_words(estimate, question.confidence)}"
    measured, seen = None, "not yet measured"
    for own in np.flatnonzero((fit.sample.indices == positions[0]) & np.isfinite(fit.target_values(target))).tolist():
        measured, seen = fit.label_as_told(target, own), f"measured as {fit.label_in_words(target, own)}"
    known = "".join(f"its {column} is {values[place]:.6g}, and " for column, values in rows.known.items())
    record = {"id": id_, "measured": measured} | estimate.to_record()
    if rows.specs:
        record["chance"] = float(rows.ranking.chances[place])
    return f"ID {id_}: {known}{predicted}, {seen}.", record
