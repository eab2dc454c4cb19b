"""Ending a job with every process that it started.

Run as a script, this outlives a killed run just long enough to end the jobs that were left. It reads one job's
process ID a line, once when the job starts and again when it ends. So that it starts at once, it imports nothing of ours.
"""

import os
import sys
from contextlib import suppress

import psutil


def end_job(pid: int) -> None:
    """Kill a job and all its processes.

    Each is suspended before any is killed, so that none starts another or loses its parent unseen.
    """
    family: set[psutil.Process] = set()
    while new := _family(pid) - family:
        family |= new
        for process in new:
            with suppress(psutil.Error):
                process.suspend()
    for process in family:
        with suppress(psutil.Error):
            process.kill()


def _family(pid: int) -> set[psutil.Process]:
    """Return the processes in a job's session, which holds its orphans too, and any descendants that left it."""
    found = set()
    for other in psutil.pids() if os.name == "posix" else [pid]:
        with suppress(OSError, psutil.Error):
            if os.name != "posix" or os.getsid(other) == pid:
                member = psutil.Process(other)
                found |= {member, *member.children(recursive=True)}
    return found


if __name__ == "__main__":
    running: set[int] = set()
    for line in sys.stdin:
        running ^= {int(line)}
    for job in running:
        end_job(job)
