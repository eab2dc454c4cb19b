"""Finds the targets that are the points of one curve, such as a spectrum, or a response at several times."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats, WithGaps
from frugalfit.fitting.fit import Fit
from frugalfit.models.sharing import standardised

# A name's last number says where its point lies. A minus is a sign only where it cannot be a hyphen, as in "day-3".
_NUMBERED = re.compile(r"(.*?)((?:(?<![^\W_])-)?\d+(?:\.\d+)?)(\D*)", re.DOTALL)
# Fewer points than this are as easy to read one by one.
_LEAST_POINTS = 5
# Neighbouring points of a curve typically correlate at least this much. Targets that are merely numbered do not.
_LEAST_CORRELATION = 0.5


@dataclass(frozen=True)
class Curve:
    """Targets that are one quantity at several places."""

    name: str
    """What the targets' names have in common. It is empty if they are bare numbers."""
    targets: tuple[int, ...]
    """The targets' positions in the fit, in the order of `at`."""
    at: tuple[float, ...]
    """The number in each target's name, in rising order."""

    @property
    def middle(self) -> int:
        """The position of the target halfway along."""
        return self.targets[(len(self.targets) - 1) // 2]


def curves_of(fit: Fit, names: list[str] | None = None) -> list[Curve]:
    """Return each set of five or more targets whose names differ only in a number, and whose neighbours move together.

    `names` stand in for the fit's own names of its targets.
    """
    families: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    for target, name in enumerate(fit.names_of_targets(names)):
        if match := _NUMBERED.fullmatch(name):
            families[match[1], match[3]][target] = float(match[2])
    values, curves = fit.values.reshape(len(fit.values), -1), []
    for parts, places in families.items():
        targets = sorted(places, key=places.__getitem__)
        if len(set(places.values())) == len(targets) >= _LEAST_POINTS and _is_smooth(values[:, targets]):
            name = " ".join(filter(None, (part.strip(" _-=@.:()[]") for part in parts)))
            curves.append(Curve(name, tuple(targets), tuple(places[target] for target in targets)))
    return curves


def _is_smooth(points: WithGaps) -> bool:
    """Say whether neighbouring columns move together. Constant ones, such as a curve's start at 0, have no say."""
    scores: Floats = standardised(points)
    scores = scores[:, scores.any(axis=0)]
    correlations = np.sum(scores[:, 1:] * scores[:, :-1], axis=0)
    return bool(correlations.size and np.median(correlations) >= _LEAST_CORRELATION)
