"""Learning one member's hyperparameters and warp from the labels."""

from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Floats, Mask, Positions
from frugalfit.gp.covariance import Covariance, Inputs, take
from frugalfit.gp.hyperprior import Affine, Hyperprior
from frugalfit.gp.posterior import Posterior
from frugalfit.models.flexible.predictor import VARIANCE_LABELS, Member
from frugalfit.models.flexible.warp import Warp
from frugalfit.models.flexible.weighing import Entry

# Held-out errors fall short by about exp(this x the hyperparameters' negative log prior / the labels). It is measured.
_OPTIMISM = 2.0
GROUP = "group"
"""A view in which groups lie too far apart to share anything. Only tuning and conditioning see it."""
_RATES = (0.2, 4.0)


@dataclass(frozen=True)
class Labelled:
    """Labelled rows in a random order, so that the first few are a fair sample."""

    inputs: Inputs
    labels: Floats
    weights: Floats
    groups: Positions | None
    unvisited: Mask
    """Which labels are held out with their whole group."""

    def first(self, count: int) -> "Labelled":
        inputs, groups = take(self.inputs, slice(count)), None if self.groups is None else self.groups[:count]
        return Labelled(inputs, self.labels[:count], self.weights[:count], groups, self.unvisited[:count])

    def with_group_effect(self, prior: Hyperprior) -> Hyperprior:
        """The prior, with an effect that the labels of a group share, if they are to predict other groups."""
        if GROUP in self.inputs:
            prior.add_term("squared_exponential", GROUP, Affine.constant(0), prior.normal(np.log(0.2), 1.5))
        return prior

    def held_out(self, posterior: Posterior) -> tuple[Floats, Floats]:
        """Each warped label's mean and variance, given the others."""
        moments = np.array([posterior.held_out_errors, posterior.held_out_variances])
        if self.groups is not None and self.unvisited.any():
            moments = np.where(self.unvisited, posterior.held_out_by_group(self.groups), moments)
        return posterior.labels - moments[0], moments[1]


@dataclass(frozen=True)
class MemberFit:
    member: Member
    mean: Floats
    variance: Floats
    """Of each label, given the others."""
    entry: Entry
    reducible: float
    rate: float
    """As in `PredictorFit`."""


def learning_curve(posterior: Posterior, weights: Floats) -> tuple[float, float]:
    """The share of the variance that is not noise, and the power of the labels by which it has been falling."""
    count, now = len(posterior.dual), np.maximum(posterior.held_out_variances - posterior.noise, 1e-300)
    earlier = np.arange(count // 5, 3 * count // 5 + 1)
    then = np.maximum(posterior.sequential_variances - posterior.noise, 1e-300)[earlier]
    rate = np.mean(np.log(then / now[earlier])) / np.mean(np.log(count / np.maximum(earlier, 1)))
    rate = float(np.clip(rate, *_RATES))
    noise_share = 1 - weights @ now / (weights @ posterior.held_out_variances)
    # Where the error falls fast, as on a simulator, most of the apparent noise is detail that more labels will resolve.
    return float(1 - max(noise_share, 0) ** max(rate, 1) ** 2), rate


@dataclass(frozen=True)
class Candidate:
    """A prior and a warp, with the hyperparameters found so far."""

    prior: Hyperprior
    steps: int
    """How many evaluations of the likelihood the first round of tuning may use. Later ones get half."""
    log_odds: float
    warp: Warp
    mode: Floats | None = None

    def tuned(self, data: Labelled) -> "Candidate":
        steps = self.steps if self.mode is None else self.steps // 2
        return replace(self, mode=self.prior.mode(data.inputs, self.warp.latent(data.labels), steps, self.mode))

    def rewarped(self, data: Labelled, warps: list[Warp], rounds: int) -> "Candidate":
        """By turns, take the likeliest warp under the present kernel, whatever its overall size, and tune again."""
        if not rounds:
            return self
        precision = self._posterior(data).precision()

        def cost(warp: Warp) -> float:
            latent = warp.latent(data.labels)
            return len(latent) / 2 * np.log(max(latent @ precision @ latent, 1e-300)) - warp.log_jacobian(data.labels)

        best = min(warps, key=cost)
        return self if best == self.warp else replace(self, warp=best).tuned(data).rewarped(data, warps, rounds - 1)

    def fit(self, data: Labelled) -> MemberFit:
        assert self.mode is not None
        posterior, covariance = self._posterior(data), _for_new_groups(self.prior.covariance(self.mode))
        (means, variances), noise = data.held_out(posterior), covariance.noise(data.inputs)[:VARIANCE_LABELS]
        member = Member(covariance, self.warp, data.inputs, posterior.dual, noise, float(np.median(variances)))
        if len(variances) > VARIANCE_LABELS:
            others = take(data.inputs, slice(VARIANCE_LABELS, None))
            variances = np.maximum(variances, np.r_[member.posterior.held_out_variances, member.latent(others)[1]])
        mean, variance = member.unwarp(means, variances)
        optimism = float(np.exp(_OPTIMISM * self.prior.penalty(self.mode) / len(mean)))
        entry = Entry(data.labels - mean, optimism, self.log_odds)
        return MemberFit(member, mean, variance, entry, *learning_curve(posterior, data.weights))

    def _posterior(self, data: Labelled) -> Posterior:
        assert self.mode is not None
        covariance = self.prior.covariance(self.mode)
        own = covariance.embed(data.inputs)
        return Posterior(covariance.between(own, own), covariance.noise(data.inputs), self.warp.latent(data.labels))


def _for_new_groups(covariance: Covariance) -> Covariance:
    """A row to be predicted names no group, so its group's effect is part of its noise."""
    shared = sum(term.variance for term in covariance.terms if term.view == GROUP)
    constant, *growth = covariance.noise_coef
    terms = tuple(term for term in covariance.terms if term.view != GROUP)
    return Covariance(terms, np.array([np.log(np.exp(constant) + shared), *growth]))
