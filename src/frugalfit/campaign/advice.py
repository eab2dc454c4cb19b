"""The plan's decision on one target, in words."""

from dataclasses import dataclass, replace

from frugalfit.api.model import Model
from frugalfit.api.plan import Plan
from frugalfit.fitting.summary import CAUSES, Summary
from frugalfit.fronts import command, option, worded
from frugalfit.goals.stopping import EpsilonRule, ErrorRule, Stop, StoppingRule
from frugalfit.inference.uncertainty import Reason, unseen_share
from frugalfit.sampling import CandidateSet
from frugalfit.wording import counted, money, percent, rough

# If the user sets no goal, the forecast of labels is for this bound on the trend.
_USUAL_EPSILON = 0.1


@dataclass(frozen=True)
class Advice:
    """Whether to go on labelling one target, and why."""

    verdict: str | None
    """A few words to lead with, or None if the user set no goal."""
    text: str
    more_labels: int | None
    """How many more labels the goal needs, or None if no number is in sight. With no goal, it is for a bound of 10%."""
    price: float | None
    """What each further label should cost, if labels have prices."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", worded(self.text))

    @classmethod
    def of(
        cls,
        plan: Plan,
        model: Model,
        k: int,
        summary: Summary,
        candidates: CandidateSet,
        pending: int,
        is_doubted: bool,
    ) -> "Advice":
        """Advise on target k. The rows that are `pending` count among the candidates, since their labels are to come."""
        price, error = plan.price_per_label(model) if plan.prices else None, plan.rule(ErrorRule)
        is_wide = plan.profile.is_wide(summary.labels) and not summary.fit.uncertainty.is_known
        limit = error and error.limit(k)

        def advice(verdict: str | None, text: str, more_labels: int | None = None) -> Advice:
            return cls(verdict, text, more_labels, price)

        def forecast_by(rule: StoppingRule) -> int | None:
            return replace(plan, rules=(rule,)).decide(model, 0, candidates, targets=[k]).forecast

        if not (aim := plan.conditions(k)):
            return advice(None, "", None if is_wide else forecast_by(EpsilonRule(_USUAL_EPSILON)))
        if not summary.labels:
            verdict = "Wait for the pending rows" if pending else "Go on"
            return advice(verdict, f"Your goal of {aim} cannot be judged until this target has labels.")
        if is_wide and plan.rule(EpsilonRule):
            note = (
                "With so many columns, the labels cannot show how settled the trend's coefficients are, so "
                f"{option('epsilon')} cannot be judged."
            )
            if not (error and limit):
                remedy = f"Pass {option('error')} with the largest typical error that you could accept."
                return advice("Judge by the error", f"{note} {remedy}")
            by_error = cls.of(replace(plan, rules=(error,)), model, k, summary, candidates, pending, is_doubted)
            return replace(by_error, text=f"{by_error.text} {note}")

        step = plan.decide(model, 0, candidates, [k] if is_doubted else [], [k])
        if step.forecast == 0:
            return advice("Stop", f"Your goal of {aim} is met: you can stop.{_unseen(summary)}", 0)
        if is_doubted:
            return advice("Check a label first", f"Your goal of {aim} cannot be judged while a label is in doubt.")
        if step.stop == Stop.EXHAUSTED:
            return advice("No rows are left", f"Your goal of {aim} is not met, and every row has been tried.")
        if step.stop == Stop.NOISE:
            curves = ", together with the curves that a linear model cannot follow," if model.kind == "linear" else ""
            text = f"The labels' noise{curves} is above your goal of {aim}.{_floor(summary, candidates)}"
            return advice("More labels will not help", text)
        if summary.reason == Reason.CENSORED and (step.forecast is None or (limit and _limits_prevent(summary, limit))):
            text = (
                f"Your goal of {aim} cannot be shown to be met: {CAUSES[Reason.CENSORED]}. "
                "Measure those rows another way."
            )
            if not plan.rule(EpsilonRule):
                text += (
                    " Or, if the target has a lowest or highest possible value, such as 0, state it with "
                    f"{command('configure', range=None)}."
                )
            return advice("Some labels are only limits", text)
        if step.forecast is None:
            verdict = "Wait for the pending rows" if pending else "More labels will not help"
            return advice(verdict, f"More labels from the other rows cannot show that your goal of {aim} is met.")
        # The step's forecast is for the rule that needs the most, which may not be the error's.
        needs_every_row = limit and summary.has_error and step.forecast >= candidates.count
        if error and needs_every_row and (forecast_by(error) or 0) >= candidates.count:
            # `run` does not give up on so few labels either, since their forecast is too rough.
            if (lacking := min(plan.least_labels - summary.labels, candidates.count)) > 0:
                text = (
                    f"The labels are too few to show whether your goal of {aim} is within reach. "
                    f"Making sure of it takes at least {counted(lacking, 'more label')}, and may take far more."
                )
                return advice("Too early to say", text, lacking)
            text = (
                f"Making sure of {aim} may take more rows than the pool has, to judge by the labels so far."
                f"{_floor(summary, candidates)}"
            )
            return advice("The goal is not in sight", text)

        cost = f", costing about {estimated_cost(step.forecast, price)}" if price else ""
        out = f" ({pending:,} on order already)" if pending else ""
        is_alone = not any(rule.describe(k) for rule in plan.rules if rule is not error)
        is_likely = limit and is_alone and summary.has_error and summary.error.value <= limit
        lead = f"Your goal of {aim}" + (" may be met already, but making sure of it" if is_likely else "")
        text = f"{lead} should take about {counted(step.forecast, 'more label')}{cost}{out}."
        return advice("Go on", text, step.forecast)


def estimated_cost(labels: int, price: float) -> str:
    """Write the cost of so many labels with two significant digits, since it is only a forecast."""
    return money(float(f"{labels * price:.2g}"))


def _limits_prevent(summary: Summary, goal: float) -> bool:
    """Return whether labels beyond a limit keep the error's high limit above the goal, however many more are bought."""
    error = summary.fit.error
    return summary.has_error and error is not None and not error.unknown < goal


def _unseen(summary: Summary) -> str:
    """Write a sentence on the share of the pool that could hide exceptions, or nothing if there is none."""
    found = summary.fit.uncertainty
    share = unseen_share(found.drawn, found.on_offer, summary.confidence)
    if not share > 0:
        return ""
    return f" A small group of rows that behave differently could have been missed: up to {percent(share)} of the pool."


def _floor(summary: Summary, candidates: CandidateSet) -> str:
    """Write a sentence on the least error that labelling could reach, or nothing if that is negligible."""
    least = summary.fit.least_error(summary.confidence, candidates.count)
    if summary.is_exact or not least > summary.error.value / 10:
        return ""
    return f" Even with every row labelled, the error should not fall below {rough(least)}."
