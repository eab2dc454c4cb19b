"""Bringing saved samples and models up to the present format, one version at a time. Only plain records pass here."""

import itertools
from collections import Counter
from collections.abc import Callable
from typing import Any

_Record = dict[str, Any]


def _options_2(options: _Record) -> _Record:
    features = options["features"]
    if features and features["kind"] == "polynomial":
        # Format 1 has every product of columns, a category's levels among them.
        terms = [
            list(Counter(factors).items())
            for total in range(1, features["degree"] + 1)
            for factors in itertools.combinations_with_replacement(range(len(features["columns"])), total)
        ]
        features = features | {"terms": terms, "indicators": []}
    return options | {"loss": {"name": "power", "p": options["p"]}, "features": features}


def _sample_2(sample: _Record) -> _Record:
    method, drawn = sample["options"]["method"]["name"], sum(sample["drawn"])
    last = min(sample["last_batch"], drawn)
    batches = []
    if drawn > last:
        # Format 1 does not say which method drew the earlier rows, unless they form one design with the last batch.
        earlier = "auto" if sample["sequential"] else "unknown"
        batches.append({"method": earlier, "size": drawn - last, "budget": sample["spent"] - last})
    if drawn:
        batches.append({"method": method, "size": last, "budget": last if batches else sample["spent"]})
    changed = {"batches": batches, "prices": None, "options": _options_2(sample["options"])}
    if drawn and method in ("volume", "reverse-volume"):
        # Its weights were 1, and now sum to the rows that were on offer.
        scale = (sample["origin"]["shape"][0] - len(sample["excluded"])) / drawn
        changed["weights"] = [scale * weight for weight in sample["weights"]]
        changed["variances"] = [scale**2 * variance for variance in sample["variances"]]
    return sample | changed | {"origin": sample["origin"] and sample["origin"] | {"seed": sample["seed"]}}


def _target_2(target: _Record) -> _Record:
    old = target["uncertainty"]
    uncertainty = {name: old[name] for name in ("reason", "rank", "drawn", "on_offer", "bias")} | {
        "standard_errors": old["errors"],
        "departure_effects": [abs(value or 0) for value in target["coef"]],
        "mean_excess": old["mean"],
        "numerator_dof": old["directions"],
        "denominator_dof": old["support"],
    }
    trend = {"kind": "linear", "coef": target["coef"], "intercept": target["intercept"], "spread": None}
    return target | {"uncertainty": uncertainty, "trend": trend, "predictor": None, "error": None, "wild": []}


def _model_2(model: _Record) -> _Record:
    return model | {
        "sample": _sample_2(model["sample"]),
        "options": _options_2(model["options"]),
        "targets": [_target_2(target) for target in model["targets"]],
        "model": "linear",
        "dependent": [],
        "extent": None,
    }


MIGRATIONS: list[dict[str, Callable[[_Record], _Record]]] = [{"sample": _sample_2, "model": _model_2}]
"""Entry k takes each kind of record from format k + 1 to k + 2."""
