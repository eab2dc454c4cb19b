"""A seed picks the same rows whichever vector instructions NumPy and OpenBLAS use."""

import os
import platform
import subprocess
import sys

import pytest
from numpy._core._multiarray_umath import __cpu_dispatch__

PROGRAM = """
import itertools
import numpy as np
import frugalfit as ff

rng = np.random.default_rng(0)
pools = {
    "grid": np.array(list(itertools.product(range(5), repeat=4))),
    "copies": rng.integers(2, size=(1000, 5)),
    "balanced categories": np.array([np.r_[a, b] for a in np.eye(40) for b in np.eye(36)]),
    "low rank": rng.normal(size=(800, 6)) @ rng.normal(size=(6, 70)),
    "many columns": rng.normal(size=(2000, 80)),
    "wide": rng.normal(size=(300, 400)),
}
for (name, X), method, seed in itertools.product(pools.items(), ["auto", "pivotal"], range(2)):
    if (name, method) != ("wide", "pivotal"):
        print(name, method, seed, ff.select(X, 160, method=method, rng=seed).indices.tolist())
"""


def choices(**variables):
    command = [sys.executable, "-c", PROGRAM]
    return subprocess.check_output(command, env=os.environ | variables, text=True).splitlines()


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="The core types are those of x86.")
def test_a_seed_picks_the_same_rows_on_older_processors():
    here = choices()
    assert choices(OPENBLAS_CORETYPE="Nehalem", NPY_DISABLE_CPU_FEATURES=" ".join(__cpu_dispatch__)) == here
    assert choices(OPENBLAS_CORETYPE="Sandybridge") == here
