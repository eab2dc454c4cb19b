"""Commands that change or export what a campaign holds."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from frugalfit.cli import options as opt
from frugalfit.cli.output import claim_output, deliver, next_step, say
from frugalfit.errors import InputError
from frugalfit.tables.habits import Habits, Missing
from frugalfit.wording import counted, listed

Ids = Annotated[list[str], Argument(metavar="ID...", help="The IDs of the rows.")]


def correct(
    campaign: opt.CampaignFile,
    row: Annotated[str, Argument(metavar="ID", help="The row's ID.")],
    label: Annotated[
        str, Argument(metavar="LABEL", help="The new value: a number, a limit such as '<0.5', or 'failed'.")
    ],
    target: Annotated[str | None, Option(metavar="NAME", help="Which target, if there are several.")] = None,
) -> None:
    """Change a label that was recorded wrongly.

    The new value replaces the label and any repeated readings, which stay in the history. To confirm a label that
    status calls doubtful, give the same value again.
    """
    receipt = opt.open_campaign(campaign).correct(row, label, target=target)
    if receipt.already_known:
        say(f"ID {row} had that result already, so it now counts as confirmed.")
    elif receipt.corrected or receipt.labelled or receipt.failed:
        say(f"ID {row} is now {label}.")
    else:
        say("That changes nothing.")
    next_step("status", campaign)


def fail(campaign: opt.CampaignFile, ids: Ids) -> None:
    """Mark ordered rows that gave no result, so that they are not ordered again."""
    opt.open_campaign(campaign).fail(ids)
    say(f"Marked {counted(len(set(ids)), 'row')} as failed.")
    next_step("status", campaign)


def cancel(
    campaign: opt.CampaignFile,
    ids: Annotated[list[str] | None, Argument(metavar="[ID]...", help="The IDs of the rows.")] = None,
    everything: Annotated[bool, Option("--all", help="Cancel every pending row.")] = False,
) -> None:
    """Withdraw ordered rows that you will not measure now.

    They may be ordered again later, and a result that arrives late is still accepted.
    """
    if everything == bool(ids):
        raise InputError("Name the IDs to cancel, or pass --all.")
    count = opt.open_campaign(campaign).cancel(ids or None)
    say(f"Cancelled {counted(count, 'row')}. A result that arrives late can still be told.")
    next_step("status", campaign)


def bar(
    campaign: opt.CampaignFile, ids: Ids, undo: Annotated[bool, Option("--undo", help="Allow the rows again.")] = False
) -> None:
    """Rule out rows, so that they are never ordered."""
    opt.open_campaign(campaign).bar(ids, undo=undo)
    say(f"{'Allowed' if undo else 'Barred'} {counted(len(set(ids)), 'row')}.")
    next_step("status", campaign)


@opt.with_habits
def add(
    campaign: opt.CampaignFile,
    table: Annotated[Path, Argument(metavar="TABLE", help="New rows, with the pool's columns in any order.")],
    missing: opt.Gaps = Missing.REFUSE,
    na: opt.Na = None,
    number: opt.Number = None,
    category: opt.Category = None,
    qualifier: opt.Qualifier = None,
    *,
    habits: Habits,
) -> None:
    """Add candidate rows to the pool.

    If the new rows are unlike the others, totals and errors have no limits until some of those rows have labels.
    """
    options = opt.given(locals(), but=("campaign", "table"))
    say(*opt.open_campaign(campaign).add(table, **options))
    next_step("status", campaign)


def configure(
    campaign: opt.CampaignFile,
    goal: opt.Goal = None,
    spec: opt.Specs = None,
    book: opt.Book = None,
    range: Annotated[
        list[str] | None,
        Option(
            "--range",
            metavar="[NAME=]LOW:HIGH",
            help="The lowest and highest values that a target can take, such as 0:100, or a factor's new range, such as "
            "temperature=20:120. Repeatable.",
        ),
    ] = None,
    factors: Annotated[
        Path | None, Option(metavar="TABLE", help="A table with new ranges, steps or levels for some of the factors.")
    ] = None,
    mixture: opt.Mixtures = None,
    where: opt.Rules = None,
    size: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Enlarge the pool to N rows, if it is a random sample of the factors. "
            "A very small share needs a large pool.",
        ),
    ] = None,
    model: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The model that predicts: flexible, which follows curves and interactions, or linear, which is a formula with "
            "coefficients. Unless there is a goal, --p, --link or --degree selects linear.",
        ),
    ] = None,
    loss: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="logistic for results that are yes or no, poisson for counts, or none for measurements.",
        ),
    ] = None,
    p: opt.Power = None,
    link: Annotated[str | None, Option(metavar="NAME", help=opt.LINK_HELP)] = None,
    degree: Annotated[int | None, Option(metavar="N", help=opt.DEGREE_HELP)] = None,
    hide: Annotated[
        list[str] | None,
        Option(metavar="COL", help="A column that the model uses but order sheets leave out. Repeatable."),
    ] = None,
) -> None:
    """Change the goal, the ranges or the model, and keep every label.

    To clear --spec, --book, --range, --mixture, --where, --loss or --hide, give it the value none. A change that does
    not suit the labels is refused.
    """
    options = opt.given(locals(), but=("campaign",))
    from frugalfit.campaign.description import goal_sentence

    options |= {name: [] for name in ("hide", "spec", "range", "mixture", "where") if options.get(name) == ["none"]}
    opened = opt.open_campaign(campaign)
    opened.configure(**options)
    settings = opened.settings
    say(f"Predictions come from the {settings.model} model.")
    if loss or p or link or degree:
        trend = f"the {settings.loss} loss" if settings.loss else f"p = {settings.p:g}, link {settings.link}"
        say(f"The formula with coefficients (the trend) has {trend} and degree {settings.degree}.")
    if goal or spec or book:
        say(goal_sentence(settings))
    say(*opened.notes)
    if range and (settings.ranges or range == ["none"]):
        ranged = [f"{name}, {settings.range_words(name)}" for name in settings.ranges]
        say(f"The ranges are: {'; '.join(ranged) or 'none'}.")
    if hide:
        say(f"Orders leave out {listed(settings.hide) or 'nothing'}.")
    next_step("status", campaign)


def relink(
    campaign: opt.CampaignFile,
    pool: Annotated[
        list[Path], Argument(metavar="POOL...", help="The pool's new file or folder, or its files in their order.")
    ],
) -> None:
    """Tell a campaign where its large Parquet pool has moved.

    A campaign keeps its own copy of any smaller pool, and so never needs this.
    """
    opt.open_campaign(campaign).relink(pool)
    say(f"The pool is now {listed(list(map(str, pool)))}.")
    next_step("status", campaign)


def export(
    campaign: opt.CampaignFile,
    out: opt.Out = None,
    history: Annotated[
        bool, Option("--history", help="List every reading that was ever recorded, with its time and source.")
    ] = False,
    weights: Annotated[
        bool,
        Option(
            "--weights",
            help="Add a column with how many rows of the pool each label stands for, to use in a weighted average. "
            "It is called weight, or NAME_weight if there are several targets.",
        ),
    ] = False,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="Write the model instead, as a new .json file that predict takes.")
    ] = None,
) -> None:
    """Export the labels with their rows' settings, or the model."""
    from frugalfit.campaign.logbook import Logbook

    if model:
        if out or history or weights:
            raise InputError("--model writes only the model. Export the labels with a command of their own.")
        opt.open_campaign(campaign).export_model(model)
        say(f"Wrote {model}. It needs no campaign, and it holds the labels and the labelled rows.")
        next_step("predict", model, "NEW_ROWS.csv")
        return
    if history and weights:
        raise InputError("--history lists readings, which have no weights. Pass one of the two.")
    opened = Logbook(campaign)
    with claim_output(out) as file:
        sheet = opened.history() if history else opened.export(weights=weights)
        deliver([sheet], out, file)
    if out:
        say(f"Wrote {out}.")
    if not history and not weights and 0 < len(sheet) < opened.settings.size:
        say(
            "The average of these labels is not the pool's, since unusual rows are chosen on purpose. "
            "For the pool's mean use frugalfit total, or weigh them with --weights."
        )
    next_step("status", campaign)
