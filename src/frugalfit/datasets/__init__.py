"""The papers' hard instances, and simulators to use as oracles."""

from frugalfit.datasets.hard_instances import Instance, hard_instance_one, hard_instance_two, volume_trap
from frugalfit.datasets.simulators import Simulator, oscillator, surface_reaction

__all__ = [
    "Instance",
    "Simulator",
    "hard_instance_one",
    "hard_instance_two",
    "oscillator",
    "surface_reaction",
    "volume_trap",
]
