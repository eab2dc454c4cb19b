"""A backtest's outcomes as sentences and tables of text, which any front can lay out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from frugalfit.arrays import Floats
from frugalfit.backtest.outcome import STRAIGHT_ERROR, Outcome
from frugalfit.goals import Goal
from frugalfit.goals.scoring import Measure
from frugalfit.wording import percent, rough


@dataclass(frozen=True)
class Section:
    """Some sentences, and the table that they introduce. A section with no header has no table."""

    sentences: Sequence[str]
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()


def sections_of(outcomes: Sequence[Outcome], labels: Floats, goal: Goal | None) -> list[Section]:
    """Show a goal's own scores, or with no goal, how good the predictions and the trend were."""
    if goal:
        return [_scores(goal.describe_backtest(labels.reshape(len(labels), -1)), outcomes, goal.measures)]
    sections = []
    if any(outcome.median_error is not None for outcome in outcomes):
        sentences = [
            "How good are the predictions? The error is the typical miss (root mean square) on the unlabelled rows.",
            f"Guessing the average for every row would miss by {rough(labels.std())}.",
        ]
        sections.append(_comparison(sentences, outcomes, "error", rough))
    if linked := [outcome for outcome in outcomes if STRAIGHT_ERROR.key in outcome.scores]:
        sentences = [
            (
                "Does it help to learn a curve (the link) between the formula and the labels? "
                "It does where the median error is lower with the link than without."
            )
        ]
        sections.append(_scores(sentences, linked, [Measure("median_error", "with the link", rough), STRAIGHT_ERROR]))
    if all(outcome.median_excess is None for outcome in outcomes):
        text = (
            "The trend is not scored. The table has so many columns that a formula can fit every label exactly, so "
            "there is no best fit to compare with."
        )
        return [*sections, Section([text])]
    text = (
        "How close is the trend, which is the fitted formula, to the one that all the labels would give? "
        "An excess of 10% means that its loss (usually the sum of squared misses) over the whole table is 10% higher."
    )
    return [*sections, _comparison([text], outcomes, "excess", percent)]


def _scores(sentences: Sequence[str], outcomes: Sequence[Outcome], measures: Sequence[Measure]) -> Section:
    rows = []
    for outcome in outcomes:
        record = outcome.to_record()
        cells = ("-" if record[each.key] is None else each.in_words(record[each.key]) for each in measures)
        rows.append([outcome.method, str(outcome.budget), *cells])
    return Section(sentences, ["method", "labels", *(measure.heading for measure in measures)], rows)


def _comparison(
    sentences: Sequence[str], outcomes: Sequence[Outcome], name: str, in_words: Callable[[float], str]
) -> Section:
    """Tabulate the median and the 90th percentile of the error or the excess, with the gain over random rows."""
    records = {(outcome.method, outcome.budget): outcome.to_record() for outcome in outcomes}
    medians = {key: record[f"median_{name}"] for key, record in records.items() if record[f"median_{name}"] is not None}
    rows = []
    for (method, budget), median in medians.items():
        random = medians.get(("uniform", budget), 0) if method != "uniform" else 0
        gain = random / median if min(median, random) > 1e-9 else None
        times = f"{gain:,.{2 if gain < 2 else 1}f} times" if gain else ""
        rows.append([method, str(budget), in_words(median), in_words(records[method, budget][f"{name}_90"]), times])
    return Section(sentences, ["method", "labels", f"median {name}", "9 runs in 10 under", "gain over uniform"], rows)
