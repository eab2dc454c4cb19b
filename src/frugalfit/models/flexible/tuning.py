"""Learning one member's hyperparameters and warp from the labels."""

from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.gp.covariance import Inputs, take
from frugalfit.gp.hyperprior import Hyperprior
from frugalfit.gp.posterior import Posterior
from frugalfit.models.flexible.predictor import Member
from frugalfit.models.flexible.warp import Warp

_VARIANCE_LABELS = 1000


@dataclass(frozen=True)
class Candidate:
    """A prior and a warp, tuned on the first labels."""

    prior: Hyperprior
    steps: int
    """How many evaluations of the likelihood one round of tuning may use."""
    handicap: float
    warp: Warp
    mode: Floats | None = None

    def tuned(self, inputs: Inputs, labels: Floats, effort: float = 1) -> "Candidate":
        return replace(
            self, mode=self.prior.mode(inputs, self.warp.latent(labels), round(effort * self.steps), self.mode)
        )

    def best_warp(self, inputs: Inputs, labels: Floats, warps: list[Warp]) -> Warp:
        """The likeliest under the present kernel, whose overall size is left free."""
        precision = self._posterior(inputs, labels).precision()

        def cost(warp: Warp) -> float:
            latent = warp.latent(labels)
            return len(labels) / 2 * np.log(max(latent @ precision @ latent, 1e-300)) - warp.log_jacobian(labels)

        return min(warps, key=cost)

    def fit(self, inputs: Inputs, labels: Floats) -> "MemberFit":
        assert self.mode is not None
        posterior, covariance = self._posterior(inputs, labels), self.prior.covariance(self.mode)
        variances = posterior.held_out_variances
        noise = covariance.noise(inputs)
        member = Member(
            covariance, self.warp, inputs, posterior.dual, noise[:_VARIANCE_LABELS], float(np.median(variances))
        )
        reducible = float(np.mean(1 - posterior.noise / variances))
        if len(labels) > _VARIANCE_LABELS:
            others = take(inputs, slice(_VARIANCE_LABELS, None))
            variances = np.r_[member.posterior.held_out_variances, member.latent(others)[1]]
        mean, variance = member.unwarp(posterior.labels - posterior.held_out_errors, variances)
        surprise = self.prior.penalty(self.mode)
        cost = posterior.negative_log_likelihood - self.warp.log_jacobian(labels) + surprise
        return MemberFit(self, member, mean, variance, cost, surprise, reducible)

    def _posterior(self, inputs: Inputs, labels: Floats) -> Posterior:
        assert self.mode is not None
        covariance = self.prior.covariance(self.mode)
        own = covariance.embed(inputs)
        return Posterior(covariance.between(own, own), covariance.noise(inputs), self.warp.latent(labels))


@dataclass(frozen=True)
class MemberFit:
    candidate: Candidate
    member: Member
    mean: Floats
    variance: Floats
    """Of each label, given the others."""
    cost: float
    """The negative log of the labels' density and the hyperparameters' together."""
    surprise: float
    """The hyperparameters' part of that."""
    reducible: float
    """The share of the held-out variance that is not noise."""
