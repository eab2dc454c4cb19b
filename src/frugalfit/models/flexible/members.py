"""Chooses which Gaussian processes the flexible model tries, and fits them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Block, Floats
from frugalfit.geometry.inputs import InputMap
from frugalfit.gp.likelihood import Gaussian, gaussian_or_outcomes
from frugalfit.gp.priors import PRIORS, hyperprior
from frugalfit.gp.regression import Labelled, ProcessFit, Regression
from frugalfit.gp.warp import candidate_warps
from frugalfit.losses import Loss, PowerLoss
from frugalfit.models.linear import linear_fit
from frugalfit.models.linearisation import Linearisation
from frugalfit.models.predictor import PredictorFit
from frugalfit.models.sharing import ALONE, Tunings
from frugalfit.models.training import TrainingSet
from frugalfit.models.trend import Trend
from frugalfit.models.validation import cross_validate
from frugalfit.models.weighing import Score, member_weights
from frugalfit.solvers import Solution
from frugalfit.solvers.link_learning import KNOTS, learn_link

# Tuning costs the cube of its labels. So all priors are tried on a few, and the promising ones are tuned on more. Each
# stage takes a quarter of the labels, within these limits on cost.
TRIAL_LABELS, TUNING_LABELS = (100, 300), (400, 1000)
# A member goes on from the trial if it has this weight, times the share of the labels that the trial saw. This value
# and _CONTENDING save time, and were chosen on the sets that docs/benchmarks/predictions.md names.
_PROMISING = 0.24
# At most this many members are fitted to more labels than tuning sees. Each costs their cube, and a fourth adds little.
MOST_MEMBERS = 3
# The smooth prior is also tried on the columns' logarithms, if it has this weight on the columns themselves.
_CONTENDING = 0.2
# A single index is refitted for each of this many folds. It is a limit on cost.
_INDEX_FOLDS = 8


@dataclass(frozen=True)
class Member:
    """One process of the ensemble: its tuned regression, its fit to some labels, and its score on them."""

    regression: Regression
    fit: ProcessFit
    score: Score

    @classmethod
    def of(cls, regression: Regression, data: Labelled, log_odds: float) -> "Member":
        fit = regression.fit(data)
        return cls(regression, fit, Score(data.labels - fit.mean, fit.effective_dof, log_odds))


def regression_members(input_map: InputMap, data: Labelled, limits: tuple[float, float]) -> list[Member]:
    """Fit a process for each prior that is worth trying, under any warp that helps. `limits` is the link's range."""
    count, warps = len(data.labels), candidate_warps(data.labels, limits)
    trial, members = data.first(int(np.clip(count // 4, *TRIAL_LABELS))), []

    def start(name: str) -> Regression:
        return Regression(hyperprior(name, input_map, data.inputs), Gaussian(warps[0]))

    def enter(name: str, regression: Regression) -> Regression:
        members.append(Member.of(regression, trial, PRIORS[name].log_odds))
        return regression

    rough = enter("rough", start("rough").tuned(trial))
    if (warped := rough.rewarped(trial, warps, 2)).likelihood != rough.likelihood:
        enter("rough", warped)
    enter("sparse", start("sparse").tuned(trial))
    smooth = enter("smooth", start("smooth").tuned(trial).rewarped(trial, warps, 3))
    logs_differ = np.any(input_map.log_shifts < 10 * (input_map.high - input_map.low))
    if logs_differ and member_weights([member.score for member in members], trial.weights)[-1] > _CONTENDING:
        in_logs = replace(smooth, prior=start("smooth in logs").prior)
        enter("smooth in logs", in_logs.tuned(trial).rewarped(trial, warps, 2))
    if len(trial.labels) == count:
        return members

    # The charge for a prior's hyperparameters would count for less on all the labels, so the trial lowers it.
    seen, more = len(trial.labels) / count, data.first(_tuning_labels(count))
    scores = [replace(member.score, effective_dof=member.score.effective_dof * np.sqrt(seen)) for member in members]
    promising = member_weights(scores, trial.weights) > _PROMISING * seen
    members = [
        Member.of(member.regression.tuned(more), more, member.score.log_odds)
        for member, goes_on in zip(members, promising, strict=True)
        if goes_on
    ]
    if len(more.labels) == count:
        return members
    leading = np.argsort(-member_weights([member.score for member in members], more.weights))
    kept = leading[: MOST_MEMBERS if count > TUNING_LABELS[1] else None]
    return [Member.of(members[k].regression, data, members[k].score.log_odds) for k in kept]


def borrowed_members(lent: list[Member], data: Labelled, limits: tuple[float, float]) -> list[Member]:
    """Fit another target's processes to these labels, and tune only the best of them a little further.

    A process that was warped takes the warp that suits these labels.
    """
    warps, members = candidate_warps(data.labels, limits), []
    for member in lent:
        regression = replace(member.regression, likelihood=Gaussian(warps[0]))
        if member.regression.likelihood.warp.function != "identity":
            warp = regression.likeliest_warp(data.first(TRIAL_LABELS[1]), warps)
            regression = replace(regression, likelihood=Gaussian(warp))
        members.append(Member.of(regression, data, member.score.log_odds))
    best = int(member_weights([member.score for member in members], data.weights).argmax())
    tuned = members[best].regression.tuned(data.first(_tuning_labels(len(data.labels))))
    members[best] = Member.of(tuned, data, members[best].score.log_odds)
    return members


def _tuning_labels(count: int) -> int:
    return int(np.clip(count // 4, *TUNING_LABELS))


def index_member(training: TrainingSet, to_beat: float) -> PredictorFit | None:
    """Fit a single index with a learned link.

    It returns None if the link is a straight line, or if the root mean square error exceeds `to_beat`.
    """
    if len(training.labels) < 1.5 * training.profile.basis.rank + KNOTS:
        return None

    def linearised(part: TrainingSet) -> Linearisation:
        problem = replace(part.problem, weights=np.ones(len(part.labels)), loss=PowerLoss())
        link, x = learn_link(problem)
        return Linearisation.at(replace(problem, link=link), x)

    def refitted(part: TrainingSet) -> Callable[[Block], Floats]:
        own = linearised(part)
        return lambda rows: own.problem.link(training.profile.basis.coordinates(rows) @ own.x)

    fit = linearised(training)
    if not fit.problem.link.tangents(fit.x).size or fit.held_out_residuals(training.folds).std() > to_beat:
        return None
    # A link can bend to a single label, which no linearisation shows. So a fit that may count is validated afresh.
    trend = Trend(Solution(fit.x, True, 0), fit, 0.0, cross_validate(training, refitted, _INDEX_FOLDS), None)
    return linear_fit(replace(training, link=fit.problem.link), trend)


def single_member(name: str, input_map: InputMap, data: Labelled, loss: Loss, tunings: Tunings = ALONE) -> Member:
    """Fit one process, under the prior of this name and with no warp of the labels."""
    prior = hyperprior(name, input_map, data.inputs, has_dispersion=loss.has_dispersion)
    untuned = Regression(prior, gaussian_or_outcomes(loss, data.labels))
    [(regression, fit)] = tunings.fit(("member", name), [untuned], data, TUNING_LABELS[0])
    return Member(regression, fit, Score(data.labels - fit.mean, fit.effective_dof, PRIORS[name].log_odds))
