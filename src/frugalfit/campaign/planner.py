"""Rebuilding a campaign's sample, its candidates and its model from the rows in its ledger."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import reduce
from itertools import groupby, product

import numpy as np

from frugalfit.api.model import Model
from frugalfit.api.sample import Sample
from frugalfit.arrays import NO_ROWS, Positions
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.rows import GIVEN, Order, Row
from frugalfit.campaign.storage.settings import Settings
from frugalfit.errors import InputError
from frugalfit.features import fit_features
from frugalfit.fitting.config import ModelConfig
from frugalfit.fitting.estimation import fit_sample
from frugalfit.geometry import PoolProfile
from frugalfit.inference.regions import are_represented, unlike_additions
from frugalfit.inference.uncertainty import Reason
from frugalfit.models.labels import with_censoring
from frugalfit.pool import Pool
from frugalfit.sampling import Auto
from frugalfit.sampling.batches import candidates_after
from frugalfit.sampling.candidate_set import CandidateSet
from frugalfit.sampling.design import NON_ADAPTIVE, Batch, Choice, Design, TargetDesign
from frugalfit.sampling.options import Options
from frugalfit.sampling.prices import Prices
from frugalfit.sampling.replay import Frame, resumed
from frugalfit.tables.readings import side_of
from frugalfit.threads import serial_blas


@serial_blas
def profile_for(pool: Pool, settings: Settings) -> PoolProfile:
    """Profile the pool with the campaign's features, which also checks every cell."""
    profile = PoolProfile(pool, True, fit_features(settings.features, pool), settings.seed)
    profile.check()
    return profile


def config_of(settings: Settings, profile: PoolProfile) -> ModelConfig:
    options = Options(loss=settings.loss_function, features=profile.features)
    ranges = tuple(map(settings.range_of, settings.targets))
    return replace(ModelConfig.of(options, settings.link, "auto", settings.model), own_ranges=ranges)


def candidates_of(
    ledger: Ledger, profile: PoolProfile, prices: Prices | None, purchase: int | None = None
) -> tuple[Sample, CandidateSet]:
    """Return the sample of the rows that cannot be ordered again, and the candidates for the next order.

    Groups that the earlier orders of `purchase` have opened cost nothing to enter again.
    """
    sample = _sample(ledger, profile, prices, ledger.taken, [], ledger.barred)
    paid = [row for row in ledger.taken if row.order and row.order.purchase == purchase]
    return sample, candidates_after(sample, profile, _positions(ledger.having("failed")), _positions(paid))


def model_of(
    ledger: Ledger,
    profile: PoolProfile,
    prices: Prices | None,
    rows: list[Row],
    signs: Mapping[int, int],
    is_read: Callable[[int], bool] | None = None,
) -> Model | None:
    """Fit the model to these rows, or return None until some target has two labels.

    Pending and cancelled rows count as missing, so that it shows if only one kind of row has come back. `signs` are the
    goal's, and `is_read` picks the targets to fit, by default all.
    """
    check_labels(ledger.settings, rows)
    rows = _informative(rows)
    labels, targets = ledger.labels(rows), ledger.settings.targets
    if np.isfinite(labels).sum(axis=0).max(initial=0) < 2:
        return None
    censoring = np.array([[side_of(row.result(name)) for name in targets] for row in rows], float)
    pending = np.array([[row.result(name) is None for name in targets] for row in rows])
    pending &= np.array([[row.state != "failed"] for row in rows])
    strata, unseen = _added_strata(ledger.settings, profile, rows), _never_on_offer(ledger, rows)
    sample = _sample(ledger, profile, prices, rows, strata, unseen)
    if any(row.known_before or (row.lacks and not row.order) for row in rows):
        by_target = tuple(_target_design(ledger, profile, prices, rows, strata, unseen, name) for name in targets)
        sample = replace(sample, design=replace(sample.design, by_target=by_target))
    labelled = sample.indices[np.isfinite(labels).any(axis=1)]
    withheld = None if are_represented(strata, labelled, len(profile.pool)) else Reason.NEW_ROWS
    withheld = withheld if _plates_cover_pool(ledger, rows) else Reason.PLATES
    told = with_censoring(labels, censoring if censoring.any() else None)
    if len(targets) == 1:
        told, pending = told[:, 0], pending[:, 0]
    config = replace(config_of(ledger.settings, profile), signs=signs)
    return Model.of(fit_sample(sample, profile, told, config, awaited=pending, withheld=withheld, is_read=is_read))


def _added_strata(settings: Settings, profile: PoolProfile, rows: list[Row]) -> list[range]:
    """Return the stretches of the pool that were added after some order was drawn, and are unlike the earlier rows."""
    sizes = {row.order.pool_size for row in rows if row.drawn and row.order}
    if space := settings.space:
        # The rows that a search appends are no new part of the pool. Those that cover changed ranges may be.
        latest = space["cover"][-1][0]
        sizes = {latest} if latest >= min(sizes, default=math.inf) else set()
    return unlike_additions(profile, sizes)


def _never_on_offer(ledger: Ledger, rows: list[Row]) -> Positions:
    """Return the rows that are barred, and those that are now free but were barred in every non-adaptive order."""
    bars = [ledger.barred_in(order) for order in {row.order for row in rows if row.choice in NON_ADAPTIVE} if order]
    return np.union1d(ledger.barred, reduce(np.intersect1d, bars) if bars else NO_ROWS)


def _plates_cover_pool(ledger: Ledger, rows: list[Row]) -> bool:
    """Say whether every row that could be ordered was on the plate of some non-adaptive order that has given labels."""
    orders = {row.order for row in rows if row.order and row.choice in NON_ADAPTIVE and row.state == "labelled"}
    never = reduce(np.intersect1d, map(ledger.off_plate, orders)) if orders else NO_ROWS
    return not np.setdiff1d(never, np.r_[ledger.barred, _positions(rows)]).size


def _sampling_frame(ledger: Ledger, order: Order) -> Frame:
    """Return the rows that an order was drawn from. A plate is a stratum of the pool, and its order stands for it alone."""
    barred, off_plate = ledger.barred_in(order), ledger.off_plate(order)
    return Frame(order.pool_size, np.union1d(barred, off_plate) if off_plate.size else barred)


def _informative(rows: list[Row]) -> list[Row]:
    """Leave out the rows whose missing labels say nothing of the pool: wholly cancelled orders, and targeted rows."""
    standing = {row.order for row in rows if row.state != "cancelled"}
    return [
        row
        for row in rows
        if row.order in standing and (row.choice != Choice.TARGETED or any(map(row.readings, row.targets)))
    ]


def _target_design(
    ledger: Ledger,
    profile: PoolProfile,
    prices: Prices | None,
    rows: list[Row],
    strata: list[range],
    excluded: Positions,
    target: str,
) -> TargetDesign:
    """Return the design as one target sees it, where rows came with some targets and were ordered for the others.

    A label that a row had before its order is an old one, and stands only for itself. A row that was never asked
    for this target is no part of its sample: the rows that were drawn stand for it.
    """
    old, ordered, order_sizes = [], [], list(ledger.order_sizes)
    for row in rows:
        if row.order and target not in row.known_before:
            ordered.append(replace(row, targets=[target]))
        elif row.result(target) is not None:
            old.append(replace(row, choice=GIVEN, order=None))
            if row.order:
                order_sizes[row.order.number - 1] -= 1
    own = _sample(ledger, profile, prices, old + _informative(ordered), strata, excluded, order_sizes)
    places = {row.position: k for k, row in enumerate(rows)}
    own_places = np.array([places[position] for position in own.indices.tolist()], np.intp)
    return TargetDesign(np.isin(np.arange(len(rows)), own_places), own.design.reordered(np.argsort(own_places)))


def check_labels(settings: Settings, rows: list[Row]) -> None:
    """Refuse a reading that the range or the loss does not allow.

    Each reading is checked, and not their mean, since the mean of a yes and a no is a share, which is fine.
    """
    for row, target in product(rows, settings.targets):
        for reading in row.readings(target):
            if problem := settings.objection(target, reading):
                raise InputError(f"ID {row.id!r} has the label {reading!r}, which {problem}")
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
    ledger: Ledger,
    profile: PoolProfile,
    prices: Prices | None,
    rows: list[Row],
    strata: list[range],
    excluded: Positions,
    order_sizes: list[int] | None = None,
) -> Sample:
    """Make a sample of the rows, with the weights that their orders give. `order_sizes` default to the ledger's."""
    batches, frames, order_sizes = [], [], order_sizes or ledger.order_sizes
    for (order, choice), together in groupby(rows, lambda row: (row.order, Choice(row.choice))):
        own = list(together)
        budget = len(own) if choice in NON_ADAPTIVE else 0
        chances = None
        if order and choice is Choice.DRAWN:
            # A row that was cancelled may have moved to a later order. Those that stayed stand in for it.
            chances = np.array([row.chance for row in own]) * len(own) / order_sizes[order.number - 1]
        batches.append(
            Batch(choice, len(own), Auto.name if order else None, order.goal if order else None, budget, chances)
        )
        frames.append(_sampling_frame(ledger, order) if order else Frame(0, NO_ROWS))
    options = config_of(ledger.settings, profile).options
    sample = Sample(_positions(rows), Design.given(len(rows)), excluded, options, prices=prices)
    return resumed(sample, profile, batches, frames, strata)


def _positions(rows: list[Row]) -> Positions:
    return np.array([row.position for row in rows], dtype=np.intp)
