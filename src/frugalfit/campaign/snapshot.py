"""A campaign as one transaction sees it: its ledger, and on demand its pool and model."""

import math
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import polars as pl

from frugalfit.api.model import Model
from frugalfit.api.plan import Plan
from frugalfit.api.space_search import SpaceRound, is_searched, scale_by_cover
from frugalfit.arrays import Positions
from frugalfit.campaign.as_run import pool_as_run
from frugalfit.campaign.doubts import Doubt
from frugalfit.campaign.goals import ErrorGoal, Margin, errors_for, goal_of, with_margin
from frugalfit.campaign.planner import candidates_of, config_of, model_of, profile_for
from frugalfit.campaign.plates import PlateRule
from frugalfit.campaign.reference import Reference
from frugalfit.campaign.related import first_guide, related_labels
from frugalfit.campaign.results.identify import positions_of
from frugalfit.campaign.space_plates import order_on_plate
from frugalfit.campaign.spaces import append_settings, space_pool_of
from frugalfit.campaign.storage import model_cache, profile_cache
from frugalfit.campaign.storage.database import cached, transaction
from frugalfit.campaign.storage.ledger import read_ledger
from frugalfit.campaign.storage.rows import Row
from frugalfit.campaign.storage.source import Copy, Source
from frugalfit.campaign.totals import Total, grouping_column, totals_of
from frugalfit.errors import InputError
from frugalfit.factors.space_pool import SpacePool
from frugalfit.fitting.related import with_related
from frugalfit.fronts import command
from frugalfit.geometry import PoolProfile
from frugalfit.goals import Goal
from frugalfit.goals.answer import Question
from frugalfit.sampling import CandidateSet
from frugalfit.sampling.design import NON_ADAPTIVE
from frugalfit.sampling.prices import Prices

# Both caches have checksums, and what they hold can be made again.
_BROKEN_CACHE = (BadZipFile, KeyError, ValueError, zlib.error)
# These attributes depend on the pool and the settings but not on the labels, so a later snapshot can reuse them.
_OF_THE_POOL = ("source", "space_pool", "profile", "prices", "goal", "_stored_profile")


class Snapshot:
    """A campaign's ledger at one moment. Its pool, profile, goal and model are each worked out when first needed."""

    def __init__(self, path: Path, db: sqlite3.Connection, earlier: "Snapshot | None" = None) -> None:
        """Read the ledger. If the pool is still as the snapshot `earlier` saw it, it is not read or profiled again."""
        self.path, self.db, self.ledger = path, db, read_ledger(path, db)
        self._pool_key = profile_cache.key_of(self.ledger)
        self._shares_model = self._shares_any_model = False
        if earlier and (earlier.ledger.settings, earlier._pool_key) == (self.ledger.settings, self._pool_key):
            vars(self).update({name: value for name, value in vars(earlier).items() if name in _OF_THE_POOL})

    def detached(self, *, share_model: bool = False, however_small: bool = False) -> "Snapshot":
        """Read all that the pool and the model need, so that the slow work can outlast the transaction.

        With `share_model`, a model that is slow to fit is then stored for later commands. With `however_small` too, any is.
        """
        self._shares_model, self._shares_any_model = share_model, however_small
        _ = self.source, self._stored_profile, self._stored_model
        return self

    @cached_property
    def source(self) -> Source:
        settings = self.ledger.settings
        return Reference(self.path, settings) if settings.reference else Copy(self.db, settings)

    @cached_property
    def space_pool(self) -> SpacePool | None:
        return space_pool_of(self.ledger.settings, self.source)

    def forget_pool(self) -> None:
        """Have the pool read again when it is next needed, since rows were appended to it."""
        self._pool_key = profile_cache.key_of(self.ledger)
        for name in _OF_THE_POOL:
            vars(self).pop(name, None)

    @cached_property
    def profile(self) -> PoolProfile:
        profile = self._whole_profile()
        return scale_by_cover(profile, self.space_pool) if self.space_pool else profile

    def _whole_profile(self) -> PoolProfile:
        """Return the profile of the pool as it was really run, from the file's cache if that is whole."""
        pool = pool_as_run(self.ledger, self.source)
        if self._stored_profile:
            with suppress(*_BROKEN_CACHE):
                return profile_cache.unpack(self._stored_profile, pool)
        return profile_for(pool, self.ledger.settings)

    @cached_property
    def prices(self) -> Prices | None:
        """What rows and groups cost, or None if the campaign has no prices."""
        return self._prices_of(self.ledger.settings.size, self.column)

    def _prices_of(self, size: int, column: Callable[[str], pl.Series]) -> Prices | None:
        settings = self.ledger.settings
        cost = column(settings.cost).cast(pl.Float64).to_numpy() if settings.cost else None
        groups = column(settings.group).rank("dense").to_numpy() if settings.group else None
        return Prices.of(size, cost, groups, settings.group_cost if settings.group else None)

    @cached_property
    def goal(self) -> Goal | None:
        return goal_of(self.ledger.settings, self.column)

    def _terms(self, frame: pl.DataFrame) -> tuple[Goal | None, Prices | None]:
        """Return the goal and the prices for any settings of the campaign's space."""
        return goal_of(self.ledger.settings, frame.get_column), self._prices_of(len(frame), frame.get_column)

    def column(self, name: str) -> pl.Series:
        return self.source.column(name)

    @cached_property
    def _stored_profile(self) -> bytes | None:
        return cached(self.db, self._pool_key)

    def remember_profile(self) -> None:
        """Store the profile for later commands. Profiling also checks every cell."""
        profile = self.profile
        if "basis" in vars(profile):
            profile.coreset(len(self.ledger.rows) + len(self.ledger.barred))
        profile_cache.write(self.db, self._pool_key, profile, with_rows=bool(self.ledger.settings.reference))

    def plan(
        self, epsilon: float | None = None, error: ErrorGoal = None, margin: Margin = None, confidence: float = 0.9
    ) -> Plan:
        """Return the plan for the campaign's goal, with the stopping rules that one command asks about."""
        settings = self.ledger.settings
        goal, errors = with_margin(self.goal, margin, settings.size), errors_for(self.ledger, error)
        return Plan.of(self.profile, config_of(settings, self.profile), self.prices, goal, epsilon, errors, confidence)

    def question(self, confidence: float, count: int = 10) -> Question:
        """Return what the campaign's goal needs to give its answer."""
        targets = self.ledger.settings.targets
        return Question(
            self.required_model(), self.profile, targets, self.ids_of, confidence, count, self.ledger.barred
        )

    def ids_of(self, positions: Positions) -> list[str]:
        return self.source.rows(positions)[self.ledger.settings.id_column].cast(pl.String).to_list()

    def candidates(self, purchase: int | None = None) -> CandidateSet:
        """Return the rows that could be ordered next. Groups that `purchase` has opened already cost nothing to enter."""
        return candidates_of(self.ledger, self.profile, self.prices, purchase)[1]

    def guide(self, plan: Plan) -> Model | None:
        """Return the model if the plan's next rows depend on one, and otherwise None.

        Labels that cannot be fitted also give None, so that they do not stop an order.
        """
        with suppress(InputError):
            if plan.needs_fit(self.candidates()):
                is_whole = self._stored_model or plan.reads_all(len(self.ledger.settings.targets))
                return self.model if is_whole else self.model_from(list(self.ledger.rows.values()), plan.reads)
        return None

    def order(
        self,
        plan: Plan,
        budget: float,
        model: Model | None,
        source: str,
        *,
        most: float = math.inf,
        purchase: int | None = None,
        rule: PlateRule | None = None,
    ) -> list[Row]:
        """Choose the next rows by the plan, and record them in the ledger as an order.

        With prices, `budget` is money, and buys no more than `most` rows. Otherwise it is a number of rows. `source`
        names the command, for the history. With a `rule`, all the rows come from one plate.
        """
        ledger, kept = self.ledger, self.profile.kept
        if not ledger.rows_left:
            raise InputError(f"No row is left to ask for: all are labelled, pending, failed or barred. {self._remedy}")
        sample, candidates = candidates_of(ledger, self.profile, self.prices, purchase)
        rng = np.random.default_rng([ledger.settings.seed, 0, len(ledger.order_sizes)])
        plan, candidates = replace(plan, profile=self.profile), replace(candidates, most=most)
        if (pool := self.space_pool) and _makes_rows(pool, plan, rule):
            # The plan and the model may be from before another order made the pool grow.
            plan = replace(plan, goal=self.goal or plan.goal, prices=self.prices)
            model = self.guide(plan) if model and model.encoding != self.profile.pool.encoding else model
            fit = first_guide(ledger, plan, candidates, rng) or model
            start = SpaceRound(pool, self._terms, plan, sample, candidates)
            after, grown = order_on_plate(start, rule, budget, fit, rng) if rule else start.order(budget, fit, rng)
            append_settings(ledger, self.source, after.pool.frame[len(pool.frame) :])
            self.forget_pool()
        else:
            fit = first_guide(ledger, plan, candidates, rng) or model
            if rule:
                grown = rule.order(self.column, plan, sample, candidates, budget, fit, rng)
            else:
                grown = plan.order(sample, candidates, budget, fit, rng)
        if not len(grown.new):
            return []
        rows = ledger.place_order(grown, self.source.rows(grown.new), source, purchase)
        if rule and rows[0].order and any(row.choice in NON_ADAPTIVE for row in rows):
            plates = rule.plates(self.column)
            ledger.record_plate(rows[0].order, plates == plates[rows[0].position])
        if self.profile.kept is not kept or not self._stored_profile:
            self.remember_profile()
        return rows

    def doubts(self, *, settled: bool = False) -> list[Doubt]:
        """List the labels that the others flatly contradict, and that the user has not yet confirmed or repeated.

        With `settled`, list instead those that are confirmed or repeated, or that came from a program.
        """
        if (model := self.model) is None:
            return []
        return [
            Doubt(row.id, name, k, model.target_labels(k)[j], target.held_out.mean[j])
            for k, (name, target) in enumerate(zip(self.ledger.settings.targets, model.targets, strict=True))
            for j in target.doubtful
            if (row := self.ledger.rows[model.sample.indices[j]]).is_settled(name) == settled
        ]

    def positions(self, ids: list[str]) -> list[int]:
        """Find the pool's positions of these IDs, and refuse any that is unknown."""
        return positions_of(ids, self.ledger, lambda: self.source, lambda _: self.path.name)

    def pending_rows(self, ids: list[str]) -> list[Row]:
        """Find the rows with these IDs, each once, and refuse any that is not pending."""
        rows = {}
        for id_, position in zip(ids, self.positions(ids), strict=True):
            if (row := self.ledger.rows.get(position)) is None or row.state != "pending":
                state = f"is {row.state}, not pending" if row else "was never ordered"
                raise InputError(f"ID {id_!r} {state}. See the open order with {command('pending')}.")
            rows[position] = row
        return list(rows.values())

    @cached_property
    def model(self) -> Model | None:
        """The model of all the labels, from the file's cache if it is there. It is None until a target has two labels."""
        if self._stored_model:
            with suppress(*_BROKEN_CACHE):
                return self._with_goal(model_cache.unpack(self._stored_model, self.profile, self.prices))
        model = self.model_from(list(self.ledger.rows.values()))
        if model and self._shares_model and (self._shares_any_model or model_cache.is_slow_to_fit(model, self.ledger)):
            model_cache.store(self.path, model_cache.key_of(self.ledger, self._pool_key), model)
        return model

    @cached_property
    def _stored_model(self) -> bytes | None:
        return cached(self.db, model_cache.key_of(self.ledger, self._pool_key))

    def model_from(self, rows: list[Row], is_read: Callable[[int], bool] | None = None) -> Model | None:
        """Fit a model to just these rows. `is_read` picks the targets to fit, by default all."""
        if not any(row.history for row in rows):
            return None
        model = model_of(self.ledger, self.profile, self.prices, rows, self.goal.signs if self.goal else {}, is_read)
        return model and self._with_goal(with_related(model, self.profile, related_labels(self.ledger, self.profile)))

    def _with_goal(self, model: Model) -> Model:
        return Model.of(replace(model, sample=replace(model.sample, goal=self.goal)))

    def totals(self, by: str | None, confidence: float, levels: Sequence[float] = ()) -> list[Total]:
        """Estimate each target's total, for each value of the column `by` if there is one, with these quantiles."""
        settings = self.ledger.settings
        if self.space_pool:
            self.space_pool.require_fair()
        groups = None if by is None else self.column(grouping_column(settings, by))
        return totals_of(self.required_model(), self.profile.pool, settings.targets, groups, confidence, levels)

    def required_model(self) -> Model:
        """Return the model, or refuse with advice on how to get enough labels for one."""
        if self.model is None:
            raise InputError(f"{self.path} has no model yet: it needs at least two labels. {self._remedy}")
        return self.model

    @property
    def _remedy(self) -> str:
        """A sentence that names the nearest way to more labels."""
        ledger = self.ledger
        if ledger.having("pending"):
            return f"Record the pending rows' results with {command('tell')}."
        if ledger.rows_left:
            return f"Order some with {command('ask')}."
        if np.setdiff1d(ledger.barred, [row.position for row in ledger.in_play]).size:
            return f"Allow some with {command('bar', undo=True)}."
        if ledger.settings.reference:
            return (
                "For more rows, start a campaign on a larger pool, and give it the labels with "
                f"{command('tell', old=True)}."
            )
        return f"Add some rows with {command('add')}."

    def warn_of_doubts(self) -> None:
        """Issue a notice of each label that is in doubt."""
        for doubt in self.doubts():
            doubt.notice.issue()


def _makes_rows(pool: SpacePool, plan: Plan, rule: PlateRule | None) -> bool:
    """Say whether an order may add settings to a space's pool. A search or a plate may, unless the pool is a sample."""
    if is_searched(plan.goal):
        return not pool.ranges.has_distributions
    return rule is not None and not pool.is_fair


@contextmanager
def open_snapshot(path: Path, *, write: bool, earlier: Snapshot | None = None) -> Iterator[Snapshot]:
    """Yield a snapshot whose transaction stays open while the block runs."""
    with transaction(path, write=write) as db:
        yield Snapshot(path, db, earlier)


def take_snapshot(path: Path, *, share_any_model: bool = False) -> Snapshot:
    """Return a snapshot whose transaction has ended, for slow work that should not keep other commands waiting."""
    with open_snapshot(path, write=False) as snapshot:
        return snapshot.detached(share_model=True, however_small=share_any_model)
