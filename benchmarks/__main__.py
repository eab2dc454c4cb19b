"""python -m benchmarks DATA [NAME]..."""

import argparse
from importlib import import_module
from pathlib import Path

NAMES = (
    "predictions",
    "labels",
    "links",
    "search",
    "ranges",
    "trade_offs",
    "sensitivity",
    "shares",
    "totals",
    "wide",
    "outcomes",
    "calibration",
    "speed",
    "page",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Rewrite the pages under docs/benchmarks.")
parser.add_argument("data", help="a folder of labelled tables: see docs/benchmarks/index.md")
parser.add_argument("only", nargs="*", help=f"any of {', '.join(NAMES)}; all by default")
arguments = parser.parse_args()
if not Path(arguments.data).is_dir() or not set(arguments.only) <= set(NAMES):
    parser.error(f"give a folder that exists, then any of {', '.join(NAMES)}")
for name in arguments.only or NAMES:
    import_module(f"benchmarks.{name}").run(arguments.data)
