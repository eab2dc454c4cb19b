"""python -m benchmarks.baybe_runs DATA [--minutes M]: add BayBE's runs to the cache that the search page reads.

It needs BayBE but not frugalfit, so it can have an environment of its own.
"""

import argparse
import time
import warnings

from pandas.api.types import is_numeric_dtype
from threadpoolctl import threadpool_limits

from benchmarks.peer_cache import PeerCache
from benchmarks.screens import BUDGET, ROUND_SIZE, SCREENS, load_screen

# Part of the cache's key: reword it whenever `baybe_search` changes.
SET_UP = "default recommender, one-hot categories, no row twice"


def work(folder, name):
    settings, merits = load_screen(folder, name)
    return f"{SET_UP}; {BUDGET} by {ROUND_SIZE}; {settings.assign(merit=merits).to_csv(lineterminator=';')}"


def baybe_search(settings, merits, seed):
    """The positions that it labels, and its CPU time without the imports."""
    import botorch  # noqa: F401 (BayBE would load it late, inside the timing)
    import torch
    from baybe import Campaign, Settings
    from baybe.parameters import CategoricalParameter, NumericalDiscreteParameter
    from baybe.searchspace import SearchSpace
    from baybe.targets import NumericalTarget

    torch.set_num_threads(1)
    start, rows = time.process_time(), []
    with Settings(random_seed=seed), threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        parameters = [
            (NumericalDiscreteParameter if is_numeric_dtype(column) else CategoricalParameter)(
                name, sorted(set(column))
            )
            for name, column in settings.items()
        ]
        campaign = Campaign(
            SearchSpace.from_dataframe(settings, parameters),
            NumericalTarget("merit").to_objective(),
            allow_recommending_already_measured=False,
            allow_recommending_already_recommended=False,
        )
        while len(rows) < BUDGET:
            order = campaign.recommend(ROUND_SIZE)
            positions = settings.reset_index().merge(order)["index"].tolist()
            campaign.add_measurements(settings.assign(merit=merits).iloc[positions])
            rows += positions
    if len(set(rows)) != BUDGET:
        raise RuntimeError(f"BayBE's orders matched {len(set(rows))} distinct rows, not {BUDGET}.")
    return {"rows": rows, "seconds": time.process_time() - start}


def fill_cache(folder, minutes):
    """The screen with the fewest runs goes next, and its seed is their number."""
    cache, works = PeerCache("baybe"), {name: work(folder, name) for name in SCREENS}
    while time.process_time() < 60 * minutes:
        name = min(SCREENS, key=lambda name: len(cache.runs(works[name])))
        seed = len(cache.runs(works[name]))
        run = baybe_search(*load_screen(folder, name), seed)
        cache.add(works[name], run)
        print(f"{name}, seed {seed}: {run['seconds']:.1f} s", flush=True)
    print(f"The runs are in {cache.path}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.baybe_runs", description="Add to BayBE's cached runs.")
    parser.add_argument("data", help="a folder of labelled tables: see docs/benchmarks/index.md")
    parser.add_argument("--minutes", type=float, default=5, help="start no run after this much CPU time")
    arguments = parser.parse_args()
    fill_cache(arguments.data, arguments.minutes)
