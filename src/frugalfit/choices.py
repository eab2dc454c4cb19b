"""The names that arguments such as `model=` take, as types, so that editors complete them and type checkers catch a slip."""

from typing import Any, Literal, Protocol, TypeAlias

ModelName: TypeAlias = Literal["linear", "flexible"]
LossName: TypeAlias = Literal["logistic", "poisson"]
MethodName: TypeAlias = Literal[
    "auto", "uniform", "lewis", "volume", "leveraged-volume", "distinct-volume", "one-stage", "two-stage", "pivotal",
    "reverse-volume", "rejection-volume", "bss",
]  # fmt: skip
LinkName: TypeAlias = Literal["identity", "relu", "leaky_relu", "softplus", "sigmoid", "tanh", "clip", "auto"]
LinkText: TypeAlias = LinkName | str
"""A link's name may carry numbers, as "sigmoid:0:100" does, so any text has to pass."""
Penalty: TypeAlias = float | Literal["auto"]


class Regressor(Protocol):
    """What frugalfit uses of a scikit-learn regressor."""

    def fit(self, X: Any, y: Any, /) -> Any: ...

    def predict(self, X: Any, /) -> Any: ...

    def get_params(self) -> Any: ...
