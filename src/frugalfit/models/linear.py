"""Applying coefficients to rows."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from frugalfit.arrays import Block, Floats
from frugalfit.errors import InputError
from frugalfit.features import FeatureMap
from frugalfit.losses import Link
from frugalfit.pool import as_pool
from frugalfit.pool.encoding import Encoding
from frugalfit.pool.tiles import report_non_finite, tiles


@dataclass(frozen=True, eq=False)
class LinearModel:
    """link(features(X) @ coef.T + intercept), for X with `width` columns once it is encoded."""

    coef: Floats
    intercept: Any
    link: Link
    features: FeatureMap | None
    encoding: Encoding | None
    width: int

    def predict(self, X: Any) -> Floats:
        pool = as_pool(X, self.encoding)
        if pool.shape[1] != self.width:
            raise InputError(
                f"X has {pool.shape[1]} columns, but the model was fitted on {self.width}. Pass the same columns."
            )
        # A target with no labels has NaN coefficients. Its NaN intercept says so, once X has been checked.
        index = np.concatenate(
            list(pool.map(partial(_products, features=self.features, coef=np.nan_to_num(self.coef.T))))
        )
        if not np.isfinite(index).all():
            report_non_finite(pool)
        index += self.intercept
        return self.link(index)


def _products(block: Block, _: int, *, features: FeatureMap | None, coef: Floats) -> Floats:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.concatenate([tile @ coef for tile in tiles(block, features)])
