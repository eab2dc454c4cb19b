"""Fitting one target's labels together with those of related studies."""

from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import NO_ROWS, Block, Floats, Positions, stack
from frugalfit.geometry import PoolProfile
from frugalfit.losses import Link, Loss
from frugalfit.models.censored import as_positive, fit_censored
from frugalfit.models.flexible.predictor import combined
from frugalfit.models.learners import learn_flexible, learn_trend
from frugalfit.models.predictor import PredictorFit
from frugalfit.models.related.predictor import RelatedPredictor, with_columns
from frugalfit.models.training import TrainingSet
from frugalfit.models.validation import HeldOut
from frugalfit.models.weighing import LEAST_WEIGHT, Score, member_weights
from frugalfit.pool import ArrayPool
from frugalfit.pool.encoding import Column, Encoding
from frugalfit.sampling.selection import Selection

# A process costs the cube of its labels, so no more than this many of the related ones are used.
_MOST_LABELS = 1000
# So many of the pool's rows are shared out among the studies, to give every column its scale.
_SCALING_ROWS = 1000


@dataclass(frozen=True)
class StudyLabels:
    """One target's labels, each with its row as the pool would encode it."""

    rows: Block
    studies: Positions
    """Each label's study: 0 for the pool's own, and the related ones from 1."""
    labels: Floats
    censoring: Floats
    """It is -1 or 1 where the label is a limit that the true one lies below or above, and else 0."""

    def __getitem__(self, places: Positions) -> "StudyLabels":
        return StudyLabels(self.rows[places], self.studies[places], self.labels[places], self.censoring[places])

    def after_own(self, rows: Block, labels: Floats, censoring: Floats) -> "StudyLabels":
        """Put labels of the pool's own study before these."""
        studies = np.r_[np.zeros(len(labels), np.intp), self.studies]
        return StudyLabels(
            stack([rows, self.rows]), studies, np.r_[labels, self.labels], np.r_[censoring, self.censoring]
        )

    def thinned(self, rng: np.random.Generator) -> "StudyLabels":
        return self[np.sort(rng.permutation(len(self.labels))[:_MOST_LABELS])]


def fit_studies(
    data: StudyLabels, profile: PoolProfile, loss: Loss, link: Link, limits: tuple[float, float]
) -> tuple[TrainingSet, PredictorFit]:
    """Fit one model to the labels of all the studies. Its predictor takes the pool's rows, and predicts the own study."""
    count, studies = len(data.labels), int(data.studies.max())
    rng = np.random.default_rng([profile.seed, 6])
    _, usual, _ = (profile.scaled_by or profile).reference(_SCALING_ROWS, NO_ROWS, rng)
    numbers = np.r_[data.studies, rng.permutation(usual.shape[0]) % (studies + 1)]
    pool = ArrayPool(with_columns(stack([data.rows, usual]), np.eye(studies + 1)[numbers, 1:]))
    pool.rounding[:-studies] = profile.pool.rounding
    if encoding := profile.pool.encoding:
        pool.encoding = Encoding((*encoding.columns, *(Column(f"study {k}", "number") for k in range(studies))))
    joint = PoolProfile(pool, True, None, profile.seed)
    training = TrainingSet.of(Selection.given(np.arange(count)), joint, data.labels, loss, link, limits, data.censoring)
    if training.has_limits:
        training, fit = fit_censored(as_positive(training))
    else:
        fit = learn_flexible(training, learn_trend(training, None)[0])
    return training, replace(fit, predictor=RelatedPredictor(fit.predictor, studies))


def with_related_labels(training: TrainingSet, own: PredictorFit, related: StudyLabels) -> PredictorFit:
    """Improve the fit of the `training` labels alone by the related ones, as far as its held-out errors bear them out."""
    labels = training.labels
    data = related.thinned(training.rng()).after_own(training.rows, labels, np.zeros(len(labels)))
    _, joint = fit_studies(data, training.profile, training.loss, training.link, training.stated_range)
    joint = replace(joint, held_out=joint.held_out[np.arange(len(labels))])
    if not joint.held_out.is_tested:
        return own
    if not own.held_out.is_tested:
        return joint
    held_outs = [joint.held_out, own.held_out]
    is_tested = np.isfinite(joint.held_out.mean + own.held_out.mean)
    scores = [Score(each.optimism * (labels - each.mean)[is_tested]) for each in held_outs]
    weights = member_weights(scores, np.ones(is_tested.sum()))
    if weights.min() < LEAST_WEIGHT:
        return [joint, own][weights.argmax()]
    mean, variance = combined(weights, [(each.mean, each.spread**2) for each in held_outs])
    held_out = HeldOut(mean, np.sqrt(variance), float(weights @ [each.optimism for each in held_outs]))
    assert isinstance(joint.predictor, RelatedPredictor)
    predictor = replace(joint.predictor, own=own.predictor, own_weight=float(weights[1]))
    return replace(own, predictor=predictor, held_out=held_out)
