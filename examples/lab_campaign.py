"""A lab campaign in rounds of spreadsheets, with a simulated lab: python lab_campaign.py [ROWS]

The same steps from the command line are in docs/how-to/label-from-the-command-line.md.
"""

import sys

import numpy as np
import polars as pl

import frugalfit as ff
from frugalfit.report import write_report

FACTORS = {
    "cement": (150, 500, 5),
    "water": (130, 240, 2),
    "days": [3, 7, 28, 56],
    "additive": ["none", "fly ash", "slag"],
}
ERROR = 4
rng = np.random.default_rng(0)


def simulated_lab(order):
    """Fills in the strengths. One test in twenty fails."""
    strength = 6 * order["cement"] / order["water"] * np.log1p(order["days"])
    strength += 5 * (order["additive"] == "slag").cast(int)
    measured = (strength + rng.normal(0, 3, len(order))).round(1).cast(pl.String)
    return order.with_columns(strength=measured.set(pl.Series(rng.random(len(order)) < 0.05), "failed"))


pool = ff.candidates(FACTORS, int(sys.argv[1]) if len(sys.argv) > 1 else 2000, where="water <= 0.8 * cement", rng=0)
campaign = ff.Campaign.create("mixes.frugal", pool, "strength", seed=1)
for week in range(1, 9):
    sheet = f"results-{week}.csv"
    simulated_lab(campaign.ask(25)).write_csv(sheet)
    campaign.tell(sheet)
    status = campaign.status(error=ERROR)
    print(f"Week {week}: {status.headline} {status.targets['strength'].accuracy}")
    if status.more_labels == 0:
        break
write_report(campaign, "report.html", error=ERROR)
print("Wrote report.html")
