"""From a campaign's stored state to its next order and its model."""

from dataclasses import replace

import numpy as np

from frugalfit.arrays import Positions
from frugalfit.campaign.storage.ledger import Ledger, Row
from frugalfit.campaign.storage.settings import Settings
from frugalfit.features.choice import fit_features
from frugalfit.fitting import Model, fit
from frugalfit.pool import Pool
from frugalfit.sampling import Sample
from frugalfit.sampling.options import Options
from frugalfit.sampling.selection import add_batch, offer_after, resumed
from frugalfit.scores import Survey
from frugalfit.threads import serial_blas


@serial_blas
def survey_for(pool: Pool, settings: Settings) -> Survey:
    return Survey.of(pool, intercept=True, features=fit_features(settings.features, pool), seed=settings.seed)


def next_positions(ledger: Ledger, survey: Survey, count: int) -> Positions:
    sample = _sample(ledger, survey, ledger.in_play)
    failed = np.array([row.position for row in ledger.having("failed")], dtype=np.intp)
    rng = np.random.default_rng([ledger.settings.seed, 0, len(ledger.order_sizes)])
    return add_batch(sample, count, rng, replace(offer_after(sample), failed=failed)).new


def model_of(ledger: Ledger, survey: Survey, rows: list[Row] | None = None) -> Model | None:
    """None until there are two labels. Pending and cancelled rows count as missing, so a lopsided return shows."""
    rows = list(ledger.rows.values()) if rows is None else rows
    labels = ledger.labels(rows)
    if np.isfinite(labels).sum(axis=0).max(initial=0) < 2:
        return None
    single = len(ledger.settings.targets) == 1
    model = fit(
        survey.pool, _sample(ledger, survey, rows), labels[:, 0] if single else labels, link=ledger.settings.link
    )
    # To `fit`, every missing label has failed for good. The forecast must know that these can still come.
    targets = []
    for name, target in zip(ledger.settings.targets, model.targets, strict=True):
        awaited = sum(row.result(name) is None and row.state in ("pending", "cancelled") for row in rows)
        uncertainty = replace(target.uncertainty, on_offer=target.uncertainty.on_offer + awaited)
        targets.append(replace(target, uncertainty=uncertainty))
    return replace(model, targets=tuple(targets))


def _sample(ledger: Ledger, survey: Survey, rows: list[Row]) -> Sample:
    positions = np.array([row.position for row in rows], dtype=np.intp)
    drawn = np.array([row.drawn for row in rows], dtype=bool)
    return resumed(
        survey, Options(p=ledger.settings.p, features=survey.basis.features), positions, drawn, ledger.barred
    )
