"""The command that makes a pool from ranges."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from frugalfit.cli import options as opt
from frugalfit.cli.output import claim_output, deliver, next_step, say
from frugalfit.tables.habits import Habits
from frugalfit.wording import counted


def candidates(
    factors: Annotated[
        Path, Argument(help="A table with the columns name, low, high, step, levels, scale, distribution, mean and sd.")
    ],
    count: Annotated[int, Option("-n", metavar="N", help="How many rows to make.")],
    mixture: opt.Mixtures = None,
    where: opt.Rules = None,
    define: opt.Formulas = None,
    correlation: opt.Correlations = None,
    seed: Annotated[int | None, Option(min=0, help="Makes the rows repeatable.")] = None,
    out: opt.Out = None,
    decimal: opt.DecimalMark = None,
    encoding: opt.TextEncoding = None,
    sheet: opt.Sheet = None,
    lines: opt.Lines = None,
) -> None:
    """Make a pool of candidate rows from the ranges or distributions of factors."""
    from frugalfit.factors.space import Space, check_size

    habits = Habits(decimal, None, encoding, sheet, lines=lines)
    with claim_output(out) as file:
        space = Space(factors, mixture=mixture, where=where, define=define, correlation=correlation, habits=habits)
        pool = space.draw(check_size("n", count), seed)
        deliver([pool], out, file)
    fewer = " The steps and constraints leave no more." if len(pool) < count else ""
    say(f"Made {counted(len(pool), 'candidate')}{f', written to {out}' if out else ''}.{fewer}")
    say(
        "They are a fair draw from the factors' distributions, so their means and shares are those of the inputs."
        if space.has_distributions
        else "They span the ranges, corners included. For a mean or a share, give a factor a distribution."
    )
    next_step("init", "CAMPAIGN", "--pool", out or "POOL.csv", "--target", "NAME")
