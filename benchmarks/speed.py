"""CPU time and peak memory of every feature. `python -m benchmarks.speed LINE...` prints those lines, and writes no page."""

import argparse
from dataclasses import asdict

from benchmarks.pages import machine, table, write_page
from benchmarks.speed_lines import LINES, prepare, prepare_peer
from benchmarks.timing import LIMIT_SECONDS, Cost, measure
from benchmarks.workload import Workload

USUAL = asdict(Workload())
HEADER = ["line", "usual", "peer", *USUAL]


def _cell(cost):
    if not isinstance(cost, Cost):
        return cost
    return f"{cost.seconds:.{2 if cost.seconds < 10 else 3}g}/{cost.mebibytes:.0f}"


def _sizes(sizes):
    return ", ".join(f"{name} {size:,}" for name, size in sizes.items())


def _measured_line(name):
    line = LINES[name]
    cells = [
        f"{name} ({_sizes(line.usual)})" if line.usual else name,
        _cell(measure(prepare, name)),
        f"{line.peer[0]} {_cell(measure(prepare_peer, name))}" if line.peer else "",
        *(_cell(measure(prepare, name, size)) if size in line.grown.split() else "" for size in USUAL),
    ]
    print("; ".join(f"{title}: {cell}" for title, cell in zip(HEADER, cells, strict=True) if cell), flush=True)
    return cells


def run(_folder):
    write_page(
        "benchmarks/speed.md",
        f"""
# Speed and memory

From `make benchmarks DATA=folder ONLY=speed`, on {machine()}. `python -m benchmarks.speed LINE` runs one line.

A cell is CPU seconds/peak MiB, from one run on made-up data with seed 0 and one BLAS thread. The usual size is {_sizes(USUAL)}.
Each later column has ten times as many of one. A `cli-` line is a whole command, start-up included; the others count only
what the call adds. From 500 labels on, `tell` stores its fit for later commands.
A job is stopped after {LIMIT_SECONDS} s. [Searches](search.md) has BayBE's time.

{table(HEADER, list(map(_measured_line, LINES)))}
""",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description="Print CPU seconds/peak MiB.")
    parser.add_argument("lines", nargs="+", choices=LINES, metavar="LINE", help=f"any of {', '.join(LINES)}")
    for name in parser.parse_args().lines:
        _measured_line(name)
