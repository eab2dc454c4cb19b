"""The loop's decision on one target, in words."""

import math
from dataclasses import dataclass, replace

from frugalfit.fitting import Model
from frugalfit.fitting.stop import Stop
from frugalfit.fitting.summary import Summary
from frugalfit.loop.decision import Goal, decide
from frugalfit.wording import counted, money, percent, rough

_USUAL_EPSILON = 0.1


@dataclass(frozen=True)
class Advice:
    verdict: str | None
    """A few words to lead with. None if the user set no goal."""
    text: str
    more_labels: int | None
    """None if no number is in sight. With no goal, how many would bring the trend's bound to 10%."""
    price: float | None
    """What each further label should cost, if labels have prices."""

    @classmethod
    def of(cls, goal: Goal, model: Model, summary: Summary, rows_left: int, pending: int, *, is_wide: bool) -> "Advice":
        """`is_wide` says that the labels are too few for the columns to bound the trend."""
        own, on_offer = replace(model, targets=(summary.fit,)), rows_left + pending
        price = decide(replace(goal, epsilon=None, error=None), own, 0, 1).price if goal.prices else None
        if not goal.has_accuracy:
            usual = decide(replace(goal, epsilon=_USUAL_EPSILON), own, 0, on_offer).forecast
            return cls(None, "", None if is_wide else usual, price)
        if is_wide and goal.epsilon is not None:
            note = "With so many columns the trend has no bound, so --epsilon cannot be judged."
            if goal.error is None:
                return cls(
                    "Judge by the error", f"{note} Pass --error with the miss that you could accept.", None, price
                )
            by_error = cls.of(replace(goal, epsilon=None), model, summary, rows_left, pending, is_wide=True)
            return replace(by_error, text=f"{by_error.text} {note}")

        step, aim = decide(goal, own, 0, on_offer), _in_words(goal)
        if step.forecast == 0:
            return cls("Stop", f"Your goal of {aim} is met: you can stop.", 0, price)
        if step.stop == Stop.EXHAUSTED:
            return cls("No rows are left", f"Your goal of {aim} is not met, and every row has been tried.", None, price)
        if step.forecast is None:
            verdict = (
                "Wait for the pending rows" if pending and step.stop != Stop.NOISE else "More labels will not help"
            )
            return cls(verdict, _obstacle(goal, own, summary, on_offer), None, price)
        if goal.error is not None and step.forecast >= on_offer and summary.has_error:
            text = f"To be sure of {aim} may take more rows than the pool has. {_floor(summary)}"
            return cls("The goal is not in sight", text, None, price)
        cost = f", costing about {estimated_cost(step.forecast, price)}" if price else ""
        out = f" ({pending:,} on order already)" if pending else ""
        is_likely = goal.epsilon is None and summary.has_error and summary.error.value <= (goal.error or 0)
        lead = f"Your goal of {aim}" + (" may be met already, but to be sure" if is_likely else "")
        text = f"{lead} should take about {counted(step.forecast, 'more label')}{cost}{out}."
        return cls("Go on", text, step.forecast, price)


def estimated_cost(labels: int, price: float) -> str:
    return money(float(f"{labels * price:.2g}"))


def _in_words(goal: Goal) -> str:
    error = None if goal.error is None else f"an error below {goal.error:g}"
    bound = None if goal.epsilon is None else f"a trend within {percent(goal.epsilon)} of its best fit"
    return " and ".join(filter(None, [error, bound]))


def _obstacle(goal: Goal, model: Model, summary: Summary, on_offer: int) -> str:
    if goal.error is not None and decide(replace(goal, epsilon=None), model, 0, on_offer).stop == Stop.NOISE:
        cause = "The labels' noise" + (", with what a linear model cannot follow," if model.kind == "linear" else "")
        return f"{cause} is above your goal of an error below {goal.error:g}. {_floor(summary)}"
    return f"More labels from the other rows cannot show that your goal of {_in_words(goal)} is met."


def _floor(summary: Summary) -> str:
    floor = summary.fit.error.noise_floor(summary.confidence).value if summary.fit.error else math.nan
    return f"With ever more labels, the error should level off near {rough(floor)}."
