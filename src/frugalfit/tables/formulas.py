"""Keeping text as text in CSV files, which spreadsheets would otherwise run as formulas."""

import polars as pl

_FORMULA_START = r"'*[=+\-@\t\r]"


def shielded(text: pl.Series) -> pl.Series:
    """Put an apostrophe before whatever could start a formula. A plain negative number cannot."""
    risky = text.str.contains(f"^{_FORMULA_START}") & ~text.str.contains(r"^-\d+(\.\d+)?$")
    return ("'" + text).zip_with(risky.fill_null(False), text).alias(text.name)


def unshielded(text: pl.Series) -> pl.Series:
    return text.str.replace(f"^'({_FORMULA_START})", "${1}")
