"""A lab campaign in rounds of spreadsheets, with a simulated lab: python lab_campaign.py [ROWS]

The same steps from the command line are in docs/guides/lab.md.
"""

import sys

import numpy as np
import polars as pl

import frugalfit as ff
from frugalfit.report import write_report

rng = np.random.default_rng(0)


def candidate_mixes(count):
    return pl.DataFrame(
        {
            "mix": [f"M{k:04d}" for k in range(count)],
            "cement": rng.uniform(150, 500, count).round(),
            "water": rng.uniform(130, 240, count).round(),
            "days": rng.choice([3, 7, 14, 28, 56], count),
            "additive": rng.choice(["none", "fly ash", "slag"], count, p=[0.6, 0.3, 0.1]),
        }
    )


def simulated_lab(order):
    """Fills in the strengths. One test in twenty fails."""
    strength = 6 * order["cement"] / order["water"] * np.log1p(order["days"]) + 5 * (order["additive"] == "slag").cast(
        int
    )
    measured = (strength + rng.normal(0, 3, len(order))).round(1).cast(pl.String)
    return order.with_columns(strength=measured.set(pl.Series(rng.random(len(order)) < 0.05), "failed"))


pool = candidate_mixes(int(sys.argv[1]) if len(sys.argv) > 1 else 3000)
campaign = ff.Campaign.create("mixes.frugal", pool, "strength", id="mix", seed=1)
for week in range(1, 9):
    sheet = f"results-{week}.csv"
    simulated_lab(campaign.ask(25)).write_csv(sheet)
    campaign.tell(sheet)
    status = campaign.status(epsilon=0.05)
    print(f"Week {week}: {status.headline} {status.targets['strength'].closeness}")
    if status.more_labels == 0:
        break
write_report(campaign, "report.html", epsilon=0.05)
print("Wrote report.html")
