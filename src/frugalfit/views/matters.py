"""What matters, as a table of bars: a line for each factor, and a column for each target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from frugalfit.fitting.sensitivity import Effect, Indices
from frugalfit.wording import listed

_MOST_BARS = 10


@dataclass(frozen=True)
class Bar:
    """How much of one target's variation a factor explains, in whole percent.

    Among independent factors, the first-order index is the factor's own part, and the total index adds its interactions.
    Among factors that vary together, the two change places: the total index keeps only what no other factor could
    explain, which may be nothing, and the first-order index adds what they explain in common. So the bar is the larger.
    """

    own: int
    share: int
    low: int
    high: int
    """`low` and `high` are the limits of `share`."""

    @classmethod
    def of(cls, effect: Effect) -> "Bar":
        own, share = sorted([effect.first, effect.total], key=lambda index: index.value)
        return cls(*(round(100 * each) for each in (own.value, *share)))


def _share(effect: Effect) -> float:
    return max(effect.first.value, effect.total.value)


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
        lines.sort(key=lambda effects: -max(map(_share, effects)))
        sentences: list[str] = []
        for name, indices in varied.items():
            ranked = sorted(indices.effects, key=_share, reverse=True)
            # A ninth of the strongest's variance is a third of its effect.
            main = [effect.input.name for effect in ranked[:3] if _share(effect) >= _share(ranked[0]) / 9]
            sentences += filter(None, [f"{name} depends most on {listed(main)}.", indices.interaction_sentence(name)])
        factors = [(effects[0].input.name, list(map(Bar.of, effects))) for effects in lines[:_MOST_BARS]]
        notes = next(iter(varied.values())).measure_sentences
        return cls(list(varied), factors, len(lines) - len(factors), sentences, notes)
