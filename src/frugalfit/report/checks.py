"""The diagnostics of one target, which the report folds away."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from frugalfit import plots
from frugalfit.campaign.target_status import TargetStatus
from frugalfit.fitting.inputs import Input
from frugalfit.fitting.summary import Summary
from frugalfit.goals.stopping import EpsilonRule
from frugalfit.inference.stating import chance_in_words, with_limits
from frugalfit.plots.diagnostics import suspects
from frugalfit.plots.effects import draw_spectrum
from frugalfit.report.pictures import picture
from frugalfit.report.subject import Subject
from frugalfit.views.charts import Plot, held_out_plot
from frugalfit.wording import rough, rounded_to


@dataclass(frozen=True)
class Term:
    """One coefficient. Under the logistic or the Poisson loss, it is what a `step` multiplies the odds or the count by."""

    name: str
    step: float
    value: str
    limits: str
    is_unclear: bool
    """Whether its limits include no effect."""
    is_dependent: bool


@dataclass(frozen=True)
class Trend:
    """A target's simple formula, as a table of coefficients."""

    terms: Sequence[Term]
    blocks: Sequence[tuple[Input, float, str | None]]
    """Each spectrum or vector, with how far it moves the trend, and a spectrum's picture."""
    bound: str | None
    """A picture of the trend's bound, if the user set a goal for it."""


@dataclass(frozen=True)
class Check:
    """How a target's predictions compare with its results. `calibration` and `link` are pictures."""

    target: TargetStatus
    beyond: int
    """How many results are only known to lie beyond a limit."""
    suspects: Sequence[tuple[str, str, str]]
    """The ID, the result and the prediction of each run that is worth checking again."""
    plot: Plot | None
    calibration: str | None
    link: str | None
    trend: Trend

    @classmethod
    def of(cls, subject: Subject, k: int, *, has_pictures: bool) -> "Check":
        model, name = subject.fitted, subject.settings.targets[k]
        target = subject.status.targets[name]
        summary, loss, odd = target.summary, target.summary.loss, suspects(model, k)
        predicted = [
            chance_in_words(mean) if loss.is_binary else rounded_to(mean, 2 * summary.error.value)
            for mean in summary.fit.held_out.mean[odd]
        ]
        ids = subject.question.ids_of(model.sample.indices[odd]) if len(odd) else []
        calibration = partial(plots.plot_calibration, model, confidence=summary.confidence, target=k)
        has_link = not loss.link and subject.settings.link != "identity"
        return cls(
            target,
            int(np.count_nonzero(model.target_sides(k))),
            list(zip(ids, [model.label_in_words(k, j) for j in odd], predicted, strict=True)),
            held_out_plot(model, k, name) if has_pictures and not loss.is_binary else None,
            picture(calibration) if has_pictures and loss.link else None,
            picture(partial(plots.plot_link, model, target=k)) if has_pictures and has_link else None,
            _trend(subject, summary, k, has_pictures),
        )


def _trend(subject: Subject, summary: Summary, k: int, has_pictures: bool) -> Trend:
    effects, bound = subject.effects(k), None
    epsilon = next((rule.epsilon for rule in subject.status.rules if isinstance(rule, EpsilonRule)), None)
    if has_pictures and epsilon and 0 < summary.bound < math.inf:
        stages = subject.stages(k)
        bound = picture(partial(plots.plot_bound, stages, epsilon=epsilon, confidence=summary.confidence, target=k))
    blocks = [
        (
            block,
            effects.swing(block),
            picture(partial(draw_spectrum, effects, block), 6.4) if has_pictures and block.kind == "spectrum" else None,
        )
        for block in subject.status.blocks
    ]
    return Trend(_terms(subject, summary, k), blocks, bound)


def _terms(subject: Subject, summary: Summary, k: int) -> list[Term]:
    """List the coefficients from the clearest down. Without limits, those that move the trend most come first."""
    effects, has_intervals = subject.effects(k), summary.table.has_intervals
    order = summary.clearest(subject.status.listed_features(summary))
    if not has_intervals and not effects.profile.features:
        order = order[np.argsort(-np.abs(summary.fit.coef[order]) * effects.rows[:, order].std(axis=0), kind="stable")]
    values, steps = np.c_[summary.fit.coef, summary.intervals], np.ones(len(summary.names))
    is_unclear, is_baseline = (values[:, 1] < 0) & (values[:, 2] > 0) & has_intervals, summary.fit.coef == 0
    if summary.loss.link:
        steps = steps if effects.profile.features else effects.round_steps()
        with np.errstate(over="ignore"):
            values = np.exp(values * steps[:, None])
    dependent = {feature for group in summary.dependent for feature in group}

    def texts(j: int) -> tuple[str, str]:
        value, low, high = values[j].tolist()
        if not has_intervals or low == high:
            return rough(value), "baseline" if is_baseline[j] else "exact"
        if summary.loss.link:  # A ratio's limits may lie decades apart, so their distance says nothing of its digits.
            return rough(value), f"{rough(low)} to {rough(high)}"
        text, limits = with_limits((value, low, high))
        return text, limits or "-"

    return [Term(summary.names[j], steps[j], *texts(j), is_unclear[j], summary.names[j] in dependent) for j in order]
