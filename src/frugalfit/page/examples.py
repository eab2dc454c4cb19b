"""Worked examples. Each is a study whose results come from a made-up formula, with its next round on order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from frugalfit.campaign import Campaign
from frugalfit.factors import candidates
from frugalfit.factors.space import Space

_SEED = 1


@dataclass(frozen=True)
class Example:
    """A study that the page offers to try. `build` makes it at a path, whose name is `file`."""

    file: str
    title: str
    summary: str
    build: Callable[[Path], None]


def _carry_out(campaign: Campaign, rounds: Sequence[int], measure: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
    """Order and measure all rounds but the last, which stays on order."""
    for size in rounds[:-1]:
        campaign.tell(measure(campaign.ask(size)))
    campaign.ask(rounds[-1])


def _glue(goal: Sequence[str], path: Path) -> None:
    factors = {
        "resin": (40, 70, 0.5),
        "hardener": (10, 35, 0.5),
        "filler": (0, 35, 0.5),
        "rubber": (0, 15, 0.5),
        "cure °C": (60, 140, 5),
        "primer": ["none", "silane", "acrylic"],
    }
    price = "price = 0.06 * resin + 0.11 * hardener + 0.01 * filler + 0.09 * rubber"
    space = Space(factors, mixture="resin + hardener + filler + rubber = 100", define=price if len(goal) > 1 else None)
    noise = np.random.default_rng(_SEED).standard_normal

    def measure(order: pl.DataFrame) -> pl.DataFrame:
        resin, hardener, filler, rubber, heat = (order[name].to_numpy() for name in list(factors)[:5])
        cured = np.exp(-(((hardener / resin - 0.42) / 0.35) ** 2) - ((heat - 110) / 60) ** 2)
        grip = order["primer"].replace_strict({"none": 0.0, "silane": 4.0, "acrylic": 1.5}).to_numpy()
        strength = 24 * cured + grip + rubber * (1.1 - 0.07 * rubber) - 0.12 * filler + 0.4 * noise(len(order))
        viscosity = 18 + 0.9 * filler + 1.6 * rubber - 0.3 * hardener + 0.6 * noise(len(order))
        return order.with_columns(strength=strength.round(1), viscosity=viscosity.round(1))

    campaign = Campaign.create(path, space, ["strength", "viscosity"], goal=goal, spec="viscosity <= 35", seed=_SEED)
    _carry_out(campaign, [12, 8, 8, 8], measure)


def _concrete(path: Path) -> None:
    factors = {"cement": (200, 500, 5), "water": (140, 220, 2), "days": (3, 56, 1), "additive": ["none", "slag", "ash"]}
    noise = np.random.default_rng(_SEED).standard_normal

    def measure(order: pl.DataFrame) -> pl.DataFrame:
        cement, water, days = (order[name].to_numpy() for name in ("cement", "water", "days"))
        final = 110 / 7 ** (water / cement) + 4 * (order["additive"] == "slag").to_numpy()
        return order.with_columns(strength=(final * days / (4 + 0.85 * days) + noise(len(order))).round(1))

    _carry_out(Campaign.create(path, candidates(factors, 1000, rng=_SEED), "strength", seed=_SEED), [30, 10], measure)


def _invoices(path: Path) -> None:
    rng, count = np.random.default_rng(_SEED), 2000
    billed = rng.lognormal(6, 1, count).round(2)
    correct = np.where(rng.random(count) < 0.08, billed * rng.uniform(0.3, 0.95, count), billed).round(2)
    ids = [f"INV-{k:04}" for k in range(count)]
    pool = pl.DataFrame({"invoice": ids, "office": rng.choice(["North", "South", "West"], count), "billed": billed})

    def measure(order: pl.DataFrame) -> pl.DataFrame:
        return order.with_columns(audited=pl.col("invoice").replace_strict(ids, correct.tolist()))

    _carry_out(Campaign.create(path, pool, "audited", id="invoice", book="billed", seed=_SEED), [80, 20], measure)


EXAMPLES = {
    "glue": Example(
        "Example glue",
        "The strongest glue",
        "Search a mixture for strength, within a limit on viscosity.",
        partial(_glue, ["maximize strength"]),
    ),
    "trade-off": Example(
        "Example trade-off",
        "Strength against price",
        "See what each gain in the glue's strength would cost.",
        partial(_glue, ["maximize strength", "minimize price"]),
    ),
    "concrete": Example("Example concrete", "Predicting concrete", "Predict 1,000 mixes from 30 of them.", _concrete),
    "invoices": Example(
        "Example audit", "An audit of invoices", "Find the true total of 2,000 by checking 80.", _invoices
    ),
}
