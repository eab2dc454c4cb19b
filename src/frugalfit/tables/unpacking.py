"""From a file's bytes to its text."""

import bz2
import gzip
import json
import lzma
import zlib
from pathlib import Path
from typing import Any

from frugalfit.errors import InputError
from frugalfit.fronts import option
from frugalfit.limits import MAX_EXPANDED_BYTES

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def format_suffix(path: Path) -> str:
    """Return the suffix that names a file's format, in lower case. That of pool.json.gz is .json."""
    return (Path(path.stem) if path.suffix.lower() in _OPENERS else path).suffix.lower()


def content_of(path: Path) -> bytes:
    """Read a file's bytes, and decompress them if its name ends in .gz, .bz2 or .xz."""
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
    """Decode the bytes. Without an `encoding`, follow a byte-order mark, or else try UTF-8 and then Windows-1252."""
    found = json.detect_encoding(content)
    usual = [found] if found in ("utf-8-sig", "utf-16", "utf-32") else ["utf-8", "cp1252"]
    for name in [encoding] if encoding else usual:
        try:
            if "\0" not in (text := content.decode(name)):
                return text.removeprefix("\ufeff")
        except UnicodeError:
            continue
        except LookupError:
            raise InputError(
                f"Unknown {option('encoding', name, quoted=True)}. Use a name such as utf-8, cp1252 or shift_jis."
            ) from None
    raise InputError(
        f"{path} has bytes that are not text in {encoding or 'UTF-8, Windows-1252, or UTF-16 with its mark'}. "
        f"Name its encoding with {option('encoding')}, or save it as CSV UTF-8 or .xlsx."
    )
