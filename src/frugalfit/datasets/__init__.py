"""The papers' hard instances, simulators to use as oracles, and made-up wide pools."""

from frugalfit.datasets.hard_instances import Instance, hard_instance_one, hard_instance_two, volume_trap
from frugalfit.datasets.simulators import Simulator, oscillator, surface_reaction
from frugalfit.datasets.wide import embeddings, fingerprints, spectra

__all__ = [
    "Instance",
    "Simulator",
    "embeddings",
    "fingerprints",
    "hard_instance_one",
    "hard_instance_two",
    "oscillator",
    "spectra",
    "surface_reaction",
    "volume_trap",
]
