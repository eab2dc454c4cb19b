"""What a study has found, as the page and the report both lead with it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frugalfit.campaign import Status
from frugalfit.campaign.target_status import TargetStatus
from frugalfit.fitting.curves import Curve, curves_of
from frugalfit.goals.answer import Question
from frugalfit.views.answer import AnswerView, SettingsOf
from frugalfit.views.charts import Plot
from frugalfit.views.curves import name_of, plots_of_run
from frugalfit.views.runs import Figure, Run, runs_of
from frugalfit.views.vocabulary import Vocabulary
from frugalfit.wording import rough

# Each target that is shown in full takes a pass through the model for each factor, and more would bury the answer.
_MOST_MAIN = 4
# An error's own limits are tens of percent apart, so its third digit would mean nothing.
ERROR_DIGITS = 2
# The run whose curve is drawn is chosen among this many.
_CANDIDATES = 50


@dataclass(frozen=True)
class Findings:
    """A study's answer, its errors and its curves, ready to show."""

    answer: AnswerView
    errors: Sequence[Figure]
    """How far predictions miss. A curve has one figure for all its points."""
    single: Sequence[TargetStatus]
    """The targets that are no points of a curve."""
    subjects: Sequence[tuple[int, str]]
    """The position and the name of each of those, and then of each curve, which goes by its first point's position."""
    curves: Sequence[Curve]
    curve_plots: Sequence[Plot]
    curve_run: Run | None
    """The run whose curves those are, unless it is the answer's first."""
    main: Sequence[int]
    """The few targets to show in full."""

    @classmethod
    def of(
        cls,
        status: Status,
        question: Question,
        settings_of: SettingsOf,
        vocabulary: Vocabulary,
    ) -> "Findings":
        """Gather the findings of a study that has a model. The last two arguments are those of `AnswerView.of`."""
        settings_of = _without_blocks(settings_of, status, question)
        targets, answer = list(status.targets.values()), AnswerView.of(status.answer, question, settings_of, vocabulary)
        fitted, own = [k for k, each in enumerate(targets) if each.summary.has_error], list(question.targets)
        curves = [curve for curve in curves_of(question.fit, own) if set(curve.targets) & set(fitted)]
        single = [k for k in range(len(targets)) if not any(k in curve.targets for curve in curves)]
        errors = [_error(own[k], [targets[k]]) for k in single if k in fitted]
        errors += [_error(name_of(each, own), [targets[k] for k in each.targets if k in fitted]) for each in curves]
        # A curve is stood for by its middle, its end, and a point near its start.
        points = [curve.targets[int(share * (len(curve.at) - 1))] for share in (0.5, 1, 0.15) for curve in curves]
        in_goal = sorted(status.goal.targets or ())
        main = [k for k in dict.fromkeys([*in_goal, *single, *points]) if k in fitted][:_MOST_MAIN]
        plots, run = [], None
        if curves:
            at = np.array([answer.runs[0].position if answer.runs else _typical_position(question, curves[0])])
            plots = plots_of_run(question, curves, int(at[0]))
            run = None if answer.runs else runs_of(question, at, settings_of(at), ())[0]
        subjects = [*((k, own[k]) for k in single), *((curve.targets[0], name_of(curve, own)) for curve in curves)]
        return cls(answer, errors, [targets[k] for k in single], subjects, curves, plots, run, main)


def _without_blocks(settings_of: SettingsOf, status: Status, question: Question) -> SettingsOf:
    """Leave out the columns of a spectrum, which nobody reads as a recipe."""
    features = question.fit.feature_names
    hidden = {features[j] for block in status.blocks for j in block.features}
    return lambda positions: [[each for each in run if each.name not in hidden] for run in settings_of(positions)]


def _error(name: str, targets: Sequence[TargetStatus]) -> Figure:
    """Give one figure for how far predictions miss. Several targets are pooled as a root mean square, with no limits."""
    errors = np.array([(0, 0, math.inf) if each.summary.is_exact else tuple(each.summary.error) for each in targets])
    value, low, high = (rough(each, ERROR_DIGITS) for each in np.sqrt(np.mean(errors**2, axis=0)))
    has_limits = len(targets) == 1 and errors[0, 2] < math.inf
    return Figure(f"typical miss in {name}", value, f"{low} to {high}" if has_limits else None)


def _typical_position(question: Question, curve: Curve) -> int:
    """Choose a run whose curve is of middling height. It is one that was not measured, if there is any."""
    size = len(question.profile.pool)
    rows = np.random.default_rng(0).choice(size, min(size, _CANDIDATES), replace=False)
    rows = untried if len(untried := np.setdiff1d(rows, question.fit.sample.indices)) else np.sort(rows)
    heights = question.posterior.estimates(curve.middle, rows, question.confidence)[:, 0]
    return int(rows[np.argsort(heights)[len(rows) // 2]])
