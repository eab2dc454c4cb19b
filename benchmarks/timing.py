"""CPU time and peak memory of one job, in a process of its own. It reads /proc, so it needs Linux."""

import compileall
import multiprocessing
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

import frugalfit

LIMIT_SECONDS, REPEAT_UNDER_SECONDS = 20, 0.1
# The limit is on the clock: a limit on CPU time would coarsen the CPU clock to whole ticks.
OVER_THE_LIMIT = f">{LIMIT_SECONDS}s"
# The peak that the system reports for a child starts from its parent's, so the command reports its own.
_PREAMBLE = f"""
import atexit, pathlib, signal
signal.setitimer(signal.ITIMER_REAL, {LIMIT_SECONDS})
atexit.register(lambda: pathlib.Path("status.txt").write_text(pathlib.Path("/proc/self/status").read_text()))
"""
_COMMAND_LINE = "from frugalfit.cli import main; main()"


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float


def measure(prepare, *arguments):
    """The `Cost` of the job that `prepare` returns, or a word for why there is none.

    A job is a function, the arguments of a frugalfit command, or Python source to run in a new interpreter.
    It is prepared and run in an empty folder.
    """
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([prepare.__module__])
    receiver, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as folder:
        process = context.Process(target=_prepare_and_run, args=(sender, folder, prepare, arguments))
        process.start()
        process.join()
    if receiver.poll():
        return receiver.recv()
    return OVER_THE_LIMIT if process.exitcode == -signal.SIGALRM else "failed"


def _prepare_and_run(sender, folder, prepare, arguments):
    with chdir(folder), threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        try:
            job = prepare(*arguments)
        except ModuleNotFoundError:
            sender.send("absent")
        else:
            sender.send(_cost_of_call(job) if callable(job) else _cost_of_command(job))


def _mebibytes(field, status="/proc/self/status"):
    return int(re.search(rf"{field}:\s+(\d+)", Path(status).read_text())[1]) / 1024


def _seconds(call):
    start = time.process_time()
    call()
    return time.process_time() - start


def _cost_of_call(call):
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak, which preparing has raised
    signal.setitimer(signal.ITIMER_REAL, LIMIT_SECONDS)
    before, seconds = _mebibytes("VmRSS"), _seconds(call)
    added = max(_mebibytes("VmHWM") - before, 0)
    if seconds < REPEAT_UNDER_SECONDS:
        seconds = min(seconds, _seconds(call), _seconds(call))
    return Cost(seconds, added)


def _cost_of_command(job):
    source, arguments = (job, []) if isinstance(job, str) else (_COMMAND_LINE, job)
    # An installed package has its bytecode, whatever the environment says of writing it.
    compileall.compile_dir(Path(frugalfit.__file__).parent, quiet=1)
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-c", _PREAMBLE + source, *map(str, arguments)]
    done = subprocess.run(
        command, env=os.environ | one_thread, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode == -signal.SIGALRM:
        return OVER_THE_LIMIT
    if done.returncode:
        print(done.stderr, file=sys.stderr)
        return "failed"
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Cost(seconds, _mebibytes("VmHWM", "status.txt"))
