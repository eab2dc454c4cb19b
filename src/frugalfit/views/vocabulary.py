"""A laboratory's words for the library's terms, such as result and factor in place of label and column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from frugalfit.campaign.storage.settings import Settings

_TERMS = {"label": "result", "feature": "factor", "campaign": "study"}
_OTHER_FORMS = {
    "campaigns": "studies",
    "labelled": "measured",
    "unlabelled": "unmeasured",
    "labelling": "measuring",
    "pool": "list",
}
_TERM = rf"\b(?i:(?:{'|'.join(_TERMS)}|row|column)s?|{'|'.join(_OTHER_FORMS)})\b"
# Messages repeat the user's text within quotes, after "ID", or as the name of a file.
_USERS_TEXT = r"""(?<!\w)'[^']*'(?!\w)|"[^"]*"|“[^”]*”|\bID \S+|\S+\.[A-Za-z]\w*"""


@dataclass(frozen=True)
class Vocabulary:
    """The words of one study."""

    names: Sequence[str] = ()
    """The names that the user gave to columns. They are never reworded, so a factor can be called "column length"."""
    noun: str = "row"
    """What one row of the pool is called."""

    @classmethod
    def of(cls, settings: Settings) -> "Vocabulary":
        """Choose a campaign's words.

        A setting within ranges is made and run. A row of the user's own list may as well be an invoice, so it stays a row.
        """
        names = [*settings.targets, *settings.sheet_columns]
        if not settings.numbered:
            names.append(settings.id_column)
        return cls(names, "run" if settings.space else "row")

    def words(self, text: object, *, about_file: bool = False) -> str:
        """Reword one of the library's sentences. In one about a file, a row and a column are those of the sheet."""
        terms = _TERMS if about_file else _TERMS | {"row": self.noun, "column": "factor"}
        words = terms | {f"{term}s": f"{word}s" for term, word in terms.items()} | _OTHER_FORMS
        own = sorted((name for name in self.names if re.search(_TERM, name)), key=len, reverse=True)
        kept = "|".join([_USERS_TEXT, *(rf"(?<!\w){re.escape(name)}(?!\w)" for name in own)])

        def reworded(match: re.Match[str]) -> str:
            word = match["term"] and words.get(match["term"].lower())
            if not word:
                return match[0]
            return word.capitalize() if match[0][0].isupper() else word

        return re.sub(rf"{kept}|(?P<term>{_TERM})", reworded, str(text))
