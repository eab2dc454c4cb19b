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
        Path,
        Argument(
            metavar="FACTORS",
            help="A table with a row for each factor. "
            "Its columns are name, and any of low, high, step, levels, scale, distribution, mean and sd.",
        ),
    ],
    count: Annotated[int, Option("-n", metavar="N", help="How many rows to make.")],
    mixture: opt.Mixtures = None,
    where: opt.Rules = None,
    define: opt.Formulas = None,
    correlation: opt.Correlations = None,
    seed: Annotated[int | None, Option(min=0, metavar="N", help="The same seed gives the same rows.")] = None,
    out: opt.Out = None,
    decimal: opt.DecimalMark = None,
    encoding: opt.TextEncoding = None,
    sheet: opt.Sheet = None,
    lines: opt.Lines = None,
) -> None:
    """Make a table of candidate rows from the ranges or distributions of factors.

    You need this only to see or edit the rows. To start a campaign on ranges, init --factors is enough.
    """
    from frugalfit.factors.space import Space, check_size

    habits = Habits(decimal, None, encoding, sheet, lines=lines)
    with claim_output(out) as file:
        space = Space(factors, mixture=mixture, where=where, define=define, correlation=correlation, habits=habits)
        pool = space.draw(check_size("n", count), seed)
        deliver([pool], out, file)
    fewer = " The steps and constraints leave no more." if len(pool) < count else ""
    say(f"Made {counted(len(pool), 'candidate')}{f', written to {out}' if out else ''}.{fewer}")
    say(
        "They are a random sample from the factors' distributions, so you can estimate a mean or a share from them."
        if space.has_distributions
        else (
            "They span the ranges, which suits a search or predictions. "
            "To estimate a mean or a share you need a random sample, so give the factors distributions."
        )
    )
    next_step("init", "CAMPAIGN", "--pool", out or "POOL.csv", "--target", "NAME")
