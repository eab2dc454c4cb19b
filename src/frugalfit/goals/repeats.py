"""Rows with the same settings. Once one of them is ordered, the others can only tell its value from the noise."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from frugalfit.arrays import Block, Floats
from frugalfit.inference.marginals import Marginals
from frugalfit.inference.scores import ScoreDistribution

Keys = NDArray[np.uint64]


def setting_keys(rows: Block) -> Keys:
    """Hash each row's values. Whole-number arithmetic gives equal rows the same key in any block, dense or sparse."""
    multipliers = np.random.default_rng(0).integers(2**64, size=rows.shape[1], dtype=np.uint64) | np.uint64(1)

    def bits(values: Floats) -> Keys:
        # Adding 0 turns -0 into 0. Round numbers differ only in their high bits, so those are copied to the low ones.
        found = np.add(values, 0, dtype=np.float64).view(np.uint64)
        return found ^ (found >> np.uint64(32))

    if sparse.issparse(rows):
        own = sparse.csr_array(rows)
        return np.asarray(sparse.csr_array((bits(own.data), own.indices, own.indptr), own.shape) @ multipliers)
    return bits(np.asarray(rows)) @ multipliers


def repeats_agree(keys: Keys, labels: Floats) -> bool:
    """Say whether some setting was measured twice, and no setting has given two different labels."""
    is_known = np.isfinite(labels)
    pairs = set(zip(keys[is_known].tolist(), labels[is_known].tolist(), strict=True))
    return len(pairs) == len({key for key, _ in pairs}) < is_known.sum()


def after_a_repeat(labels: Marginals, doubt_share: Floats) -> Marginals:
    """Return the distribution of what each row's expected value will be once it has one more label.

    A label moves that value by the doubt's share of its own surprise (Frazier, Powell and Dayanik, 2009). The surprise
    is taken to be normal, since a measured setting is not where the model may be far wrong.
    """
    spread = np.maximum(labels.spread * doubt_share, np.finfo(float).tiny)
    return Marginals(labels.mean, spread, ScoreDistribution.normal())
