"""The trend: the linear or single-index model, estimated by its weighted fit or with a surrogate's help."""

from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.losses.splines import LearnedLink
from frugalfit.models.assisted import Assisted, assist, imputed_problem
from frugalfit.models.linearisation import Linearisation
from frugalfit.models.penalty import PenaltyChoice, best_ridge_fit, choose_penalty, solve_penalised
from frugalfit.models.surrogate import Surrogate
from frugalfit.models.training import TrainingSet
from frugalfit.solvers import Solution
from frugalfit.solvers.link_learning import learn_link


@dataclass(frozen=True)
class Trend:
    """A fitted trend, with what inference needs to know of how it was fitted."""

    solution: Solution
    """The coefficients, in the coordinates of the pool's basis."""
    weighted: Linearisation
    """The linearisation at the plain weighted fit, which an assisted fit starts from."""
    penalty: float
    held_out: Floats
    """Each label's prediction, to first order, had the fit not seen it."""
    validation: PenaltyChoice | None
    """The result of cross-validating the penalty. It is None if the user fixed one."""
    assisted: Assisted | None = None
    regularised: bool = False

    @property
    def standardising(self) -> tuple[float, float]:
        """The centre and the scale to take out of the reported index. A learned link leaves both arbitrary."""
        problem, x = self.weighted.problem, self.solution.x
        if not isinstance(problem.link, LearnedLink):
            return 0.0, 1.0
        return float(x[0] * problem.has_intercept), float(np.linalg.norm(x[problem.has_intercept :])) or 1.0


def fit_weighted(training: TrainingSet, penalty: float | None) -> Trend:
    """Fit the papers' estimator, which minimises the weighted loss. `penalty` is None for "auto"."""
    if training.loss.link and penalty is None and not (training.is_complete and np.ptp(training.labels)):
        solution, near, chosen = best_ridge_fit(training, training.problem, training.folds)
        return Trend(solution, near, chosen, near.held_out_means(training.folds), PenaltyChoice(chosen, np.inf))
    validation = None if penalty else choose_penalty(training, may_penalise=penalty is None)
    chosen = validation.penalty if validation else penalty or 0.0
    solution = solve_penalised(training, training.problem, chosen, exact=penalty is not None)
    near = Linearisation.at(training.problem, solution.x)
    return Trend(solution, near, chosen, near.held_out_means(training.folds), validation)


def fit_assisted(training: TrainingSet, penalty: float | None, surrogate: Surrogate | None = None) -> Trend:
    """Fit the model-assisted estimator, or the weighted one where a surrogate has nothing to add to it."""
    plain = fit_weighted(training, penalty)
    underdetermined = len(training.labels) <= len(plain.solution.x)
    if training.is_complete or np.ptp(training.labels) == 0:
        return plain
    if underdetermined and penalty is not None:
        return plain  # The user's own penalty has settled what the labels leave open.
    if not underdetermined and (not training.non_adaptive.any() or training.fits_exactly(plain.solution.x)):
        return plain
    surrogate = surrogate or Surrogate.of(training, plain.solution.x)
    assisted = assist(training, surrogate, plain.weighted, penalty or 0)
    x = assisted.solution.x
    # The assisted fit's own guard measures by the loss's curvature, which is 0 where a link is flat. This one does not.
    if surrogate.misfit > 0.5 and plain.validation and training.error_on_uncertain_rows(x) > plain.validation.loss:
        return plain
    by_fit = training.loss.shifted(training.problem.means(x), -assisted.self_influence)
    held_out = surrogate.held_out.mean if underdetermined else by_fit
    chosen = (penalty or 0.0) if assisted.trust == 1 else plain.penalty
    return Trend(assisted.solution, plain.weighted, chosen, held_out, plain.validation, assisted, underdetermined)


def with_learned_link(training: TrainingSet, *, is_assisted: bool) -> tuple[TrainingSet, Surrogate | None]:
    """Return the training set with a link learned from its labels, and any surrogate that was fitted on the way.

    With `is_assisted`, the link is learned again from the surrogate's imputations, which noise does not bend.
    """
    problem = training.problem
    is_assisted &= bool(training.non_adaptive.any() and not training.is_complete and np.ptp(problem.labels))
    link, x = learn_link(replace(problem, weights=np.ones(len(problem.labels))) if is_assisted else problem)
    training = replace(training, link=link)
    if not is_assisted or not link.freedom:
        return training, None
    surrogate = Surrogate.of(training, x)
    return replace(training, link=learn_link(imputed_problem(training, surrogate), x, link.freedom)[0]), surrogate
