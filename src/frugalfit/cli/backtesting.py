"""Commands for trying frugalfit where the labels are already known."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from frugalfit.cli import options as opt
from frugalfit.cli.output import next_step, say, show, show_table
from frugalfit.errors import InputError
from frugalfit.tables.habits import Habits, Missing, with_codes
from frugalfit.wording import percent, rough

if TYPE_CHECKING:
    from frugalfit.arrays import Floats
    from frugalfit.backtest import Outcome


def demo() -> None:
    """See in a few seconds what choosing the rows saves."""
    from frugalfit.backtest import backtest
    from frugalfit.datasets import oscillator

    simulator = oscillator(2000)
    show(
        "A simulation: the peak swing of a driven spring, for 2,000 settings of stiffness and frequency.",
        "We hide the results, pay for a few, and predict the rest with the flexible model. The trend is a cubic.",
        "'auto' chooses the rows; 'uniform' takes them at random.",
    )
    labels, cubic = simulator.simulate(simulator.X), opt.features_of(3)
    _show_outcomes(backtest(simulator.X, labels, budgets=[40], trials=5, model="flexible", features=cubic), labels)
    show("", "A smooth simulator is the best case. On real, noisy tables the gains are smaller.")
    show("To try your own fully labelled table:", "  frugalfit backtest TABLE.csv --target COLUMN")


def backtest(
    table: Annotated[Path, Argument(help="A fully labelled table: CSV, TSV, xlsx, JSON or Parquet.")],
    target: Annotated[str, Option(metavar="COL", help="The column of labels.")],
    id_column: opt.Id = None,
    drop: opt.Drop = None,
    budget: Annotated[list[int] | None, Option(metavar="N", help="Labels to spend. Repeatable.")] = None,
    method: Annotated[list[str] | None, Option(metavar="NAME", help="Repeatable. By default auto and uniform.")] = None,
    trials: Annotated[int, Option(help="Runs for each method and budget.")] = 20,
    seed: Annotated[int, Option(min=0, help="Seeds the runs.")] = 0,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the curves to a .png, .svg or .pdf.")] = None,
    as_json: opt.Json = False,
    model: Annotated[str, Option(metavar="NAME", help="What predicts: linear or flexible.")] = "linear",
    loss: Annotated[str | None, Option(metavar="NAME", help="logistic for yes or no, or poisson for counts.")] = None,
    p: Annotated[float | None, Option("--p", help=opt.P_HELP)] = None,
    link: opt.LinkName = "identity",
    degree: opt.Degree = 1,
    category: opt.Category = None,
    number: opt.Number = None,
    missing: opt.Gaps = Missing.REFUSE,
    na: opt.Na = None,
    decimal: opt.DecimalMark = None,
    dates: opt.Dates = None,
    encoding: opt.TextEncoding = None,
    sheet: opt.Sheet = None,
    lines: opt.Lines = None,
) -> None:
    """Hide a table's labels, and show how well each budget predicts them, and how near it gets to the all-label fit."""
    from frugalfit.backtest import backtest
    from frugalfit.tables.dataset import Roles, read_dataset
    from frugalfit.tables.reading import read_table

    if plot and (plot.suffix.lower() not in (".png", ".svg", ".pdf") or not plot.parent.is_dir()):
        raise InputError(
            f"Cannot draw to {plot}. Give --plot a name ending in .png, .svg or .pdf, in a folder that exists."
        )
    roles = Roles([target], id_column, drop or (), category or (), number or (), missing, loss=loss)
    cells = read_table(table, roles.names, with_codes(Habits(decimal, dates, encoding, sheet, lines=lines), na=na))
    column = cells.require(target)
    data = read_dataset(cells, roles)
    say(*data.notes)
    labels = data.labels[target].fill_nan(None)
    if missing != Missing.DROP:
        data.table.refuse_cell(column, labels.is_null(), "is no label. A backtest needs them all: pass --missing drop.")
    known = labels.drop_nulls().to_numpy()
    outcomes = backtest(
        data.features.filter(labels.is_not_null()),
        known,
        budgets=budget or (),
        methods=method or ("auto", "uniform"),
        trials=trials,
        model=model,
        loss=loss,
        p=p,
        link=link,
        features=opt.features_of(degree),
        seed=seed,
    )
    if as_json:
        print(json.dumps([asdict(outcome) for outcome in outcomes], indent=2))
    else:
        _show_outcomes(outcomes, known)
    if plot:
        _draw(outcomes, plot)
    next_step("init", "CAMPAIGN", "--pool", "UNLABELLED.csv", "--target", target, *(["--loss", loss] if loss else []))


def _show_outcomes(outcomes: "list[Outcome]", labels: "Floats") -> None:
    if errors := {(o.method, o.budget): (o.median_error, o.error_90) for o in outcomes if o.median_error is not None}:
        show(
            "",
            "How good are the predictions? The error is the typical miss (root mean square) on the unlabelled rows.",
            f"Guessing the average for every row would miss by {rough(labels.std())}.",
        )
        _compare("error", errors, rough)
    if excess := {
        (o.method, o.budget): (o.median_excess, o.excess_90) for o in outcomes if o.median_excess is not None
    }:
        show(
            "How close is the trend? The excess is how far its loss over the whole table lies above the all-label fit's."
        )
        _compare("excess", excess, percent)
    else:
        show("There is no excess to show: with so many columns for the rows, a fit to all labels passes through each.")


def _compare(measure: str, found: dict[tuple[str, int], Any], as_text: Callable[[float], str]) -> None:
    """`found` has the median and the 90th percentile, by method and budget."""
    rows = []
    for (method, budget), (median, high) in found.items():
        random = found.get(("uniform", budget)) if method != "uniform" else None
        gain = random[0] / median if random and min(median, random[0]) > 1e-9 else None
        times = f"{gain:,.{2 if gain < 2 else 1}f} times" if gain else ""
        rows.append([method, str(budget), as_text(median), as_text(high), times])
    show_table(["method", "labels", f"median {measure}", "9 runs in 10 under", "gain over uniform"], rows)


def _draw(outcomes: "list[Outcome]", path: Path) -> None:
    from matplotlib.figure import Figure

    from frugalfit.plots import plot_backtest

    has_error, has_excess = (
        any(getattr(o, key) is not None for o in outcomes) for key in ("median_error", "median_excess")
    )
    panels = [True] * has_error + [False] * (has_excess or not has_error)
    figure = Figure(figsize=(5.5 * len(panels), 4), layout="constrained")
    for ax, error in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        plot_backtest(outcomes, ax, error=error)
    figure.savefig(path, dpi=150)
    say(f"Drew {path}.")
