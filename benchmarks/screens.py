"""Fully measured screens to search, and the work that every method is given on them."""

from functools import cache
from pathlib import Path

import pandas as pd

# name: 1 where more of the target is better, and -1 where less is
SCREENS = {"arylation": 1, "coupling": 1, "barrel": 1, "concrete": 1, "airfoil": -1}
BUDGET, ROUND_SIZE = 60, 10


@cache
def load_screen(folder, name):
    """(settings, merits). More merit is better, and a repeated setting keeps its first result."""
    results = pd.read_csv(Path(folder) / f"{name}.csv")
    *factors, target = results.columns
    results = results[~results.duplicated(factors)].reset_index(drop=True)
    return results[factors], SCREENS[name] * results[target].to_numpy(float)
