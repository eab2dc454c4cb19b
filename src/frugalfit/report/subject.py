"""What a report is about: a campaign, or a model with its pool."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from frugalfit.api.model import Model
from frugalfit.arrays import Positions
from frugalfit.campaign import Status, Total
from frugalfit.campaign.effects import population_of
from frugalfit.campaign.goals import ErrorGoal, Margin
from frugalfit.campaign.model_file import settings_of
from frugalfit.campaign.snapshot import Snapshot
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.settings import Settings
from frugalfit.campaign.totals import totals_of
from frugalfit.errors import InputError
from frugalfit.fitting.effects import Effects
from frugalfit.fitting.inputs import Population
from frugalfit.fitting.sensitivity import Indices, Sensitivity
from frugalfit.geometry import PoolProfile
from frugalfit.goals.answer import Question
from frugalfit.tables.reading import read_table

# The labels are split into so many stages. A stage with fewer labels than the least is skipped, since its error is mostly chance.
_STAGES, _LEAST_STAGE = 6, 20
# Beyond this many labels of the targets, or coefficients, a fit takes seconds, so earlier stages are few and small.
_MANY_LABELS, _MANY_COEFFICIENTS = 600, 300


@dataclass(frozen=True)
class Subject:
    """All that a report needs, in the same form whether it comes from a campaign or from a model."""

    name: str
    status: Status
    settings: Settings
    profile: PoolProfile
    model: Model | None
    earlier: Callable[[set[int]], list[Model]]
    """Given some targets' numbers, this returns their models at earlier stages of the labelling."""
    ids: list[str]
    """The ID of each row in the model's sample."""
    ids_of: Callable[[Positions], list[str]]
    totals: Callable[[str | None, float], list[Total]]
    ledger: Ledger | None
    population: Population | None
    _indices: dict[int, Indices] = field(default_factory=dict)

    @classmethod
    def of_campaign(
        cls, snapshot: Snapshot, epsilon: float | None, confidence: float, error: ErrorGoal, margin: Margin
    ) -> "Subject":
        status, ledger = Status.of(snapshot, epsilon, confidence, error, margin), snapshot.ledger
        model = snapshot.required_model() if status.targets else None
        ids = [ledger.rows[row].id for row in model.sample.indices.tolist()] if model else []

        earlier = partial(_earlier_models, snapshot)
        return cls(
            snapshot.path.name,
            status,
            ledger.settings,
            snapshot.profile,
            model,
            earlier,
            ids,
            snapshot.ids_of,
            snapshot.totals,
            ledger,
            population_of(snapshot) if model else None,
        )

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
        """Make the subject from a model and its pool X. Rows are named by a pandas frame's index, or else by their
        positions.
        """
        if X is None:
            raise InputError("A model does not hold its pool. Pass the pool that its rows came from as X.")
        profile = model.sample.profile_of(X, model.options)
        settings = settings_of(model, model.names_of_targets(names))

        def ids_of(positions: Positions) -> list[str]:
            return list(map(str, X.index[positions] if hasattr(X, "iloc") else positions))

        ids = ids_of(model.sample.indices)
        status = Status.of_model(
            model, Question(model, profile, settings.targets, ids_of, confidence), epsilon, error, margin
        )
        totals = partial(_totals, model, X, profile, settings.targets)
        return cls(
            ", ".join(settings.targets),
            status,
            settings,
            profile,
            model,
            lambda _: [],
            ids,
            ids_of,
            totals,
            None,
            model.population(X),
        )

    @property
    def fitted(self) -> Model:
        """The model, for the parts of the page that are only made when there is one."""
        assert self.model is not None
        return self.model

    def indices(self, target: int) -> Indices:
        """Return this target's Sobol indices. They are worked out only once."""
        if target not in self._indices:
            self._indices[target] = self._sensitivity.indices(target, self.status.confidence)
        return self._indices[target]

    def effects(self, target: int) -> Effects:
        assert self.population is not None
        return Effects(self.population, target)

    @cached_property
    def _sensitivity(self) -> Sensitivity:
        assert self.population is not None
        return Sensitivity(self.population)


def _totals(
    model: Model, X: Any, profile: PoolProfile, targets: list[str], by: str | None, confidence: float
) -> list[Total]:
    groups: pl.Series | None = None
    if by is not None:
        table = read_table(X)
        groups = table.cells[table.require(by)]
        groups = groups.cast(pl.String) if groups.dtype == pl.Categorical else groups
    return totals_of(model, profile.pool, targets, groups, confidence)


def _earlier_models(snapshot: Snapshot, targets: set[int]) -> list[Model]:
    """Fit these targets to growing parts of the rows, in the order asked, to show how the error has fallen."""
    rows = list(snapshot.ledger.rows.values())
    told = [k for k, row in enumerate(rows, 1) if row.drawn and row.state == "labelled"]
    is_slow = len(told) * len(targets) > _MANY_LABELS
    is_slow |= snapshot.profile.rank > _MANY_COEFFICIENTS and not snapshot.profile.has_wide_columns
    shares = np.array([1 / 16, 1 / 4]) if is_slow else np.arange(1, _STAGES) / _STAGES
    earlier = []
    for size in np.unique((shares * len(told)).astype(int)):
        if size >= _LEAST_STAGE:
            with suppress(InputError):  # A link's range can look wrong on few labels.
                earlier.append(snapshot.model_from(rows[: told[size - 1]], targets.__contains__))
    return list(filter(None, earlier))
