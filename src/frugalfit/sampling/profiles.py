"""Finds and checks the pool that a sample came from.

A pool's profile is cached beside the sample, so that later batches and fits need not pass over the pool again.
"""

from copy import copy
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from frugalfit.arguments import check_positions
from frugalfit.errors import InputError
from frugalfit.geometry import PoolProfile
from frugalfit.geometry.profile import fingerprint
from frugalfit.pool import Pool, as_pool
from frugalfit.pool.missing import filled, placeholders_of
from frugalfit.sampling.options import Options
from frugalfit.sampling.selection import AnySelection, Origin, Selection

_PROFILES: WeakKeyDictionary[Selection, PoolProfile] = WeakKeyDictionary()


def pool_for(sample: Selection, X: Any) -> Pool:
    """Return X as a pool, read in the same way as the pool that the sample came from."""
    origin = sample.origin
    return filled(as_pool(X, origin.encoding), origin.placeholders) if origin else as_pool(X)


def profile_for(sample: Selection, pool: Pool, options: Options, seed: int = 0) -> PoolProfile:
    """Return the pool's profile under these options, or raise if the sample's rows did not come from this pool.

    `seed` is used only for a sample that has no origin yet.
    """
    origin, remedy = sample.origin, "Pass the same rows and columns, in the same order, as when the sample was chosen."
    if origin and pool.shape != origin.shape:
        raise InputError(f"X has shape {pool.shape}, but the sample came from shape {origin.shape}. {remedy}")
    check_positions("The sample", sample.indices, len(pool))
    profile = _PROFILES.get(sample)
    same_model = profile and (profile.intercept, profile.features) == (options.intercept, options.features)
    if not (profile and same_model and profile.describes(pool)):
        profile = PoolProfile(pool, options.intercept, options.features, origin.seed if origin else seed)
    elif placeholders_of(pool) or placeholders_of(profile.pool):
        # The rows are the same, but another transformer or regressor may take other empty cells.
        profile = copy(profile)
        profile.pool = pool
    if origin and fingerprint(profile.rows(sample.indices)) != origin.fingerprint:
        raise InputError(f"X is not the table that the sample came from: it was re-sorted or edited. {remedy}")
    return profile


def anchored(sample: AnySelection, profile: PoolProfile) -> AnySelection:
    """Record this pool as the sample's origin, and cache the profile beside the sample."""
    pool, digest = profile.pool, fingerprint(profile.rows(sample.indices))
    sample = replace(sample, origin=Origin(pool.shape, digest, pool.encoding, profile.seed, placeholders_of(pool)))
    _PROFILES[sample] = profile
    return sample


def is_pool_of(sample: Selection, pool: Pool) -> bool:
    try:
        profile_for(sample, pool, sample.options)
    except InputError:
        return False
    return True
