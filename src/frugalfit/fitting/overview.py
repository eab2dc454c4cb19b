"""What `Model.summary` returns: every target's results, as text for a terminal and as HTML for a notebook."""

import html
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from frugalfit.fitting.summary import Summary

Rows: TypeAlias = list[tuple[str, ...]]

_LINE_WIDTH = 100


@dataclass(frozen=True, repr=False)
class Overview:
    title: str
    targets: list[tuple[str, Summary]]
    """Each target's name and results."""
    most: int = 50
    """The most coefficients to list. `Model.coef_frame` has them all."""
    with_trend: bool = True
    """Whether to show the trend's coefficients, which do not describe a model that predicts by other means."""

    def __repr__(self) -> str:
        parts = (textwrap.fill(part, _LINE_WIDTH) if isinstance(part, str) else _text(part) for part in self._parts())
        return "\n\n".join([self.title, *parts])

    def _repr_html_(self) -> str:
        parts = (f"<p>{html.escape(part)}</p>" if isinstance(part, str) else _html(part) for part in self._parts())
        return "".join([f"<b>{html.escape(self.title)}</b>", *parts])

    def _parts(self) -> Iterator[str | Rows]:
        """Yield the paragraphs and the tables in reading order."""
        for name, summary in self.targets:
            heading = f"Target {name}:" if len(self.targets) > 1 else None
            yield " ".join(filter(None, [heading, summary.accuracy, summary.warning]))
            if not self.with_trend:
                continue
            table = summary.table
            features = (table.row(feature, j) for j, feature in enumerate(summary.names[: self.most]))
            yield [table.header, table.row("(intercept)", None), *features]
            if len(summary.names) > self.most:
                yield f"and {len(summary.names) - self.most} more"
            yield " ".join(filter(None, [summary.assumption, summary.closeness, *summary.dependence]))
        if not self.with_trend:
            yield (
                "These predictions do not come from a formula with coefficients. "
                "summary(trend=True) adds the overall trend, which is a simpler model of the same labels."
            )


def _text(rows: Rows) -> str:
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("  ".join([name.ljust(first), *map(str.rjust, cells, others)]) for name, *cells in rows)
    return "\n".join(line.rstrip() for line in lines)


def _html(rows: Rows) -> str:
    lines = ("".join(f"<td>{html.escape(cell)}</td>" for cell in row) for row in rows)
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"
