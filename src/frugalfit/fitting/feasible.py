"""The settings that can be made, and moves that stay among them. Curves, maps, sliders and indices all move this way."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from frugalfit.arrays import Block, Floats, Mask, dense
from frugalfit.factors.constraints import Constraint
from frugalfit.factors.factor import Factor, tidy
from frugalfit.factors.space import Space
from frugalfit.fitting.fit import Fit
from frugalfit.geometry.mixtures import Mixture, mixture_of, moved, partners
from frugalfit.wording import listed


@dataclass(frozen=True, eq=False)
class FeasibleSet:
    """A space's mixtures and other rules, or the mixtures that a plain pool was found to have. It acts on encoded rows."""

    mixtures: Sequence[Mixture] = ()
    rules: Sequence[Constraint] = ()
    """A space's other constraints."""
    columns: Sequence[int] = ()
    """For each of a space's factors, the encoded column that has its value."""
    names: Sequence[str] = ()
    """The name of each encoded column."""
    factors: dict[int, Factor] = field(default_factory=dict)
    """By encoded column, a space's factors."""

    @classmethod
    def of(cls, fit: Fit, space: Space | None = None) -> "FeasibleSet":
        encoding = fit.encoding
        if not (space and encoding):
            mixtures = fit.extent.mixtures if fit.extent else ()
            width = max((int(each.parts.max()) + 1 for each in mixtures), default=0)
            return cls(mixtures, names=encoding.names if encoding else [f"x{j}" for j in range(width)])
        # A factor that is no number to the model, since it is fixed, hidden or a category, cannot be moved or checked.
        places = {c.name: span.start for c, span in zip(encoding.columns, encoding.spans, strict=True) if not c.levels}
        columns = np.array([places.get(name, -1) for name in space.names])
        low, high = np.array([(factor.low, factor.high) for factor in space.factors]).T
        found, rules = [], []
        for rule in space.constraints:
            weights, is_fixed = rule.weights * (columns >= 0), (columns < 0) & (rule.weights != 0)
            if (low < high)[is_fixed].any():
                continue
            bound, used = float(rule.bound - rule.weights[is_fixed] @ low[is_fixed]), weights != 0
            if rule.relation == "=" and len(signs := np.unique(np.sign(weights[used]))) == 1:
                found.append(Mixture(columns[used], np.abs(weights[used]), bound * signs[0], low[used], high[used]))
            else:
                rules.append(Constraint(rule.text, weights, rule.relation, bound))
        factors = {places[each.name]: each for each in space.factors if each.name in places}
        return cls(found, rules, columns.tolist(), encoding.names, factors)

    def partners(self, column: int) -> list[int]:
        """List the columns that move when this one does. There are none unless it is a part of a mixture."""
        return partners(column, self.mixtures)

    def moved(
        self, rows: Floats, columns: Sequence[int], values: Floats, locked: Collection[int] = ()
    ) -> tuple[Floats, Mask]:
        """Set some columns, and rescale the other parts of their mixtures. Also return whether each row can be made.

        Steps are ignored, so that a curve is smooth.
        """
        result, is_whole = moved(rows, columns, values, self.mixtures, locked)
        return result, is_whole & self.keeps_rules(result)

    def towards(self, rows: Floats, column: int, values: Floats, locked: Collection[int] = ()) -> Floats:
        """Move one column as far towards each value as the other parts of its mixture allow."""
        result, _ = moved(rows, [column], values[:, None], self.mixtures, locked)
        if mixture := mixture_of(column, self.mixtures):
            left = (mixture.totals(result) - mixture.totals(rows)) / mixture.weights[mixture.parts == column]
            result[:, column] = tidy(result[:, column] - left, abs(mixture.total))
        return result

    def on_steps(self, row: Floats, column: int, locked: Collection[int] = ()) -> Floats:
        """Round the parts that made way for a column to values that can be weighed out, and keep their total.

        Each part takes up what the one before it lost in rounding. The finest comes last, and then the column itself.
        """
        row, carried = row.copy(), 0.0
        if mixture := mixture_of(column, self.mixtures):
            own = {int(part): k for k, part in enumerate(mixture.parts)}
            factors = {
                j: self.factors.get(j) or Factor.of_range("", mixture.low[k], mixture.high[k]) for j, k in own.items()
            }
            givers = [j for j in self.partners(column) if j not in locked]
            for j in sorted(givers, key=lambda j: -factors[j].spacing(row[[j]])[0]):
                wanted = row[[j]] + carried / mixture.weights[own[j]]
                row[j] = factors[j].snap(wanted)[0]
                carried = float((wanted[0] - row[j]) * mixture.weights[own[j]])
            row[column] = tidy(row[column] + carried / mixture.weights[own[column]], abs(mixture.total))
        return row

    def keeps_rules(self, rows: Block) -> Mask:
        if not self.rules:
            return np.ones(rows.shape[0], bool)
        points = dense(rows[:, list(self.columns)]).astype(float)
        return np.all([rule.holds(points) for rule in self.rules], axis=0)

    def adds_up(self, rows: Block) -> Mask:
        return np.all([np.ones(rows.shape[0], bool), *(each.adds_up(rows) for each in self.mixtures)], axis=0)

    def wrong_total(self, row: Block) -> str | None:
        """If a row does not add up, say how, as in "a, b and c add up to 105, not 100"."""
        for mixture in self.mixtures:
            if not mixture.adds_up(row)[0]:
                terms = zip(mixture.parts, mixture.weights, strict=True)
                parts = [self.names[j] if weight == 1 else f"{weight:g} * {self.names[j]}" for j, weight in terms]
                return f"{listed(parts, 12)} add up to {mixture.totals(row)[0]:.7g}, not {mixture.total:.7g}"
        return None
