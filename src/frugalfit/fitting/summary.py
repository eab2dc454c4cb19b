"""One target's results, with the sentences that explain them."""

import html
import math
from dataclasses import dataclass

import numpy as np

from frugalfit.arguments import check_epsilon, check_probability
from frugalfit.arrays import Floats
from frugalfit.fitting.target import TargetFit
from frugalfit.inference.uncertainty import Reason
from frugalfit.wording import counted, figure, percent

# A model that explains less than this share of the labels' variation is called poor.
_POOR = 0.5

_EXPLANATIONS = {
    Reason.ALL_LABELS: "Every row is labelled, so this is the all-label model.",
    Reason.NEW_ROWS: "There is no bound yet: the rows that were added are unlike the rest, and need labels of their own.",
    Reason.FAILURES_SUSPECT: (
        "There is no bound yet: the rows that failed or are still out tend to be those expected to be unusually high "
        "or low. That may be chance, which more labels will show."
    ),
    Reason.FAILURES_INFORMATIVE: (
        "There is no bound: the rows that failed are those expected to be unusually high or low, so the labels that "
        "came back are no fair sample. Measure the failed rows another way."
    ),
    Reason.TOO_FEW: "There are too few labels to say how close the model is to the all-label one.",
    Reason.HAND_PICKED: "There is no bound yet: labels that frugalfit did not choose say little about the other rows.",
    Reason.ALL_EQUAL: "There is no bound yet: all the labels are equal, so they show nothing of how the target varies.",
    Reason.GAP: (
        "There is no bound: the rows that failed, are barred or are still out make up a whole region of the pool, "
        "and labels from elsewhere cannot speak for it."
    ),
}


@dataclass(frozen=True)
class Summary:
    names: list[str]
    coef: Floats
    intercept: float
    intervals: Floats
    labels: int
    bound: float
    reason: Reason | None
    epsilon: float
    confidence: float
    more_labels: int | None
    """How many more would bring the bound to epsilon. None if no number would."""
    explained: float
    """The share of the labels' variation that the model explains, on held-out labels."""
    regularised: bool

    @property
    def closeness(self) -> str:
        if self.reason in _EXPLANATIONS:
            return _EXPLANATIONS[self.reason]
        exact = "The labels fit the model exactly, though rare exceptions may have been missed. "
        return exact * (self.reason == Reason.EXACT) + (
            f"With {percent(self.confidence)} confidence, the model's loss is within {percent(self.bound)} "
            "of what labelling every row would give."
        )

    @property
    def advice(self) -> str:
        goal = percent(self.epsilon)
        if self.more_labels is None:
            return f"More labels from the other rows will not reach {goal}."
        if self.more_labels == 0:
            return f"That meets a target of {goal}: you can stop."
        return f"To come within {goal} should take about {counted(self.more_labels, 'more label')}."

    @property
    def warning(self) -> str | None:
        if self.regularised:
            return "There are no more labels than coefficients, so the model is regularised."
        if self.explained < _POOR and self.reason not in (Reason.TOO_FEW, Reason.ALL_EQUAL):
            return (
                f"This model is poor: it explains only {percent(max(self.explained, 0))} of the variation in the labels, "
                "and being close to the best such model is little comfort. Try a higher degree, a link or other columns."
            )
        return None


def summarise(
    target: TargetFit, labels: Floats, names: list[str], p: float, epsilon: float, confidence: float
) -> Summary:
    epsilon, confidence = check_epsilon(epsilon), check_probability("confidence", confidence)
    return Summary(
        names=names,
        coef=target.coef,
        intercept=target.intercept,
        intervals=target.intervals(confidence),
        labels=int(np.isfinite(labels).sum()),
        bound=target.uncertainty.bound(confidence),
        reason=target.uncertainty.reason,
        epsilon=epsilon,
        confidence=confidence,
        more_labels=target.uncertainty.more_labels(epsilon, confidence),
        explained=_explained(target, labels, p),
        regularised=target.regularised,
    )


def as_html(title: str, summaries: list[Summary], most: int = 12) -> str:
    """A short summary for a notebook."""
    parts = [f"<b>{html.escape(title)}</b>"]
    for summary in summaries:
        parts.append(f"<p>{html.escape(' '.join(filter(None, [summary.warning, summary.closeness])))}</p><table>")
        rows = [
            ("feature", "coefficient", f"{percent(summary.confidence)} from", "to"),
            ("(intercept)", figure(summary.intercept), "", ""),
        ]
        rows += [
            (name, figure(c), figure(low), figure(high))
            for name, c, (low, high) in zip(summary.names[:most], summary.coef, summary.intervals, strict=False)
        ]
        parts += ["<tr>" + "".join(f"<td>{html.escape(cell)}</td>" for cell in row) + "</tr>" for row in rows]
        parts.append("</table>" + (f"<p>and {len(summary.names) - most} more</p>" if summary.names[most:] else ""))
    return "".join(parts)


def _explained(target: TargetFit, labels: Floats, p: float) -> float:
    """R squared. Below p = 2 it is taken from the p-th power loss, so that outliers count no more than in the fit."""
    known, p = np.isfinite(labels), min(p, 2)
    if not known.any() or np.ptp(labels[known]) == 0:
        return math.nan
    labels, weights = labels[known], target.weights[known]
    centres = np.average(labels, weights=weights), np.median(labels)
    baseline = min(weights @ np.abs(labels - centre) ** p for centre in centres)
    return float(1 - (weights @ np.abs(labels - target.held_out[known]) ** p / baseline) ** (2 / p))
