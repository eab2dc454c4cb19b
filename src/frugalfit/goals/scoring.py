"""What a goal is told about one run of a backtest, and how it names its scores."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.fitting import Fit
from frugalfit.geometry import PoolProfile
from frugalfit.wording import figure

BACKTEST_CONFIDENCE = 0.9
"""The confidence of the intervals that a backtest scores."""


@dataclass(frozen=True)
class Trial:
    """One run of a backtest: a fit on a few labels, beside all the labels that were hidden from it."""

    fit: Fit
    profile: PoolProfile
    truth: Floats
    """Every label of the table, with shape (rows, targets)."""
    is_random: bool
    """Whether the rows were drawn at random, to stand for what people do without frugalfit."""


@dataclass(frozen=True)
class Measure:
    """One score of a backtest."""

    key: str
    """Its name in a goal's `score`, and in the backtest's JSON."""
    heading: str
    """Its name in a table, and on a plot's axis."""
    in_words: Callable[[float], str] = figure
    over_trials: Callable[[Floats], float] = np.median
    """How the scores of the trials become one number."""
