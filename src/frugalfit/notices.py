"""Warnings that come back with a result, so that any front can show them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Notice:
    """Something that the user should know before trusting a result.

    Attributes:
        code: A short name for the kind of warning, such as "too_early". Programs should test this, and not the text.
        text: The warning in plain words.
    """

    code: str
    text: str

    def __str__(self) -> str:
        return self.text
