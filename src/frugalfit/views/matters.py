"""What matters, as a table of bars: a line for each factor, and a column for each target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from frugalfit.fitting.sensitivity import Effect, Indices
from frugalfit.wording import listed

_MOST_BARS = 10


@dataclass(frozen=True)
class Bar:
    """One factor's Sobol indices for one target, in whole percent."""

    first: int
    total: int
    low: int
    high: int
    """`low` and `high` are the limits of `total`."""

    @classmethod
    def of(cls, effect: Effect) -> "Bar":
        return cls(*(round(100 * share) for share in (effect.first.value, *effect.total)))


@dataclass(frozen=True)
class Matters:
    targets: Sequence[str]
    factors: Sequence[tuple[str, Sequence[Bar]]]
    """The strongest come first."""
    left_out: int
    """How many weaker factors have no line."""
    sentences: Sequence[str]
    notes: Sequence[str]

    @classmethod
    def of(cls, by_target: Mapping[str, Indices]) -> "Matters | None":
        """Return None if no target's predictions vary, or if there is only one factor."""
        varied = {name: each for name, each in by_target.items() if each.ranked[0].size > 0 and each.effects[1:]}
        if not varied:
            return None
        lines = list(zip(*(each.effects for each in varied.values()), strict=True))
        lines.sort(key=lambda effects: -max(effect.size for effect in effects))
        sentences: list[str] = []
        for name, indices in varied.items():
            ranked = indices.ranked
            # A ninth of the strongest's variance is a third of its effect.
            main = [effect.input.name for effect in ranked[:3] if effect.size >= ranked[0].size / 9]
            sentences += filter(None, [f"{name} depends most on {listed(main)}.", indices.interaction_sentence(name)])
        factors = [(effects[0].input.name, list(map(Bar.of, effects))) for effects in lines[:_MOST_BARS]]
        notes = next(iter(varied.values())).measure_sentences
        return cls(list(varied), factors, len(lines) - len(factors), sentences, notes)
