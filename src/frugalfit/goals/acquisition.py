"""What the goals that aim at one part of the pool share. Their rows are chosen by an acquisition function.

An acquisition function says how much a row's label would be worth to the goal, given the labels so far.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from frugalfit.arrays import Block, Floats, Positions
from frugalfit.errors import InputError
from frugalfit.fitting import Fit
from frugalfit.fitting.config import ModelConfig
from frugalfit.goals.answer import TOO_EARLY, Answer, Question, RowTable
from frugalfit.goals.goal import Goal, Round
from frugalfit.goals.ranking import PoolPosterior, Ranking, passes_over
from frugalfit.goals.rounds import BatchAcquisition, GreedyRound
from frugalfit.goals.stopping import StoppingRule
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.regions import failure_chance
from frugalfit.inference.spec import SURE, Spec
from frugalfit.inference.stating import chance_in_words, limits_in_words
from frugalfit.inference.uncertainty import Reason
from frugalfit.models.applying import map_rows
from frugalfit.notices import Notice
from frugalfit.records import Record
from frugalfit.sampling import CandidateSet
from frugalfit.sampling.batches import require_batches
from frugalfit.sampling.design import Choice
from frugalfit.sampling.selection import Selection
from frugalfit.wording import listed, share

# A target needs this many labels, which must differ, before its model says where to look.
LEAST_LABELS = 8
# Unless the user sets the size of a round, a budget is spent in this many, since each costs a fit.
_ROUNDS = 8

Known: TypeAlias = Mapping[str, Floats]
"""By name, the values that need no label, such as a price. Each has an entry for every row of some block."""


class AcquisitionGoal(Goal, ABC):
    """A goal whose first round is drawn at random, and whose later rounds take the rows with the most acquisition.

    A subclass gives its `targets`, its `log_acquisition` and its `utility`. Its rounds and its answer follow from those.
    """

    takes_specs = True
    covers_pool = False
    first_size, later_size = 10, 10
    spec: tuple[Spec, ...]

    @property
    @abstractmethod
    def targets(self) -> set[int]:
        """The targets whose labels it goes by."""

    @property
    def known_values(self) -> Known:
        """The known values that it goes by, for every row of its pool."""
        return {}

    @abstractmethod
    def log_acquisition(self, posterior: PoolPosterior, rows: Block, known: Known) -> Floats:
        """Return the logarithm of what each row's label would be worth, if that row were the only one ordered.

        The rows are encoded as the pool's are, but need not be in it. `known` has their entries of `known_values`.
        """

    @abstractmethod
    def utility(self, posterior: PoolPosterior) -> Floats:
        """Return how good each row of a pool is believed to be. The best row has the highest value."""

    def batch_acquisition(self, posterior: PoolPosterior, rows: Block, known: Known) -> BatchAcquisition:
        """Return the log acquisition of any shortlist as rows are taken from it. By default, that changes nothing."""
        values = self.log_acquisition(posterior, rows, known)
        return lambda taken: values

    def is_adaptive(self, config: ModelConfig, candidates: CandidateSet, rules: Sequence[StoppingRule]) -> bool:
        require_batches(config.options.method, "go on in rounds for this goal")
        if not isinstance(config.model, str):
            raise InputError(
                "This goal needs a model that says how unsure each prediction is, and a scikit-learn regressor does "
                "not. Leave out model=."
            )
        return True

    def round_size(self, config: ModelConfig, candidates: CandidateSet, spent: float, budget: float) -> float:
        size = max(budget // _ROUNDS, 1)
        return size if spent else max(size, min(LEAST_LABELS + 2, budget))

    def acquire(self, round_: Round) -> Selection:
        if round_.takes_every_row or not (greedy := self.greedy_round(round_)):
            return self.first_rows(round_)
        return round_.chosen(greedy.choose().rows, Choice.TARGETED, self.kind)

    def best_plate(self, round_: Round, plates: Positions) -> int | None:
        greedy = self.greedy_round(round_)
        return greedy.best_part(plates) if greedy else None

    def can_aim(self, fit: Fit) -> bool:
        """Say whether the labels are enough for the acquisition to mean anything."""
        return all(can_aim_by(fit.target_labels(k)) for k in self.targets)

    def greedy_round(self, round_: Round) -> GreedyRound | None:
        """Judge every row of the pool, ready to choose among them. Return None while the goal cannot aim."""
        if (fit := round_.fit) is None or not self.can_aim(fit):
            return None
        posterior = PoolPosterior(fit, round_.candidates.profile.pool, True)

        def in_batch(positions: Positions) -> BatchAcquisition:
            return self.batch_acquisition(posterior, posterior.pool.take(positions), self._known_at(positions))

        # An order on one plate comes here twice: to pick the plate, and then its rows.
        if fit not in (kept := passes_over(posterior.pool)) or kept[fit][0] is not self:
            kept[fit] = self, self.pool_acquisition(posterior)
        return GreedyRound(round_, kept[fit][1], _feasibility(fit, round_.candidates), in_batch)

    def pool_acquisition(self, posterior: PoolPosterior) -> Floats:
        """Return the log acquisition of every row of the pool."""

        def of_block(rows: Block, start: int) -> Floats:
            return self.log_acquisition(posterior, rows, self._known_at(slice(start, start + rows.shape[0])))

        return np.concatenate(list(posterior.pool.map(of_block)))

    def first_rows(self, round_: Round) -> Selection:
        """Spend a round while the labels do not yet say where to look."""
        return round_.drawn(self.kind)

    def rank(self, posterior: PoolPosterior, count: int) -> Ranking:
        chances = posterior.pass_chances(self.spec)  # These come first, since their pass may serve the utility too.
        return posterior.ranked(self.utility(posterior), chances, self.targets, count)

    def answer(self, question: Question) -> Answer:
        """Name the best row, and list those that follow it."""
        posterior = question.posterior
        ranking = self.rank(posterior, question.count)
        rows = self.row_table(posterior, ranking, question.confidence)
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

    def row_table(self, posterior: PoolPosterior, ranking: Ranking, confidence: float) -> RowTable:
        """Say what a front should show of the ranked rows."""
        estimates = [posterior.estimates(k, ranking.positions, confidence) for k in range(len(posterior.fit.targets))]
        known = self._known_at(ranking.positions)
        return RowTable("The best rows", ranking, estimates, sorted(self.targets), self.spec, known)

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

    def _known_at(self, positions: Positions | slice) -> Known:
        return {name: values[positions] for name, values in self.known_values.items()}


def can_aim_by(labels: Floats) -> bool:
    """Say whether one target's labels are enough to tell where to look. A missing label is NaN."""
    return bool(np.isfinite(labels).sum() >= LEAST_LABELS and np.nanmin(labels) < np.nanmax(labels))


def _feasibility(fit: Fit, candidates: CandidateSet) -> Floats:
    """Return each row's chance of giving a label, as learned from the rows that have failed."""
    indices, failed = fit.sample.indices, np.isin(fit.sample.indices, candidates.failed)
    labelled, pool = fit.has_label & ~fit.is_incomplete & ~failed, candidates.profile.pool
    settled = labelled | failed
    if (chance := failure_chance(candidates.profile, indices[settled], ~labelled[settled])) is None:
        return np.ones(len(pool))
    # A feasibility of exactly 0 would bar the row.
    return np.maximum(1 - map_rows(pool, [chance.mean])[:, 0], np.finfo(float).eps)


def describe_row(question: Question, rows: RowTable, place: int) -> tuple[str, Record]:
    """Describe one of the listed rows by its known values and its main target, both in words and as JSON."""
    fit, target, positions = question.fit, rows.targets[0], rows.ranking.positions[[place]]
    name, (id_,) = question.targets[target], question.ids_of(positions)
    estimate = Estimate(*rows.estimates[target][place].tolist())
    if fit.options.loss.is_binary:
        predicted = f"its chance of {name} is {chance_in_words(estimate.value)}"
    else:
        predicted = f"its {name} is predicted to be {limits_in_words(estimate, question.confidence)}"
    measured, seen = None, "and has not been measured yet"
    for own in np.flatnonzero((fit.sample.indices == positions[0]) & np.isfinite(fit.target_values(target))).tolist():
        measured, seen = fit.label_as_told(target, own), f"and was measured as {fit.label_in_words(target, own)}"
    known = "".join(f"its {column} is {values[place]:.6g}, and " for column, values in rows.known.items())
    record = {"id": id_, "measured": measured} | estimate.to_record()
    if rows.specs:
        record["chance"] = float(rows.ranking.chances[place])
    return f"ID {id_}: {known}{predicted}, {seen}.", record
