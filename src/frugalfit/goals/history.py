"""What a search has measured so far, and how its best result has moved from order to order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import NO_ROWS, Floats, Positions
from frugalfit.fitting import Fit
from frugalfit.goals.answer import Chart, Question, Series
from frugalfit.records import Record
from frugalfit.wording import figure

_ROUNDS_SHOWN = 6


@dataclass(frozen=True, eq=False)
class SearchHistory:
    """A search's results as they were read, with no smoothing by the model. A `place` counts rows of the sample."""

    fit: Fit
    target: int | str
    known: Floats | None
    """Each row of the pool's value, if the search optimises a known column and not its `target`."""
    has_specs: bool
    sign: int
    values: Floats
    """The quantity that is to be highest or lowest, at each place."""
    censoring: Floats
    """This is -1 or 1 where the value is only a limit, and else 0."""
    utility: Floats
    """The signed value at each place, or -inf where the row has no label or misses a spec."""

    def best_by_order(self) -> list[str]:
        """Write the best value among the rows that passed, after each batch that has a label."""
        best = [self._best_place(end) for end in ends_of_orders(self.fit)]
        return ["none" if place is None else self._in_words(place) for place in best]

    def best_measured(self, question: Question, leader: int, name: str) -> tuple[Record | None, str | None]:
        """Return the passing row with the best reading as JSON, and a sentence on it unless the `leader` is as good.

        The leader is the position of the row that the model ranks first. It may be one that was never measured, or one
        that read lower. `name` is that of the target or the known column.
        """
        rows = self.fit.sample.indices
        if (place := self._best_place(len(rows), question.barred)) is None:
            return None, None
        is_leader = rows == leader
        if is_as_good := bool((self.utility[is_leader] == self.utility[place]).any()):
            place = int(is_leader.argmax())
        (id_,) = question.ids_of(rows[[place]])
        value = (
            self.fit.label_as_told(int(self.target), place) if self.known is None else float(self.known[rows[place]])
        )
        measured = "measured and passed" if self.has_specs else "measured"
        sentence = f"The best result that was {measured} is that of ID {id_}, whose {name} is {self._in_words(place)}."
        if (is_leader & self.fit.has_label).any():
            sentence += " That row does not come first, since the model allows for the noise in a reading."
        return {"id": id_, "value": value}, None if is_as_good else sentence

    def chart(self, name: str) -> Chart:
        """Chart each labelled row's value in the order asked, and the best so far of those that meet the specs."""
        kept = self.fit.has_label
        positions, values, sides = self.fit.sample.indices[kept], self.values[kept], self.censoring[kept]
        passes, counts = np.isfinite(self.utility)[kept], np.arange(1.0, kept.sum() + 1)
        series = [Series("measured", "points", counts[passes], values[passes], positions[passes], sides[passes])]
        if self.has_specs and not passes.all():
            series.append(Series("misses the spec", "crosses", counts[~passes], values[~passes], positions[~passes]))
        best = self.sign * np.fmax.accumulate(np.where(passes, self.sign * values, np.nan))
        caption = (
            "The best measured, as labels came in. A line that has gone flat is no proof that nothing better is left."
        )
        return Chart(caption, "labels", name, [*series, Series("best so far", "steps", counts, best)])

    def _best_place(self, end: int, barred: Positions = NO_ROWS) -> int | None:
        """Return the best place before `end`, or None if no row there passed. A result of >10 beats one of 10."""
        utility = np.where(np.isin(self.fit.sample.indices, barred), -np.inf, self.utility)[:end]
        place = int(np.lexsort((self.sign * self.censoring[:end], utility))[-1])
        return place if np.isfinite(utility[place]) else None

    def _in_words(self, place: int) -> str:
        """Write the label, or the known value, of the row at one place."""
        if self.known is None:
            return self.fit.label_in_words(int(self.target), place)
        return figure(self.known[self.fit.sample.indices[place]])


def ends_of_orders(fit: Fit) -> list[int]:
    """Return the size of the sample after each batch that has a label."""
    sizes = [batch.size for batch in fit.sample.design.batches]
    ends = np.cumsum(sizes).tolist()
    return [end for end, size in zip(ends, sizes, strict=True) if fit.has_label[end - size : end].any()]


def abridged(steps: Sequence[str]) -> str:
    """List what each order gave, and leave out the middle of a long list."""
    return ", ".join(steps if len(steps) <= _ROUNDS_SHOWN else [steps[0], "...", *steps[2 - _ROUNDS_SHOWN :]])
