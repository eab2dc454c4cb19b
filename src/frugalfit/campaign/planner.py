"""From a campaign's stored state to its next order and its model."""

from dataclasses import replace

import numpy as np

from frugalfit.arrays import Positions
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.rows import Row
from frugalfit.campaign.storage.settings import Settings
from frugalfit.errors import InputError
from frugalfit.features.choice import fit_features
from frugalfit.fitting import Model
from frugalfit.fitting.fit import fit_sample
from frugalfit.fitting.specification import Specification
from frugalfit.inference.gaps import are_represented, unlike_additions
from frugalfit.inference.uncertainty import Reason
from frugalfit.pool import Pool
from frugalfit.sampling import Sample
from frugalfit.sampling.batches import add_batch, offer_after, resumed
from frugalfit.sampling.offer import Offer
from frugalfit.sampling.options import Options
from frugalfit.sampling.prices import Prices
from frugalfit.sampling.quadrature import LearnedPrior
from frugalfit.scores import Survey
from frugalfit.threads import serial_blas


@serial_blas
def survey_for(pool: Pool, settings: Settings) -> Survey:
    survey = Survey(pool, True, fit_features(settings.features, pool), settings.seed)
    survey.check()
    return survey


def next_positions(
    ledger: Ledger,
    survey: Survey,
    prices: Prices | None,
    budget: float,
    most: float,
    purchase: int | None,
    learned: LearnedPrior | None,
) -> Positions:
    """With prices `budget` is money, which buys at `most` so many rows. Groups that `purchase` has opened are free."""
    sample, offer = _offer(ledger, survey, prices, purchase)
    rng = np.random.default_rng([ledger.settings.seed, 0, len(ledger.order_sizes)])
    return add_batch(sample, replace(offer, learned=learned), budget, rng, most).new


def cheapest_left(ledger: Ledger, survey: Survey, prices: Prices | None, purchase: int | None) -> float:
    return _offer(ledger, survey, prices, purchase)[1].cheapest if prices and ledger.rows_left else 1


def _offer(ledger: Ledger, survey: Survey, prices: Prices | None, purchase: int | None) -> tuple[Sample, Offer]:
    sample = _sample(ledger, survey, prices, ledger.in_play, [])
    paid = [row for row in ledger.in_play if row.order and row.order.purchase == purchase]
    return sample, offer_after(sample, survey, _positions(ledger.having("failed")), _positions(paid))


def model_of(ledger: Ledger, survey: Survey, prices: Prices | None, rows: list[Row]) -> Model | None:
    """None until there are two labels. Pending and cancelled rows count as missing, so a lopsided return shows."""
    labels, targets = ledger.labels(rows), ledger.settings.targets
    if np.isfinite(labels).sum(axis=0).max(initial=0) < 2:
        return None
    _check_labels(ledger.settings, rows)
    awaited = np.array(
        [[row.result(name) is None and row.state in ("pending", "cancelled") for name in targets] for row in rows]
    )
    strata = unlike_additions(survey, {row.order.pool_size for row in rows if row.drawn and row.order})
    sample = _sample(ledger, survey, prices, rows, strata)
    labelled = sample.indices[np.isfinite(labels).any(axis=1)]
    withheld = None if are_represented(strata, labelled, len(survey.pool)) else Reason.NEW_ROWS
    if len(targets) == 1:
        labels, awaited = labels[:, 0], awaited[:, 0]
    specification = Specification.of(sample.options, ledger.settings.link, "auto", ledger.settings.model)
    return fit_sample(sample, survey, labels, specification, awaited=awaited, withheld=withheld)


def _check_labels(settings: Settings, rows: list[Row]) -> None:
    """Each reading, since the mean of a yes and a no is a share, which is fine."""
    if not settings.loss:
        return
    loss = settings.loss_function
    told = [(row.id, reading) for row in rows for target in settings.targets for reading in row.readings(target)]
    if (unfit := loss.refuses(np.array([reading for _, reading in told]))).any():
        id_, reading = told[unfit.argmax()]
        raise InputError(
            f"ID {id_!r} has the label {reading:g}, but the {loss.name} loss takes {loss.takes}. "
            "Correct the label, or use another loss."
        )


def _sample(ledger: Ledger, survey: Survey, prices: Prices | None, rows: list[Row], strata: list[range]) -> Sample:
    drawn = np.array([row.drawn for row in rows], dtype=bool)
    options = Options(loss=ledger.settings.loss_function, features=survey.features)
    return resumed(survey, options, _positions(rows), drawn, ledger.barred, strata, prices)


def _positions(rows: list[Row]) -> Positions:
    return np.array([row.position for row in rows], dtype=np.intp)
