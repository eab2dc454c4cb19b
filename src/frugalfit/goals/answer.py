"""What a goal is asked, and what it answers. An `Answer` is plain data, so any front can show that of any goal."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from frugalfit.arrays import NO_ROWS, Floats, Positions
from frugalfit.fitting import Fit
from frugalfit.geometry import PoolProfile
from frugalfit.goals.ranking import PoolPosterior, Ranking
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.spec import Spec
from frugalfit.notices import Notice
from frugalfit.records import Record

TOO_EARLY = "too_early"
"""The code of the notice that the labels do not yet support an answer."""
Style: TypeAlias = Literal["points", "crosses", "steps", "discs", "rings", "halos"]
"""Points are measured rows, crosses are rows that do not count, and steps trace a running best.

Recommended rows are discs if they were measured, and rings if they are only predicted. A halo singles out another mark.
"""


@dataclass(frozen=True)
class Question:
    """A fit and its pool, with the names by which the user knows the targets and the rows."""

    fit: Fit
    profile: PoolProfile
    targets: Sequence[str]
    ids_of: Callable[[Positions], list[str]]
    """From positions in the pool to those rows' IDs."""
    confidence: float = 0.9
    count: int = 10
    """How many rows to list, if the answer is a list of rows."""
    barred: Positions = field(default_factory=lambda: NO_ROWS)
    """Rows that are never to be recommended."""

    @property
    def posterior(self) -> PoolPosterior:
        return PoolPosterior(self.fit, self.profile.pool, True, self.barred)


@dataclass(frozen=True)
class RowTable:
    """The rows that a goal recommends. A front adds their IDs, their settings and what was measured."""

    title: str
    ranking: Ranking
    estimates: Sequence[Floats]
    """For each of the fit's targets, the listed rows' values with their low and high limits, in shape (rows, 3).

    A row's own label counts in these. Every front shows them, and none predicts the rows again.
    """
    targets: Sequence[int]
    """The targets that bear on the ranking, with the main one first."""
    specs: Sequence[Spec] = ()
    known: Mapping[str, Floats] = field(default_factory=dict)
    """By name, any known values that bear on the ranking, such as prices. Each has an entry for every listed row."""
    roles: Sequence[str] = ()
    """If some rows are special, this says for each listed row what it is, such as "lowest price", or else is empty."""


@dataclass(frozen=True)
class Series:
    """One set of marks in a chart."""

    name: str
    style: Style
    x: Floats
    y: Floats
    positions: Positions | None = None
    """The row of the pool that each mark stands for, if it stands for one."""
    censoring: Floats | None = None
    """For each mark, -1 if its true y lies below the one drawn, 1 if above, and 0 if it is exact."""


@dataclass(frozen=True)
class Chart:
    """The data for one picture."""

    caption: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    is_leading: bool = False
    """Whether it is the answer itself, and so comes before any table."""


@dataclass(frozen=True)
class Answer:
    """What the labels so far say about a goal.

    Attributes:
        sentences: The answer in plain words. The first sentence is the headline.
        estimates: By name, the numbers with their limits, such as "total".
        details: Any other values for programs to read, in a form that JSON can hold.
        rows: The rows that the goal recommends, if it recommends any.
        charts: The data for its pictures.
        notices: What the user should know before trusting it.
        headlines: How many of the sentences, from the first on, a front should make stand out.
    """

    sentences: Sequence[str] = ()
    estimates: Mapping[str, Estimate] = field(default_factory=dict)
    details: Record = field(default_factory=dict)
    rows: RowTable | None = None
    charts: Sequence[Chart] = ()
    notices: Sequence[Notice] = ()
    headlines: int = 1

    @property
    def lines(self) -> list[str]:
        """The sentences, and then the text of each notice."""
        return [*self.sentences, *map(str, self.notices)]

    @property
    def is_too_early(self) -> bool:
        """Whether the labels are still too few for the rows and the charts to mean anything."""
        return any(notice.code == TOO_EARLY for notice in self.notices)

    def to_record(self) -> Record:
        """Return the keys that the answer adds to the status as JSON."""
        return {name: estimate.to_record() for name, estimate in self.estimates.items()} | self.details
