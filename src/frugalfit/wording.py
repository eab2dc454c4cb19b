"""Numbers, lists and commands as messages show them."""

import math
import re
import shlex
import sys
from collections.abc import Iterable, Sequence


def percent(share: float) -> str:
    """Write a share as a whole percentage, or with two significant digits below 10%."""
    value = 100 * share
    if abs(value) >= 1e6:
        return f"{value:.0e}%"
    return f"{value:,.0f}%" if abs(value) >= 9.95 else f"{round(value, 6) + 0.0:.2g}%"


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float) -> str:
    """Write a number with four significant digits, or a dash if it is not finite."""
    if not math.isfinite(value):
        return "-"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value + 0.0:.4g}"


def rough(value: float, digits: int = 3) -> str:
    """Write an estimate with only a few significant digits."""
    return figure(float(f"{value:.{digits}g}"))


def money(amount: float) -> str:
    """Write an amount of money. It has no currency sign, since the user never names one."""
    return f"{amount:,.2f}".removesuffix(".00") if amount >= 1 or amount == 0 else f"{amount:.3g}"


def listed(names: Sequence[str], most: int = 8) -> str:
    """Join names as "a, b and c". Past `most` names, the list ends as "a, b and 7 more"."""
    shown = [*names[: most - 1], f"{len(names) - most + 1:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def share(part: float) -> str:
    """Write a share as a percentage, but never round it up to 100%."""
    return "over 99%" if 0.995 <= part < 1 else percent(part)


def to_precision(estimate: Iterable[float], as_percent: bool = False) -> list[str]:
    """Write a value and its low and high limits, each rounded to the second digit of the interval's width."""
    scale, unit, exact_digits = (100, "%", 4) if as_percent else (1, "", 8)
    value, low, high = numbers = [number * scale for number in estimate]
    if 1e-6 < high - low < 1e12:
        places = 1 - math.floor(math.log10(high - low))
        texts = [f"{round(number, places) + 0.0:,.{max(places, 0)}f}" for number in numbers]
    elif low == high and abs(value) < 1e8:
        texts = [f"{number:,.{exact_digits}g}" for number in numbers]
    else:
        texts = [figure(number) for number in numbers]
    return [text + unit for text in texts]


def rounded_to(value: float, width: float) -> str:
    """Write a value as `to_precision` would if its limits were `width` apart."""
    return to_precision((value, value - width / 2, value + width / 2))[0] if width > 1e-6 else rough(value)


def written(value: object) -> str:
    """Write a setting with all the digits that the user gave it, but none of those that rounding added."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return f"{value + 0.0:.10g}" if isinstance(value, float) else str(value)


def exactly(number: float) -> str:
    """Write a number with every digit that it takes to read the very same number back."""
    return repr(float(number)).removesuffix(".0")


def command_line(*words: object) -> str:
    """Write a frugalfit command with these arguments, quoted for this platform's shell."""
    quote = _quote_for_cmd if sys.platform == "win32" else shlex.quote
    return " ".join(["frugalfit", *(quote(str(word)) for word in words)])


def _quote_for_cmd(word: str) -> str:
    """Quote a word for cmd.exe. `subprocess.list2cmdline` would leave & and | bare, for the shell to act on."""
    if re.fullmatch(r"[\w.:/\\=+-]+", word):
        return word
    # A quote is doubled, and so are backslashes before one. cmd.exe expands %NAME% even within quotes.
    parts = (re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", part) for part in word.split("%"))
    return "^%".join(f'"{part}"' for part in parts)
