"""CPU time and peak memory of every feature. `python -m benchmarks.speed LINE...` prints those lines, and writes no page."""

import argparse
from dataclasses import asdict

from benchmarks.pages import machine, table, write_page
from benchmarks.speed_lines import LINES, prepare, prepare_peer
from benchmarks.timing import LIMIT_SECONDS, Cost, measure
from benchmarks.workload import Workload

USUAL = asdict(Workload())
HEADER = ["line", "usual", "peer", *USUAL]


def _cell(cost, usual=None):
    """Write a cost's time and memory. Given the `usual` cost, write the time as a multiple of that one's."""
    if not isinstance(cost, Cost):
        return cost
    time = f"{_rounded(cost.seconds / usual.seconds)}x" if isinstance(usual, Cost) else f"{_rounded(cost.seconds)} s"
    return f"{time}, {cost.mebibytes:.0f} MiB"


def _rounded(number):
    return f"{number:.2g}" if number < 10 else f"{number:.0f}"


def _sizes(sizes):
    return ", ".join(f"{name} {size:,}" for name, size in sizes.items())


def _measured_line(name):
    line, usual = LINES[name], measure(prepare, name)
    cells = [
        f"{name} ({_sizes(line.usual)})" if line.usual else name,
        _cell(usual),
        f"{line.peer[0]}: {_cell(measure(prepare_peer, name), usual)}" if line.peer else "",
        *(_cell(measure(prepare, name, size), usual) if size in line.grown.split() else "" for size in USUAL),
    ]
    print("; ".join(f"{title}: {cell}" for title, cell in zip(HEADER, cells, strict=True) if cell), flush=True)
    return cells


def run(_folder):
    write_page(
        "benchmarks/speed.md",
        f"""
# Speed and memory

These figures come from `make benchmarks DATA=folder ONLY=speed`, on {machine()}.
To measure one line, run `python -m benchmarks.speed LINE`.

## How to read the table

Each line is one job on made-up data, which runs with a fixed seed and one thread for linear algebra. Times are CPU time, and
memory is the peak. A job is stopped after {LIMIT_SECONDS} seconds.

- **usual** is the job's cost at the usual size, which is {_sizes(USUAL)}.
  Where a line has other sizes, they follow its name.
- **peer** is the cost of something to compare with. Its time is a multiple of frugalfit's, so 2x means that frugalfit is
  twice as fast, and 0.5x that it takes twice as long.
- **Each later column** has ten times as many of one thing, such as rows. Its time is a multiple of the usual time, so 10x
  means that the time grows in proportion.

A line that starts with `cli-` is a whole command, including Python's start. Its peer, `imports`, does nothing but import the
libraries that the command needs. A line that starts with `page-` is the first request for one screen of the page. Where
these need a model, most reuse the one that `tell` stored, so the line `cli-tell` has the cost of fitting. The other lines are
calls in Python, and count only the memory that the call adds.

Some peers do less than frugalfit does. `X'X` is one product of the pool with itself. A flexible fit tunes at least four
Gaussian processes and measures its own error, where scikit-learn tunes one.
[Searches](search.md) has BayBE's time, and [the page's benchmark](page.md) has the sliders.

## Results

{table(HEADER, list(map(_measured_line, LINES)))}
""",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description="Print CPU time and peak memory.")
    parser.add_argument("lines", nargs="+", choices=LINES, metavar="LINE", help=f"any of {', '.join(LINES)}")
    for name in parser.parse_args().lines:
        _measured_line(name)
