"""What labels cost: a price for each row, and an opening price for each group of rows."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from frugalfit.arguments import check_count, distinct_groups
from frugalfit.arrays import NO_ROWS, Floats, Positions, frozen
from frugalfit.errors import InputError


class PriceArguments(NamedTuple):
    """The prices as the user gave them to `select` or `learn`. `Prices.of` checks them."""

    cost: Any = None
    groups: Any = None
    group_cost: Any = None

    def after(self, earlier: "Prices | None") -> "PriceArguments":
        """Fill in each argument that was left out from an earlier batch's prices."""
        if earlier is None:
            return self
        return PriceArguments(
            earlier.cost if self.cost is None else self.cost,
            earlier.groups if self.groups is None else self.groups,
            (earlier.group_cost or None) if self.group_cost is None else self.group_cost,
        )


@dataclass(frozen=True, eq=False)
class Prices:
    """The price of an order is the sum of its rows' `cost`, plus `group_cost` for each group that it opens."""

    cost: Floats
    """The price of each row of the pool."""
    groups: Positions | None
    """Each row's group, numbered from 0."""
    group_cost: float

    @classmethod
    def of(cls, size: int, cost: Any = None, groups: Any = None, group_cost: Any = None) -> "Prices | None":
        """Check the user's arguments for a pool of `size` rows. Return None if none of them was given."""
        if cost is None and groups is None and group_cost is None:
            return None
        if group_cost is not None and groups is None:
            raise InputError("group_cost needs groups. Pass each row's group, such as its site, as groups=.")
        if group_cost is not None and not (isinstance(group_cost, Real) and 0 <= float(group_cost) < np.inf):
            raise InputError(f"group_cost must be one finite number from 0 up, not {group_cost!r}.")
        prices = cls(
            frozen(_row_prices(1.0 if cost is None else cost, size), float),
            None if groups is None else frozen(distinct_groups(groups, size)[1], np.intp),
            float(group_cost or 0),
        )
        if not prices.cost.any() and not prices.group_cost:
            raise InputError("Every price is 0, so a budget would limit nothing. Give real prices, or leave out cost.")
        return prices

    def of_order(self, rows: Positions, paid: Positions = NO_ROWS) -> float:
        """Return the price of ordering these rows together. The groups of the rows in `paid` are open already."""
        opened = 0 if self.groups is None else len(np.setdiff1d(self.groups[rows], self.groups[paid]))
        return float(self.cost[rows].sum() + self.group_cost * opened)

    @cached_property
    def group_sizes(self) -> Floats:
        return np.ones(len(self.cost)) if self.groups is None else np.bincount(self.groups)

    @cached_property
    def rows_per_group(self) -> float:
        """About how many rows are worth labelling in each group that is opened.

        The optimum is sqrt(opening / price * (1 - rho) / rho) (Cochran, Sampling Techniques, section 10.6). The
        intraclass correlation rho is assumed to be 0.1.
        """
        best = 3 * np.sqrt(self.group_cost / max(float(self.cost.mean()), 1e-9 * self.group_cost))
        return float(np.clip(best, 1, self.group_sizes.mean()))

    @cached_property
    def typical(self) -> float:
        """A guess at what a label will cost, with its share of its group's opening."""
        return float(np.exp(self._log_moments[0])) + self.group_cost / self.rows_per_group

    def log_price(self, rows: Positions | slice) -> Floats:
        """Return the logarithm of each row's price. A floor keeps a free row from seeming infinitely better than a
        cheap one.
        """
        return np.log(self.cost[rows] + self._floor)

    def features(self, rows: Positions, z: Floats) -> Floats:
        """Return the features of a trend in the coordinates z that changes with the price.

        They are z times a linear and a quadratic term in the standardised log price. There are none if all prices are
        equal.
        """
        centre, spread = self._log_moments
        if spread < 1e-9:
            return z[:, :0]
        t = np.clip((self.log_price(rows) - centre) / spread, -3, 3)[:, None]
        return np.hstack([t * z, (t * t - 1) / 3 * z]) / np.sqrt(z.shape[1])

    @cached_property
    def _floor(self) -> float:
        """What is added to every price before its logarithm is taken. It is 0 unless some row is free."""
        return 0.0 if self.cost.min() > 0 else 0.02 * (float(self.cost.mean()) or self.group_cost)

    @cached_property
    def _log_moments(self) -> tuple[float, float]:
        """The mean and the standard deviation of the log price over the pool."""
        logs = self.log_price(slice(None))
        return float(logs.mean()), float(logs.std())


class Spending:
    """The money that is left of one order, and the groups that it has opened."""

    def __init__(
        self, prices: Prices, money: float, paid: Positions, most: float = np.inf, on_offer: Positions = NO_ROWS
    ) -> None:
        """The groups of the rows in `paid` start open. After `most` rows nothing more can be bought, whatever money is
        left. If the rows `on_offer` are given, no group is opened that would leave too little to buy that many of them.
        """
        # Sums of prices such as 0.1 must not fall foul of their rounding.
        self.prices, self.money = prices, money * (1 + 1e-12)
        self._rows_left = most
        self._is_closed = np.ones(len(prices.group_sizes), bool)
        if prices.groups is not None:
            self._is_closed[prices.groups[paid]] = False
        self._fills = bool(prices.group_cost and len(on_offer) and np.isfinite(most + money))
        if self._fills:
            assert prices.groups is not None
            self._stock = np.bincount(prices.groups[on_offer], minlength=len(self._is_closed))
            self._least_price = float(prices.cost[on_offer].min())
            self._reserves = self._to_finish()

    def opening(self, rows: Any) -> Any:
        """Return what it would cost now to open each row's group, which is 0 if it is open."""
        groups = self.prices.groups
        return 0.0 if groups is None else self.prices.group_cost * self._is_closed[groups[rows]]

    def price(self, rows: Any) -> Any:
        return self.prices.cost[rows] + self.opening(rows)

    def can_buy(self, rows: Any) -> Any:
        """Say of each row whether it can be afforded, with enough left over to fill the order if any row allows that."""
        reserves = self._reserves[self.prices.groups[rows]] if self._fills and self.prices.groups is not None else 0
        return self.price(rows) + reserves <= self.money

    def buy(self, row: int) -> None:
        self._rows_left -= 1
        self.money = self.money - self.price(row) if self._rows_left else -1.0
        if self.prices.groups is not None:
            self._is_closed[self.prices.groups[row]] = False
            if self._fills:
                self._stock[self.prices.groups[row]] -= 1
                self._reserves = self._to_finish()

    def buy_in_order(self, rows: Positions) -> Positions:
        """Go through the rows in order, buy each that can still be afforded, and return those."""
        bought, least = [], self.prices.cost[rows].min(initial=np.inf)
        for row in rows[self.price(rows) <= self.money].tolist():
            if self.money < least:
                break
            if self.can_buy(row):
                self.buy(row)
                bought.append(row)
        return np.array(bought, np.intp)

    def _to_finish(self) -> Floats:
        """For each group, return what opening further groups would cost if the next row came from it.

        Those are the fewest groups with enough rows to fill the order. A group gets infinity if the money would not
        pay for them and for that many of the cheapest rows. If that holds for all, the order cannot be filled, and all
        get 0.
        """
        closed = self._stock * self._is_closed
        lacking = self._rows_left - self._stock[~self._is_closed].sum() - closed
        openings = self.prices.group_cost * np.searchsorted(np.r_[0, np.cumsum(-np.sort(-closed))], lacking)
        total = openings + self.prices.group_cost * self._is_closed + self._rows_left * self._least_price
        is_enough = (total <= self.money) & (self._stock > 0)
        return np.where(is_enough, openings, np.inf) if is_enough.any() else np.zeros(len(total))


def check_budget(value: Any, prices: Prices | None) -> float:
    """Return the budget if it is valid: a whole number of labels, or with prices a positive amount of money."""
    if prices is None:
        return check_count("budget", value)
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise InputError(f"budget must be a positive amount of money, in the prices' own unit, not {value!r}.")
    return float(value)


def _row_prices(cost: Any, size: int) -> Floats:
    try:
        values = np.asarray(cost, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"cost must be numbers ({error}). Give a price for each row of X.") from error
    if values.shape not in ((), (size,)):
        raise InputError(f"cost has shape {values.shape}, but X has {size} rows. Give a price for each row.")
    values = np.broadcast_to(values, size)
    if (bad := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))).size:
        raise InputError(f"cost is {values[bad[0]]:g} for row {bad[0]}. Give every row a finite price from 0 up.")
    return values
