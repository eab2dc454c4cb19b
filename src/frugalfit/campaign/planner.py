"""From a campaign's stored state to its next order and its model."""

from itertools import groupby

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
from frugalfit.inference.regions import are_represented, unlike_additions
from frugalfit.inference.uncertainty import Reason
from frugalfit.pool import Pool
from frugalfit.sampling import Auto, Sample
from frugalfit.sampling.batches import offer_after, resumed
from frugalfit.sampling.design import FAIR, Batch, Choice, Design
from frugalfit.sampling.offer import Offer
from frugalfit.sampling.options import Options
from frugalfit.sampling.prices import Prices
from frugalfit.scores import PoolProfile
from frugalfit.threads import serial_blas


@serial_blas
def profile_for(pool: Pool, settings: Settings) -> PoolProfile:
    profile = PoolProfile(pool, True, fit_features(settings.features, pool), settings.seed)
    profile.check()
    return profile


def specification_of(settings: Settings, profile: PoolProfile) -> Specification:
    return Specification.of(
        Options(loss=settings.loss_function, features=profile.features), settings.link, "auto", settings.model
    )


def offer_of(
    ledger: Ledger, profile: PoolProfile, prices: Prices | None, purchase: int | None = None
) -> tuple[Sample, Offer]:
    """The rows so far, and those that are left. Groups that `purchase` has opened are free."""
    sample = _sample(ledger, profile, prices, ledger.in_play, [])
    paid = [row for row in ledger.in_play if row.order and row.order.purchase == purchase]
    return sample, offer_after(sample, profile, _positions(ledger.having("failed")), _positions(paid))


def model_of(ledger: Ledger, profile: PoolProfile, prices: Prices | None, rows: list[Row]) -> Model | None:
    """None until there are two labels. Pending and cancelled rows count as missing, so a one-sided return shows."""
    labels, targets = ledger.labels(rows), ledger.settings.targets
    if np.isfinite(labels).sum(axis=0).max(initial=0) < 2:
        return None
    _check_labels(ledger.settings, rows)
    awaited = np.array(
        [[row.result(name) is None and row.state in ("pending", "cancelled") for name in targets] for row in rows]
    )
    strata = unlike_additions(profile, {row.order.pool_size for row in rows if row.drawn and row.order})
    sample = _sample(ledger, profile, prices, rows, strata)
    labelled = sample.indices[np.isfinite(labels).any(axis=1)]
    withheld = None if are_represented(strata, labelled, len(profile.pool)) else Reason.NEW_ROWS
    if len(targets) == 1:
        labels, awaited = labels[:, 0], awaited[:, 0]
    specification = specification_of(ledger.settings, profile)
    return fit_sample(sample, profile, labels, specification, awaited=awaited, withheld=withheld)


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


def _sample(
    ledger: Ledger, profile: PoolProfile, prices: Prices | None, rows: list[Row], strata: list[range]
) -> Sample:
    batches = []
    for (order, choice), together in groupby(rows, lambda row: (row.order, Choice(row.choice))):
        chances = [row.chance for row in together]
        method, size = Auto.name if order else None, len(chances)
        known = None if None in chances else np.array(chances)
        batches.append(Batch(choice, size, method, order.goal if order else None, size * (choice in FAIR), known))
    options = specification_of(ledger.settings, profile).options
    return resumed(
        Sample(_positions(rows), Design.given(len(rows)), ledger.barred, options, prices=prices),
        profile,
        batches,
        strata,
    )


def _positions(rows: list[Row]) -> Positions:
    return np.array([row.position for row in rows], dtype=np.intp)
