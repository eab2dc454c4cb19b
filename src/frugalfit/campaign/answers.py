"""What a campaign's model says."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from frugalfit.api.model import Model
from frugalfit.arguments import check_count, check_probability
from frugalfit.campaign.as_run import rows_as_run
from frugalfit.campaign.goals import ErrorGoal, Margin
from frugalfit.campaign.logbook import Logbook, habits_of
from frugalfit.campaign.model_file import write_model
from frugalfit.campaign.predicting import Layout, Predictions, with_measured
from frugalfit.campaign.snapshot import Snapshot, take_snapshot
from frugalfit.campaign.status import Status
from frugalfit.campaign.storage.source import Copy
from frugalfit.campaign.totals import Total
from frugalfit.campaign.validation import Validation, validations
from frugalfit.errors import InputError
from frugalfit.records import PathLike
from frugalfit.tables.habits import Habits, Missing
from frugalfit.wording import command_line

logger = logging.getLogger("frugalfit")


class Answers(Logbook):
    def model(self) -> Model:
        """The model that the labels so far give. It predicts from a data frame with the pool's columns."""
        return take_snapshot(self.path).required_model()

    def status(
        self, epsilon: float | None = None, confidence: float = 0.9, *, error: ErrorGoal = None, margin: Margin = None
    ) -> Status:
        """Counts, each target's error and trend, and how many more labels the goal `error` or `epsilon` would need.

        `error` is a number for every target, a mapping by target name, or a sequence in the targets' order.
        `margin` is a goal for the limits of the total, or of the mean if it is written "mean:0.05".
        """
        return Status.of(take_snapshot(self.path), epsilon, confidence, error, margin)

    def best(self, n: int = 10, *, confidence: float = 0.9, rounded: bool = False) -> pl.DataFrame:
        """The pool's best rows for the campaign's goal, best first, with the columns of `predict(full=True)`.

        If it is too early to say, or no row is sure to meet the spec, a logged warning says so.
        """
        snapshot = take_snapshot(self.path)
        settings, layout = snapshot.ledger.settings, Layout.of(True, True, confidence, rounded)
        goal = snapshot.goal
        answer = None if goal is None else goal.answer(snapshot.question(confidence, check_count("n", n)))
        if answer is None or answer.rows is None:
            remedy = command_line("configure", self.path, "--goal", f"maximize {settings.targets[0]}")
            raise InputError(f"The campaign has no goal that says which rows are best. Give it one, as in: {remedy}")
        snapshot.warn_of_doubts()
        for notice in answer.notices:
            logger.warning("%s", notice)
        ranking = answer.rows.ranking
        (part,) = with_measured([rows_as_run(snapshot.ledger, snapshot.source, ranking.positions)], snapshot.ledger)
        return Predictions(snapshot.required_model(), settings, None).table(part, layout, chances=ranking.chances)

    def predict(
        self,
        rows: Any = None,
        *,
        interval: bool = False,
        full: bool = False,
        confidence: float = 0.9,
        missing: str = "refuse",
        na: Any = (),
        number: Sequence[str] = (),
        habits: Habits | None = None,
    ) -> pl.DataFrame:
        """The ID and a prediction for each target: for the pool, or for a table with its columns in any order.

        `interval` adds NAME_low and NAME_high, between which a row's label would fall with this `confidence`, and
        `outside`, which is true for a row well beyond the pool. Such rows are also counted in a logged warning.
        `full` adds those, the row's own columns, and NAME_measured: the campaign's label, or a table's own.
        With a spec, `chance` is that of the row's meeting it.
        """
        parts = self.predict_in_parts(
            rows,
            interval=interval,
            full=full,
            confidence=confidence,
            missing=missing,
            na=na,
            number=number,
            habits=habits,
        )
        return pl.concat(parts, how="vertical_relaxed")

    def predict_in_parts(
        self,
        rows: Any = None,
        *,
        interval: bool = False,
        full: bool = False,
        confidence: float = 0.9,
        missing: str = "refuse",
        na: Any = (),
        number: Sequence[str] = (),
        habits: Habits | None = None,
        rounded: bool = False,
    ) -> Iterator[pl.DataFrame]:
        """`predict` a piece at a time, for pools that do not fit in memory. `rounded` keeps only the digits that mean something."""
        layout = Layout.of(interval, full, confidence, rounded)
        snapshot, predictions = self._predictions()
        if rows is None:
            parts = with_measured(snapshot.source.parts(), snapshot.ledger) if full else snapshot.source.parts()
        else:
            parts = predictions.read(
                rows,
                habits_of(snapshot.ledger.settings, habits, na, number),
                Missing(missing),
                full=full,
                snapshot=snapshot,
            )
        return predictions.tables(parts, layout, are_new=rows is not None)

    def validate(
        self,
        references: Any,
        *,
        confidence: float = 0.9,
        missing: str = "refuse",
        na: Any = (),
        number: Sequence[str] = (),
        habits: Habits | None = None,
    ) -> list[Validation]:
        """Score the model on a table of new rows with their measured values. Nothing is recorded.

        Labels that the campaign already has are left out, with a logged warning. Columns that orders leave out
        are taken from the pool by ID.
        """
        confidence, (snapshot, predictions) = check_probability("confidence", confidence), self._predictions()
        habits = habits_of(snapshot.ledger.settings, habits, na, number)
        parts = predictions.read(references, habits, Missing(missing), full=True, snapshot=snapshot)
        return validations(predictions, snapshot.ledger, parts, confidence)

    def export_model(self, path: PathLike) -> None:
        """Write a new JSON file, which the command predict takes in place of the campaign. It holds the labels too."""
        write_model(Path(path), self._predictions()[1])

    def total(
        self, by: str | None = None, confidence: float = 0.9, *, quantile: float | Sequence[float] = ()
    ) -> list[Total]:
        """Each target's mean and total over the pool, or over the rows that share each value of the column `by`.

        `quantile` adds those levels, such as 0.5 for the median.
        """
        levels = [check_probability("quantile", level) for level in np.ravel(quantile).tolist()]
        confidence, snapshot = check_probability("confidence", confidence), take_snapshot(self.path)
        snapshot.warn_of_doubts()
        return snapshot.totals(by, confidence, levels)

    def _predictions(self) -> tuple[Snapshot, Predictions]:
        snapshot = take_snapshot(self.path)
        snapshot.warn_of_doubts()
        usual = snapshot.source.frame if isinstance(snapshot.source, Copy) else next(snapshot.source.parts())
        return snapshot, Predictions(snapshot.required_model(), snapshot.ledger.settings, usual)
