"""Options that several commands share."""

from collections.abc import Callable, Collection, Mapping
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from frugalfit.errors import InputError
from frugalfit.tables.habits import DateOrder, Decimal, Habits, Missing

if TYPE_CHECKING:
    from frugalfit.campaign import Campaign

CampaignFile = Annotated[Path, Argument(metavar="CAMPAIGN", help="The campaign's file, which init made.")]
Out = Annotated[
    Path | None,
    Option(
        "--out",
        metavar="FILE",
        help="Write the table to a new .csv, .tsv or .xlsx file, in place of printing it as CSV. "
        "An existing file is never replaced.",
    ),
]
Confidence = Annotated[
    float,
    Option(
        "--confidence", metavar="LEVEL", help="How sure the intervals and the advice to stop should be. 0.9 means 90%."
    ),
]
ErrorGoals = Annotated[
    list[str] | None,
    Option(
        "--error",
        metavar="[NAME=]E",
        help="The typical error of a prediction (root mean square) at which you would stop, in the target's units. "
        "If the results are percentages, write E as 5%. "
        "E alone applies to every target, or give NAME=E once for each.",
    ),
]
TrendGoal = Annotated[
    float | None,
    Option(
        "--epsilon",
        metavar="E",
        help="How settled the fitted formula (the trend) must be before you stop. 0.1 means that labelling every row "
        "could improve its fit by at most 10%.",
    ),
]
Margin = Annotated[
    str | None,
    Option(
        "--margin",
        metavar="M",
        help="How precise the answer must be before you stop: 500 for a total known to within 500, mean:0.05 for a mean "
        "known to within 0.05, or 10% for a share known to within a tenth of its size.",
    ),
]
Goal = Annotated[
    list[str] | None,
    Option(
        "--goal",
        metavar="GOAL",
        help="What you want to learn: predict (a value for every row), total (the pool's total and mean), spec (which "
        'rows meet --spec), share (what share of the rows meets --spec), "maximize NAME", "minimize NAME" or '
        '"match NAME=VALUE". With one target, its NAME may be left out. '
        "To trade two to four goals off against each other, repeat --goal with maximize, minimize or match.",
    ),
]
Specs = Annotated[
    list[str] | None,
    Option(
        "--spec",
        metavar="LIMIT",
        help='A specification that a good row meets, such as "strength >= 40". It may name a target or a known column. '
        "Repeatable.",
    ),
]
Book = Annotated[
    str | None,
    Option("--book", metavar="COL", help="For an audit, the column of recorded (book) values that the labels check."),
]
Ranges = Annotated[
    list[str] | None,
    Option(
        "--range",
        metavar="[NAME=]LOW:HIGH",
        help="The lowest and highest values that the target can take, such as 0:100 for a yield, or 0: if it has no "
        "upper end. Predictions then stay within them, and a result outside them is refused. "
        "With several targets, give NAME=LOW:HIGH for each.",
    ),
]
Factors = Annotated[
    Path | None,
    Option(
        "--factors",
        metavar="TABLE",
        help="A table of the settings that you can vary (factors), in place of --pool. "
        "It has a row for each factor, with the columns name, low, high and step, or levels for a list of choices.",
    ),
]
Mixtures = Annotated[
    list[str] | None,
    Option(
        "--mixture", metavar="SUM", help='Factors that must add up to a total, such as "a + b + c = 100". Repeatable.'
    ),
]
Rules = Annotated[
    list[str] | None,
    Option(
        "--where", metavar="RULE", help='A linear rule that every row must obey, such as "a <= 0.6 * b". Repeatable.'
    ),
]
Correlations = Annotated[
    list[str] | None,
    Option(
        "--correlation",
        metavar="PAIR",
        help='Two factors that vary together, with their correlation, such as "load, wind = 0.6". Repeatable.',
    ),
]
Formulas = Annotated[
    list[str] | None,
    Option(
        "--define",
        metavar="FORMULA",
        help='Add a column that is calculated from the others, such as "price = 2 * a + b". Repeatable.',
    ),
]

Id = Annotated[str | None, Option("--id", metavar="COL", help="The column that holds each row's ID.")]
Drop = Annotated[list[str] | None, Option("--drop", metavar="COL", help="Ignore this column. Repeatable.")]
Category = Annotated[
    list[str] | None,
    Option(
        "--category",
        metavar="COL",
        help="Treat this column as categories, exactly as they are spelt, even if they look like numbers. Repeatable.",
    ),
]
Number = Annotated[
    list[str] | None,
    Option(
        "--number",
        metavar="COL",
        help="Treat this column as numbers, and accept values that look suspect, such as -999. Repeatable.",
    ),
]
Smiles = Annotated[
    list[str] | None, Option("--smiles", metavar="COL", help="A column of molecules, written as SMILES. Repeatable.")
]
Na = Annotated[
    list[str] | None,
    Option(
        "--na", metavar="CODE", help="A value that marks an empty cell, as in --na=-999 or --na=PENDING. Repeatable."
    ),
]
Qualifier = Annotated[
    list[str] | None,
    Option(
        "--qualifier",
        metavar="[TARGET=]COL",
        help="A column of <, = and > that says which results are only limits. Repeatable.",
    ),
]
Gaps = Annotated[
    Missing,
    Option(
        "--missing",
        metavar="|".join(Missing),
        help="What to do with an empty cell among the features: refuse the file, drop the row, or fill in the column's "
        "median. In a column of categories, an empty cell becomes the category (missing), unless its row is dropped.",
    ),
]

DecimalMark = Annotated[
    Decimal | None,
    Option(
        "--decimal",
        metavar="|".join(Decimal),
        help="The file's decimal mark. It is needed only where 1,234 could be read both ways.",
    ),
]
Dates = Annotated[
    DateOrder | None,
    Option(
        "--dates",
        metavar="|".join(DateOrder),
        help="How the file writes dates. It is needed only where 01/02/2026 could be read both ways.",
    ),
]
TextEncoding = Annotated[str | None, Option("--encoding", metavar="NAME", help="The text encoding, such as cp1251.")]
Sheet = Annotated[str | None, Option("--sheet", metavar="NAME", help="Which sheet of a workbook to read.")]
Lines = Annotated[
    str | None,
    Option(
        "--lines",
        metavar="LINES",
        help="Which lines hold the table, if the file has other things too. "
        "1,4-27 means a header on line 1 and data on lines 4 to 27.",
    ),
]

Loss = Annotated[
    str | None,
    Option(
        "--loss",
        metavar="NAME",
        help="For results that are not measurements: logistic for yes or no, or poisson for counts.",
    ),
]
Power = Annotated[
    float | None,
    Option(
        "--p",
        metavar="P",
        help="Fit the formula by minimising the sum of |error|^p. The usual 2 is least squares, and 1 resists outliers.",
    ),
]
LINK_HELP = (
    "A curve that the formula passes through, for results that level off: identity (no curve), relu, leaky_relu, "
    "softplus, sigmoid, tanh or clip. Give its range as in sigmoid:0:100, or pass auto to learn the curve."
)
DEGREE_HELP = "Make the formula a polynomial of this degree. 2 adds the squares and the products of the features."
LinkName = Annotated[str, Option("--link", metavar="NAME", help=LINK_HELP)]
Degree = Annotated[int, Option("--degree", min=1, metavar="N", help=DEGREE_HELP)]
Json = Annotated[bool, Option("--json", help="Print the answer as JSON, for a program to read.")]


def with_habits(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that say how its file was saved. It receives them together, as `habits`."""
    kinds = {"decimal": DecimalMark, "dates": Dates, "encoding": TextEncoding, "sheet": Sheet, "lines": Lines}

    @wraps(function)
    def run(**arguments: Any) -> None:
        habits = Habits(**{name: arguments.pop(name) for name in kinds})
        function(**arguments, habits=habits)

    # Typer makes the options from the function's signature and annotations.
    own = [each for each in signature(function).parameters.values() if each.name != "habits"]
    added = [Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind) for name, kind in kinds.items()]
    vars(run)["__signature__"] = signature(function).replace(parameters=[*own, *added])
    run.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
    return run


def given(arguments: Mapping[str, Any], *, but: Collection[str]) -> dict[str, Any]:
    """Return the options that have a value, to pass on to the method of `Campaign` that has keywords of the same names.

    `arguments` are a command's `locals()` on its first line, and `but` names those that the method does not take.
    """
    return {name: value for name, value in arguments.items() if name not in but and value not in (None, [])}


def error_goal(texts: list[str] | None) -> Any:
    """Parse the values of --error into one goal for every target, or a mapping by target name."""
    goals: dict[str, float | str] = {}
    for text in texts or ():
        name, _, number = map(str.strip, text.rpartition("="))
        if goals and (not name or name in goals or "" in goals):
            raise InputError("--error gives a target two values. Give it once, or once for each target as NAME=E.")
        try:
            # Only the campaign knows whether a percentage suits the target.
            goals[name] = number if number.endswith("%") else float(number)
        except ValueError:
            raise InputError(f"--error {text!r} has no number. Write it as 0.5, or as NAME=0.5.") from None
    return goals.get("", goals or None)


def stopping_words(error: list[str] | None, epsilon: float | None, margin: str | None, confidence: float) -> list[str]:
    """Return the arguments that would ask the same again of the command that is advised next."""
    words = [word for text in error or () for word in ("--error", text)]
    if margin:
        words += ["--margin", margin]
    if epsilon is not None:
        words += ["--epsilon", f"{epsilon:g}"]
    if confidence != 0.9:
        words += ["--confidence", f"{confidence:g}"]
    return words


def features_of(degree: int) -> Any:
    """Return the polynomial features of this degree, or None for the columns as they are."""
    from frugalfit.features import Polynomial

    return Polynomial(degree) if degree > 1 else None


def open_campaign(path: Path) -> "Campaign":
    """Open a campaign. The import is slow, so it waits until a command needs it."""
    from frugalfit.campaign import Campaign

    return Campaign(path)
