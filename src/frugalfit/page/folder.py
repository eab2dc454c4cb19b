"""The folder that the page serves. Every path that the page touches is made here, and lies inside it."""

import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from werkzeug.datastructures import FileStorage

from frugalfit.campaign.logbook import Logbook
from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.errors import InputError
from frugalfit.page.study import SUFFIX, Study

# Some system cannot have these in a file's name.
_UNSAFE = r'[\x00-\x1f/\\:*?"<>|]'
_LONGEST_NAME = 60
_ABANDONED_SECONDS = 24 * 3600


class Folder:
    """The served folder, with its uploads and its studies, which are the campaign files directly in it.

    Links are not followed, since they could lead out of it.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._uploads = path, path / ".frugalfit-uploads"
        self._studies: dict[str, Study] = {}
        if self._uploads.is_symlink():
            raise InputError(f"{self._uploads} is a link, and the page keeps its uploads under that name. Remove it.")
        for place in self._uploads.glob("*"):
            if time.time() - place.lstat().st_mtime > _ABANDONED_SECONDS:
                self.discard(place)

    def overview(self) -> list[tuple[Study, Ledger | str]]:
        """List the studies, the latest changed first, each with its ledger or with why it cannot be read."""
        found: list[tuple[Study, Ledger | str]] = []
        for file in sorted(filter(_is_plain_file, self.path.iterdir()), key=lambda file: -file.stat().st_mtime):
            try:
                found.append((Study(file), Logbook(file).ledger()))
            except (InputError, OSError) as error:
                if file.suffix == SUFFIX:
                    found.append((Study(file), self.without_paths(str(error))))
        return found

    def study(self, name: str) -> Study:
        """Return the study with this file name. It keeps its model from one request to the next."""
        path = self.path / name
        if "\0" in name or path.name != name or not _is_plain_file(path):
            raise InputError(f"This folder has no study {name!r}. It may have been moved or renamed.")
        return self._studies.setdefault(name, Study(path))

    def new_path(self, title: str) -> Path:
        """Return the file for a new study of this title."""
        title = title.strip().removesuffix(SUFFIX)
        if not title:
            raise InputError("The study needs a name. Give it one.")
        if re.search(_UNSAFE, title) or title.startswith(".") or len(title) > _LONGEST_NAME:
            raise InputError(
                f"{title[:80]!r} cannot be a file's name. Use at most {_LONGEST_NAME} characters, with no dot at the "
                "start, and none of / \\ : * ? < > | or quotation marks."
            )
        if (path := self.path / f"{title}{SUFFIX}").exists() or path.is_symlink():
            raise InputError(f"This folder already has a study named {title!r}. Choose another name.")
        return path

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Yield an empty folder, which is deleted when the block ends."""
        place = self._new_place()
        try:
            yield place
        finally:
            self.discard(place)

    @contextmanager
    def received(self, file: FileStorage | None, *, keep: bool = False) -> Iterator[Path]:
        """Store an upload under its own name, which messages repeat. With `keep`, it outlasts a block that succeeds."""
        if not file or not file.filename:
            raise InputError("No file was chosen. Choose one.")
        place = self._new_place()
        path = place / (re.sub(_UNSAFE, "_", file.filename)[-_LONGEST_NAME:].strip(". ") or "upload")
        try:
            file.save(path)
            yield path
        except BaseException:
            self.discard(place)
            raise
        if not keep:
            self.discard(place)

    def upload(self, key: str) -> Path:
        """Return an upload that was kept. Its `key` is the name of its own folder."""
        for path in (self._uploads / key).glob("*") if re.fullmatch("[0-9a-f]{16}", key) else ():
            return path
        raise InputError("The uploaded sheet is no longer here. Upload it again.")

    def discard(self, place: Path) -> None:
        shutil.rmtree(place, ignore_errors=True)

    def without_paths(self, message: str) -> str:
        """Shorten the paths in a message to the files' names, by which the user knows them."""
        within = rf"{re.escape(str(self.path))}[/\\]({re.escape(self._uploads.name)}[/\\][0-9a-f]+[/\\])?"
        return re.sub(within, "", message)

    def _new_place(self) -> Path:
        (place := self._uploads / secrets.token_hex(8)).mkdir(parents=True)
        return place


def _is_plain_file(path: Path) -> bool:
    with suppress(OSError):  # A name may be too long for the system.
        return not path.name.startswith(".") and path.is_file() and not path.is_symlink()
    return False
