"""A program as the source of labels: one row as JSON on its standard input, the label on its last line."""

import json
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any, Self

from frugalfit.campaign.running import reaper
from frugalfit.errors import CannotStart
from frugalfit.tables.labels import label_of_word, label_with_unit
from frugalfit.tables.readings import parse_reading

_TAIL_BYTES = 8192
# A finished job's children, such as tee, may still be passing on its output. They get the brief time if the output
# already ends in a label, and the patient one if it does not.
_BRIEF_SECONDS, _PATIENT_SECONDS = 1, 5
_POSIX = os.name == "posix"

_SIGNAL_STATUSES = {
    status for name in ("SIGTERM", "SIGINT", "SIGHUP") if (n := getattr(signal, name, None)) for status in (-n, 128 + n)
}


class JobFailed(Exception):
    """The user's program ended with an error, ran out of time, or printed no label."""

    def __init__(self, message: str, was_signalled: bool = False) -> None:
        super().__init__(message)
        self.was_signalled = was_signalled


class Command:
    """The user's program, as a function from a row to its labels. It is started with no shell.

    Use it as a context manager: leaving it ends every job that is still going. Each job has a session of its own, so
    that Ctrl-C cannot reach it half way through printing.
    """

    def __init__(self, arguments: Sequence[str], timeout: float | None = None) -> None:
        # Left to itself, Windows looks beside the base interpreter before PATH, and so misses the active environment.
        self._arguments = [shutil.which(arguments[0]) or arguments[0], *arguments[1:]]
        self._timeout = timeout
        self._processes: set[subprocess.Popen[bytes]] = set()
        self._lock, self._closed = threading.Lock(), False

    def __enter__(self) -> Self:
        script = [sys.executable, "-P", reaper.__file__]
        self._reaper = (
            subprocess.Popen(script, stdin=subprocess.PIPE, bufsize=0, start_new_session=True) if _POSIX else None
        )
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            for process in self._processes:
                reaper.end_job(process.pid)
                self._toggle_reaping(process)
            self._processes.clear()
        if self._reaper:
            self._reaper.communicate()

    def __call__(self, row: dict[str, Any]) -> Any:
        process = self._start(row)
        output, errors = _Tail(process.stdout), _Tail(process.stderr)
        try:
            problem = f"exit status {code}" if (code := process.wait(self._timeout)) else None
            if _parse(output.last_line(_BRIEF_SECONDS)) is None and not problem:
                output.text()  # This waits for the rest of the output.
        except subprocess.TimeoutExpired:
            problem = f"no answer within {self._timeout:g} s"
        finally:
            reaper.end_job(process.pid)
            process.wait()
            with self._lock:
                if process in self._processes:
                    self._processes.remove(process)
                    self._toggle_reaping(process)
        last_line = output.last_line()
        if problem is None and (labels := _parse(last_line)) is not None:
            return labels
        problem = problem or f"its last line, {last_line[-200:]!r}, is not a finite number"
        raise JobFailed(f"{problem}\n{errors.text()[-1500:]}".strip(), process.returncode in _SIGNAL_STATUSES)

    def _start(self, row: dict[str, Any]) -> "subprocess.Popen[bytes]":
        try:
            # The input is a file, since writing to a pipe would block if the program never read it.
            with tempfile.TemporaryFile() as given, self._lock:
                given.write(json.dumps(row).encode() + b"\n")
                given.seek(0)
                if self._closed:
                    raise OSError("the run has ended")
                process = subprocess.Popen(
                    self._arguments, stdin=given, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True
                )
                self._processes.add(process)
                self._toggle_reaping(process)
                return process
        except OSError as error:
            raise CannotStart(f"Cannot start {self._arguments[0]!r}: {error.strerror or error}.") from error

    def _toggle_reaping(self, process: "subprocess.Popen[bytes]") -> None:
        """Tell the reaper that a job has started, or on the second call that it has ended."""
        if self._reaper and self._reaper.stdin:
            with suppress(BrokenPipeError):  # A signal to every process ends the reaper too.
                self._reaper.stdin.write(b"%d\n" % process.pid)


class _Tail:
    """Reads a pipe in a thread, so that the job never blocks on it, and keeps only the end of the text."""

    def __init__(self, pipe: IO[bytes] | None) -> None:
        self._kept, self._is_cut = b"", False
        self._thread = threading.Thread(target=self._drain, args=(pipe,), daemon=True)
        self._thread.start()

    def _drain(self, pipe: Any) -> None:
        with pipe:
            while chunk := pipe.read1(65536):
                self._is_cut |= len(self._kept) + len(chunk) > _TAIL_BYTES
                self._kept = (self._kept + chunk)[-_TAIL_BYTES:]

    def text(self, patience: float = _PATIENT_SECONDS) -> str:
        """Wait at most `patience` seconds for the pipe to close, and return the text that was kept."""
        self._thread.join(patience)  # A daemon that the job left behind may hold the pipe open for ever.
        return self._kept.decode(errors="replace")

    def last_line(self, patience: float = _PATIENT_SECONDS) -> str:
        lines = self.text(patience).strip().splitlines()
        # The end of a line that was cut may look like a number and not be one.
        whole = lines[1:] if self._is_cut else lines
        return whole[-1].strip() if whole else ""


def _parse(line: str) -> Any:
    """Read the labels on a program's last line, or return None if it has none.

    A label is a number, a limit such as <0.5, a percentage, a sum of money, or a word for yes or no. Several are
    parted by spaces, or come as a JSON list or object.
    """
    try:
        if line.startswith(("[", "{")):
            return json.loads(line)
        words = re.sub(r"([<>≤≥]=?)\s+", r"\1", line).replace(" %", "%").split()
        labels = [_parse_word(word) for word in words]
    except ValueError:
        return None
    return labels if any(isinstance(label, str) or math.isfinite(label) for label in labels) else None


def _parse_word(word: str) -> float | str:
    """Read a number or a limit. A yes or no, or a label with a unit, stays text for the campaign to judge."""
    try:
        return parse_reading(word)
    except ValueError:
        if label_of_word(word) is None and label_with_unit(word) is None:
            raise
        return word
