"""From a campaign's stored state to its next order and its model."""

import numpy as np

from frugalfit.arrays import Positions
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.rows import Row
from frugalfit.campaign.storage.settings import Settings
from frugalfit.features.choice import fit_features
from frugalfit.fitting import Model
from frugalfit.fitting.fit import fit_sample
from frugalfit.fitting.specification import Specification
from frugalfit.inference.gaps import are_represented, unlike_additions
from frugalfit.inference.uncertainty import Reason
from frugalfit.pool import Pool
from frugalfit.sampling import Sample
from frugalfit.sampling.batches import add_batch, offer_after, resumed
from frugalfit.sampling.options import Options
from frugalfit.scores import Survey
from frugalfit.threads import serial_blas


@serial_blas
def survey_for(pool: Pool, settings: Settings) -> Survey:
    survey = Survey(pool, True, fit_features(settings.features, pool), settings.seed)
    _ = survey.basis  # refuses a bad cell
    return survey


def next_positions(ledger: Ledger, survey: Survey, count: int) -> Positions:
    sample = _sample(ledger, survey, ledger.in_play, [])
    failed = np.array([row.position for row in ledger.having("failed")], dtype=np.intp)
    rng = np.random.default_rng([ledger.settings.seed, 0, len(ledger.order_sizes)])
    return add_batch(sample, offer_after(sample, survey, failed), count, rng).new


def model_of(ledger: Ledger, survey: Survey, rows: list[Row] | None = None) -> Model | None:
    """None until there are two labels. Pending and cancelled rows count as missing, so a lopsided return shows."""
    rows = list(ledger.rows.values()) if rows is None else rows
    labels, targets = ledger.labels(rows), ledger.settings.targets
    if np.isfinite(labels).sum(axis=0).max(initial=0) < 2:
        return None
    awaited = np.array(
        [[row.result(name) is None and row.state in ("pending", "cancelled") for name in targets] for row in rows]
    )
    strata = unlike_additions(survey, {row.order.pool_size for row in rows if row.drawn and row.order})
    sample = _sample(ledger, survey, rows, strata)
    labelled = sample.indices[np.isfinite(labels).any(axis=1)]
    withheld = None if are_represented(strata, labelled, len(survey.pool)) else Reason.NEW_ROWS
    if len(targets) == 1:
        labels, awaited = labels[:, 0], awaited[:, 0]
    specification = Specification.of(sample.options, ledger.settings.link, "auto")
    return fit_sample(sample, survey, labels, specification, awaited=awaited, withheld=withheld)


def _sample(ledger: Ledger, survey: Survey, rows: list[Row], strata: list[range]) -> Sample:
    positions = np.array([row.position for row in rows], dtype=np.intp)
    drawn = np.array([row.drawn for row in rows], dtype=bool)
    options = Options(loss=ledger.settings.loss_function, features=survey.features)
    return resumed(survey, options, positions, drawn, ledger.barred, strata)
