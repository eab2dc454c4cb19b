"""The command that starts a campaign."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from frugalfit.cli import options as opt
from frugalfit.cli.output import next_step, say
from frugalfit.tables.habits import Habits, Missing

if TYPE_CHECKING:
    pass


def init(
    campaign: Annotated[Path, Argument(help="The campaign file to make.")],
    pool: Annotated[Path, Option(metavar="TABLE", help="The candidate rows: CSV, TSV, xlsx or Parquet.")],
    target: Annotated[list[str], Option(metavar="NAME", help="What will be measured. Repeatable.")],
    id_column: opt.Id = None,
    drop: opt.Drop = None,
    seed: Annotated[int | None, Option(help="Makes the orders repeatable.")] = None,
    p: opt.P = 2,
    link: opt.LinkName = "identity",
    degree: opt.Degree = 1,
    category: opt.Category = None,
    number: opt.Number = None,
    missing: opt.Gaps = Missing.REFUSE,
    decimal: opt.DecimalMark = None,
    dates: opt.Dates = None,
    encoding: opt.TextEncoding = None,
    sheet: opt.Sheet = None,
) -> None:
    """Start a campaign on a table of candidate rows."""
    from frugalfit.campaign import Campaign

    made = Campaign.create(
        campaign,
        pool,
        target,
        id=id_column,
        drop=drop or (),
        category=category or (),
        number=number or (),
        missing=missing,
        habits=Habits(decimal, dates, encoding, sheet),
        p=p,
        link=link,
        degree=degree,
        seed=seed,
    )
    say(*made.notes)
    next_step(
        "ask",
        campaign,
        "-n",
        min(max(4 * len(made.settings.kinds) * degree + 4, 20), made.settings.size),
        "--out",
        "order.xlsx",
    )
