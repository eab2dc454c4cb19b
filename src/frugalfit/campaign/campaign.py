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
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from frugalfit.api.model import Model
from frugalfit.arguments import check_count, check_probability
from frugalfit.campaign import creation, large_pool, reference, sheets, spaces, telling
from frugalfit.campaign.as_run import rows_as_run
from frugalfit.campaign.by_hand import order_like
from frugalfit.campaign.description import describe, space_lines
from frugalfit.campaign.doubts import Doubt
from frugalfit.campaign.frames import read_with_index, with_index_as_id
from frugalfit.campaign.goals import ErrorGoal, Margin, goal_options, keeping_columns, known_values
from frugalfit.campaign.logbook import Logbook, as_names, habits_of
from frugalfit.campaign.model_file import write_model
from frugalfit.campaign.plates import Fixed, PlateRule
from frugalfit.campaign.predicting import Layout, Predictions, with_measured
from frugalfit.campaign.related import unused_related
from frugalfit.campaign.results import intake
from frugalfit.campaign.results.units import refuse_limits_on_another_scale
from frugalfit.campaign.ruled_out import bar_ruled_out
from frugalfit.campaign.snapshot import Snapshot, open_snapshot, take_snapshot
from frugalfit.campaign.status import Status
from frugalfit.campaign.storage.database import new_database, refuse_existing
from frugalfit.campaign.storage.settings import Settings, check_group_cost, model_options
from frugalfit.campaign.totals import Total
from frugalfit.campaign.validation import Validation, validations
from frugalfit.errors import InputError
from frugalfit.factors.formulas import defined_name, with_defined
from frugalfit.factors.space import Space, as_texts
from frugalfit.fronts import command, full_command, option
from frugalfit.goals.text import parse_ranges
from frugalfit.records import PathLike
from frugalfit.sampling.prices import check_budget
from frugalfit.tables.habits import Habits, Missing, with_codes, with_qualifier_columns
from frugalfit.tables.qualifiers import Qualifiers, named_qualifiers
from frugalfit.tables.reading import read_table
from frugalfit.tables.roles import Roles
from frugalfit.tables.table import Table
from frugalfit.version import __version__

if TYPE_CHECKING:
    from frugalfit.campaign.running.runner import RunResult


class Campaign(Logbook):
    """What the command line does. Each method is one transaction, and several processes may share the file.

    A table is a path (CSV, TSV, xlsx, JSON or Parquet) or a data frame. Tables that come back are polars frames.

    Attributes:
        notes: Sentences on how `create` read each column and what it left out, or on what `configure` has changed.
    """

    @classmethod
    def create(
        cls,
        path: PathLike,
        pool: Any,
        target: str | Sequence[str],
        *,
        goal: str | Sequence[str] | None = None,
        spec: str | Sequence[str] = (),
        define: str | Sequence[str] = (),
        book: str | None = None,
        range: str | Sequence[str] = (),
        id: str | None = None,
        drop: Sequence[str] = (),
        category: Sequence[str] = (),
        number: Sequence[str] = (),
        missing: str = "refuse",
        habits: Habits | None = None,
        na: Any = (),
        qualifier: Qualifiers = (),
        text: Sequence[str] = (),
        encoder: str | None = None,
        smiles: Sequence[str] = (),
        show: Sequence[str] = (),
        hide: Sequence[str] = (),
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
        """Start a campaign on a table or a `Space`. Labels that a table has under a target's name count as old ones.

        Args:
            path: The file to make. It must not exist.
            pool: The table of candidate rows, a list of Parquet files in their order, or a `Space`.
            target: The name of what will be measured, or several names.
            goal: What the labels are for: "predict", "total", "spec", "maximize NAME", "minimize NAME" or
                "match NAME=VALUE". A list of two to four of the last three kinds asks for their trade-offs.
                NAME is a target or a numeric column, and may be left out if there is one target.
            spec: Limits that a row should meet, such as "strength >= 40". Alone, they mean the goal "spec".
                A spec may also be on a known column. Rows that break it are neither ordered nor recommended.
            define: Known columns to add, as formulas such as "price = 2 * a + b". They are no features.
            book: For an audit, the column of recorded values. It means the goal "total".
            range: What no label can pass, as "0:100" or "NAME=0:100". Either end may be left out.
            id: The column that names the rows. By default a pandas frame's named index, or else numbers from 1.
            drop: Columns that are no features.
            category: Columns to read as categories.
            number: Columns to read as numbers.
            missing: For rows with empty feature cells: "refuse", "drop", or "fill" with the median.
            habits: How the file was saved, where that is ambiguous.
            na: Codes that stand for an empty cell, such as -999, here and in every later table.
            qualifier: The column of <, = and > that says which results are only limits, here and in any later table
                that has it. With several targets, give "TARGET=COL" for each, or a mapping.
            text: Columns of free text. Their embeddings become features.
            encoder: The name of the model that embeds them.
            smiles: Columns of molecules. They need the extra `chem`.
            show: Columns that are no features, but that orders should show.
            hide: Features that orders should not show, such as a score that would sway a rater.
            cost: The column of each row's price. With it, or with `group`, budgets are money.
            group: The column of each row's group, such as its site.
            group_cost: The price of opening a group, paid once in each order.
            model: What predicts: "flexible" or "linear". By default flexible, unless there is no goal and `p`, `link`
                or `degree` is given.
            loss: "logistic" for yes or no, or "poisson" for counts. It excludes `p` and `link`.
            p: The loss is the sum of |residual|^p. By default 2.
            link: A built-in link's name. By default "identity".
            degree: The degree of the polynomial in the features. By default 1.
            seed: Makes the orders repeatable.
        """
        refuse_existing(Path(path))
        pool = large_pool.one_or_parts(pool)
        roles = Roles(
            target, id, drop, category, number, Missing(missing), show=show, text=text, encoder=encoder, smiles=smiles,
            hide=hide, cost=cost, group=group, loss=loss, takes_limits=True,
        )  # fmt: skip
        goal_settings = goal_options(roles.targets, goal, as_names(spec), book)
        roles = keeping_columns(roles, goal_settings["goal"], book, goal_settings["known_specs"])
        model = model or (None if goal_settings["goal"] == "predict" else "flexible")
        if not roles.targets or not all(name.strip() for name in roles.targets):
            raise InputError("The target needs a name, such as 'strength'.")
        qualifiers = named_qualifiers(qualifier, roles.targets)
        habits = with_qualifier_columns(with_codes(habits, na=na), qualifiers)
        if seed is not None and not (isinstance(seed, Integral) and 0 <= seed < 2**53):
            raise InputError(f"seed must be a whole number from 0 to 2^53, not {seed!r}.")
        seed, formulas, space_pool = secrets.randbits(32) if seed is None else int(seed), as_texts(define), None
        if isinstance(pool, Space):
            space_pool, roles = spaces.start_on_space(
                pool.changed(define=[*pool.define, *formulas]), roles, goal_settings, seed
            )
            pool, formulas = space_pool.frame, space_pool.ranges.define
        make_settings = partial(
            Settings,
            targets=list(roles.targets),
            seed=seed,
            formulas=formulas,
            space=space_pool.description() if space_pool else None,
            created_by=__version__,
            group_cost=check_group_cost(group, group_cost),
            na=as_names(na),
            qualifiers=qualifiers,
            ranges=parse_ranges(as_names(range), roles.targets),
            **goal_settings,
            **model_options(model, loss, p, link, degree),
        )
        with new_database(Path(path)) as db:
            if not formulas and large_pool.is_too_large_to_copy(pool):
                notes = large_pool.start_on_reference(db, pool, roles, make_settings, habits)
            else:
                table = read_with_index(pool, roles.names, habits)
                if not space_pool:
                    table = with_defined(table, formulas, roles.targets)
                    roles = replace(roles, show=[*roles.show, *map(defined_name, formulas)])
                if book and roles.missing == Missing.FILL:
                    known_values(table, table.require(book))  # A median must not stand in for a book value.
                notes = creation.start_on_copy(db, table, with_index_as_id(roles, pool, table), make_settings)
            snapshot = Snapshot(Path(path), db)
            snapshot.remember_profile()
            _ = snapshot.prices, snapshot.goal  # This refuses prices that are all 0, and an impossible goal.
            notes = [*describe(snapshot.ledger.settings, snapshot.source), *notes, *bar_ruled_out(snapshot)]
        campaign = cls(path)
        campaign.notes = notes
        return campaign

    def ask(
        self, count: int | None = None, *, spend: float | None = None, same: str | Sequence[str] = (), at: Fixed = None
    ) -> pl.DataFrame:
        """Order more rows, and return them as a sheet to fill in.

        It has the ID, the features other than vectors, any columns to show, and an empty column for each target.

        Args:
            count: How many rows to order.
            spend: In a campaign with prices, the most that the order may cost.
            same: Columns that must be equal within the order, such as a plate's temperature. Their values are those
                that are best for the order as a whole.
            at: Settings that every row must have, such as {"temperature": 105}.
        """
        most = math.inf if count is None and spend is not None else check_count("The number of rows", count)
        before = take_snapshot(self.path)
        plan, rule = before.plan(), PlateRule.of(before.ledger.settings, as_names(same), at)
        model = before.guide(plan)
        with open_snapshot(self.path, write=True, earlier=before) as snapshot:
            if snapshot.prices:
                money = math.inf if spend is None else check_budget(spend, snapshot.prices)
                rows = snapshot.order(plan, money, model, "ask", most=most, rule=rule)
            elif spend is None:
                rows = snapshot.order(plan, most, model, "ask", rule=rule)
            else:
                raise InputError(
                    "This campaign has no prices. "
                    f"Order with {option('count')}, or start one with {option('cost')} or {option('group')}."
                )
            return sheets.order_sheet(snapshot.ledger, rows)

    def ask_like(self, id: str, changes: Mapping[str, Any] | None = None) -> pl.DataFrame:
        """Order one row of your own choosing: the row with this ID, or one like it but for some `changes` of settings.

        If the pool has no such row, it is added. Return the order as `ask` does.
        """
        with open_snapshot(self.path, write=True) as snapshot:
            return sheets.order_sheet(snapshot.ledger, order_like(snapshot, str(id), changes or {}))

    def tell(
        self,
        results: Any,
        *,
        old: bool = False,
        related: str | None = None,
        correct: bool = False,
        as_run: bool = False,
        confirm: Sequence[str] = (),
        repeats: bool = False,
        na: Any = (),
        number: Sequence[str] = (),
        qualifier: Qualifiers = (),
        habits: Habits | None = None,
    ) -> intake.Receipt:
        """Record results: all of them, or none if any is in doubt. The same results twice are harmless.

        Args:
            results: A table or a dict with the ID and target columns, or a mapping from ID to label. A label is
                a number, a limit such as "<0.5", "failed", or empty for a row that is still pending. In a mapping by
                ID, None is empty and NaN has failed, as in `fit`. In a column, NaN is an empty cell.
            old: Accept rows that were never asked for, as old labels. A line with no ID is matched to a row by its
                settings, and is added to the pool if no row has those.
            related: The name of another study on the same factors, such as last year's substrate, that the results are
                from. They need no IDs. They teach the model, and are never ordered, recommended or counted.
            correct: Accept changes to labels. The earlier values stay in the history.
            as_run: Where the table's features differ from the order's, store them and fit on them.
            confirm: IDs whose settings as run are real, although they look like another row's or lie far outside
                the pool.
            repeats: Take every line of an ID, or a list in a mapping, as one of its readings, and fit on their mean.
            na: More codes that stand for an empty cell.
            number: Columns whose values are real although they look like such codes, or lie far outside the pool,
                or are not written like the earlier results.
            qualifier: The column of <, = and > beside the results, as in `create`.
            habits: How the file was saved, where that is ambiguous.
        """
        settings = self.settings
        if isinstance(results, Mapping):
            results = intake.as_table(results, settings, needs_ids=not (old or related))
        habits = habits_of(settings, habits, na, number)
        table = _read_qualified(results, [settings.id_column, *settings.targets], habits, qualifier, settings)
        with open_snapshot(self.path, write=True) as snapshot:
            allowed = intake.Allowances(
                old=old, correct=correct, as_run=as_run, repeats=repeats, confirm=as_names(confirm)
            )
            return telling.tell(snapshot, table, allowed, related)

    def correct(self, id: str, label: float | str, *, target: str | None = None) -> intake.Receipt:
        """Change one label on purpose, to a number or to "failed". It replaces all of the row's readings.

        The same value again confirms a doubtful label.
        """
        table = replace(read_table(intake.as_frame({id: label}, self.settings, target)), source="correction")
        with open_snapshot(self.path, write=True) as snapshot:
            return telling.tell(snapshot, table, intake.Allowances(correct=True, codes=True, confirms=True), None)

    def doubts(self) -> list[Doubt]:
        """List the labels that the others flatly contradict, and that are not yet repeated or confirmed."""
        with suppress(InputError):  # Without a model there is nothing to contradict them.
            # This follows new results, so the fit is stored for the status and the order that come next.
            return take_snapshot(self.path, share_any_model=True).doubts()
        return []

    def run(
        self,
        function: Callable[[dict[str, Any]], Any],
        budget: float | None = None,
        *,
        epsilon: float | None = None,
        error: ErrorGoal = None,
        margin: Margin = None,
        round_size: int | None = None,
        confidence: float = 0.9,
        executor: Executor | None = None,
        jobs: int = 1,
        retries: int = 0,
        retry_failed: bool = False,
        take_pending: bool = False,
    ) -> "RunResult":
        """Ask, call `function` on each row, and record each label as it arrives, until the budget or the goal is reached.

        Args:
            function: Takes a row as a dict, ID included. Returns its label, or for several targets a sequence or
                a dict of them. If it raises, or returns anything but a finite number, the row has failed.
            budget: The campaign's total: labelled, failed and pending. With prices it is money. Without it, the cap
                is 10 d / epsilon rows.
            epsilon: Stop once the loss is within 1 + epsilon of the all-label fit's.
            error: Stop once predictions err by less than this, in the target's units. It needs a budget. Like that of
                `status`, it may be a mapping or a sequence.
            margin: Stop once the total's limits lie within this of it, or the mean's if it is written "mean:0.05".
            round_size: The labels to buy between two looks at the model. By default, a sensible number.
            confidence: How sure to be of that.
            executor: Any `concurrent.futures` executor, such as a Dask client's `get_executor()`. By default, threads.
            jobs: How many calls to keep going at once.
            retries: How many more times to make a call that fails, before its row has failed.
            retry_failed: Try the failed rows again.
            take_pending: Also run the rows that `ask` ordered, which may be out at a lab.

        Raises:
            JobsFailing: If several calls in a row fail. Those rows stay pending.
        """
        from frugalfit.campaign.running.runner import Jobs, run_jobs

        if not isinstance(retries, Integral) or retries < 0:
            raise InputError(f"retries must be a whole number of 0 or more, not {retries!r}.")
        work = Jobs(function, executor, check_count("jobs", jobs), retry_failed, take_pending, retries)
        start = take_snapshot(self.path)
        return run_jobs(start, work, start.plan(epsilon, error, margin, confidence).within(budget, round_size))

    def fail(self, ids: Sequence[str]) -> None:
        """Mark pending rows as failed."""
        with open_snapshot(self.path, write=True) as snapshot:
            for row in snapshot.pending_rows(as_names(ids)):
                for target in row.targets:
                    if row.result(target) is None:
                        snapshot.ledger.record(row, target, math.nan, "fail")

    def cancel(self, ids: Sequence[str] | None = None) -> int:
        """Withdraw pending rows, by default all. They may be asked for again, and a late result is still taken."""
        with open_snapshot(self.path, write=True) as snapshot:
            rows = snapshot.ledger.having("pending") if ids is None else snapshot.pending_rows(as_names(ids))
            snapshot.ledger.set_open(rows, False)
            return len(rows)

    def bar(self, ids: Sequence[str], *, undo: bool = False) -> None:
        """Never ask for these rows, and cancel any that are pending. The model is still for the whole pool."""
        with open_snapshot(self.path, write=True) as snapshot:
            ledger, names = snapshot.ledger, as_names(ids)
            positions = snapshot.positions(names)
            if not undo:
                ledger.bar(positions)
                ledger.set_open((row for row in ledger.having("pending") if row.position in positions), False)
                return
            ledger.unbar(positions)
            bar_ruled_out(snapshot)
            for id_, position in zip(names, positions, strict=True):
                if ledger.is_barred(position):
                    raise InputError(
                        f"ID {id_!r} breaks a spec or a range, so it stays barred. Change that with {command('configure')}."
                    )

    def add(
        self,
        rows: Any,
        *,
        missing: str = "refuse",
        na: Any = (),
        number: Sequence[str] = (),
        category: Sequence[str] = (),
        qualifier: Qualifiers = (),
        habits: Habits | None = None,
    ) -> list[str]:
        """Add candidate rows to the pool, and return notes on what was done. The options are those of `create`."""
        settings = self.settings
        habits = with_codes(habits_of(settings, habits, na, number), category=category)
        table = _read_qualified(rows, [settings.id_column, *settings.sheet_columns], habits, qualifier, settings)
        with open_snapshot(self.path, write=True) as snapshot:
            notes = creation.add_rows(snapshot.ledger, table, Missing(missing))
            grown = Snapshot(self.path, snapshot.db)
            _ = grown.goal  # The new rows must have the values that the goal goes by.
            grown.remember_profile()
            return [*notes, *bar_ruled_out(grown)]

    def configure(
        self,
        *,
        goal: str | Sequence[str] | None = None,
        spec: str | Sequence[str] | None = None,
        book: str | None = None,
        range: str | Sequence[str] | None = None,
        factors: Any = None,
        mixture: str | Sequence[str] | None = None,
        where: str | Sequence[str] | None = None,
        size: int | None = None,
        model: str | None = None,
        loss: str | None = None,
        p: float | None = None,
        link: str | None = None,
        degree: int | None = None,
        hide: Sequence[str] | None = None,
    ) -> None:
        """Change the goal or the model's options, as in `create`; `loss="none"` goes back to `p` and `link`. Every label is kept.

        `hide`, `spec` and `range` each replace the earlier list. A new goal keeps the spec if it can use one.

        In a campaign on a `Space`, `factors` replaces the factors that it names, a `range` may name a factor, and
        `mixture` and `where` replace the earlier rules. Rows that then lie outside are barred, and keep their labels.
        `size` enlarges a pool that is a fair draw to so many rows.
        """
        changes = model_options(model, loss, p, link, degree)
        with open_snapshot(self.path, write=True) as snapshot:
            before = snapshot.ledger.settings
            changes |= goal_options(before.targets, goal, None if spec is None else as_names(spec), book, before)
            if changes["goal"] != "predict" and model is None:
                changes.pop("model", None)  # Under a goal, shaping the trend does not change what predicts.
            of_targets, of_factors = spaces.split_ranges(as_names(range or ()), before)
            if range is not None and (of_targets or not of_factors):
                changes["ranges"] = parse_ranges(of_targets, before.targets)
            settings = before.reconfigured(changes)
            (settings if hide is None else settings.hiding(as_names(hide))).write(snapshot.db)
            spaces.change_space(snapshot.db, factors, of_factors, {"mixture": mixture, "where": where}, size)
            notes = bar_ruled_out(Snapshot(self.path, snapshot.db))
            changed = Snapshot(self.path, snapshot.db)
            after = changed.ledger.settings
            if size is not None and after.size > before.size:
                notes = [f"The pool now has {after.size:,} rows."]
            elif after.space != before.space:
                notes = ["The ranges are now:", *(f"  {line}" for line in space_lines(after))]
            if spec is not None or range is not None:
                for target in after.targets:
                    refuse_limits_on_another_scale(changed.ledger, target)
            if unused := unused_related(changed.ledger):
                notes.append(unused.text)
            _ = changed.goal, changed.model  # Options that cannot be fitted raise here, and are not kept.
            changed.remember_profile()
        self.notes = notes

    def relink(self, pool: PathLike | Sequence[PathLike]) -> None:
        """Point at a referenced pool that has moved. Its content must be the same."""
        with open_snapshot(self.path, write=True) as snapshot:
            reference.relinked(snapshot.ledger.settings, pool).write(snapshot.db)

    def model(self) -> Model:
        """Return the model that the labels so far give. It predicts from a data frame with the pool's columns."""
        return take_snapshot(self.path).required_model()

    def status(
        self, epsilon: float | None = None, confidence: float = 0.9, *, error: ErrorGoal = None, margin: Margin = None
    ) -> Status:
        """Give the counts, the goal's answer, each target's error and trend, and how many more labels are needed.

        `error` is a number for every target, a mapping by target name, or a sequence in the targets' order.
        Where the results are percentages, it may be written "5%".
        `margin` is a goal for the limits of the total, or of the mean if it is written "mean:0.05".
        """
        return Status.of(take_snapshot(self.path), epsilon, confidence, error, margin)

    def best(self, n: int = 10, *, confidence: float = 0.9, rounded: bool = False) -> pl.DataFrame:
        """List the pool's best rows for the campaign's goal, best first, with the columns of `predict(full=True)`.

        If it is too early to say, or no row is sure to meet the spec, a notice says so (see `collect_notices`).
        """
        snapshot = take_snapshot(self.path)
        settings, layout = snapshot.ledger.settings, Layout.of(True, True, confidence, rounded)
        goal = snapshot.goal
        answer = None if goal is None else goal.answer(snapshot.question(confidence, check_count("n", n)))
        if answer is None or answer.rows is None:
            remedy = full_command("configure", self.path, goal=f"maximize {settings.targets[0]}")
            raise InputError(f"The campaign has no goal that says which rows are best. Give it one, as in: {remedy}")
        snapshot.warn_of_doubts()
        for notice in answer.notices:
            notice.issue()
        ranking = answer.rows.ranking
        (part,) = with_measured([rows_as_run(snapshot.ledger, snapshot.source, ranking.positions)], snapshot.ledger)
        return Predictions(snapshot.required_model(), settings, None).table(part, layout, listed=answer.rows)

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
        """Predict each target for the pool's rows, or for a table that has the pool's columns in any order.

        `interval` adds NAME_low and NAME_high, between which a row's label would fall with this `confidence`, and
        `outside`, which is true for a row well beyond the pool. Such rows are also counted in a notice.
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
        """Yield the result of `predict` a piece at a time, for pools that do not fit in memory.

        `rounded` keeps only the digits that mean something.
        """
        layout = Layout.of(interval, full, confidence, rounded)
        snapshot, predictions = self._predictions()
        if rows is None:
            parts = with_measured(snapshot.source.parts(), snapshot.ledger) if full else snapshot.source.parts()
        else:
            habits = habits_of(snapshot.ledger.settings, habits, na, number)
            parts = predictions.read(rows, habits, Missing(missing), full=full, snapshot=snapshot)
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

        Labels that the campaign already has are left out, with a notice. Columns that orders leave out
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
        """Estimate each target's mean and total over the pool, or over the rows that share each value of the column `by`.

        `quantile` adds those levels, such as 0.5 for the median.
        """
        levels = [check_probability("quantile", level) for level in np.ravel(quantile).tolist()]
        confidence, snapshot = check_probability("confidence", confidence), take_snapshot(self.path)
        snapshot.warn_of_doubts()
        return snapshot.totals(by, confidence, levels)

    def effects(self, confidence: float = 0.9) -> pl.DataFrame:
        """Return each feature's Sobol indices for each target, as `Model.sensitivity` does. A molecule is one feature."""
        from frugalfit.campaign.effects import indices_of
        from frugalfit.fitting.sensitivity import sensitivity_frame

        return sensitivity_frame(indices_of(take_snapshot(self.path), confidence))

    def _predictions(self) -> tuple[Snapshot, Predictions]:
        snapshot = take_snapshot(self.path)
        snapshot.warn_of_doubts()
        usual = snapshot.source.usual_rows()
        return snapshot, Predictions(snapshot.required_model(), snapshot.ledger.settings, usual)


def _read_qualified(data: Any, wanted: list[str], habits: Habits, qualifier: Qualifiers, settings: Settings) -> Table:
    """Read a table that must have any columns of qualifiers that this call names. Those stored may be absent."""
    qualifiers = named_qualifiers(qualifier, settings.targets)
    table = read_with_index(data, wanted, with_qualifier_columns(habits, qualifiers))
    for name in qualifiers.values():
        table.require(name)
    return table
