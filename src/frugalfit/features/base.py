"""The interface of a feature map, which is applied to one block of a pool's rows at a time."""

from abc import ABC, abstractmethod

from frugalfit.arrays import Block
from frugalfit.records import Tagged


class FeatureMap(Tagged, ABC):
    """A fixed map from rows to the features that the model is linear in."""

    width: int
    names: list[str]

    @abstractmethod
    def transform(self, block: Block) -> Block:
        """Map a block of rows to their features, in an array of shape (rows, width)."""

    def comes_from(self, features: object) -> bool:
        """Whether fitting `features` to the same pool would give this map again."""
        return features is self
