"""What the user said of a pool's columns, and from that which are its features."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

import polars as pl

from frugalfit.errors import InputError, Problems
from frugalfit.fronts import option, worded
from frugalfit.tables import ColumnKind
from frugalfit.tables.columns import (
    ROW,
    guess_kind,
    require_distinct_ids,
    with_ids,
    with_row_names_as,
    with_row_numbers,
)
from frugalfit.tables.habits import Missing, as_texts, with_codes
from frugalfit.tables.header import ID_NAME
from frugalfit.tables.labels import resembles
from frugalfit.tables.numbers import is_blank
from frugalfit.tables.table import Table


@dataclass(frozen=True)
class Roles:
    """The columns that the user named, by role. Every column that is not named here is a feature.

    A column in `show`, `cost` or `group` is a feature only if it is also in `category` or `number`.
    """

    targets: Sequence[str]
    id: str | None = None
    drop: Sequence[str] = ()
    category: Sequence[str] = ()
    number: Sequence[str] = ()
    missing: Missing = Missing.REFUSE
    _: KW_ONLY
    show: Sequence[str] = ()
    text: Sequence[str] = ()
    smiles: Sequence[str] = ()
    """These columns hold molecules. One that is also in `category` is read as categories."""
    hide: Sequence[str] = ()
    encoder: str | None = None
    cost: str | None = None
    group: str | None = None
    loss: str | None = None
    """The loss decides which labels are allowed, such as only yes or no."""
    takes_limits: bool = False
    """Whether a label may be "<0.5"."""

    def __post_init__(self) -> None:
        """Let a single name stand for a list of one."""
        for role in ("targets", "drop", "category", "number", "show", "text", "smiles", "hide"):
            object.__setattr__(self, role, list(as_texts(getattr(self, role))))

    @property
    def carried(self) -> list[str]:
        """The columns that are kept beside the features."""
        return list(
            dict.fromkeys(name for name in (*self.text, *self.smiles, *self.show, self.cost, self.group) if name)
        )

    @property
    def names(self) -> list[str]:
        """Every column that has a role, once each."""
        named = [*self.targets, self.id, *self.drop, *self.category, *self.number, *self.carried]
        return list(dict.fromkeys(filter(None, named)))

    def as_spelt_in(self, table: Table) -> "Roles":
        """Replace each name by the table's own header.

        The targets stay as they are, since the table need not have them.
        """
        problems = Problems()
        for name in filter(None, (self.id, *self.drop, *self.category, *self.number, *self.carried)):
            with problems.noted():
                if not (name in self.drop and table.matching(name)):
                    table.require(name)
        problems.refuse()

        def one(name: str | None) -> str | None:
            return name and table.require(name)

        def each(names: Sequence[str]) -> list[str]:
            return list(dict.fromkeys(map(table.require, names)))

        return replace(
            self,
            id=one(self.id),
            drop=[column for name in self.drop for column in table.matching(name)],
            category=each(self.category),
            number=each(self.number),
            show=each(self.show),
            text=each(self.text),
            smiles=each(self.smiles),
            hide=each(self.hide),
            cost=one(self.cost),
            group=one(self.group),
        )


def apply_roles(table: Table, roles: Roles, problems: Problems) -> tuple[Table, Roles]:
    """Return the table with its IDs, and the roles as the table spells them.

    The roles' `id` stays None only if the rows had to be numbered. Empty or repeated IDs are noted in `problems`.
    """
    if not len(table):
        raise InputError(f"{table.source} has a header but no rows. Add the data below it.")
    roles = roles.as_spelt_in(table)
    for _, name in table.habits.qualifiers:
        if table.is_among(column := table.require(name), set(roles.names) - set(roles.drop)):
            raise InputError(f"Column {column!r} is named twice among the options. Give it one role.")
    table = replace(table, habits=with_codes(table.habits, number=roles.number, category=roles.category))
    names = table.row_names
    if not roles.id and names is not None and not names.has_nulls() and names.is_unique().all():
        roles = replace(roles, id=free_id_name(table, roles))
        note = f"Took the row names in the first column as the IDs, under the name {roles.id!r}."
        return with_row_names_as(table, str(roles.id)).with_notes(note), roles
    if names is not None:
        table = table.with_notes(f"Left out the first column of {table.source}, which has no name.")
    if not roles.id:
        return with_row_numbers(table, 1), roles
    table = with_ids(table, roles.id)
    with problems.noted():
        require_distinct_ids(table, roles.id)
    return table, roles


def free_id_name(table: Table, roles: Roles) -> str:
    """Choose a name for the ID column that no column or target has."""
    name = ROW
    while table.matching(name) or name in roles.targets:
        name += " number"
    return name


def feature_kinds(table: Table, roles: Roles, problems: Problems) -> tuple[dict[str, ColumnKind], list[str]]:
    """Return the kind of each feature, and notes for the user. `table` and `roles` come from `apply_roles`.

    A column whose kind cannot be told is noted in `problems` and left out.
    """
    targets = [table.find(name) or name for name in roles.targets]
    forced: dict[str, ColumnKind] = dict.fromkeys(roles.category, "category")
    forced |= dict.fromkeys(roles.number, "number")
    _refuse_two_roles(roles, targets)
    aside = {*targets, roles.id, *roles.drop, *(name for name in roles.carried if name not in forced)}
    index = [name for name in table.index if name not in aside and name not in forced]
    columns = [name for name in table.cells.columns if name not in aside and name not in index]
    absent = [name for name in roles.targets if not table.find(name)]
    kinds, empty = {}, []
    for name in columns:
        with problems.noted():
            if _is_empty(table, table.require(name), name in roles.category):
                empty.append(name)
            elif name in forced:
                kinds[name] = forced[name]
            else:
                _refuse_lookalike(table, name, absent)
                kinds[name] = guess_kind(table, name)
    if columns == empty and not roles.text and not roles.smiles:
        raise InputError(
            f"{table.source} has no feature columns, only {', '.join(map(repr, table.cells.columns))}. Add some."
        )
    notes = [f"Left out column {name!r}, which is empty." for name in empty]
    notes += [
        worded(f"Left out {name!r}, the frame's index. To use it, name it in {option('id')} or {option('number')}.")
        for name in index
    ]
    notes += [
        worded(
            f"Column {name!r} seems only to count the rows, yet it is a feature. "
            f"If the model should not use it, start again with it in {option('id')} or {option('drop')}."
        )
        for name in kinds
        if kinds[name] == "number" and name not in forced and counts_rows(table, name)
    ]
    return kinds, notes


def _refuse_two_roles(roles: Roles, targets: list[str]) -> None:
    """Refuse a column that has two roles which exclude each other.

    A target may also be in `number`, and a shown column, a price or a group may also be given a kind.
    """
    sole = [*targets, *filter(None, [roles.id]), *set(roles.drop), *roles.text]
    shared = {*roles.show, *filter(None, [roles.cost, roles.group])}
    twice = [name for name in sole if sole.count(name) > 1 or name in roles.category]
    twice += [name for name in sole if name in roles.number and name not in targets]
    twice += [name for name in sole if name in shared and not (name in roles.text and name in roles.show)]
    twice += [name for name in roles.category if name in roles.number]
    twice += [name for name in roles.smiles if name in (*sole, *roles.number, roles.cost)]
    twice += [roles.cost] if roles.cost and roles.cost == roles.group else []
    if twice:
        raise InputError(f"Column {twice[0]!r} is named twice among the options. Give it one role.")


def _is_empty(table: Table, column: str, is_category: bool) -> bool:
    cells = table.values(column)
    return cells.is_null().all() or (cells.dtype == pl.String and not is_category and is_blank(cells).all())


def _refuse_lookalike(table: Table, column: str, absent_targets: list[str]) -> None:
    """Refuse a feature whose name is like that of a target which the table lacks, since it may hold the results."""
    for target in absent_targets:
        if resembles(column, target):
            raise InputError(
                f"{table.source} has no column {target!r}, but it has {column!r}. "
                f"If that is the target, give {option('target')} "
                f"its exact name. If it is a feature, name it in {option('number')} or {option('category')}."
            )


def counts_rows(table: Table, column: str) -> bool:
    """Whether the column holds 1, 2, 3... in some order, or distinct whole numbers under a name such as Id."""
    if table.cells[column].head(100).is_duplicated().any():
        return False
    whole = table.text(column).cast(pl.Int64, strict=False)
    if len(whole) < 4 or whole.has_nulls() or not whole.is_unique().all():
        return False
    ordered = whole.sort()
    return (ordered[0] in (0, 1) and ordered[-1] - ordered[0] == len(whole) - 1) or bool(ID_NAME.fullmatch(column))
