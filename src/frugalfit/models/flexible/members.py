"""Which Gaussian processes to try on the labels."""

from dataclasses import replace

import numpy as np

from frugalfit.gp.covariance import Covariance
from frugalfit.gp.hyperprior import Hyperprior
from frugalfit.losses import Deviance
from frugalfit.models.flexible.inputs import InputMap
from frugalfit.models.flexible.predictor import VARIANCE_LABELS, Member
from frugalfit.models.flexible.priors import cautious_prior, rough_prior, smooth_prior, sparse_prior
from frugalfit.models.flexible.tuning import Candidate, Labelled, MemberFit, learning_curve
from frugalfit.models.flexible.warp import Warp, candidate_warps
from frugalfit.models.flexible.weighing import Entry, first_weights
from frugalfit.models.latent import LatentProcess
from frugalfit.models.spread import variance_function

# Tuning costs the cube of its labels. So all candidates are tried on a few, and the promising ones go on to more.
_TRIAL_LABELS, _TUNING_LABELS = (100, 300), (400, 1000)
# The least weight with which a candidate goes on, if the trial saw all labels. It falls with the share that it saw.
_PROMISING = 0.24
# The cautious prior is tried if this share of the variance is unexplained, and logarithms if the smooth one has this weight.
_NOISY, _CONTENDING = 0.35, 0.2


def regression_members(input_map: InputMap, data: Labelled, limits: tuple[float, float]) -> list[MemberFit]:
    """`limits` is the link's range."""
    count, warps = len(data.labels), candidate_warps(data.labels, limits)
    trial = data.first(int(np.clip(count // 4, *_TRIAL_LABELS)))
    candidates, fits = _try_candidates(input_map, trial, warps, count)
    if len(trial.labels) == count:
        return fits

    # A costly prior's handicap on few labels would fade on all of them.
    seen = len(trial.labels) / count
    entries = [replace(fit.entry, optimism=fit.entry.optimism ** np.sqrt(seen)) for fit in fits]
    more = data.first(int(np.clip(count // 4, *_TUNING_LABELS)))
    weights = first_weights(entries, trial.weights)
    return [
        c.tuned(more).fit(data) for c, weight in zip(candidates, weights, strict=True) if weight > _PROMISING * seen
    ]


def _try_candidates(
    input_map: InputMap, trial: Labelled, warps: list[Warp], count: int
) -> tuple[list[Candidate], list[MemberFit]]:
    """`count` is the number of labels in all. The log odds are those that predicted best on public tables and simulators."""
    candidates, fits = [], []

    def start(prior: Hyperprior, steps: int, log_odds: float) -> Candidate:
        return Candidate(trial.with_group_effect(prior), steps, log_odds, warps[0]).tuned(trial)

    def enter(candidate: Candidate) -> Candidate:
        candidates.append(candidate)
        fits.append(candidate.fit(trial))
        return candidate

    rough = enter(start(rough_prior(input_map), 10, 0))
    if (warped := replace(rough, log_odds=0.4).rewarped(trial, warps, 2)).warp != rough.warp:
        enter(warped)
    if fits[-1].member.typical_variance > _NOISY:
        enter(start(cautious_prior(input_map), 6, 0.3))
    # Priors that let single columns stand out fit chance patterns when there are few labels to a column.
    scarcity = 3 * len(input_map.low) / count
    enter(start(sparse_prior(input_map), 24, -1.4 - scarcity))
    smooth = enter(start(smooth_prior(input_map), 40, -3.2 - scarcity).rewarped(trial, warps, 3))
    logs_differ = np.any(input_map.log_shifts < 10 * (input_map.high - input_map.low))
    if logs_differ and first_weights([fit.entry for fit in fits], trial.weights)[-1] > _CONTENDING:
        in_logs = trial.with_group_effect(smooth_prior(input_map, in_logs=True))
        enter(replace(smooth, prior=in_logs).tuned(trial).rewarped(trial, warps, 2))
    return candidates, fits


def residual_member(input_map: InputMap, residuals: Labelled) -> MemberFit:
    """For what the trend leaves, where that sees features which the views do not."""
    prior = residuals.with_group_effect(rough_prior(input_map))
    candidate = Candidate(prior, 10, 0, Warp("identity").standardising(residuals.labels))
    return candidate.tuned(residuals.first(_TUNING_LABELS[0])).fit(residuals)


def latent_member(data: Labelled, loss: Deviance) -> MemberFit:
    """A process on the log odds or the log rate."""
    latent = LatentProcess.of(data.inputs | {"trend": data.inputs["whitened"]}, data.labels, loss)
    posterior = latent.process.posterior
    terms = tuple(replace(t, view="whitened") if t.view == "trend" else t for t in latent.process.covariance.terms)
    means, variances = data.held_out(posterior)
    variances = np.maximum(variances - posterior.noise, 1e-12)
    if loss.has_dispersion:
        warp = Warp("box-cox", power=0, reach=(1e-300, 2 * float(data.labels.max())), centre=latent.centre)
    else:
        warp = Warp("logit", centre=latent.centre)
    member = Member(
        covariance=Covariance(terms, np.array([-30.0, 0.0])),
        warp=warp,
        inputs=data.inputs,
        dual=posterior.dual,
        noise=posterior.noise[:VARIANCE_LABELS],
        typical_variance=float(np.median(variances)),
        variance_function=tuple(latent.dispersion * c for c in variance_function(loss)),
    )
    mean, variance = member.unwarp(means, variances)
    entry = Entry(data.labels - mean, 1 + 2 / len(mean), -0.3)
    return MemberFit(member, mean, variance, entry, *learning_curve(posterior, data.weights / posterior.noise))
