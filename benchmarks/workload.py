"""Made-up pools, labels and campaigns of a given size, for the speed benchmark."""

import io
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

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
        noise = 0.1 * np.random.default_rng(4).standard_normal((self.rows, self.targets))
        return np.squeeze(self._trend(self.X) + 0.1 * np.sin(self.level)[:, None] + noise)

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

    @property
    def space(self):
        return ff.Space({f"x{j}": (-2, 2) for j in range(self.columns)})

    def response(self, settings):
        """Return noisy labels for a frame of any settings, with a column for each target."""
        X = settings.select(pl.col(r"^x\d+$")).to_numpy()
        noise = 0.1 * np.random.default_rng(len(X)).standard_normal((len(X), self.targets))
        return pl.DataFrame(self._trend(X) + noise, [f"y{j}" for j in range(self.targets)], orient="row")

    def _trend(self, X):
        weights = np.random.default_rng(3).standard_normal((4, self.targets))
        return np.tanh(X[:, :4] @ weights / 2) + 0.3 * X[:, :1] * X[:, 1:2]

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

    def command_within_ranges(self, name, *arguments):
        """A command on a search within ranges that has its labels."""
        Path("factors.csv").write_text("name,low,high\n" + "".join(f"x{j},-2,2\n" for j in range(self.columns)))
        _run_here(["init", CAMPAIGN, "--factors", "factors.csv", "--target", "y0", "--goal", "maximize", "--seed", 0])
        campaign = ff.Campaign(CAMPAIGN)
        order = campaign.ask(self.labels)
        campaign.tell(order.with_columns(self.response(order)))
        return [name, CAMPAIGN, *arguments]

    def earlier_file(self):
        """A sheet of as many results again, which has their settings and no IDs."""
        self.table.tail(self.labels).drop("id").write_csv("earlier.csv")
        return "earlier.csv"

    def labelled_file(self):
        self.table.write_csv("labelled.csv")
        return "labelled.csv"


def _run_here(arguments):
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        app(list(map(str, arguments)), standalone_mode=False)
