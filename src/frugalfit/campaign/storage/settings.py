"""A campaign's options and seed. Modules that need SciPy are imported on use, so that reading a campaign is quick."""

import json
import math
import sqlite3
from dataclasses import asdict, dataclass, field, fields, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

from frugalfit.errors import InputError
from frugalfit.fronts import option
from frugalfit.tables import ColumnKind
from frugalfit.tables.readings import side_of
from frugalfit.wording import listed

if TYPE_CHECKING:
    from frugalfit.losses import Loss

_MODELS = ("flexible", "linear")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What `init` found and was told. Each field is one row of the table `settings`, under the field's name."""

    id_column: str
    numbered: bool
    """Whether the IDs are row numbers that the campaign made up."""
    targets: list[str]
    kinds: dict[str, ColumnKind]
    """The kind of each feature, by its name and in the pool's order."""
    size: int
    seed: int
    """With an order's number, this is the whole random state of that order."""
    reference: dict[str, Any] | None
    """Where a pool too large to copy lives, and its fingerprint."""
    created_by: str
    model: str = "flexible"
    loss: str | None = None
    """The name of the loss, or None for the sum of |residual|^p."""
    p: float = 2.0
    link: str = "identity"
    degree: int = 1
    text: list[str] = field(default_factory=list)
    encoder: str | None = None
    encoder_revision: str | None = None
    """The commit of the encoder's files that made the stored embeddings, if it is known."""
    smiles: list[str] = field(default_factory=list)
    derived: list[str] = field(default_factory=list)
    """Features that were worked out from the molecules. No table brings them, and no sheet shows them."""
    pinned_descriptors: bool = True
    """Whether those features have our own definition. Release 0.3.0 took that of whichever RDKit was installed."""
    hide: list[str] = field(default_factory=list)
    """Columns that orders leave out."""
    show: list[str] = field(default_factory=list)
    cost: str | None = None
    group: str | None = None
    group_cost: float = 0.0
    na: list[str] = field(default_factory=list)
    """Codes that stand for an empty cell."""
    goal: str = "predict"
    specs: list[str] = field(default_factory=list)
    """The specs are kept as the user wrote them, and so is the goal."""
    known_specs: list[str] = field(default_factory=list)
    """The specs on known columns, which are not among `specs`. Rows that break them are barred."""
    formulas: list[str] = field(default_factory=list)
    """The formulas that define known columns, as the user wrote them."""
    space: dict[str, Any] | None = None
    """For a campaign on ranges, the `description` of its `SpacePool`."""
    book: str | None = None
    ranges: dict[str, list[float | None]] = field(default_factory=dict)
    """The least and greatest label that each target can have. None leaves that end open."""
    qualifiers: dict[str, str] = field(default_factory=dict)
    """By target, the column in which a table may give each result's <, = or >."""
    units: dict[str, str] = field(default_factory=dict)
    """By target, "%" if its results came as percentages, or the currency in which they came."""

    @property
    def features(self) -> Any:
        """The `features` argument for a fit is a polynomial, or None for the plain columns."""
        from frugalfit.features import Polynomial

        return Polynomial(self.degree) if self.degree > 1 else None

    @property
    def loss_function(self) -> "Loss":
        from frugalfit.losses import as_loss

        return as_loss(self.loss, None if self.loss else self.p)

    @property
    def carried(self) -> list[str]:
        """Columns that the pool keeps although they are no features."""
        named = dict.fromkeys([*self.text, *self.smiles, *self.show, self.cost, self.group])
        return [name for name in named if name is not None and name not in self.kinds]

    @property
    def sheet_columns(self) -> list[str]:
        """The columns that an order shows between the ID and the targets, unless they are hidden."""
        plain = (name for name, kind in self.kinds.items() if kind != "vector" and name not in self.derived)
        return [*plain, *self.carried]

    @property
    def has_totals(self) -> bool:
        """Whether a total over the pool means anything. It does not if the pool was made to span or search a space."""
        return not self.space or (self.space["is_fair"] and self.space["cover"] == [[0, self.size]])

    @property
    def is_priced(self) -> bool:
        """Whether a budget is money, and not a number of rows."""
        return self.cost is not None or self.group is not None

    def price_of_order(self, rows: list[dict[str, Any]]) -> float:
        """Add up the prices of rows that are bought together, with each group's cost once. A row is given as its cells."""
        openings = len({row[self.group] for row in rows}) if self.group else 0
        return math.fsum(float(row[self.cost]) if self.cost else 1 for row in rows) + openings * self.group_cost

    def unused_name(self, name: str) -> str:
        """Name a column that we add beside the user's own, with underscores appended until the name is free."""
        while name in (self.id_column, *self.targets, *self.sheet_columns):
            name += "_"
        return name

    @property
    def study_column(self) -> str:
        """The column in which an export names the related study that a line is from."""
        return self.unused_name("related_study")

    def column_named(self, name: str) -> str | None:
        """Find which of the `sheet_columns` is meant, whatever the letter case. Return None if none or several match."""
        from frugalfit.tables.table import header_key

        found = [column for column in self.sheet_columns if header_key(column) == header_key(name)]
        return name if name in found else found[0] if len(found) == 1 else None

    def range_of(self, target: str) -> tuple[float, float]:
        low, high = self.ranges.get(target, (None, None))
        return -math.inf if low is None else low, math.inf if high is None else high

    def range_words(self, target: str) -> str:
        low, high = self.range_of(target)
        if math.isinf(low):
            return f"up to {high:g}"
        return f"{low:g} and up" if math.isinf(high) else f"{low:g} to {high:g}"

    def objection(self, target: str, label: float) -> str | None:
        """Say why the campaign cannot take this label, as the rest of a sentence that starts with it, or return None."""
        (low, high), side = self.range_of(target), side_of(label)
        if side and (self.loss or self.p != 2):
            obstacle = f"the {self.loss} loss" if self.loss else f"p = {self.p:g}"
            return (
                f"is only a limit, and {obstacle} needs exact values. "
                f"To use such results, change the model with {option('loss', 'none')} and {option('p', 2)}."
            )
        is_outside = {-1: label <= low, 0: label < low or label > high, 1: label >= high}
        if is_outside[side]:
            return (
                f"is outside the range of {target}, {self.range_words(target)}. "
                f"Correct it, or give a wider {option('range')}."
            )
        return None

    def objection_to_plain(self, target: str, label: float) -> str | None:
        """Like `objection`, for a program's label, which has no % sign to show whether 45 means 45% or 4500%."""
        if self.units.get(target) == "%" and label > 1 and math.isinf(self.range_of(target)[1]):
            return (
                f"is over 100%, as the results for {target} are percentages. "
                f"Have the program give 0.45 for 45%, or allow more with a {option('range')} such as 0%:200%."
            )
        return self.objection(target, label)

    def target_named(self, name: str | None) -> str:
        """Check that `name` is a target. None stands for the only one."""
        if name in self.targets or (name is None and len(self.targets) == 1):
            return name or self.targets[0]
        raise InputError(f"Say which target with {option('target')}: one of {', '.join(map(repr, self.targets))}.")

    def reconfigured(self, changes: dict[str, Any]) -> "Settings":
        """Return a copy with the `changes` that `model_options` gave."""
        if self.loss and "loss" not in changes and changes.keys() & {"p", "link"}:
            raise InputError(
                f"The {self.loss} loss cannot be combined with p or a link. "
                f"To switch to those, also pass {option('loss', 'none')}."
            )
        return replace(self, **changes)

    def hiding(self, names: list[str]) -> "Settings":
        """Return a copy whose orders leave out these columns, in place of those that were hidden before."""
        names = [self.column_named(name) or name for name in names]
        for name in names:
            if name in (self.cost, self.group):
                raise InputError(
                    f"The price of an order depends on {name!r}, so orders must show that column. "
                    f"Leave it out of {option('hide')}."
                )
            if name not in self.sheet_columns:
                raise InputError(f"Orders have no feature {name!r} to hide. Name one of {listed(self.sheet_columns)}.")
        return replace(self, hide=list(dict.fromkeys(names)))

    def write(self, db: sqlite3.Connection) -> None:
        stored = [(name, json.dumps(value)) for name, value in asdict(self).items()]
        db.executemany("REPLACE INTO settings VALUES (?, ?)", stored)

    @classmethod
    def read(cls, db: sqlite3.Connection) -> "Settings":
        stored = dict(db.execute("SELECT name, json FROM settings").fetchall())
        return cls(**{each.name: json.loads(stored[each.name]) for each in fields(cls)})


def model_options(
    model: str | None, loss: str | None, p: float | None, link: str | None, degree: int | None
) -> dict[str, Any]:
    """Check the model's options, and return the settings that they change. An option that is None changes nothing.

    Giving `p`, `link` or `degree` without `model` chooses the linear model, since those options shape the linear trend.
    """
    from frugalfit.arguments import check_count, check_p
    from frugalfit.losses import as_link, as_loss

    changes: dict[str, Any] = {}
    if p is not None:
        changes["p"] = check_p(p)
    if link is not None:
        if not isinstance(link, str):
            raise InputError("A campaign stores its link by name. Pass a name such as 'sigmoid:0:100'.")
        as_link(link)
        changes["link"] = link
    if degree is not None:
        changes["degree"] = check_count("degree", degree)
    if model is not None and not (isinstance(model, str) and model in _MODELS):
        raise InputError(f"A campaign's model is 'flexible' or 'linear', not {model!r}. Pass one of those.")
    if model is not None or changes:
        changes["model"] = str(model or "linear")
    if loss == "none":
        changes["loss"] = None
    elif loss is not None:
        as_loss(loss, None)
        if p is not None or link is not None:
            raise InputError(
                f"The {loss} loss has its own link, and no p. "
                f"Pass either {option('loss')}, or {option('p')} and {option('link')}."
            )
        changes |= {"loss": str(loss), "p": 2.0, "link": "identity"}
    return changes


def check_group_cost(group: str | None, group_cost: Any) -> float:
    if group_cost is None:
        return 0.0
    if group is None:
        raise InputError(f"{option('group_cost')} needs groups. Name their column in {option('group')}.")
    if not isinstance(group_cost, Real) or not 0 <= float(group_cost) < math.inf:
        raise InputError(f"{option('group_cost')} must be a finite price of 0 or more, not {group_cost!r}.")
    return float(group_cost)
