"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from frugalfit.errors import InputError
from frugalfit.tables.habits import DateOrder, Decimal, Missing

if TYPE_CHECKING:
    from frugalfit.campaign import Campaign

CampaignFile = Annotated[Path, Argument(metavar="CAMPAIGN", help="The file that init made.")]
Out = Annotated[Path | None, Option("--out", metavar="FILE", help="Write a new .csv, .tsv or .xlsx file.")]
Confidence = Annotated[float, Option("--confidence", help="How sure the bound should be.")]
ErrorGoals = Annotated[
    list[str] | None,
    Option(
        "--error",
        metavar="[NAME=]E",
        help="A goal: the miss that you could accept, in the target's units. With NAME, repeatable.",
    ),
]
Margin = Annotated[
    str | None,
    Option("--margin", metavar="M", help="A goal for a total's limits (500), a mean's (mean:0.05) or a share's (10%)."),
]
Goal = Annotated[
    list[str] | None,
    Option(
        "--goal",
        metavar="GOAL",
        help='What the labels are for: predict, total, spec, share, "maximize NAME", "minimize NAME" or '
        '"match NAME=VALUE". Repeat the last three to trade them off.',
    ),
]
Specs = Annotated[
    list[str] | None, Option("--spec", metavar="LIMIT", help='What a row should meet: "strength >= 40". Repeatable.')
]
Book = Annotated[str | None, Option("--book", metavar="COL", help="For an audit, the column of recorded values.")]
Ranges = Annotated[
    list[str] | None,
    Option("--range", metavar="[NAME=]LOW:HIGH", help="What no label can pass. With NAME, repeatable."),
]
Factors = Annotated[
    Path | None,
    Option("--factors", metavar="TABLE", help="Ranges to search within: name, low, high, step, levels and so on."),
]
Mixtures = Annotated[
    list[str] | None, Option("--mixture", metavar="SUM", help='Factors with a total: "a+b+c=100". Repeatable.')
]
Rules = Annotated[
    list[str] | None, Option("--where", metavar="RULE", help='A linear constraint: "a <= 0.6 * b". Repeatable.')
]
Correlations = Annotated[
    list[str] | None,
    Option("--correlation", metavar="PAIR", help='Two factors that vary together: "load, wind = 0.6". Repeatable.'),
]
Formulas = Annotated[
    list[str] | None,
    Option("--define", metavar="FORMULA", help='A known column: "price = 2 * a + b". Repeatable.'),
]

Id = Annotated[str | None, Option("--id", metavar="COL", help="The column that names the rows.")]
Drop = Annotated[list[str] | None, Option("--drop", metavar="COL", help="A column that is no feature. Repeatable.")]
Category = Annotated[
    list[str] | None, Option("--category", metavar="COL", help="Read as categories, as they are spelt. Repeatable.")
]
Number = Annotated[
    list[str] | None, Option("--number", metavar="COL", help="Read as numbers, all of them real. Repeatable.")
]
Smiles = Annotated[list[str] | None, Option("--smiles", metavar="COL", help="Molecules, as SMILES. Repeatable.")]
Na = Annotated[
    list[str] | None, Option("--na", metavar="CODE", help="A code for an empty cell, as in --na=-999. Repeatable.")
]
Qualifier = Annotated[
    list[str] | None,
    Option("--qualifier", metavar="[TARGET=]COL", help="A column of <, = and > beside the results. Repeatable."),
]
Gaps = Annotated[
    Missing,
    Option("--missing", help="For empty feature cells. Unless dropped, one among categories is the level (missing)."),
]

DecimalMark = Annotated[Decimal | None, Option("--decimal", help="The decimal mark, where 1,234 is unclear.")]
Dates = Annotated[DateOrder | None, Option("--dates", help="The order of dates, where 01/02/2026 is unclear.")]
TextEncoding = Annotated[str | None, Option("--encoding", metavar="NAME", help="The text encoding, such as cp1251.")]
Sheet = Annotated[str | None, Option("--sheet", metavar="NAME", help="Which sheet of a workbook to read.")]
Lines = Annotated[
    str | None, Option("--lines", metavar="LINES", help="The header and the data, by the file's own numbers: 1,4-27.")
]

Loss = Annotated[str | None, Option("--loss", metavar="NAME", help="logistic for yes or no, or poisson for counts.")]
Power = Annotated[
    float | None, Option("--p", help="The loss is the sum of |error|^p: 2 is least squares, 1 resists outliers.")
]
LINK_HELP = (
    "auto to learn it, or identity, relu, leaky_relu, softplus, sigmoid, tanh or clip; with a range, sigmoid:0:100."
)
DEGREE_HELP = "Fit a polynomial of this degree in the features."
LinkName = Annotated[str, Option("--link", metavar="NAME", help=LINK_HELP)]
Degree = Annotated[int, Option("--degree", min=1, help=DEGREE_HELP)]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def error_goal(given: list[str] | None) -> Any:
    """Parse the values of --error into one goal for every target, or a mapping by target name."""
    goals: dict[str, float | str] = {}
    for text in given or ():
        name, _, number = map(str.strip, text.rpartition("="))
        if goals and (not name or name in goals or "" in goals):
            raise InputError("--error gives a target two goals. Give it once, or once for each target as NAME=E.")
        try:
            # Only the campaign knows whether a percentage suits the target.
            goals[name] = number if number.endswith("%") else float(number)
        except ValueError:
            raise InputError(f"--error {text!r} has no number. Write it as 0.5, or as NAME=0.5.") from None
    return goals.get("", goals or None)


def goal_words(error: list[str] | None, epsilon: float | None, margin: str | None = None) -> list[str]:
    """Return the arguments that would set these goals again, for the command that is advised next."""
    words = [word for text in error or () for word in ("--error", text)] + (["--margin", margin] if margin else [])
    return words if epsilon is None else [*words, "--epsilon", f"{epsilon:g}"]


def features_of(degree: int) -> Any:
    """Return the polynomial features of this degree, or None for the columns as they are."""
    from frugalfit.features import Polynomial

    return Polynomial(degree) if degree > 1 else None


def open_campaign(path: Path) -> "Campaign":
    """Open a campaign. The import is slow, so it waits until a command needs it."""
    from frugalfit.campaign import Campaign

    return Campaign(path)
