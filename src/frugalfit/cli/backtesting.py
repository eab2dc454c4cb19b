"""Commands for trying frugalfit where the labels are already known."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option

from frugalfit.cli import options as opt
from frugalfit.cli.output import next_step, say, show, show_json, show_table
from frugalfit.errors import InputError
from frugalfit.tables.habits import Habits, Missing, with_codes, with_qualifier_columns

if TYPE_CHECKING:
    from frugalfit.arrays import Floats
    from frugalfit.backtest import Outcome
    from frugalfit.goals import Goal

_MODEL_HELP = (
    "The model that predicts, for every method: linear or flexible. "
    "The default is flexible if there is a goal, and otherwise linear."
)


def demo() -> None:
    """See on a small simulation how many labels frugalfit saves."""
    from frugalfit.backtest import backtest
    from frugalfit.datasets import oscillator
    from frugalfit.goals import Maximize

    simulator = oscillator(2000)
    show(
        "A simulation: the peak swing of a driven spring, for 2,000 settings of stiffness and frequency.",
        "We hide the results and pay for 40. 'auto' chooses the rows, and 'uniform' takes them at random.",
        "Both predict with the flexible model, and both fit a cubic trend.",
        "",
    )
    X, labels, goal = simulator.X, simulator.simulate(simulator.X), Maximize()
    _show(backtest(X, labels, budgets=[40], trials=7, model="flexible", features=opt.features_of(3)), labels, None)
    show("Now 40 labels are spent on finding the highest peak.")
    _show(backtest(X, labels, budgets=[40], trials=3, goal=goal), labels, goal)
    show("This is one small problem, smooth and free of noise. On yours the gains may be larger or smaller.")
    show("To try your own fully labelled table:", "  frugalfit backtest TABLE.csv --target COLUMN")


@opt.with_habits
def backtest(
    table: Annotated[Path, Argument(metavar="TABLE", help="A fully labelled table: CSV, TSV, xlsx, JSON or Parquet.")],
    target: Annotated[
        list[str], Option(metavar="COL", help="The column of labels. Repeat it if the goal has several.")
    ],
    id_column: opt.Id = None,
    drop: opt.Drop = None,
    goal: opt.Goal = None,
    spec: opt.Specs = None,
    book: opt.Book = None,
    budget: Annotated[
        list[int] | None,
        Option(
            metavar="N",
            help="How many labels a trial may use. By default a few budgets are chosen to suit the table. Repeatable.",
        ),
    ] = None,
    method: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A way to choose the rows. "
            "The default compares auto, which is frugalfit's own, with uniform, which picks at random. Repeatable.",
        ),
    ] = None,
    trials: Annotated[int, Option(metavar="N", help="How many times to repeat each method at each budget.")] = 20,
    seed: Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same trials.")] = 0,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Also draw the results, in a .png, .svg or .pdf file.")
    ] = None,
    as_json: opt.Json = False,
    model: Annotated[str | None, Option(metavar="NAME", help=_MODEL_HELP)] = None,
    loss: opt.Loss = None,
    p: opt.Power = None,
    link: opt.LinkName = "identity",
    degree: opt.Degree = 1,
    smiles: opt.Smiles = None,
    category: opt.Category = None,
    number: opt.Number = None,
    missing: opt.Gaps = Missing.REFUSE,
    na: opt.Na = None,
    qualifier: opt.Qualifier = None,
    *,
    habits: Habits,
) -> None:
    """Try frugalfit on a table whose results you already know.

    The table's labels are hidden, and revealed only for the rows that a method chooses. For each budget, the output
    shows how good the predictions are, or how well the goal is met, beside rows that are picked at random.

    On a table with very many columns, such as spectra, every method gets the same regularised fit, and the default
    budgets are at most 200.
    """
    from frugalfit.backtest import backtest
    from frugalfit.campaign.labelled_table import read_labelled
    from frugalfit.tables.qualifiers import named_qualifiers
    from frugalfit.tables.reading import read_table
    from frugalfit.tables.roles import Roles

    if plot and (plot.suffix.lower() not in (".png", ".svg", ".pdf") or not plot.parent.is_dir()):
        raise InputError(
            f"Cannot draw to {plot}. Give --plot a name ending in .png, .svg or .pdf, in a folder that exists."
        )
    roles = Roles(target, id_column, drop or (), category or (), number or (), missing, smiles=smiles or (), loss=loss)
    habits = with_codes(habits, na=na)
    cells = read_table(table, roles.names, with_qualifier_columns(habits, named_qualifiers(qualifier or (), target)))
    data = read_labelled(cells, roles, goal or None, spec or [], book)
    say(*data.notes)
    outcomes = backtest(
        data.features,
        data.labels,
        budgets=budget or (),
        methods=method or ("auto", "uniform"),
        trials=trials,
        goal=data.goal,
        model=cast(Any, model),  # `backtest` checks the names of the model and the loss.
        loss=cast(Any, loss),
        p=p,
        link=link,
        features=opt.features_of(degree),
        seed=seed,
    )
    if as_json:
        show_json([outcome.to_record() for outcome in outcomes])
    else:
        _show(outcomes, data.labels, data.goal)
    if plot:
        _draw(outcomes, plot)
    kept: dict[str, Any] = {"target": target, "loss": [loss], "goal": goal, "book": [book], "spec": spec}
    kept |= {"smiles": smiles, "qualifier": qualifier}
    words = [word for name, values in kept.items() for value in values or () if value for word in (f"--{name}", value)]
    next_step("init", "CAMPAIGN", "--pool", "UNLABELLED.csv", *words)


def _show(outcomes: "list[Outcome]", labels: "Floats", goal: "Goal | None") -> None:
    from frugalfit.backtest import sections_of

    for section in sections_of(outcomes, labels, goal):
        show(*section.sentences)
        if section.header:
            show_table(section.header, section.rows)


def _draw(outcomes: "list[Outcome]", path: Path) -> None:
    """Save a picture with a panel for each measure that the backtest has."""
    from matplotlib.figure import Figure

    from frugalfit.plots import plot_backtest
    from frugalfit.plots.learning_curves import backtest_measures

    panels = [key for key in backtest_measures() if any(o.to_record()[key] is not None for o in outcomes)]
    panels = [key for key in panels if key != "median_error" or panels[0] == key] or ["median_error"]
    canvas = Figure(figsize=(5.5 * len(panels), 4), layout="constrained")
    for ax, measure in zip(canvas.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        plot_backtest(outcomes, ax, measure=measure)
    canvas.savefig(path, dpi=150)
    say(f"Drew {path}.")
