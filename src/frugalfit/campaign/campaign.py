"""A labelling campaign: orders and results over weeks, kept in one file."""

import math
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import polars as pl

from frugalfit import __version__
from frugalfit.arguments import check_count, check_probability
from frugalfit.campaign import creation, new_rows, reference, sheets
from frugalfit.campaign.doubts import Doubt
from frugalfit.campaign.frames import read_with_index, with_index_as_id
from frugalfit.campaign.goals import ErrorGoal, in_target_order
from frugalfit.campaign.parts import one_or_parts
from frugalfit.campaign.predicting import predictions
from frugalfit.campaign.results import intake
from frugalfit.campaign.running.runner import Jobs, RunResult, run_jobs
from frugalfit.campaign.status import Status
from frugalfit.campaign.storage.database import check_integrity, new_database, refuse_existing, transaction
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.settings import Settings, check_group_cost, model_options
from frugalfit.campaign.totals import Total
from frugalfit.campaign.view import View, snapshot, viewing
from frugalfit.errors import InputError
from frugalfit.fitting import Model
from frugalfit.loop.plan import goals_of
from frugalfit.records import PathLike
from frugalfit.sampling.prices import check_budget
from frugalfit.tables.habits import Habits, Missing, with_codes
from frugalfit.tables.reading import read_table
from frugalfit.tables.roles import Roles


class Campaign:
    """What the command line does. Each method is one transaction, and several processes may share the file.

    A table is a path (CSV, TSV, xlsx, JSON or Parquet) or a data frame. Tables that come back are polars frames.

    Attributes:
        notes: How `create` read each column, and anything that it left out.
    """

    def __init__(self, path: PathLike) -> None:
        """Open an existing campaign."""
        self.path = Path(path)
        self.notes: list[str] = []
        check_integrity(self.path)

    @classmethod
    def create(
        cls,
        path: PathLike,
        pool: Any,
        target: str | Sequence[str],
        *,
        id: str | None = None,
        drop: Sequence[str] = (),
        category: Sequence[str] = (),
        number: Sequence[str] = (),
        missing: str = "refuse",
        habits: Habits | None = None,
        na: Any = (),
        text: Sequence[str] = (),
        encoder: str | None = None,
        show: Sequence[str] = (),
        cost: str | None = None,
        group: str | None = None,
        group_cost: float | None = None,
        model: str | None = None,
        loss: str | None = None,
        p: float | None = None,
        link: str | None = None,
        degree: int | None = None,
        seed: int | None = None,
    ) -> "Campaign":
        """Start a campaign on a table. Labels that it already has under a target's name count as old ones.

        Args:
            path: The file to make. It must not exist.
            pool: The table of candidate rows, or a list of Parquet files in their order.
            target: The name of what will be measured, or several names.
            id: The column that names the rows. By default a pandas frame's named index, or else numbers from 1.
            drop: Columns that are no features.
            category: Columns to read as categories.
            number: Columns to read as numbers.
            missing: For rows with empty feature cells: "refuse", "drop", or "fill" with the median.
            habits: How the file was saved, where that is ambiguous.
            na: Codes that stand for an empty cell, such as -999, here and in every later table.
            text: Columns of free text. Their embeddings become features.
            encoder: The name of the model that embeds them.
            show: Columns that are no features, but that orders should show.
            cost: The column of each row's price. With it, or with `group`, budgets are money.
            group: The column of each row's group, such as its site.
            group_cost: The price of opening a group, paid once in each order.
            model: What predicts: "flexible" or "linear". By default flexible, unless `p`, `link` or `degree` is given.
            loss: "logistic" for yes or no, or "poisson" for counts. It excludes `p` and `link`.
            p: The loss is the sum of |residual|^p. By default 2.
            link: A built-in link's name. By default "identity".
            degree: The degree of the polynomial in the features. By default 1.
            seed: Makes the orders repeatable.
        """
        refuse_existing(Path(path))
        pool = one_or_parts(pool)
        roles = Roles(
            _listed(target),
            id,
            _listed(drop),
            _listed(category),
            _listed(number),
            Missing(missing),
            show=_listed(show),
            text=_listed(text),
            encoder=encoder,
            cost=cost,
            group=group,
            loss=loss,
        )
        habits = with_codes(habits, na=na)
        if not roles.targets or not all(name.strip() for name in roles.targets):
            raise InputError("The target needs a name, such as 'strength'.")
        if seed is not None and not (isinstance(seed, int) and 0 <= seed < 2**53):
            raise InputError(f"seed must be a whole number from 0 to 2^53, not {seed!r}.")
        settle = partial(
            Settings,
            targets=list(roles.targets),
            seed=secrets.randbits(32) if seed is None else seed,
            created_by=__version__,
            group_cost=check_group_cost(group, group_cost),
            na=_listed(na),
            **model_options(model, loss, p, link, degree),
        )
        with new_database(Path(path)) as db:
            if reference.is_too_large_to_copy(pool):
                notes = reference.found_on_reference(db, pool, roles, settle, habits)
            else:
                table = read_with_index(pool, roles.names, habits)
                notes = creation.found_on_copy(db, table, with_index_as_id(roles, pool, table), settle)
            now = View(Path(path), db)
            now.remember_profile()
            _ = now.prices  # refuses prices that are all 0
            notes = [*creation.describe(now.ledger.settings, now.source), *notes]
        campaign = cls(path)
        campaign.notes = notes
        return campaign

    @property
    def settings(self) -> Settings:
        with transaction(self.path, write=False) as db:
            return Settings.read(db)

    def ask(self, count: int | None = None, *, spend: float | None = None) -> pl.DataFrame:
        """Order more rows: the ID, the features but for vectors, any columns to show, and an empty one for each target.

        Args:
            count: How many.
            spend: In a campaign with prices, the most that the order may cost.
        """
        most = math.inf if count is None and spend is not None else check_count("The number of rows", count)
        before = snapshot(self.path)
        plan = before.plan()
        model = before.guide(plan)
        with viewing(self.path, write=True, earlier=before) as now:
            if now.prices:
                money = math.inf if spend is None else check_budget(spend, now.prices)
                rows = now.order(plan, money, model, "ask", most=most)
            elif spend is None:
                rows = now.order(plan, most, model, "ask")
            else:
                raise InputError("This campaign has no prices. Order with -n, or start one with --cost or --group.")
            return sheets.order_sheet(now.ledger, rows)

    def pending(self) -> pl.DataFrame:
        """The rows that were ordered and have no result yet."""
        ledger = self._ledger()
        return sheets.order_sheet(ledger, ledger.having("pending"))

    def tell(
        self,
        results: Any,
        *,
        old: bool = False,
        correct: bool = False,
        as_run: bool = False,
        confirm: Sequence[str] = (),
        repeats: bool = False,
        na: Any = (),
        number: Sequence[str] = (),
        habits: Habits | None = None,
    ) -> intake.Receipt:
        """Record results: all of them, or none if any is in doubt. The same results twice are harmless.

        Args:
            results: A table with the ID and target columns, or a mapping from ID to label. A label is a number,
                "failed", or empty for a row that is still pending. In a mapping, None is empty and NaN has failed,
                as in `fit`. In a data frame, NaN is an empty cell.
            old: Accept rows that were never asked for, as old labels.
            correct: Accept changes to labels. The earlier values stay in the history.
            as_run: Where the table's features differ from the order's, store them and fit on them.
            confirm: IDs whose settings as run are real, although they look like another row's or lie far outside
                the pool.
            repeats: Take every line of an ID, or a list in a mapping, as one of its readings, and fit on their mean.
            na: More codes that stand for an empty cell.
            number: Columns whose values are real although they look like such codes, or lie far outside the pool.
            habits: How the file was saved, where that is ambiguous.
        """
        settings = self.settings
        if isinstance(results, Mapping):
            results = intake.as_frame(results, settings)
        table = read_with_index(results, [settings.id_column, *settings.targets], _habits(settings, habits, na, number))
        with viewing(self.path, write=True) as now:
            allowed = intake.Allowances(
                old=old, correct=correct, as_run=as_run, repeats=repeats, confirm=_listed(confirm)
            )
            receipt = intake.tell(now.ledger, lambda: now.source, table, allowed)
            if receipt.as_run:
                View(self.path, now.db).remember_profile()
            return receipt

    def correct(self, id: str, label: float | str, *, target: str | None = None) -> intake.Receipt:
        """Change one label on purpose, to a number or to "failed". It replaces all of the row's readings.

        The same value again confirms a doubtful label.
        """
        table = replace(read_table(intake.as_frame({id: label}, self.settings, target)), source="correction")
        with viewing(self.path, write=True) as now:
            return intake.tell(
                now.ledger, lambda: now.source, table, intake.Allowances(correct=True, codes=True, confirms=True)
            )

    def doubts(self) -> list[Doubt]:
        """The labels that the others flatly contradict, and that are not yet corrected, repeated or confirmed."""
        with suppress(InputError):  # without a model there is nothing to contradict them
            return snapshot(self.path).doubts()
        return []

    def fail(self, ids: Sequence[str]) -> None:
        """Mark pending rows as failed."""
        with viewing(self.path, write=True) as now:
            for row in now.pending_rows(_listed(ids)):
                for target in row.targets:
                    if row.result(target) is None:
                        now.ledger.record(row, target, math.nan, "fail")

    def cancel(self, ids: Sequence[str] | None = None) -> int:
        """Withdraw pending rows, by default all. They may be asked for again, and a late result is still taken."""
        with viewing(self.path, write=True) as now:
            rows = now.ledger.having("pending") if ids is None else now.pending_rows(_listed(ids))
            now.ledger.set_open(rows, False)
            return len(rows)

    def bar(self, ids: Sequence[str], *, undo: bool = False) -> None:
        """Never ask for these rows, and cancel any that are pending. The model is still for the whole pool."""
        with viewing(self.path, write=True) as now:
            positions = now.positions(_listed(ids))
            if undo:
                now.ledger.unbar(positions)
            else:
                now.ledger.bar(positions)
                now.ledger.set_open((row for row in now.ledger.having("pending") if row.position in positions), False)

    def add(
        self,
        rows: Any,
        *,
        missing: str = "refuse",
        na: Any = (),
        number: Sequence[str] = (),
        category: Sequence[str] = (),
        habits: Habits | None = None,
    ) -> list[str]:
        """Add candidate rows to the pool. Returns notes on what was done."""
        settings = self.settings
        habits = with_codes(_habits(settings, habits, na, number), category=category)
        table = read_with_index(rows, [settings.id_column, *settings.sheet_columns], habits)
        with viewing(self.path, write=True) as now:
            notes = creation.add_rows(now.ledger, table, Missing(missing))
            View(self.path, now.db).remember_profile()
            return notes

    def configure(
        self,
        *,
        model: str | None = None,
        loss: str | None = None,
        p: float | None = None,
        link: str | None = None,
        degree: int | None = None,
    ) -> None:
        """Change the model's options, as in `create`; `loss="none"` goes back to `p` and `link`. Every label is kept."""
        changes = model_options(model, loss, p, link, degree)
        with viewing(self.path, write=True) as now:
            now.ledger.settings.reconfigured(changes).write(now.db)
            changed = View(self.path, now.db)
            _ = changed.model  # options that cannot be fitted are not kept
            changed.remember_profile()

    def relink(self, pool: PathLike | Sequence[PathLike]) -> None:
        """Point at a referenced pool that has moved. Its content must be the same."""
        with viewing(self.path, write=True) as now:
            reference.relinked(now.ledger.settings, pool).write(now.db)

    def model(self) -> Model:
        """The model that the labels so far give. It predicts from a data frame with the pool's columns."""
        return snapshot(self.path).required_model()

    def status(self, epsilon: float | None = None, confidence: float = 0.9, *, error: ErrorGoal = None) -> Status:
        """Counts, each target's error and trend, and how many more labels the goal `error` or `epsilon` would need.

        `error` is a number for every target, a mapping by target name, or a sequence in the targets' order.
        """
        return Status.of(snapshot(self.path), epsilon, confidence, error)

    def predict(
        self,
        rows: Any = None,
        *,
        interval: bool = False,
        confidence: float = 0.9,
        missing: str = "refuse",
        na: Any = (),
        number: Sequence[str] = (),
        habits: Habits | None = None,
    ) -> pl.DataFrame:
        """The ID and a prediction for each target: for the pool, or for a table with its columns in any order.

        `interval` adds NAME_low and NAME_high, between which a row's label would fall with this `confidence`, and
        `outside`, which is true for a row well beyond the pool. Such rows are also counted in a logged warning.
        """
        parts = self.predict_in_parts(
            rows, interval=interval, confidence=confidence, missing=missing, na=na, number=number, habits=habits
        )
        return pl.concat(parts)

    def predict_in_parts(
        self,
        rows: Any = None,
        *,
        interval: bool = False,
        confidence: float = 0.9,
        missing: str = "refuse",
        na: Any = (),
        number: Sequence[str] = (),
        habits: Habits | None = None,
    ) -> Iterator[pl.DataFrame]:
        """`predict` a piece at a time, for pools that do not fit in memory."""
        confidence, now = check_probability("confidence", confidence), snapshot(self.path)
        now.warn_of_doubts()
        model, settings = now.required_model(), now.ledger.settings
        if rows is None:
            parts = now.source.parts()
        else:
            assert model.encoding is not None
            habits = _habits(settings, habits, na, number)
            parts = new_rows.rows_to_predict(rows, settings, now.source, model.encoding, habits, Missing(missing))
        return predictions(
            model, settings, parts, are_new=rows is not None, confidence=confidence if interval else None
        )

    def total(self, by: str | None = None, confidence: float = 0.9) -> list[Total]:
        """Each target's mean and total over the pool, or over the rows that share each value of the column `by`."""
        confidence, now = check_probability("confidence", confidence), snapshot(self.path)
        now.warn_of_doubts()
        return now.totals(by, confidence)

    def export(self, *, weights: bool = False) -> pl.DataFrame:
        """Every row that has a result, with its features as run. A target's column is text if any cell is "failed".

        The labels' plain average is not the pool's. `weights` adds how many of the pool's rows each stands for.
        """
        now = snapshot(self.path) if weights else None
        ledger = now.ledger if now else self._ledger()
        rows = sheets.rows_with_results(ledger)
        sheet = sheets.label_sheet(ledger, rows)
        return sheets.with_weights(sheet, ledger.settings, rows, now.required_model()) if now else sheet

    def history(self) -> pl.DataFrame:
        """Every result ever recorded, with its time and source."""
        return sheets.history_sheet(self._ledger())

    def run(
        self,
        function: Callable[[dict[str, Any]], Any],
        budget: float | None = None,
        *,
        epsilon: float | None = None,
        error: ErrorGoal = None,
        confidence: float = 0.9,
        executor: Executor | None = None,
        jobs: int = 1,
        retries: int = 0,
        retry_failed: bool = False,
        take_pending: bool = False,
    ) -> RunResult:
        """Ask, call `function` on each row, and record each label as it arrives, until the budget or the goal is reached.

        Args:
            function: Takes a row as a dict, ID included. Returns its label, or for several targets a sequence or
                a dict of them. If it raises, or returns anything but a finite number, the row has failed.
            budget: The campaign's total: labelled, failed and pending. With prices it is money. Without it, the cap
                is 10 d / epsilon rows.
            epsilon: Stop once the loss is within 1 + epsilon of the all-label fit's.
            error: Stop once predictions err by less than this, in the target's units. It needs a budget. Like that of
                `status`, it may be a mapping or a sequence.
            confidence: How sure to be of that.
            executor: Any `concurrent.futures` executor, such as a Dask client's `get_executor()`. By default, threads.
            jobs: How many calls to keep going at once.
            retries: How many more times to make a call that fails, before its row has failed.
            retry_failed: Try the failed rows again.
            take_pending: Also run the rows that `ask` ordered, which may be out at a lab.

        Raises:
            JobsFailing: If several calls in a row fail. Those rows stay pending.
        """
        if not isinstance(retries, Integral) or retries < 0:
            raise InputError(f"retries must be a whole number of 0 or more, not {retries!r}.")
        work = Jobs(function, executor, check_count("jobs", jobs), retry_failed, take_pending, retries)
        start = snapshot(self.path)
        goals = goals_of(epsilon, in_target_order(error, start.ledger.settings.targets), confidence)
        return run_jobs(start, work, start.plan(goals, confidence).within(budget))

    def _ledger(self) -> Ledger:
        with viewing(self.path, write=False) as now:
            return now.ledger

    def __repr__(self) -> str:
        return f"Campaign({str(self.path)!r})"


def _habits(settings: Settings, habits: Habits | None, na: Any, number: Any) -> Habits:
    return with_codes(habits, na=[*settings.na, *_listed(na)], number=number)


def _listed(names: Any) -> list[str]:
    if names is None:
        return []
    return [str(names)] if isinstance(names, str | int | float) else [str(name) for name in names]
