"""A campaign's pool and goal in words, so that the user can check how they were understood."""

import polars as pl

from frugalfit.api.space_search import is_searched
from frugalfit.campaign.embeddings import embedding_name
from frugalfit.campaign.storage.settings import Settings
from frugalfit.campaign.storage.source import Source
from frugalfit.factors.formulas import defined_name
from frugalfit.factors.space import Space
from frugalfit.fronts import option, worded
from frugalfit.goals.text import goal_class, goal_words, split_goals
from frugalfit.pool.column import Column
from frugalfit.pool.series import as_text
from frugalfit.wording import counted, listed

_COLUMNS_DESCRIBED = 40


def describe(settings: Settings, source: Source) -> list[str]:
    """Write a line for each column that says how it was read, so that the user can spot a mistake."""
    encoding, head = source.pool().encoding, next(source.parts())
    assert encoding is not None
    sample = "" if len(head) == settings.size else f" in the first {len(head):,} rows"
    made = {embedding_name(name): name for name in settings.text}
    columns = [column for column in encoding.columns if column.name not in settings.derived]
    features = [
        f"{made[column.name]}: text, as {column.size:,} numbers from {settings.encoder}"
        if column.name in made
        else f"{column.name}: {_feature(column, head[column.name], settings.kinds[column.name], sample)}"
        for column in columns
    ]
    if len(features) > _COLUMNS_DESCRIBED:
        features = _abridged(features, [settings.kinds[column.name] == "number" for column in columns])
    if settings.space:
        features = space_lines(settings)
    defined = {defined_name(text): text.partition("=")[2].strip() for text in settings.formulas}
    features += [f"{name}: calculated as {formula}" for name, formula in defined.items()]
    lines = [f"{settings.id_column}: ID" + ", numbered from 1" * settings.numbered, *features]
    lines += [
        f"{name}: molecules, as descriptors and a fingerprint" for name in settings.smiles if name not in settings.kinds
    ]
    lines += [
        f"{name}: only a few different molecules, so each is treated as a category"
        for name in settings.smiles
        if name in settings.kinds
    ]
    lines += [f"{name}: used by the model, but left off the order sheets" for name in settings.hide]
    lines += [
        f"{name}: shown in orders" + _use(name, settings)
        for name in settings.show
        if name not in (*settings.text, *defined)
    ]
    if settings.cost:
        lines.append(
            f"{settings.cost}: price, "
            f"{_extent(head[settings.cost])}{sample}{_use(settings.cost, settings, option('number'))}"
        )
    if settings.group:
        groups = f"{counted(head[settings.group].n_unique(), 'group')}{sample}"
        opening = f"each costing {settings.group_cost:g} to open"
        lines.append(f"{settings.group}: {groups}, {opening}{_use(settings.group, settings, option('category'))}")
    lines += [
        f"{target}: target"
        + ", with percentages as fractions" * (settings.units.get(target) == "%")
        + f", {settings.range_words(target)}" * (target in settings.ranges)
        for target in settings.targets
    ]
    return [
        _pool_sentence(settings),
        *(f"  {worded(line)}" for line in lines),
        *[goal_sentence(settings)] * (settings.goal != "predict"),
    ]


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
    later = " The search can also order settings between them." * is_searched(goal_class(goal_words(settings.goal)[0]))
    return f"The pool has {rows} that are spread over the ranges.{later}"


def goal_sentence(settings: Settings) -> str:
    """Write the campaign's goal as a sentence."""
    every = [*settings.specs, *settings.known_specs]
    specs = f", for rows that meet {listed(every)}" * bool(every)
    book = f", by auditing the book values in {settings.book}" * bool(settings.book)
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
    return f"{kind}, {_extent(values)}{sample}" + " (its coefficient is for one day)" * (kind == "duration")


def _abridged(lines: list[str], is_number: list[bool]) -> list[str]:
    """Leave out the middle of a long run of numeric columns. A spectrum's hundreds of lines would hide the few that
    need a look.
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


def _extent(values: pl.Series) -> str:
    """Write a column's range, as in "0.5 to 12"."""
    ends = values.sort().gather([0, -1])
    return " to ".join(
        f"{end:.7g}" if isinstance(end, float) else str(end)
        for end in (as_text(ends) if ends.dtype == pl.Duration else ends)
    )
