"""A campaign as one transaction sees it: its ledger, and on demand its pool and model."""

import json
import math
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from zipfile import BadZipFile

import polars as pl

from frugalfit.campaign.as_run import pool_as_run
from frugalfit.campaign.goals import ErrorGoal, in_target_order
from frugalfit.campaign.planner import model_of, next_positions, survey_for
from frugalfit.campaign.reference import Reference
from frugalfit.campaign.results.identify import positions_of
from frugalfit.campaign.status import Status
from frugalfit.campaign.storage import model_cache, survey_cache
from frugalfit.campaign.storage.database import cached, damaged, transaction
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.rows import Row
from frugalfit.campaign.storage.source import Copy, Source
from frugalfit.campaign.totals import Total, grouping_column, totals_of
from frugalfit.errors import InputError
from frugalfit.fitting import Model
from frugalfit.loop.decision import steering_prior
from frugalfit.sampling.prices import Prices
from frugalfit.sampling.quadrature import GREEDY_LABELS, LearnedPrior
from frugalfit.scores import Survey

_LEAST_TO_STEER = 20
# Both caches have checksums, and what they hold can be made again.
_BROKEN_CACHE = (BadZipFile, KeyError, zlib.error)


class View:
    def __init__(self, path: Path, db: sqlite3.Connection, earlier: "View | None" = None) -> None:
        """If the pool is still as `earlier` saw it, it is not read or surveyed again."""
        try:
            self.path, self.db, self.ledger = path, db, Ledger(db)
        except (json.JSONDecodeError, KeyError) as error:
            raise damaged(path, "its rows or settings cannot be read") from error
        self._pool_key = survey_cache.key_of(self.ledger)
        self._shares_model = False
        if earlier and (earlier.ledger.settings, earlier._pool_key) == (self.ledger.settings, self._pool_key):
            known = vars(earlier)
            vars(self).update(
                {name: known[name] for name in ("source", "survey", "prices", "_stored_survey") if name in known}
            )

    def detached(self, *, share_model: bool = False) -> "View":
        """Read all that the pool and the model need, so that the slow work can outlast the transaction.

        With `share_model`, a model that is slow to fit is then stored for later commands.
        """
        self._shares_model = share_model
        _ = self.source, self._stored_survey, self._stored_model
        return self

    @cached_property
    def source(self) -> Source:
        settings = self.ledger.settings
        return Reference(self.path, settings) if settings.reference else Copy(self.db, settings)

    @cached_property
    def survey(self) -> Survey:
        pool = pool_as_run(self.ledger, self.source)
        if self._stored_survey:
            with suppress(*_BROKEN_CACHE):
                return survey_cache.unpack(self._stored_survey, pool)
        return survey_for(pool, self.ledger.settings)

    @cached_property
    def prices(self) -> Prices | None:
        settings = self.ledger.settings
        cost = self.column(settings.cost).to_numpy() if settings.cost else None
        groups = self.column(settings.group).rank("dense").to_numpy() if settings.group else None
        return Prices.of(settings.size, cost, groups, settings.group_cost if settings.group else None)

    def column(self, name: str) -> pl.Series:
        return self.source.column(name)

    @cached_property
    def _stored_survey(self) -> bytes | None:
        return cached(self.db, self._pool_key)

    def remember_survey(self) -> None:
        """Store the survey for later commands. Surveying also checks every cell."""
        survey = self.survey
        if "basis" in vars(survey):
            survey.candidates(len(self.ledger.rows) + len(self.ledger.barred))
        survey_cache.write(self.db, self._pool_key, survey, with_rows=bool(self.ledger.settings.reference))

    def order(
        self,
        budget: float,
        source: str,
        *,
        most: float = math.inf,
        purchase: int | None = None,
        learned: LearnedPrior | None = None,
    ) -> list[Row]:
        """`budget` is money if there are prices, and otherwise rows. `learned` steers the choice by the labels so far."""
        if not self.ledger.rows_left:
            raise InputError(
                "No row is left to ask for: all are labelled, pending, failed or barred. Add some with add."
            )
        kept = self.survey.kept
        positions = next_positions(self.ledger, self.survey, self.prices, budget, most, purchase, learned)
        if not len(positions):
            return []
        rows = self.ledger.place_order(positions, self.source.rows(positions), source, purchase)
        if self.survey.kept is not kept or not self._stored_survey:
            self.remember_survey()
        return rows

    def steering(self, epsilon: float | None = None) -> LearnedPrior | None:
        """What the flexible model has learned, where that helps to choose the next rows. It may need a fit."""
        settings, labels = self.ledger.settings, len(self.ledger.having("labelled"))
        if not settings.can_steer or not _LEAST_TO_STEER <= labels <= GREEDY_LABELS or self.survey.has_wide_columns:
            return None
        try:
            return steering_prior(self.model, epsilon)
        except InputError:  # labels that the model cannot take do not stop an order
            return None

    def positions(self, ids: list[str]) -> list[int]:
        return positions_of(ids, self.ledger, lambda: self.source, lambda _: self.path.name)

    def pending_rows(self, ids: list[str]) -> list[Row]:
        rows = []
        for id_, position in zip(ids, self.positions(ids), strict=True):
            if (row := self.ledger.rows.get(position)) is None or row.state != "pending":
                state = row.state if row else "not on order"
                raise InputError(f"ID {id_!r} is {state}, not pending. See the open order with ask --pending.")
            rows.append(row)
        return rows

    @cached_property
    def model(self) -> Model | None:
        if self._stored_model:
            with suppress(*_BROKEN_CACHE):
                return model_cache.unpack(self._stored_model, self.survey, self.prices)
        model = self.model_from(list(self.ledger.rows.values()))
        if model and self._shares_model and len(model.labels) >= model_cache.LEAST_LABELS:
            model_cache.store(self.path, model_cache.key_of(self.ledger, self._pool_key), model)
        return model

    @cached_property
    def _stored_model(self) -> bytes | None:
        return cached(self.db, model_cache.key_of(self.ledger, self._pool_key))

    def model_from(self, rows: list[Row]) -> Model | None:
        return model_of(self.ledger, self.survey, self.prices, rows) if any(row.history for row in rows) else None

    def totals(self, by: str | None, confidence: float) -> list[Total]:
        settings = self.ledger.settings
        groups = None if by is None else self.column(grouping_column(settings, by))
        return totals_of(self.required_model(), self.survey.pool, settings.targets, groups, confidence)

    def required_model(self) -> Model:
        if self.model is None:
            raise InputError(f"{self.path} has no model yet: it needs at least two labels. Order some with ask.")
        return self.model

    def status(self, epsilon: float | None, confidence: float, error: ErrorGoal) -> Status:
        error = in_target_order(error, self.ledger.settings.targets)
        try:
            model, problem = self.model, None
        except InputError as refusal:  # such as labels outside the link's range; the counts still stand
            model, problem = None, str(refusal)
        return Status.of(self.ledger, model, self.survey if model else None, problem, epsilon, confidence, error)


@contextmanager
def viewing(path: Path, *, write: bool, earlier: View | None = None) -> Iterator[View]:
    with transaction(path, write=write) as db:
        yield View(path, db, earlier)


def snapshot(path: Path) -> View:
    """For slow work that should not hold the file."""
    with viewing(path, write=False) as now:
        return now.detached(share_model=True)
