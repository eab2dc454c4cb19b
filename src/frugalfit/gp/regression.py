"""Gaussian process regression: learning the hyperparameters and the warp, and conditioning on the labels."""

from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Floats, Positions
from frugalfit.geometry.inputs import Inputs
from frugalfit.gp.censoring import beyond_limit, condition_censored
from frugalfit.gp.covariance import FURTHER_VARIANCE, SITE_VARIANCE, Covariance, take
from frugalfit.gp.hyperprior import Hyperprior
from frugalfit.gp.likelihood import Gaussian, Likelihood, condition
from frugalfit.gp.posterior import Posterior
from frugalfit.gp.process import GaussianProcess
from frugalfit.gp.warp import Warp

GROUP = "group"
"""In this view, groups lie too far apart to share anything."""
# A row's variance costs the square of the labels, so it is conditioned on no more than this many.
_VARIANCE_LABELS = 1000
# Sites that are not exact move with the hyperparameters, so the two are found by turns.
_SITE_ROUNDS = 3


@dataclass(frozen=True)
class Labelled:
    """Labelled rows in a random order, so that the first few are a fair sample."""

    inputs: Inputs
    labels: Floats
    weights: Floats
    folds: Positions | None = None
    censoring: Floats | None = None
    """It is -1 or 1 where the label is a limit that the true one lies below or above, and else 0."""
    covering: int = 0
    """How many of the first labels it takes to have a few of every level of a large category."""

    def __getitem__(self, rows: slice) -> "Labelled":
        folds = None if self.folds is None else self.folds[rows]
        censoring = None if self.censoring is None else self.censoring[rows]
        return Labelled(take(self.inputs, rows), self.labels[rows], self.weights[rows], folds, censoring, self.covering)

    def first(self, count: int) -> "Labelled":
        return self[:count]


@dataclass(frozen=True)
class ProcessFit:
    """A fitted process, with what the labels say of how well it predicts."""

    process: GaussianProcess
    posterior: Posterior
    mean: Floats
    variance: Floats
    """The mean and the variance of each label, given the other folds."""
    effective_dof: float
    """The effective number of hyperparameters, which saw every label."""
    completed: Floats
    """The labels, with what is expected of one in place of the limit that it lies beyond."""


@dataclass(frozen=True)
class Regression:
    """A prior and a likelihood. Call `tuned` to learn the hyperparameters, and then `fit`."""

    prior: Hyperprior
    likelihood: Likelihood
    mode: Floats | None = None
    """The standardised hyperparameters found so far."""

    @property
    def covariance(self) -> Covariance:
        return self.prior.covariance(np.zeros(self.prior.size) if self.mode is None else self.mode)

    def tuned(self, data: Labelled) -> "Regression":
        """Find the most probable hyperparameters. Going on from an earlier mode takes half of the prior's steps."""
        found, belief = self, np.zeros((2, len(data.labels)))
        rounds = 1 if self.likelihood.is_gaussian and data.censoring is None else _SITE_ROUNDS
        steps = self.prior.steps if self.mode is None else self.prior.steps // 2
        if not self.likelihood.is_gaussian:
            steps //= rounds
        for round_ in range(rounds):
            if data.censoring is None:
                belief = found._condition(data, belief)[1] if round_ else belief
                response, factors = self.likelihood.sites(data.labels, *belief)
                views = {SITE_VARIANCE: factors}
            else:
                posterior, further = found._condition(data)
                response, views = posterior.labels, {FURTHER_VARIANCE: further}
            mode = self.prior.mode(data.inputs | views, response, steps, found.mode)
            found = replace(self, mode=mode)
        return found

    def rewarped(self, data: Labelled, warps: list[Warp], rounds: int) -> "Regression":
        """By turns, take the likeliest warp under the present kernel, whatever its overall size, and tune again."""
        if not rounds:
            return self
        if (best := self.likeliest_warp(data, warps)) == self.likelihood.warp:
            return self
        return replace(self, likelihood=Gaussian(best)).tuned(data).rewarped(data, warps, rounds - 1)

    def likeliest_warp(self, data: Labelled, warps: list[Warp]) -> Warp:
        """Return the warp under which the labels are likeliest, with the kernel's overall size profiled out."""
        precision = self._condition(data)[0].precision()

        def cost(warp: Warp) -> float:
            latent = warp.latent(data.labels)
            return len(latent) / 2 * np.log(max(latent @ precision @ latent, 1e-300)) - warp.log_jacobian(data.labels)

        return min(warps, key=cost)

    def fit(self, data: Labelled, *, names_groups: bool = False) -> ProcessFit:
        """Condition on the labels. Unless new rows name their groups, a group's effect counts as their noise."""
        assert self.mode is not None
        posterior, (covariance, after_warp) = self._condition(data)[0], self.likelihood.split_noise(self.covariance)
        means, variances = posterior.held_out(data.folds)
        noise = posterior.noise
        if not self.likelihood.is_gaussian or data.censoring is not None:
            variances = np.maximum(variances - noise, 0) + covariance.noise(data.inputs)
        if not names_groups and (shared := sum(term.variance for term in covariance.terms if term.view == GROUP)):
            constant, *growth = covariance.noise_coef
            terms = tuple(term for term in covariance.terms if term.view != GROUP)
            covariance = replace(
                covariance, terms=terms, noise_coef=np.array([np.log(np.exp(constant) + shared), *growth])
            )
            noise = noise + shared
        typical, warp, first = float(np.median(variances)), self.likelihood.warp, max(_VARIANCE_LABELS, data.covering)
        process = GaussianProcess(covariance, warp, posterior.dual, noise[:first], typical, after_warp, data.inputs)
        if len(noise) > first and not names_groups:
            # Held-out errors calibrate the variances that new rows will get, which know only the first labels.
            latent = posterior.variances_given_first(first) - posterior.noise
            variances = np.maximum(variances, latent + covariance.noise(data.inputs))
        completed = data.labels
        if data.censoring is not None:
            expected = warp.moments(*beyond_limit(means, variances, warp.latent(data.labels), data.censoring))[0]
            completed = np.where(data.censoring, expected, data.labels)
        # At the mode, |u|^2 counts the hyperparameters that the labels determine (MacKay, 1992).
        return ProcessFit(
            process, posterior, *process.unwarp(means, variances), 2 * self.prior.penalty(self.mode), completed
        )

    def _condition(self, data: Labelled, belief: Floats | None = None) -> tuple[Posterior, Floats]:
        covariance = self.covariance
        kernel, noise = covariance.among(covariance.embed(data.inputs)), covariance.noise(data.inputs)
        if data.censoring is not None:
            return condition_censored(kernel, noise, self.likelihood.warp.latent(data.labels), data.censoring)
        return condition(kernel, noise, data.labels, self.likelihood, belief)
