"""The command that starts a campaign."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from frugalfit.cli import options as opt
from frugalfit.cli.output import advise_order, next_step, say
from frugalfit.errors import InputError
from frugalfit.tables.habits import Habits, Missing


@opt.with_habits
def init(
    campaign: Annotated[Path, Argument(metavar="CAMPAIGN", help="The campaign file to make.")],
    target: Annotated[
        list[str],
        Option(
            metavar="NAME",
            help="The name of the result that you will measure. "
            "If the pool has a column of that name, its values count as labels that you already have. Repeatable.",
        ),
    ],
    pool: Annotated[
        list[Path] | None,
        Option(
            metavar="TABLE",
            help="The table of candidate rows, as CSV, TSV, xlsx, JSON or Parquet. "
            "Repeat it for several Parquet files that make one table, in their order.",
        ),
    ] = None,
    factors: opt.Factors = None,
    mixture: opt.Mixtures = None,
    where: opt.Rules = None,
    define: opt.Formulas = None,
    correlation: opt.Correlations = None,
    size: Annotated[
        int | None,
        Option(
            metavar="N",
            help="With --factors, how many candidate rows to start with. By default this follows from the goal.",
        ),
    ] = None,
    goal: opt.Goal = None,
    spec: opt.Specs = None,
    book: opt.Book = None,
    range: opt.Ranges = None,
    id: opt.Id = None,
    drop: opt.Drop = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="With the same seed and the same results, the same rows are chosen.")
    ] = None,
    model: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The model that predicts: flexible (the default), which follows curves and interactions, or linear, which "
            "is a formula with coefficients. Unless there is a goal, --p, --link or --degree selects linear.",
        ),
    ] = None,
    loss: opt.Loss = None,
    p: opt.Power = None,
    link: Annotated[str | None, Option(metavar="NAME", help=opt.LINK_HELP)] = None,
    degree: Annotated[int | None, Option(min=1, metavar="N", help=opt.DEGREE_HELP)] = None,
    text: Annotated[
        list[str] | None, Option(metavar="COL", help="A column of free text for the model to learn from. Repeatable.")
    ] = None,
    encoder: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The language model that turns --text into numbers: a name on Hugging Face, or a folder.",
        ),
    ] = None,
    smiles: opt.Smiles = None,
    hide: Annotated[
        list[str] | None,
        Option(
            metavar="COL",
            help="A column that the model uses but order sheets leave out, as for a blind rating. Repeatable.",
        ),
    ] = None,
    show: Annotated[
        list[str] | None,
        Option(metavar="COL", help="A column that order sheets show but the model does not use. Repeatable."),
    ] = None,
    cost: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="The column with the price of labelling each row. Budgets are then in money. "
            "A failed row is paid for, but a cancelled row or an old label is not.",
        ),
    ] = None,
    group: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="The column with each row's group, such as the site to visit. Order sheets are sorted by it.",
        ),
    ] = None,
    group_cost: Annotated[
        float | None,
        Option(
            metavar="C",
            help="The price that an order pays once for each group that it uses, such as the trip to a site.",
        ),
    ] = None,
    category: opt.Category = None,
    number: opt.Number = None,
    missing: opt.Gaps = Missing.REFUSE,
    na: opt.Na = None,
    qualifier: opt.Qualifier = None,
    *,
    habits: Habits,
) -> None:
    """Start a campaign on a table of candidates, or on ranges of settings.

    Give --target, and either --pool or --factors. The other options can be left out. The output says how each column
    was read, so check it. An existing file is never replaced.
    """
    options = opt.given(locals(), but=("campaign", "pool", "factors"))
    from frugalfit.campaign import Campaign
    from frugalfit.campaign.first_order import first_order_size
    from frugalfit.factors import Space

    if bool(pool) == bool(factors):
        raise InputError("Give either --pool, for a table of candidate rows, or --factors, for their ranges.")
    of_space = {name: options.pop(name) for name in ("mixture", "where", "correlation", "size") if name in options}
    if pool and of_space:
        raise InputError(
            "--mixture, --where, --correlation and --size are for --factors. To limit a pool's rows, use --spec."
        )
    source = pool or Space(factors, define=options.pop("define", None), habits=options.pop("habits"), **of_space)
    say(*Campaign.create(campaign, source, **options).notes)
    if rows := first_order_size(campaign):
        advise_order(campaign, rows)
    else:
        say("Every row has its result, so there is nothing to ask for.")
        next_step("status", campaign)
