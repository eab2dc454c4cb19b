"""What the plots share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes


BLUE, ORANGE, GREY, RED = "#1f5fa8", "#d9730d", "#8a8f98", "#b3261e"


def plain(text: str, width: int = 40) -> str:
    """Make a user's text fit to be a label. It is shortened to `width`, and its dollar signs are not read as mathematics."""
    text = "".join(char if char.isprintable() else " " for char in text)
    return (text if len(text) <= width else f"{text[: width // 2 - 1]}…{text[-(width // 2) :]}").replace("$", r"\$")


def plain_names(names: Sequence[str], width: int) -> list[str]:
    """Make labels of several names. Any that would then look alike keep the stretch in which they differ instead."""
    labels = [plain(name, width) for name in names]
    for label in {label for label in labels if labels.count(label) > 1}:
        alike = [k for k, own in enumerate(labels) if own == label]
        letters = enumerate(zip(*(names[k] for k in alike), strict=False))
        start = max(next((place for place, own in letters if len(set(own)) > 1), 0) - 2, 0)
        for number, k in enumerate(alike, 1):
            labels[k] = plain(f"{number}: …{names[k][start : start + width - 5]}…")
    return labels


def legend_above(ax: Axes, columns: int, **style: Any) -> None:
    """Put the legend over the axes, where it covers no data."""
    ax.legend(frameon=False, ncols=columns, loc="lower center", bbox_to_anchor=(0.5, 1), **style)


def axes_or_new(ax: Axes | None) -> Axes:
    """Return the given axes or those of a new figure, without their top and right borders."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax
