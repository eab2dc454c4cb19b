import sys
import warnings
from types import SimpleNamespace

import matplotlib
import pytest
from hypothesis import settings
from lab import POOL

import frugalfit as ff
from frugalfit.cli import main
from frugalfit.fronts import MARK

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--rewrite", action="store_true", help="write the tutorials' outputs and pictures again")


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["frugalfit", *map(str, args)])
        with warnings.catch_warnings(), pytest.raises(SystemExit) as ending:
            main()
        printed = capsys.readouterr()
        assert not MARK.search(printed.out + printed.err), "A sentence with a mark did not pass through `worded`."
        return SimpleNamespace(code=ending.value.code, out=printed.out, err=printed.err)

    return run


@pytest.fixture
def campaign(tmp_path):
    return ff.Campaign.create(tmp_path / "c.frugal", POOL, "y", id="mix", seed=1)
