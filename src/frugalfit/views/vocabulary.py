"""A laboratory's words for the library's terms: result, run and factor, in place of label, row and column."""

import re
from collections.abc import Iterable

from frugalfit.campaign.storage.settings import Settings

_TERMS = {"label": "result", "feature": "factor", "campaign": "study"}
# In a message about a file, a row and a column are those of the sheet, and keep their names.
_TERMS_OF_TABLES = {"row": "run", "column": "factor"}
_OTHER_FORMS = {
    "campaigns": "studies",
    "labelled": "measured",
    "unlabelled": "unmeasured",
    "labelling": "measuring",
    "pool": "list",
}
_EVERYWHERE = _TERMS | {f"{term}s": f"{word}s" for term, word in _TERMS.items()} | _OTHER_FORMS
_IN_ANSWERS = _EVERYWHERE | _TERMS_OF_TABLES | {f"{term}s": f"{word}s" for term, word in _TERMS_OF_TABLES.items()}
_TERM = rf"\b(?i:{'|'.join(_IN_ANSWERS)})\b"
# Messages repeat the user's text within quotes, after "ID", or as the name of a file.
_USERS_TEXT = r"""(?<!\w)'[^']*'(?!\w)|"[^"]*"|“[^”]*”|\bID \S+|\S+\.[A-Za-z]\w*"""


def names_in(settings: Settings) -> list[str]:
    """List the names that the user gave to columns."""
    return [*settings.targets, *settings.sheet_columns, *[settings.id_column] * (not settings.numbered)]


def in_lab_words(text: object, names: Iterable[str] = (), *, about_file: bool = False) -> str:
    """Reword one of the library's sentences. The user's own `names`, such as a factor called "column length", stay."""
    words = _EVERYWHERE if about_file else _IN_ANSWERS
    own = sorted((name for name in names if re.search(_TERM, name)), key=len, reverse=True)
    kept = "|".join([_USERS_TEXT, *(rf"(?<!\w){re.escape(name)}(?!\w)" for name in own)])

    def reworded(match: re.Match[str]) -> str:
        word = match["term"] and words.get(match["term"].lower())
        return match[0] if not word else word.capitalize() if match[0][0].isupper() else word

    return re.sub(rf"{kept}|(?P<term>{_TERM})", reworded, str(text))
