"""A small pool with known labels, for the campaign tests."""

import io

import numpy as np
import polars as pl
from helpers import curved_labels, heavy_rows

_X = heavy_rows(240, 2).round(3)
_SITE = np.array(["north", "south", "=1+1"])[np.arange(240) % 3]
POOL = pl.DataFrame({"mix": [f"{k:04d}" for k in range(240)], "a": _X[:, 0], "b": _X[:, 1], "site": _SITE})
TRUTH = dict(zip(POOL["mix"], (curved_labels(_X) + 2 * (_SITE == "south")).round(4).tolist(), strict=True))


def measure(row):
    return TRUTH[row["mix"]]


def results(ids):
    return {id_: TRUTH[id_] for id_ in ids}


def counts(campaign):
    status = campaign.status()
    return status.labelled, status.pending, status.failed


def stored_labels(campaign):
    return {id_: label if label == "failed" else float(label) for id_, label in campaign.export()[["mix", "y"]].rows()}


def parse(csv_text):
    return pl.read_csv(io.StringIO(csv_text), infer_schema=False)
