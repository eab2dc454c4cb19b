"""Commands for trying frugalfit where the labels are already known."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from frugalfit.cli import options as opt
from frugalfit.cli.output import next_step, say, show, show_table
from frugalfit.errors import InputError
from frugalfit.tables.habits import Habits, Missing

if TYPE_CHECKING:
    from frugalfit.backtest import Outcome


def demo() -> None:
    """See in a few seconds what choosing the rows saves."""
    from frugalfit.backtest import backtest
    from frugalfit.datasets import oscillator

    simulator = oscillator(2000)
    show(
        "A simulation: the peak swing of a driven spring, for 2,000 settings of stiffness and frequency.",
        "The model is a cubic polynomial. We hide the results, pay for a few, and compare the fit with",
        "the one that all 2,000 give. 'auto' chooses the rows; 'uniform' takes them at random.",
    )
    labels = simulator.simulate(simulator.X)
    _show_outcomes(backtest(simulator.X, labels, budgets=[20, 40, 80], trials=9, features=opt.features_of(3)))
    show("A smooth simulator is the best case. On real, noisy tables the gain is usually 2 to 6 times.")
    show("To try your own fully labelled table:", "  frugalfit backtest TABLE.csv --target COLUMN")


def backtest(
    table: Annotated[Path, Argument(help="A fully labelled table: CSV, TSV, xlsx or Parquet.")],
    target: Annotated[str, Option(metavar="COL", help="The column of labels.")],
    id_column: opt.Id = None,
    drop: opt.Drop = None,
    budget: Annotated[list[int] | None, Option(metavar="N", help="Labels to spend. Repeatable.")] = None,
    method: Annotated[list[str] | None, Option(metavar="NAME", help="Repeatable. By default auto and uniform.")] = None,
    trials: Annotated[int, Option(help="Runs for each method and budget.")] = 20,
    seed: Annotated[int, Option(min=0, help="Seeds the runs.")] = 0,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the curves to a .png, .svg or .pdf.")] = None,
    as_json: opt.Json = False,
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
    """Hide a table's labels, and show how close each budget gets to the all-label fit."""
    from frugalfit.backtest import backtest
    from frugalfit.tables.dataset import Roles, read_dataset
    from frugalfit.tables.reading import read_table

    if plot and (plot.suffix.lower() not in (".png", ".svg", ".pdf") or not plot.parent.is_dir()):
        raise InputError(
            f"Cannot draw to {plot}. Give --plot a name ending in .png, .svg or .pdf, in a folder that exists."
        )
    roles = Roles([target], id_column, drop or (), category or (), number or (), missing)
    cells = read_table(table, roles.names, Habits(decimal, dates, encoding, sheet))
    column = cells.require(target)
    data = read_dataset(cells, roles)
    say(*data.notes)
    labels = data.labels[target].fill_nan(None)
    if missing != Missing.DROP:
        data.table.refuse_cell(column, labels.is_null(), "is no label. A backtest needs them all: pass --missing drop.")
    outcomes = backtest(
        data.features.filter(labels.is_not_null()),
        labels.drop_nulls().to_numpy(),
        budgets=budget or (),
        methods=method or ("auto", "uniform"),
        trials=trials,
        p=p,
        link=link,
        features=opt.features_of(degree),
        seed=seed,
    )
    if as_json:
        print(json.dumps([asdict(outcome) for outcome in outcomes], indent=2))
    else:
        _show_outcomes(outcomes)
    if plot:
        _draw(outcomes, plot)
    next_step("init", "CAMPAIGN", "--pool", "UNLABELLED.csv", "--target", target)


def _show_outcomes(outcomes: "list[Outcome]") -> None:
    from frugalfit.wording import percent

    random = {outcome.budget: outcome.median_excess for outcome in outcomes if outcome.method == "uniform"}

    def gain(outcome: "Outcome") -> str:
        compared = outcome.method != "uniform" and outcome.budget in random and outcome.median_excess > 1e-9
        return f"{random[outcome.budget] / outcome.median_excess:.1f} times" if compared else ""

    show_table(
        ["method", "labels", "median excess", "9 runs in 10 under", "gain over uniform"],
        ([o.method, str(o.budget), percent(o.median_excess), percent(o.excess_90), gain(o)] for o in outcomes),
    )
    show("Excess is how far the loss over the whole table lies above the all-label fit's.")


def _draw(outcomes: "list[Outcome]", path: Path) -> None:
    from matplotlib.figure import Figure

    from frugalfit.plots import plot_backtest

    figure = Figure(figsize=(6, 4), layout="constrained")
    plot_backtest(outcomes, figure.subplots())
    figure.savefig(path, dpi=150)
    say(f"Drew {path}.")
