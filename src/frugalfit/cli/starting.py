"""The command that starts a campaign."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from frugalfit.cli import options as opt
from frugalfit.cli.output import next_step, say
from frugalfit.errors import InputError
from frugalfit.tables.habits import Habits, Missing


def init(
    campaign: Annotated[Path, Argument(help="The campaign file to make.")],
    target: Annotated[list[str], Option(metavar="NAME", help="What will be measured. Repeatable.")],
    pool: Annotated[
        list[Path] | None,
        Option(
            metavar="TABLE", help="The candidate rows: CSV, TSV, xlsx, JSON or Parquet. Repeat it for Parquet parts."
        ),
    ] = None,
    factors: opt.Factors = None,
    mixture: opt.Mixtures = None,
    where: opt.Rules = None,
    define: opt.Formulas = None,
    correlation: opt.Correlations = None,
    size: Annotated[int | None, Option(metavar="N", help="With --factors, how many rows the pool starts with.")] = None,
    goal: opt.Goal = None,
    spec: opt.Specs = None,
    book: opt.Book = None,
    ranges: opt.Ranges = None,
    id_column: opt.Id = None,
    drop: opt.Drop = None,
    seed: Annotated[int | None, Option(help="Makes the orders repeatable.")] = None,
    model: Annotated[
        str | None,
        Option(metavar="NAME", help="What predicts: flexible (the default), or linear (with --p, --link or --degree)."),
    ] = None,
    loss: opt.Loss = None,
    p: opt.Power = None,
    link: Annotated[str | None, Option(metavar="NAME", help=opt.LINK_HELP)] = None,
    degree: Annotated[int | None, Option(min=1, help=opt.DEGREE_HELP)] = None,
    text: Annotated[list[str] | None, Option(metavar="COL", help="Sentences to learn from. Repeatable.")] = None,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="The Hugging Face model, or the folder, that embeds the text.")
    ] = None,
    smiles: opt.Smiles = None,
    hide: Annotated[
        list[str] | None, Option(metavar="COL", help="A feature that orders leave out. Repeatable.")
    ] = None,
    show: Annotated[
        list[str] | None, Option(metavar="COL", help="No feature, but shown in orders. Repeatable.")
    ] = None,
    cost: Annotated[str | None, Option(metavar="COL", help="Each row's price. Budgets are then money.")] = None,
    group: Annotated[str | None, Option(metavar="COL", help="Each row's group, such as its site.")] = None,
    group_cost: Annotated[float | None, Option(metavar="C", help="The price of opening a group in an order.")] = None,
    category: opt.Category = None,
    number: opt.Number = None,
    missing: opt.Gaps = Missing.REFUSE,
    na: opt.Na = None,
    qualifier: opt.Qualifier = None,
    decimal: opt.DecimalMark = None,
    dates: opt.Dates = None,
    encoding: opt.TextEncoding = None,
    sheet: opt.Sheet = None,
    lines: opt.Lines = None,
) -> None:
    """Start a campaign on a table of candidate rows, or on the ranges of factors."""
    from frugalfit.campaign import Campaign
    from frugalfit.campaign.first_order import first_order_size
    from frugalfit.factors import Space

    if bool(pool) == bool(factors):
        raise InputError("Give either --pool, for a table of candidate rows, or --factors, for their ranges.")
    if pool and (mixture or where or correlation or size):
        raise InputError(
            "--mixture, --where, --correlation and --size are for --factors. To limit a pool's rows, use --spec."
        )
    habits = Habits(decimal, dates, encoding, sheet, lines=lines)
    made = Campaign.create(
        campaign,
        pool
        or Space(
            factors, mixture=mixture, where=where, define=define, correlation=correlation, size=size, habits=habits
        ),
        target,
        define=(pool and define) or (),
        goal=goal or None,
        spec=spec or (),
        book=book,
        range=ranges or (),
        id=id_column,
        drop=drop or (),
        category=category or (),
        number=number or (),
        missing=missing,
        habits=habits if pool else None,
        na=na or (),
        qualifier=qualifier or (),
        text=text or (),
        encoder=encoder,
        smiles=smiles or (),
        hide=hide or (),
        show=show or (),
        cost=cost,
        group=group,
        group_cost=group_cost,
        model=model,
        loss=loss,
        p=p,
        link=link,
        degree=degree,
        seed=seed,
    )
    say(*made.notes)
    if rows := first_order_size(campaign):
        next_step("ask", campaign, "-n", rows, "--out", "order.xlsx")
    else:
        say("Every row has its result, so there is nothing to ask for.")
        next_step("status", campaign)
