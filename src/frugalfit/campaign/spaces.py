"""A campaign whose pool comes from a space. Its file keeps the ranges, the rows that cover them, and its orders."""

import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from frugalfit.api.space_search import first_pool, is_searched
from frugalfit.arrays import Positions
from frugalfit.campaign.goals import goal_kind
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.settings import Settings
from frugalfit.campaign.storage.source import Copy, Source
from frugalfit.errors import InputError
from frugalfit.factors.factor import Factor
from frugalfit.factors.reading import read_factors
from frugalfit.factors.space import Space, as_texts
from frugalfit.factors.space_pool import SpacePool
from frugalfit.fronts import command, option
from frugalfit.goals.known_specs import as_rules
from frugalfit.goals.text import parse_known_specs, parse_ranges
from frugalfit.tables.roles import Roles
from frugalfit.tables.table import header_key


def space_pool_of(settings: Settings, source: Source) -> SpacePool | None:
    return SpacePool.described(settings.space, source.frame) if settings.space and isinstance(source, Copy) else None


def start_on_space(space: Space, roles: Roles, goal_settings: dict[str, Any], seed: int) -> tuple[SpacePool, Roles]:
    """Draw a new campaign's pool, and give its columns their roles. `goal_settings` are what `goal_options` gave."""
    options = {
        "id": roles.id,
        "drop": roles.drop,
        "text": roles.text,
        "smiles": roles.smiles,
        "book": goal_settings["book"],
    }
    if unfit := [option(name) for name, given in options.items() if given]:
        raise InputError(f"{unfit[0]} is for a table of rows, and a campaign on factors makes its own. Leave it out.")
    if both := [name for name in roles.targets if header_key(name) in map(header_key, space.columns)]:
        raise InputError(f"{both[0]!r} is both a target and a known column. Rename one of them.")
    space = _with_categories(space, roles.category)
    goal, limits = goal_kind(goal_settings["goal"]), _limits(goal_settings["known_specs"], space, roles.targets)
    pool = first_pool(space, limits, goal, np.random.default_rng([seed, 5]))
    text = [factor.name for factor in space.factors if factor.labels]
    numbers = [*(name for name in space.names if name not in text), *roles.number]
    return pool, replace(roles, category=text, number=numbers, show=space.columns[len(space.names) :])


def append_settings(ledger: Ledger, source: Source, rows: pl.DataFrame) -> Positions:
    """Append rows that the space made to the campaign's pool, under new IDs, and return their positions.

    A snapshot that has read its pool already must then be told to `forget_pool`.
    """
    settings = ledger.settings
    if len(rows):
        first = int(source.rows(np.array([settings.size - 1]))[settings.id_column][0]) + 1
        ids = pl.Series(settings.id_column, np.arange(first, first + len(rows))).cast(pl.String)
        Copy.append(ledger.db, ids, [rows[name] for name in (*settings.kinds, *settings.carried)])
        ledger.settings = replace(settings, size=settings.size + len(rows))
        ledger.settings.write(ledger.db)
    return np.arange(settings.size, ledger.settings.size)


def split_ranges(texts: Sequence[str], settings: Settings) -> tuple[list[str], list[str]]:
    """Split the texts of the option `range` into those for targets, and those that name a factor."""
    names = set(map(header_key, settings.kinds if settings.space else ()))
    of_factors = [text for text in texts if header_key(text.rpartition("=")[0]) in names]
    return [text for text in texts if text not in of_factors], of_factors


def change_space(
    db: sqlite3.Connection, factors: Any, ranges: Sequence[str], rules: dict[str, Any], size: int | None = None
) -> None:
    """Bring the pool into line with the settings' goal and specs, and with any new factors, ranges, rules and size."""
    ledger, rules = Ledger(db), {name: as_texts(texts) for name, texts in rules.items() if texts is not None}
    settings = ledger.settings
    if not settings.space:
        if factors is not None or rules or size is not None:
            raise InputError(
                f"This campaign is on a table, so it has no factors, rules or size. Use {command('add')} and {command('bar')}."
            )
        return
    source = Copy(db, settings)
    pool, goal = SpacePool.described(settings.space, source.frame), goal_kind(settings.goal)
    space = pool.ranges.changed([] if factors is None else read_factors(factors))
    space = _with_categories(space, [name for name, kind in settings.kinds.items() if kind == "category"])
    ends = parse_ranges(ranges, space.names)
    space = space.changed([_with_ends(space.factor(name), *own) for name, own in ends.items()], **rules)
    space = space if size is None else space.changed(size=size)
    rng = np.random.default_rng([settings.seed, 5, settings.size])
    limits = _limits(settings.known_specs, space, settings.targets)
    changed = pool.changed(space, limits, rng, searched=is_searched(goal))
    if goal.averages_pool():
        changed.require_fair()
    ledger.settings = replace(settings, space=changed.description())
    ledger.settings.write(db)
    append_settings(ledger, source, changed.frame[settings.size :])


def _with_ends(factor: Factor, low: float | None, high: float | None) -> Factor:
    """Return the factor with another range. An end that is None stays as it is."""
    if factor.labels or len(factor.levels) > 1:
        raise InputError(
            f"Factor {factor.name!r} has levels, and no range. List its new levels in {option('factors')}."
        )
    ends = {"low": factor.low if low is None else low, "high": factor.high if high is None else high}
    return read_factors([factor.to_record() | ends | {"levels": None}])[0]


def _with_categories(space: Space, names: Sequence[str]) -> Space:
    """Turn the numbered levels of these factors into text."""
    factors = [factor for factor in map(space.factor, names) if not factor.labels]
    if ranged := [factor.name for factor in factors if not factor.levels]:
        raise InputError(f"Factor {ranged[0]!r} has a range, so it is no category. List its levels instead.")
    return space.changed([Factor.of_levels(each.name, [f"{v:.15g}" for v in each.levels]) for each in factors])


def _limits(known_specs: Sequence[str], space: Space, targets: Sequence[str]) -> list[str]:
    """Write the specs on known columns as rules that the space's rows must keep."""
    return as_rules(parse_known_specs(known_specs, space.columns, targets))
