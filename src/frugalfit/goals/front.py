"""The front of a trade-off as it is believed to be: its rows, its knee and its ends, in words and as a picture."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from frugalfit.arrays import Floats, Mask, Positions
from frugalfit.goals.acquisition import describe_row
from frugalfit.goals.answer import Answer, Chart, Question, RowTable, Series, Style
from frugalfit.goals.history import abridged, ends_of_orders
from frugalfit.goals.hypervolume import UtilityScale, hypervolume, is_on_front
from frugalfit.goals.ranking import PoolPosterior, Ranking
from frugalfit.goals.search import Search
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.spec import SURE, Spec
from frugalfit.inference.stating import chance_in_words, limits_in_words
from frugalfit.records import Record
from frugalfit.wording import counted, listed, share

# A front may have thousands of rows. The picture and the JSON have so many, spread along it.
_MOST_SHOWN = 100
_KNEE = "best balance"
_CAPTION = (
    "The front is the rows that no other acceptable row beats on every goal. "
    "They are drawn at their predicted values, which smooth out noise, so a lucky reading may lie beyond the front."
)


@dataclass(frozen=True)
class Front:
    """Among the rows that may be recommended, those whose expected utilities no other's beat on every goal."""

    goals: Sequence[Search]
    posterior: PoolPosterior
    utilities: Floats
    """The expected utilities of every row of the pool, with shape (rows, goals). A row's own label counts in them."""
    chances: Floats
    """Each row's chance of meeting the specs."""
    qualifies: Mask
    """The rows that surely meet the specs, and may be recommended."""

    @classmethod
    def of(
        cls, goals: Sequence[Search], specs: Sequence[Spec], targets: Collection[int], posterior: PoolPosterior
    ) -> "Front | None":
        """Find the front, or return None if no row qualifies."""
        chances, utilities = posterior.pass_chances(specs), np.column_stack([goal.utility(posterior) for goal in goals])
        qualifies = (chances >= SURE) & np.isfinite(utilities).all(axis=1) & posterior.is_recommendable(targets)
        return cls(goals, posterior, utilities, chances, qualifies) if qualifies.any() else None

    @cached_property
    def positions(self) -> Positions:
        """Its rows. Where a measured row ties with others, it is the one that is kept."""
        rows = np.flatnonzero(self.qualifies)
        rows = rows[np.argsort(~self.is_measured[rows], kind="stable")]
        return rows[is_on_front(self.utilities[rows])]

    @cached_property
    def is_measured(self) -> Mask:
        """For each row of the pool, whether it has a label."""
        fit, found = self.posterior.fit, np.zeros(len(self.utilities), bool)
        if self.posterior.is_own_pool:
            found[fit.sample.indices[fit.has_label]] = True
        return found

    @cached_property
    def scale(self) -> UtilityScale:
        return UtilityScale.of(self.utilities[self.qualifies])

    @cached_property
    def knee(self) -> int:
        """The row that beats the most by itself, where a little more of one goal costs much of another."""
        return int(self.positions[self.scale.coordinates(self.utilities[self.positions]).prod(axis=1).argmax()])

    @cached_property
    def ends(self) -> Positions:
        """For each goal, the row that is best at it."""
        return self.positions[self.utilities[self.positions].argmax(axis=0)]

    def ranking(self, count: int) -> Ranking:
        """Take the knee, the ends, and then each time the row that lies farthest from all those taken.

        The knee is listed first, and the others in their order on the first goal.
        """
        rows, points = self.positions, self.scale.coordinates(self.utilities[self.positions])
        first = [int(np.flatnonzero(rows == row)[0]) for row in dict.fromkeys([self.knee, *self.ends.tolist()])]
        taken, distances = [], np.full(len(rows), np.inf)
        for step in range(min(count, len(rows))):
            taken.append(place := first[step] if step < len(first) else int(distances.argmax()))
            distances = np.minimum(distances, np.linalg.norm(points - points[place], axis=1))
            distances[place] = -1
        rest = rows[taken[1:]]
        order = np.r_[self.knee, rest[np.argsort(-self.utilities[rest, 0], kind="stable")]].astype(np.intp)
        return Ranking(order, self.chances[order])

    def growth(self) -> Floats:
        """Return the hypervolume of the measured rows that qualify, after each order, as a share of the latest.

        All are judged by what is believed now, so a lucky reading in an early order does not count as growth.
        """
        fit = self.posterior.fit
        rows, counts = fit.sample.indices, self.qualifies[fit.sample.indices] & fit.has_label
        points = self.scale.coordinates(self.utilities[rows])
        volumes = np.array([hypervolume(points[:end][counts[:end]]) for end in ends_of_orders(fit)])
        return volumes / volumes[-1] if volumes.any() else volumes[:0]


def describe_front(front: Front, question: Question, table_of: Callable[[Ranking], RowTable]) -> Answer:
    """Give the answer of a trade-off. `table_of` says what to show of any rows."""
    names = [goal.quantity_name(question.targets) for goal in front.goals]
    roles = {front.knee: [_KNEE]}
    for goal, row in zip(front.goals, front.ends.tolist(), strict=True):
        roles.setdefault(row, []).append(goal.best_name(question.targets))

    def with_roles(count: int) -> RowTable:
        table = table_of(front.ranking(count))
        own = [listed(roles.get(row, [])) for row in table.ranking.positions.tolist()]
        return replace(table, title="Rows along the front", roles=own)

    shown, size = with_roles(_MOST_SHOWN), len(front.positions)
    places = {row: place for place, row in enumerate(shown.ranking.positions.tolist())}
    sentences = [
        f"The {shown.roles[places[row]]} is at {_in_words(front, question, shown, places[row])}" for row in roles
    ]
    sentences.append(
        f"The front is the rows that no other row beats on every goal. It has {counted(size, 'row')}: "
        f"{(measured := int(front.is_measured[front.positions].sum())):,} measured and {size - measured:,} only "
        "predicted."
    )
    if len(growth := front.growth()) > 1:
        sentences.append(
            "After each order, the best trade-offs among the measured rows were this good, where 100% stands for those "
            f"that you have now: {abridged([share(each) for each in growth])}."
        )
    records = [_record(question, shown, place) for place in range(len(places))]
    details = {"best": records[0], "front": records, "front_size": size, "front_growth": growth.tolist()}
    charts = [_chart(front, shown, names, other) for other in range(1, len(names))]
    return Answer(sentences, details=details, rows=with_roles(question.count), charts=charts)


def _in_words(front: Front, question: Question, table: RowTable, place: int) -> str:
    """Describe a listed row by its value on each goal."""
    row, parts = table.ranking.positions[[place]], []
    for goal in front.goals:
        name = goal.name(question.targets)
        if goal.known is not None:
            parts.append(f"{name} {goal.known[row[0]]:.6g}")
        elif question.fit.options.loss.is_binary:
            parts.append(f"a chance of {name} of {chance_in_words(table.estimates[goal.target][place, 0])}")
        else:
            estimate = Estimate(*table.estimates[goal.target][place].tolist())
            parts.append(f"{name} {limits_in_words(estimate, question.confidence)}")
    seen = "measured" if front.is_measured[row[0]] else "not yet measured"
    return f"ID {question.ids_of(row)[0]}, which is {seen}: {listed(parts)}."


def _record(question: Question, table: RowTable, place: int) -> Record:
    """Describe a listed row as JSON. The first goal's target stands at the top, and every target under "targets"."""
    each = {question.targets[k]: describe_row(question, replace(table, targets=[k]), place)[1] for k in table.targets}
    return next(iter(each.values())) | {
        "role": table.roles[place] or None,
        "targets": {name: {key: own[key] for key in own if key not in ("id", "chance")} for name, own in each.items()},
        "known": {name: float(values[place]) for name, values in table.known.items()},
    }


def _chart(front: Front, shown: RowTable, names: Sequence[str], other: int) -> Chart:
    """Chart the first goal against another, with the front among all the other rows that were measured."""
    fit, goals, rows = front.posterior.fit, (front.goals[other], front.goals[0]), shown.ranking.positions
    on_front = [
        goal.quantity(shown.estimates[goal.target][:, 0] if goal.known is None else goal.known[rows]) for goal in goals
    ]
    measured, sample = [goal.observed(fit) for goal in goals], fit.sample.indices
    is_other = np.isfinite(measured).all(axis=0) & ~np.isin(sample, rows)
    is_measured, qualifies = front.is_measured[rows], front.qualifies[sample]
    marks: Sequence[tuple[str, Style, list[Floats], Positions, Mask]] = (
        ("other measured", "points", measured, sample, is_other & qualifies),
        ("may not qualify", "crosses", measured, sample, is_other & ~qualifies),
        ("front, measured", "discs", on_front, rows, is_measured),
        ("front, predicted", "rings", on_front, rows, ~is_measured),
        (_KNEE, "halos", on_front, rows, rows == front.knee),
    )
    series = [Series(name, style, x[own], y[own], at[own]) for name, style, (x, y), at, own in marks if own.any()]
    hidden = " A row that looks beaten here is better on a goal that this picture leaves out." * (len(names) > 2)
    return Chart(_CAPTION + hidden, names[other], names[0], series, is_leading=True)
