"""A campaign's pool and goal in words, so that the user can check how they were understood."""

import polars as pl

from frugalfit.api.space_search import is_searched
from frugalfit.campaign.embeddings import embedding_name
from frugalfit.campaign.goals import goal_kind
from frugalfit.campaign.storage.settings import Settings
from frugalfit.campaign.storage.source import Source
from frugalfit.factors.formulas import defined_name
from frugalfit.factors.space import Space
from frugalfit.fronts import option, worded
from frugalfit.goals.text import split_goals
from frugalfit.pool.column import Column
from frugalfit.pool.encoding import Encoding
from frugalfit.pool.series import as_text
from frugalfit.wording import counted, listed

_COLUMNS_DESCRIBED = 40


def describe(settings: Settings, source: Source) -> list[str]:
    """Write a line for each column that says how it was read, so that the user can spot a mistake."""
    head = next(source.parts())
    sample = "" if len(head) == settings.size else f" in the first {len(head):,} rows"
    columns = [
        f"{settings.id_column}: ID, numbered from 1" if settings.numbered else f"{settings.id_column}: ID",
        *(space_lines(settings) if settings.space else _feature_lines(settings, source.encoding, head, sample)),
        *_role_lines(settings, head, sample),
        *(_target_line(settings, target) for target in settings.targets),
    ]
    lines = [_pool_sentence(settings), *(f"  {worded(line)}" for line in columns)]
    return lines if settings.goal == "predict" else [*lines, goal_sentence(settings)]


def _feature_lines(settings: Settings, encoding: Encoding, head: pl.DataFrame, sample: str) -> list[str]:
    """Describe the features. Their ranges are those of `head`, and `sample` says so if it is not the whole pool."""
    made = {embedding_name(name): name for name in settings.text}
    columns = [column for column in encoding.columns if column.name not in settings.derived]
    lines = [
        f"{made[column.name]}: text, as {column.size:,} numbers from {settings.encoder}"
        if column.name in made
        else f"{column.name}: {_feature(column, head[column.name], settings.kinds[column.name], sample)}"
        for column in columns
    ]
    if len(lines) > _COLUMNS_DESCRIBED:
        return _abridged(lines, [settings.kinds[column.name] == "number" for column in columns])
    return lines


def _role_lines(settings: Settings, head: pl.DataFrame, sample: str) -> list[str]:
    """Describe the columns that have a role: formulas, molecules, hidden and shown columns, prices and groups."""
    defined = {defined_name(text): text.partition("=")[2].strip() for text in settings.formulas}
    libraries = [name for name in settings.smiles if name not in settings.kinds]
    reagents = [name for name in settings.smiles if name in settings.kinds]
    shown = [name for name in settings.show if name not in (*settings.text, *defined)]
    lines = [
        *(f"{name}: calculated as {formula}" for name, formula in defined.items()),
        *(f"{name}: molecules, as descriptors and a fingerprint" for name in libraries),
        *(f"{name}: only a few different molecules, so each is treated as a category" for name in reagents),
        *(f"{name}: used by the model, but left off the order sheets" for name in settings.hide),
        *(f"{name}: shown in orders{_use(name, settings)}" for name in shown),
    ]
    if cost := settings.cost:
        lines.append(f"{cost}: price, {extent_of(head[cost])}{sample}{_use(cost, settings, option('number'))}")
    if group := settings.group:
        groups = f"{counted(head[group].n_unique(), 'group')}{sample}, each costing {settings.group_cost:g} to open"
        lines.append(f"{group}: {groups}{_use(group, settings, option('category'))}")
    return lines


def _target_line(settings: Settings, target: str) -> str:
    unit = ", with percentages as fractions" if settings.units.get(target) == "%" else ""
    ends = f", {settings.range_words(target)}" if target in settings.ranges else ""
    return f"{target}: target{unit}{ends}"


def space_lines(settings: Settings) -> list[str]:
    """Describe each factor and each rule of a campaign on ranges."""
    assert settings.space is not None
    space = Space(**settings.space["ranges"])
    factors = [f"{factor.name}: {factor.in_words()}" for factor in space.factors]
    rules = [f"every row has {rule}" for rule in (*space.mixture, *space.where)]
    return [*factors, *rules, *(f"correlation of {text}" for text in space.copula.texts)]


def _pool_sentence(settings: Settings) -> str:
    rows = counted(settings.size, "row")
    if not settings.space:
        return f"Read {rows}."
    if settings.space["is_fair"]:
        return f"The pool is a random sample of {rows}, drawn from the factors."
    later = " The search can also order settings between them." if is_searched(goal_kind(settings.goal)) else ""
    return f"The pool has {rows} that are spread over the ranges.{later}"


def goal_sentence(settings: Settings) -> str:
    """Write the campaign's goal as a sentence."""
    every = [*settings.specs, *settings.known_specs]
    specs = f", for rows that meet {listed(every)}" if every else ""
    book = f", by auditing the book values in {settings.book}" if settings.book else ""
    targets = listed(settings.targets)
    if settings.goal == "spec":
        return f"The goal is to learn which rows meet {listed(every)}."
    if settings.goal == "share":
        return f"The goal is to learn what share of the rows meets {listed(every)}."
    if settings.goal == "total":
        return f"The goal is to estimate the total and the mean of {targets}{book}."
    # A goal such as "maximize" need not name the target if there is only one.
    aims = [aim if " " in aim else f"{aim} {targets}" for aim in split_goals(settings.goal)]
    return f"The goal is to {listed(aims)}{specs}."


def _feature(column: Column, values: pl.Series, kind: str, sample: str) -> str:
    """Describe one feature by its kind, and its levels or its range."""
    if kind == "category":
        shown = ", ".join(column.levels[:6]) + (", ..." if len(column.levels) > 6 else "")
        return f"category with {counted(len(column.levels), 'level')} ({shown})"
    if kind == "vector":
        return f"vector of {counted(column.size, 'number')}"
    unit = " (its coefficient is for one day)" if kind == "duration" else ""
    return f"{kind}, {extent_of(values)}{sample}{unit}"


def _abridged(lines: list[str], is_number: list[bool]) -> list[str]:
    """Leave out the middle of a long run of numeric columns.

    A spectrum's hundreds of lines would hide the few that need a look.
    """
    numbers = [k for k in range(len(lines)) if is_number[k]]
    hidden = set(numbers[_COLUMNS_DESCRIBED // 2 : -1])
    more = {min(hidden): f"... {counted(len(hidden), 'more column')} of numbers"} if hidden else {}
    return [more.get(k, line) for k, line in enumerate(lines) if k not in hidden or k in more]


def _use(name: str, settings: Settings, option: str = "") -> str:
    """Say whether a carried column is a feature too, and if not, which `option` would make it one."""
    if name in settings.kinds:
        return "; also used by the model"
    return "; not used by the model" + (f", unless you also name it in {option}" if option else "")


def extent_of(values: pl.Series) -> str:
    """Write a column's range, as in "0.5 to 12"."""
    ends = values.sort().gather([0, -1])
    return " to ".join(
        f"{end:.7g}" if isinstance(end, float) else str(end)
        for end in (as_text(ends) if ends.dtype == pl.Duration else ends)
    )
