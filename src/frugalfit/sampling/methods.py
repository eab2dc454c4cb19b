"""Samplers by name."""

from dataclasses import asdict, dataclass

import numpy as np

from frugalfit.errors import InputError
from frugalfit.records import Record
from frugalfit.sampling.auto import Auto
from frugalfit.sampling.baselines import Lewis, Pivotal, Uniform
from frugalfit.sampling.bss import BSS
from frugalfit.sampling.candidate_set import CandidateSet
from frugalfit.sampling.leveraged_volume import DistinctVolume, LeveragedVolume, RejectionVolume
from frugalfit.sampling.li_tai import OneStage, TwoStage
from frugalfit.sampling.sampler import Draw, Sampler
from frugalfit.sampling.volume import ReverseVolume, Volume

_SAMPLERS: tuple[type[Sampler], ...] = (
    Auto, Uniform, Lewis, Volume, LeveragedVolume, DistinctVolume, OneStage, TwoStage, Pivotal,
    ReverseVolume, RejectionVolume, BSS,
)  # fmt: skip
METHODS = {sampler.name: sampler for sampler in _SAMPLERS}


@dataclass(frozen=True)
class Unavailable(Sampler):
    """Stands in a loaded sample for a user's own sampler. Its labels can still be fitted."""

    name = "custom"

    def draw(self, candidates: CandidateSet, budget: int, rng: np.random.Generator) -> Draw:
        raise InputError("The sample was drawn by your own sampler, which JSON cannot hold. Pass it again as method=.")


def as_sampler(method: str | Sampler) -> Sampler:
    if isinstance(method, Sampler):
        return method
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(
            f"Unknown method {method!r}. Use one of {', '.join(METHODS)}, or an object from frugalfit.sampling."
        )
    return METHODS[method]()


def sampler_to_record(sampler: Sampler) -> Record:
    """Store a sampler as its name and settings. A user's own class cannot be stored, so only its absence is noted."""
    if type(sampler) not in _SAMPLERS:
        return {"name": Unavailable.name, "settings": {}}
    return {"name": sampler.name, "settings": asdict(sampler)}


def sampler_from_record(record: Record) -> Sampler:
    return (METHODS | {Unavailable.name: Unavailable})[record["name"]](**record["settings"])
