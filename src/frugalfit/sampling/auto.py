"""The default method."""

from dataclasses import dataclass

from frugalfit.sampling.distinct_volume import DistinctVolume


@dataclass(frozen=True)
class Auto(DistinctVolume):
    """The method that needs the fewest labels. It alone may change between releases."""

    name = "auto"
