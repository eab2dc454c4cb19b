"""Running trials on every core, and writing their results as docs pages."""

import os
import platform
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parent.parent / "docs"


def in_parallel(function, cells):
    """{cell: function(*cell)}"""
    cells = list(cells)
    return dict(zip(cells, Parallel(n_jobs=-1)(delayed(function)(*cell) for cell in cells), strict=True))


def geomean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def table(header, rows):
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "\n".join("| " + " | ".join(map(_cell, line)) + " |" for line in lines)


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"
    return str(value)


def panels(rows, columns, height=3.2):
    figure = Figure(figsize=(9, height * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False).ravel()
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def image(figure, name, description):
    figure.savefig(DOCS / "images" / f"{name}.png", dpi=100)
    return f"![{description}](../images/{name}.png)"


def machine():
    return f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}, NumPy {np.__version__}"


def provenance(name):
    """Return the sentence that says which command wrote a benchmark's page, and on what machine."""
    return f"`make benchmarks DATA=folder ONLY={name}` wrote this page, on {machine()}."


def listed(names):
    """Join names as a sentence does: "a, b and c"."""
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def write_page(path, *parts):
    target = DOCS / path
    target.parent.mkdir(exist_ok=True)
    target.write_text("\n\n".join(part.strip() for part in parts) + "\n", encoding="utf-8")
    print(f"Wrote docs/{path}")
