"""Runs as a person reads them: each with its settings, and each target's prediction rounded to what is known."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from frugalfit.arrays import Floats, Positions
from frugalfit.campaign.browsing import cells_of
from frugalfit.campaign.snapshot import Snapshot
from frugalfit.fitting import Fit
from frugalfit.goals.answer import Question
from frugalfit.inference.stating import chance_in_words, with_limits
from frugalfit.tables.writing import readable_rows
from frugalfit.views.molecules import drawing
from frugalfit.wording import written


@dataclass(frozen=True)
class Setting:
    """One factor's value in one run."""

    name: str
    text: str
    is_number: bool = False
    is_molecule: bool = False

    @classmethod
    def of(cls, name: str, value: Any, is_molecule: bool = False) -> "Setting":
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return cls(name, written(value), is_number, is_molecule)

    @property
    def picture(self) -> str | None:
        """The address of a molecule's drawing."""
        return drawing(self.text) if self.is_molecule else None


@dataclass(frozen=True)
class Figure:
    """A number with its limits, as text. For a target in a run, it is the prediction beside what was `measured`."""

    name: str
    value: str
    limits: str | None = None
    measured: str | None = None


@dataclass(frozen=True)
class Run:
    """One row of the pool, ready to show."""

    position: int
    id: str
    settings: Sequence[Setting]
    outcomes: Sequence[Figure]
    """Each target's prediction, and then any known values, such as a price."""
    chance: str | None = None
    """Its chance of meeting the specs, if there are any."""
    role: str = ""
    """What is special about it in an answer, such as "lowest price"."""


def settings_of(cells: pl.DataFrame, smiles: Collection[str] = ()) -> list[list[Setting]]:
    """Return the settings of each row of a frame. `smiles` names its columns of molecules."""
    return [[Setting.of(name, value, name in smiles) for name, value in row.items()] for row in readable_rows(cells)]


def settings_as_run(snapshot: Snapshot, positions: Positions) -> list[list[Setting]]:
    """Return the settings of rows of a campaign's pool, as they were run."""
    if not (settings := snapshot.ledger.settings).sheet_columns or not len(positions):
        return [[] for _ in positions]
    return settings_of(cells_of(snapshot, positions), settings.smiles)


def prediction_figure(name: str, estimate: Sequence[float], is_chance: bool, measured: str | None = None) -> Figure:
    """Round a prediction, given as its value and its two limits, to the width of those limits."""
    if not math.isfinite(estimate[0]):
        return Figure(name, "", None, measured)
    if is_chance:
        return Figure(name, chance_in_words(estimate[0]), None, measured)
    return Figure(name, *with_limits(estimate), measured)


def runs_of(
    question: Question,
    positions: Positions,
    settings: Sequence[Sequence[Setting]],
    targets: Sequence[int] | None = None,
    known: Mapping[str, Floats] | None = None,
    chances: Floats | None = None,
) -> list[Run]:
    """Describe some rows of the pool. `settings`, `chances` and each of the `known` values have an entry for each.

    By default every target is shown.
    """
    if not len(positions):
        return []
    shown = range(len(question.targets)) if targets is None else targets
    columns = [_predictions(question, k, positions) for k in shown]
    columns += [[Figure(name, f"{value:.6g}") for value in values] for name, values in (known or {}).items()]
    return [
        Run(
            position,
            id_,
            [each for each in settings[j] if each.name not in (known or {})],
            [column[j] for column in columns],
            None if chances is None or np.isnan(chances[j]) else chance_in_words(chances[j]),
        )
        for j, (position, id_) in enumerate(zip(positions.tolist(), question.ids_of(positions), strict=True))
    ]


def _predictions(question: Question, k: int, positions: Positions) -> list[Figure]:
    fit, measured = question.fit, _measured(question.fit, k)
    estimates = question.posterior.estimates(k, positions, question.confidence)
    return [
        prediction_figure(
            question.targets[k],
            estimate,
            fit.options.loss.is_binary,
            fit.label_in_words(k, measured[position]) if position in measured else None,
        )
        for position, estimate in zip(positions.tolist(), estimates.tolist(), strict=True)
    ]


def _measured(fit: Fit, k: int) -> dict[int, int]:
    """Map the position in the pool of each row that has a label for this target to its place in the sample."""
    places = np.flatnonzero(np.isfinite(fit.target_values(k)))
    return dict(zip(fit.sample.indices[places].tolist(), places.tolist(), strict=True))
