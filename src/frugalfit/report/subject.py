"""What a report is about: a campaign, or a model with its pool."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from frugalfit.api.model import Model
from frugalfit.arrays import Positions
from frugalfit.campaign import Status, Total
from frugalfit.campaign.effects import population_of
from frugalfit.campaign.goals import ErrorGoal, Margin
from frugalfit.campaign.model_file import settings_of
from frugalfit.campaign.snapshot import Snapshot
from frugalfit.campaign.storage.settings import Settings
from frugalfit.campaign.totals import totals_of
from frugalfit.errors import InputError
from frugalfit.fitting.effects import Effects
from frugalfit.fitting.inputs import Population
from frugalfit.fitting.sensitivity import Indices, Sensitivity
from frugalfit.geometry import PoolProfile
from frugalfit.goals.answer import Answer, Question
from frugalfit.tables.reading import read_table
from frugalfit.views.effects import setting_at
from frugalfit.views.runs import Setting, settings_as_run
from frugalfit.wording import listed

# To show how the error has fallen, the labels are split into this many stages.
_STAGES = 6
# A stage with fewer labels than this is skipped, since its error is mostly chance.
_LEAST_STAGE = 20
# Beyond this many labels, or coefficients, a fit takes seconds, so earlier stages are few and small.
_MANY_LABELS, _MANY_COEFFICIENTS = 600, 300
MOST_POOL_WORK = 1e9
"""A total or a share predicts every row, at a cost of rows x labels. Unasked, a report spends no more on them than this."""


@dataclass(frozen=True)
class Subject:
    """All that a report needs, in the same form whether it comes from a campaign or from a model."""

    name: str
    status: Status
    settings: Settings
    totals: Callable[[str | None, float], list[Total]]
    snapshot: Snapshot | None
    """The campaign, if there is one. Only a campaign remembers its earlier stages."""
    asked: Question | None
    population: Population | None
    """This and `asked` are None while a campaign has no model."""
    _indices: dict[int, Indices] = field(default_factory=dict)
    _stages: dict[int, list[Model]] = field(default_factory=dict)

    @classmethod
    def of_campaign(
        cls, snapshot: Snapshot, epsilon: float | None, confidence: float, error: ErrorGoal, margin: Margin
    ) -> "Subject":
        status = Status.of(snapshot, epsilon, confidence, error, margin)
        question = snapshot.question(confidence) if status.targets else None
        population = population_of(snapshot) if status.targets else None
        name = snapshot.path.name.removesuffix(".frugal")
        return cls(name, status, snapshot.ledger.settings, snapshot.totals, snapshot, question, population)

    @classmethod
    def of_model(
        cls,
        model: Model,
        X: Any,
        names: str | Sequence[str] | None,
        epsilon: float | None,
        confidence: float,
        error: ErrorGoal,
        margin: Margin,
    ) -> "Subject":
        """Make the subject from a model and its pool X.

        Rows are named by a pandas frame's index, or else by their positions.
        """
        if X is None:
            raise InputError("A model does not hold its pool. Pass the pool that its rows came from as X.")
        profile = model.sample.profile_of(X, model.options)
        settings = settings_of(model, model.names_of_targets(names))

        def ids_of(positions: Positions) -> list[str]:
            return list(map(str, X.index[positions] if hasattr(X, "iloc") else positions))

        question = Question(model, profile, settings.targets, ids_of, confidence)
        status = Status.of_model(model, question, epsilon, error, margin)
        totals = partial(_totals, model, X, profile, settings.targets)
        name = f"A study of {listed(settings.targets, 4)}"
        return cls(name, status, settings, totals, None, question, model.population(X))

    @property
    def question(self) -> Question:
        """The fit with its pool and names, for the parts of the report that are only made when there is a model."""
        assert self.asked is not None
        return self.asked

    @property
    def fitted(self) -> Model:
        assert isinstance(self.question.fit, Model)
        return self.question.fit

    @property
    def has_mixture(self) -> bool:
        assert self.population is not None
        return any(self.population.feasible.partners(int(part.features[0])) for part in self.population.inputs)

    def settings_of(self, positions: Positions) -> list[list[Setting]]:
        """Return the settings of some rows. Without a campaign, they are read back from the model's inputs."""
        if self.snapshot:
            return settings_as_run(self.snapshot, positions)
        assert self.population is not None
        rows, parts = self.question.profile.rows(positions), [p for p in self.population.inputs if not p.is_block]
        columns = [[setting_at(part, value) for value in part.read(rows)] for part in parts]
        return [[column[j] for column in columns] for j in range(len(positions))]

    def indices(self, target: int) -> Indices:
        """Return this target's Sobol indices. They are worked out only once."""
        if target not in self._indices:
            self._indices[target] = self._sensitivity.indices(target, self.status.confidence)
        return self._indices[target]

    def effects(self, target: int) -> Effects:
        assert self.population is not None
        return Effects(self.population, target)

    def stages(self, target: int) -> list[Model]:
        """Return fits of this target to growing parts of the labels. The last is the present model."""
        if target not in self._stages:
            self._stages[target] = [*(_earlier_models(self.snapshot, target) if self.snapshot else ()), self.fitted]
        return self._stages[target]

    def earlier_answers(self) -> Iterator[tuple[Model, Answer]]:
        """Yield the model and the goal's answer as they stood after some of the earlier orders."""
        if not self.snapshot or _STAGES * self.status.pool * self.status.labelled > MOST_POOL_WORK:
            return
        rows = list(self.snapshot.ledger.rows.values())
        last = max(k for k, row in enumerate(rows) if row.state == "labelled")
        ends = [k for k, (row, after) in enumerate(pairwise(rows[: last + 1]), 1) if row.order != after.order]
        for end in ends[:: 1 + len(ends) // _STAGES]:
            with suppress(InputError):  # A link's range can look wrong on few labels.
                if model := self.snapshot.model_from(rows[:end]):
                    yield model, self.status.goal.answer(replace(self.question, fit=model))

    @cached_property
    def _sensitivity(self) -> Sensitivity:
        assert self.population is not None
        return Sensitivity(self.population)


def _totals(
    model: Model, X: Any, profile: PoolProfile, targets: list[str], by: str | None, confidence: float
) -> list[Total]:
    """Estimate a model's totals over its pool X, or over each group of rows that share a value in the column `by`."""
    groups = None
    if by is not None:
        table = read_table(X)
        groups = table.values(table.require(by))
    return totals_of(model, profile.pool, targets, groups, confidence)


def _earlier_models(snapshot: Snapshot, target: int) -> list[Model]:
    """Fit the target to growing parts of the rows, in the order asked, to show how the error has fallen."""
    rows = list(snapshot.ledger.rows.values())
    told = [k for k, row in enumerate(rows, 1) if row.drawn and row.state == "labelled"]
    is_slow = len(told) > _MANY_LABELS
    is_slow |= snapshot.profile.rank > _MANY_COEFFICIENTS and not snapshot.profile.has_wide_columns
    shares = np.array([1 / 16, 1 / 4]) if is_slow else np.arange(1, _STAGES) / _STAGES
    earlier = []
    for size in np.unique((shares * len(told)).astype(int)):
        if size >= _LEAST_STAGE:
            with suppress(InputError):  # A link's range can look wrong on few labels.
                earlier.append(snapshot.model_from(rows[: told[size - 1]], lambda k: k == target))
    return list(filter(None, earlier))
