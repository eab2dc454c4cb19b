"""From a file's bytes to its text."""

import bz2
import gzip
import lzma
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from frugalfit.errors import InputError
from frugalfit.limits import MAX_EXPANDED_BYTES

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def content_of(path: Path) -> bytes:
    if (opener := _OPENERS.get(path.suffix.lower())) is None:
        return path.read_bytes()
    try:
        with opener(path) as file:
            content = file.read(MAX_EXPANDED_BYTES + 1)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path} is not a whole {path.suffix} file ({error}). Copy or compress it again.") from error
    if len(content) > MAX_EXPANDED_BYTES:
        raise InputError(
            f"{path} expands to more than {MAX_EXPANDED_BYTES // 10**6} MB, which is the limit for a compressed file. "
            "Unpack it first, or store it as Parquet."
        )
    return content


def text_of(path: Path, content: bytes, encoding: str | None) -> str:
    """With no `encoding`: what a byte-order mark says, else UTF-8, else what western Windows writes."""
    from bs4.dammit import UnicodeDammit

    text = None
    if encoding:
        try:
            with suppress(UnicodeError):
                text = content.decode(encoding)
        except LookupError:
            raise InputError(
                f"Unknown --encoding {encoding!r}. Use a name such as utf-8, cp1252 or shift_jis."
            ) from None
    elif content:
        decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
        is_guess = decoded.contains_replacement_characters or not str(decoded.original_encoding).startswith(
            ("utf", "cp1252")
        )
        text = None if is_guess else decoded.unicode_markup
    else:
        text = ""
    if text is None or "\0" in text:
        raise InputError(
            f"{path} has bytes that are not text in {encoding or 'UTF-8, Windows-1252, or UTF-16 with its mark'}. "
            "Name its encoding with --encoding, or save it as CSV UTF-8 or .xlsx."
        )
    return text.removeprefix("\ufeff")
