"""From a sample back to its pool. Surveys are cached beside their samples, to spare later batches and fits their passes."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from frugalfit.arguments import check_positions
from frugalfit.errors import InputError
from frugalfit.pool import Pool, as_pool
from frugalfit.sampling.options import Options
from frugalfit.sampling.sample import Origin, Sample
from frugalfit.scores import Survey
from frugalfit.scores.survey import fingerprint

_SURVEYS: WeakKeyDictionary[Sample, Survey] = WeakKeyDictionary()


def pool_for(sample: Sample, X: Any) -> Pool:
    return as_pool(X, sample.origin.encoding if sample.origin else None)


def survey_for(sample: Sample, pool: Pool, options: Options, seed: int = 0) -> Survey:
    """Raises unless the pool is the one that the rows came from. `seed` serves a sample that has none yet."""
    origin, remedy = sample.origin, "Pass the same rows and columns, in the same order, as when the sample was chosen."
    if origin and pool.shape != origin.shape:
        raise InputError(f"X has shape {pool.shape}, but the sample came from shape {origin.shape}. {remedy}")
    check_positions("The sample", sample.indices, len(pool))
    survey = _SURVEYS.get(sample)
    same_model = survey and (survey.intercept, survey.features) == (options.intercept, options.features)
    if not (survey and same_model and survey.describes(pool)):
        survey = Survey(pool, options.intercept, options.features, origin.seed if origin else seed)
    if origin and fingerprint(survey.rows(sample.indices)) != origin.fingerprint:
        raise InputError(f"X is not the table that the sample came from: it was re-sorted or edited. {remedy}")
    return survey


def anchored(sample: Sample, survey: Survey) -> Sample:
    """The sample with its origin in this pool, and the survey cached beside it."""
    pool = survey.pool
    sample = replace(
        sample, origin=Origin(pool.shape, fingerprint(survey.rows(sample.indices)), pool.encoding, survey.seed)
    )
    _SURVEYS[sample] = survey
    return sample
