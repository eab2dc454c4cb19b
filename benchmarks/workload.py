"""Made-up pools, labels and campaigns of a given size, for the speed benchmark."""

import io
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

import frugalfit as ff
from frugalfit.cli import app

CAMPAIGN = "work.frugal"


@dataclass(frozen=True)
class Workload:
    """The defaults are the usual size. Files are written to the current folder."""

    rows: int = 5000
    labels: int = 60
    columns: int = 8
    targets: int = 1
    levels: int = 5
    groups: int = 20
    rounds: int = 3

    @cached_property
    def X(self):
        return np.random.default_rng(0).standard_normal((self.rows, self.columns))

    @cached_property
    def level(self):
        return np.random.default_rng(1).integers(self.levels, size=self.rows)

    @cached_property
    def group(self):
        return np.random.default_rng(2).integers(self.groups, size=self.rows)

    @cached_property
    def price(self):
        return np.exp(self.X[:, 0] / 2)

    @cached_property
    def y(self):
        """Shape (rows,) for one target, and (rows, targets) for more."""
        rng, inputs = np.random.default_rng(3), self.X[:, :4]
        trend = np.tanh(inputs @ rng.standard_normal((4, self.targets)) / 2) + 0.3 * inputs[:, :1] * inputs[:, 1:2]
        return np.squeeze(trend + 0.1 * np.sin(self.level)[:, None] + 0.1 * rng.standard_normal(trend.shape))

    @cached_property
    def frame(self):
        numbers = pl.DataFrame(self.X.round(4), schema=[f"x{j}" for j in range(self.columns)], orient="row")
        return numbers.with_columns(kind="kind " + pl.Series(self.level).cast(pl.String))

    @property
    def round_size(self):
        return self.labels // self.rounds

    @cached_property
    def table(self):
        """The frame with an ID and the targets."""
        targets = {f"y{j}": column for j, column in enumerate(self.y.reshape(self.rows, -1).T)}
        return self.frame.with_columns(**targets).with_row_index("id")

    def learning(self, pool=None, labels=None, **options):
        pool, labels = self.X if pool is None else pool, self.y if labels is None else labels
        return lambda: ff.learn(pool, labels.__getitem__, self.labels, rng=0, **options)

    def fitting(self, labels=None, **options):
        sample = ff.select(self.X, self.labels, rng=0)
        told = (self.y if labels is None else labels)[sample.indices]
        return lambda: ff.fit(self.X, sample, told, **options)

    def init_command(self, *options):
        targets = [f"y{j}" for j in range(self.targets)]
        self.table.drop(targets).write_csv("pool.csv")
        named = [word for target in targets for word in ("--target", target)]
        return ["init", CAMPAIGN, "--pool", "pool.csv", "--id", "id", "--seed", 0, *named, *options]

    def tell_command(self, *options):
        """Starts a campaign, and fills in its first order."""
        _run_here(self.init_command(*options))
        _run_here(["ask", CAMPAIGN, "-n", self.labels, "--out", "order.csv"])
        self.table[pl.read_csv("order.csv")["id"]].write_csv("results.csv")
        return ["tell", CAMPAIGN, "results.csv"]

    def command(self, name, *arguments, options=()):
        """A command on a campaign that has its labels. `options` are those of `init`."""
        _run_here(self.tell_command(*options))
        return [name, CAMPAIGN, *arguments]

    def labelled_file(self):
        self.table.write_csv("labelled.csv")
        return "labelled.csv"


def _run_here(arguments):
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        app(list(map(str, arguments)), standalone_mode=False)
