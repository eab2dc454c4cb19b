"""One object for each way of choosing rows. Pass an object as `method` to set its options."""

from frugalfit.sampling.auto import Auto
from frugalfit.sampling.baselines import Lewis, Pivotal, Uniform
from frugalfit.sampling.bss import BSS
from frugalfit.sampling.candidate_set import CandidateSet
from frugalfit.sampling.leveraged_volume import DistinctVolume, LeveragedVolume, RejectionVolume
from frugalfit.sampling.li_tai import OneStage, TwoStage
from frugalfit.sampling.methods import METHODS
from frugalfit.sampling.sampler import Draw, Sampler
from frugalfit.sampling.volume import ReverseVolume, Volume

__all__ = [
    "BSS",
    "METHODS",
    "Auto",
    "CandidateSet",
    "DistinctVolume",
    "Draw",
    "LeveragedVolume",
    "Lewis",
    "OneStage",
    "Pivotal",
    "RejectionVolume",
    "ReverseVolume",
    "Sampler",
    "TwoStage",
    "Uniform",
    "Volume",
]  # fmt: skip
