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
write_page(
    "methods/reproduction.md",
    "# The papers, reproduced",
    f"`make reproduce DATA=folder` wrote this page in {(time.perf_counter() - started) / 60:.0f} minutes on {machine()}. "
    "Every run is seeded. [From paper to code](papers.md) names the papers and lists their slips.",
    *sections,
)
