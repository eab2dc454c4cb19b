"""Simulated experiments with known best values, for searches within ranges."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

import frugalfit as ff


class Problem(NamedTuple):
    """`response` takes each factor's column by name, and is to be maximised. A reading adds normal `noise`."""

    space: ff.Space
    response: Callable
    best: float
    noise: float

    def truth(self, settings):
        return self.response(**{name: settings[name].to_numpy() for name in self.space.names})


# The standard coefficients of Hartmann's function in six dimensions: four wells, with their heights and sharpness.
_HEIGHTS = (1, 1.2, 3, 3.2)
_SHARPNESS = (
    (10, 3, 17, 3.5, 1.7, 8),
    (0.05, 10, 17, 0.1, 8, 14),
    (3, 3.5, 1.7, 10, 17, 8),
    (17, 8, 0.05, 10, 0.1, 14),
)
_CENTRES = (
    (0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886),
    (0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991),
    (0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650),
    (0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381),
)


def hartmann(**columns):
    x, wells = np.column_stack(list(columns.values())), zip(_HEIGHTS, _SHARPNESS, _CENTRES, strict=True)
    return sum(height * np.exp(-((x - centre) ** 2) @ sharpness) for height, sharpness, centre in wells)


def flow(celsius, minutes, excess, catalyst, base, water):
    """The percent yield of an intermediate, which forms at one first-order rate and decays at another."""
    warmth = 1 / 363 - 1 / (273 + celsius)
    activity = catalyst * expit((115 - celsius) / 7) * base / (base + 0.4) * np.exp(-((water - 12) ** 2) / 196)
    forming = np.exp(6000 * warmth) * excess * activity / 4
    decaying = 0.012 * np.exp(3000 * warmth) * (base**2 + 0.3) * (catalyst**2 / 4 + 0.3 * excess**2 + 0.4)
    return 100 * forming * (np.exp(-decaying * minutes) - np.exp(-forming * minutes)) / (forming - decaying)


def coating(resin, crosslinker, pigment, solvent, additive, celsius, minutes):
    """A cured blend's hardness, less penalties for its price and for a viscosity away from the ideal."""
    bake = 1.2 * np.log(minutes / 22) + (celsius - 150) / 15
    cure = -np.expm1(-crosslinker / (0.22 * resin)) * expit(1.6 * bake + 0.96)
    hardness = 40 + 130 * cure + 0.9 * pigment - 4 * additive - 9 * (bake - 1).clip(min=0) ** 2
    price = 0.045 * resin + 0.11 * crosslinker + 0.03 * pigment + 0.012 * solvent + 0.25 * additive
    thickening = 0.035 * resin + 0.04 * pigment - 0.05 * solvent - 0.12 * additive - 0.745
    return hardness - 30 * price - 60 * thickening**2


def culture(glucose, inducer, ph, celsius, strain):
    """A fermentation's titre. Each strain has its own best temperature, and one factor spans three decades."""
    ideal, vigour = (
        np.select([strain == "A", strain == "B"], pair[:2], pair[2]) for pair in ((30, 34, 26), (8, 10, 9))
    )
    feeding = 2 * glucose / (10 + glucose**2 / 10) * np.exp(-(np.log10(inducer / 0.2) ** 2))
    return vigour * feeding * np.exp(-((ph - 6.8 - (celsius - ideal) / 20) ** 2) - ((celsius - ideal) / 7) ** 2)


def valley(**columns):
    """Rosenbrock's curved valley, on a log scale and turned into a ridge of height 10."""
    x = np.column_stack(list(columns.values()))
    return 10 - np.log1p(np.sum(100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2, axis=1))


_BLEND = {"resin": (30, 60), "crosslinker": (5, 25), "pigment": (5, 25), "solvent": (10, 40), "additive": (0, 3)}
_FLOW = {
    "celsius": (40, 140),
    "minutes": (1, 30),
    "excess": (1, 3),
    "catalyst": (0.1, 3),
    "base": (0.1, 3),
    "water": (0, 40),
}
_CULTURE = {
    "glucose": (1, 40, 0.5),
    "inducer": {"low": 0.01, "high": 10, "scale": "log"},
    "ph": (5.5, 8, 0.1),
    "celsius": (20, 40, 1),
    "strain": ["A", "B", "C"],
}
PROBLEMS = {
    "hartmann": Problem(ff.Space(dict.fromkeys("abcdef", (0, 1))), hartmann, 3.3224, 0),
    "flow": Problem(ff.Space(_FLOW), flow, 91.534, 0.5),
    "coating": Problem(
        ff.Space(_BLEND | {"celsius": (120, 180), "minutes": (10, 40)}, mixture=f"{' + '.join(_BLEND)} = 100"),
        coating,
        47.545,
        1,
    ),
    "culture": Problem(ff.Space(_CULTURE), culture, 10, 0.2),
    "valley": Problem(ff.Space(dict.fromkeys("abcd", (-2, 2))), valley, 10, 0),
}
