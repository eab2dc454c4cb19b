"""What the plots share."""

from matplotlib.axes import Axes

BLUE, ORANGE, GREY, RED = "#1f5fa8", "#d9730d", "#8a8f98", "#b3261e"


def plain(text: str, width: int = 40) -> str:
    """Make a user's text fit to be a label. It is shortened to `width`, and its dollar signs are not read as mathematics."""
    text = "".join(char if char.isprintable() else " " for char in text)
    return (text if len(text) <= width else f"{text[: width // 2 - 1]}…{text[-(width // 2) :]}").replace("$", r"\$")


def axes_or_new(ax: Axes | None) -> Axes:
    """Return the given axes or those of a new figure, without their top and right borders."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax
