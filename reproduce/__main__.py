"""python -m reproduce [DATA]: write docs/methods/reproduction.md from a fresh run."""

import sys
import time

from benchmarks.pages import machine, write_page
from reproduce import growth, guarantee, lower_bounds, real_sets, volume

started = time.perf_counter()
sections = [
    guarantee.section(),
    growth.section(),
    lower_bounds.section(),
    volume.unbiased_section(),
    volume.trap_section(),
    real_sets.section(sys.argv[1] if len(sys.argv) > 1 else None),
]
minutes = (time.perf_counter() - started) / 60
write_page(
    "methods/reproduction.md",
    f"""
# The papers, reproduced

This page tests the claims of the two papers that frugalfit implements. The first three sections are on Li and Tai's paper, and the
others are on leveraged volume sampling. [From paper to code](papers.md) cites both, and lists where the code departs from them.

The notation is the papers' own. The pool has n rows and d columns, and ε is the accuracy that is asked for. The loss is the sum of
the misses to the power p. Its least value, which a fit to all the labels reaches, is OPT in the first paper and L\\* in the second.

`make reproduce DATA=folder` wrote this page in {minutes:.0f} minutes, on {machine()}. Every run is seeded.
""",
    *sections,
)
