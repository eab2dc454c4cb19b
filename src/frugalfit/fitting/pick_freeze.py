"""The rows at which a model is evaluated to estimate Sobol indices.

A and B are two independent draws from the population. For each input there is one more set of rows: B with only that
input drawn again. An input that is independent of the others takes its value from A, as in Saltelli and others (2010).
One that is not is drawn given the others, as in Kucherenko, Tarantola and Annoni (2012).
"""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
import scipy

from frugalfit.arrays import Floats, Mask, Positions
from frugalfit.fitting.dependence import Dependence
from frugalfit.fitting.inputs import Input, Population

Measure: TypeAlias = Literal["independent", "conditional", "mixture"]

BLOCKS = 8
"""The rows follow one scrambled Sobol' sequence, in this many blocks that are each evenly spread."""
# A block has the first number of points. Where rows are wide and inputs many, it has fewer, down to the second, to
# keep the cells that are evaluated within the third.
_MOST_POINTS, _LEAST_POINTS, _MOST_CELLS = 512, 64, 2e7


class PickFreeze:
    """Draws those rows. The first block of any set is a smaller design of the same kind."""

    def __init__(self, population: Population, inputs: Sequence[Input], rng: np.random.Generator) -> None:
        self.inputs, self._feasible, rows = inputs, population.feasible, population.rows
        self._dependence = dependence = Dependence(rows, inputs, self._tied(), rng)
        affordable = _MOST_CELLS / (BLOCKS * len(inputs) * rows.shape[1])
        power, count = int(np.log2(np.clip(affordable, _LEAST_POINTS, _MOST_POINTS))), dependence.groups.max() + 1
        units = (
            scipy.stats.qmc.Sobol(2 * count, rng=rng).random(BLOCKS << power).reshape(-1, count, 2).transpose(1, 2, 0)
        )
        self.a, self.b = both = np.empty((2, units.shape[2], rows.shape[1]))
        self._places: list[Positions] = []
        for group, unit in enumerate(units):
            members = np.flatnonzero(dependence.groups == group).tolist()
            source = rows if len(members) == 1 else dependence.rows
            columns = np.concatenate([inputs[j].features for j in members])
            # In sorted order, evenly spread points give evenly spread values.
            first = inputs[members[0]]
            places = np.argsort(first.read(source), kind="stable")[(unit * len(source)).astype(np.intp)]
            both[:, :, columns] = source[:, columns][places]
            self._places.append(places)
        measures = [self.measure(j) for j in range(len(inputs))]
        self._donors = {j: dependence.donors(j) for j, each in enumerate(measures) if each == "conditional"}
        self.neighbours = {j: dependence.neighbours(j) for j, each in enumerate(measures) if each != "independent"}
        """For each input that depends on others, the places in `table` of the rows that are most like each row in it."""
        self.table = dependence.rows
        self._low, self._high = rows.min(axis=0), rows.max(axis=0)

    def measure(self, j: int) -> Measure:
        """Say how input j is varied."""
        if self._feasible.partners(int(self.inputs[j].features[0])):
            return "mixture"
        return "conditional" if len(self._dependence.members(j)) > 1 else "independent"

    def redrawn(self, j: int) -> Floats:
        """Return B with input j drawn again, and the rest of any mixture rescaled. A row that would break a rule stays."""
        own = self.inputs[j].features
        if j in self._donors:
            values = self.table[np.ix_(self._donors[j][self._places[self._dependence.groups[j]][1]], own)]
        else:
            values = self.a[:, own]
        moved, is_made = self._feasible.moved(self.b, own.tolist(), values)
        return np.where(is_made[:, None], moved, self.b)

    def both_redrawn(self, j: int, k: int) -> tuple[Floats, Mask]:
        """Return B with the moves of two inputs added together, and whether each of those rows can be made."""
        rows = self.redrawn(j) + (self.redrawn(k) - self.b)
        slack = 1e-9 * (np.abs(self._low) + np.abs(self._high))
        is_within = ((self._low - slack <= rows) & (rows <= self._high + slack)).all(axis=1)
        return rows, is_within & self._feasible.keeps_rules(rows)

    def _tied(self) -> Mask:
        """Mark the pairs of inputs that a mixture or a rule names together."""
        feasible, firsts = self._feasible, [part.features[0] for part in self.inputs]
        named = [each.parts for each in feasible.mixtures]
        named += [np.array(feasible.columns)[each.weights != 0] for each in feasible.rules]
        is_in = np.array([np.isin(firsts, columns) for columns in named], float).reshape(-1, len(firsts))
        return is_in.T @ is_in > 0
