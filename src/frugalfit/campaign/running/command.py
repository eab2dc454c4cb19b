"""A program as the source of labels: one row as JSON on its standard input, the label on its last line."""

import json
import math
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any, Self

from frugalfit.errors import CannotStart

_TAIL_BYTES = 8192
_POSIX = os.name == "posix"

# Each job has a process group of its own, so that Ctrl-C cannot reach it half way through printing, and a timeout
# can end its children too. This helper outlives a killed run just long enough to end the groups that were left.
_REAPER = """
import os, signal, sys
groups = set()
for line in sys.stdin:
    groups ^= {int(line)}
for group in groups:
    try:
        os.killpg(group, signal.SIGKILL)
    except OSError:
        pass
"""


class JobFailed(Exception):
    pass


class Command:
    """A context manager. Leaving it ends every job that is still going. No shell is involved."""

    def __init__(self, arguments: Sequence[str], timeout: float | None = None) -> None:
        self._arguments, self._timeout = list(arguments), timeout
        self._processes: set[subprocess.Popen[bytes]] = set()
        self._lock, self._closed = threading.Lock(), False

    def __enter__(self) -> Self:
        reaper = [sys.executable, "-IS", "-c", _REAPER]
        self._reaper = (
            subprocess.Popen(reaper, stdin=subprocess.PIPE, bufsize=0, start_new_session=True) if _POSIX else None
        )
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            for process in self._processes:
                _kill(process)
        if self._reaper:
            self._reaper.communicate()

    def __call__(self, row: dict[str, Any]) -> Any:
        process = self._start(row)
        output, errors = _Tail(process.stdout), _Tail(process.stderr)
        try:
            problem = f"exit status {code}" if (code := process.wait(self._timeout)) else None
        except subprocess.TimeoutExpired:
            problem = f"no answer within {self._timeout:g} s"
            _kill(process)
            process.wait()
        finally:
            with self._lock:
                self._processes.discard(process)
                self._toggle_reaping(process)
        last_line = output.last_line()
        if problem is None and (labels := _parse(last_line)) is not None:
            return labels
        problem = problem or f"its last line, {last_line[-200:]!r}, is no finite number"
        raise JobFailed(f"{problem}\n{errors.text()[-1500:]}".strip())

    def _start(self, row: dict[str, Any]) -> "subprocess.Popen[bytes]":
        # A file, not a pipe, so that a program which never reads its input cannot block the writer.
        with tempfile.TemporaryFile() as given, self._lock:
            given.write(json.dumps(row).encode() + b"\n")
            given.seek(0)
            if self._closed:
                raise CannotStart("The run has ended.")
            try:
                process = subprocess.Popen(
                    self._arguments, stdin=given, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True
                )
            except OSError as error:
                raise CannotStart(f"Cannot start {self._arguments[0]!r}: {error.strerror}.") from error
            self._processes.add(process)
            self._toggle_reaping(process)
            return process

    def _toggle_reaping(self, process: "subprocess.Popen[bytes]") -> None:
        if self._reaper and self._reaper.stdin and not self._closed:
            self._reaper.stdin.write(b"%d\n" % process.pid)


class _Tail:
    """Drains a pipe, keeping only its end."""

    def __init__(self, pipe: IO[bytes] | None) -> None:
        self._kept, self._is_cut = b"", False
        self._thread = threading.Thread(target=self._drain, args=(pipe,), daemon=True)
        self._thread.start()

    def _drain(self, pipe: Any) -> None:
        with pipe:
            while chunk := pipe.read1(65536):
                self._is_cut |= len(self._kept) + len(chunk) > _TAIL_BYTES
                self._kept = (self._kept + chunk)[-_TAIL_BYTES:]

    def text(self) -> str:
        self._thread.join(5)  # a daemon that the job left behind may hold the pipe open for ever
        return self._kept.decode(errors="replace")

    def last_line(self) -> str:
        lines = self.text().strip().splitlines()
        # The end of a line that was cut may look like a number and not be one.
        return lines[-1].strip() if len(lines) > self._is_cut else ""


def _kill(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL) if _POSIX else process.kill()


def _parse(line: str) -> Any:
    """A number. For several targets: numbers apart by spaces, or a JSON list or object."""
    try:
        if line.startswith(("[", "{")):
            return json.loads(line)
        labels = [float(word) for word in re.split(r"\s+", line)]
    except ValueError:
        return None
    return labels if any(map(math.isfinite, labels)) else None
