"""Bringing saved samples and models up to the present format, one version at a time. Only plain records pass here.

A function whose name ends in a number takes its part of a record to that format, from the one before.
"""

import itertools
import json
from collections import Counter
from collections.abc import Callable
from typing import Any

_Record = dict[str, Any]


def _options_2(options: _Record) -> _Record:
    """Turn the power p into a loss, and list a polynomial's terms."""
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
    """Work out the batches, which format 1 did not list, from the count of rows drawn and the size of the last batch."""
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
    """Rename the fields of the uncertainty, and make the coefficients a linear trend."""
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


# A label's variance is a polynomial in its mean. These are the coefficients for each loss, lowest power first.
_VARIANCE_FUNCTIONS = {"power": [1], "logistic": [0, 1, -1], "poisson": [0, 1]}
# This stands for an open end, since JSON has no infinity.
_NO_LIMIT = 1e200


def _options_3(options: _Record) -> _Record:
    features = options["features"]
    if features and features["kind"] == "transformer":
        features = features | {"table": features.get("table") and {"columns": features["table"]}}
    return options | {"method": {"settings": {}} | options["method"], "features": features}


def _sample_3(sample: _Record, *, may_be_steered: bool = False) -> _Record:
    """Gather the batches and the weights into a design.

    Format 2 does not say which rows were steered, that is, picked in the light of earlier labels. If
    `may_be_steered`, each batch that could have been gets weights of 1, and the rows before it take over the rest of
    its weight.
    """
    drawn, weights, variances = sample["drawn"], list(sample["weights"]), list(sample["variances"])
    batches = [{"choice": "given", "size": drawn.count(False)}] if False in drawn else []
    start = drawn.count(False)
    for batch in sample["batches"]:
        choice, end = "balanced" if batch["method"] == "auto" else "drawn", start + batch["size"]
        if may_be_steered and choice == "balanced" and start >= 20 and any(drawn[:start]):
            fair = [k for k in range(start) if weights[k] > 1]
            stretch = 1 + (sum(weights[start:end]) - batch["size"]) / (sum(weights[k] - 1 for k in fair) or 1)
            for k in fair:
                weights[k] = 1 + stretch * (weights[k] - 1)
                variances[k] = weights[k] * (weights[k] - 1)
            weights[start:end], variances[start:end] = [1] * batch["size"], [0] * batch["size"]
            batch, choice = batch | {"budget": 0}, "steered"
        batches.append(batch | {"choice": choice})
        start = end
    origin = sample["origin"]
    return sample | {
        "design": {"batches": batches, "weights": weights, "variances": variances},
        "earlier": len(drawn) - batches[-1]["size"] if batches else 0,
        "options": _options_3(sample["options"]),
        "origin": origin and origin | {"encoding": origin["columns"] and {"columns": origin["columns"]}},
    }


def _kernel_spread_3(predictor: _Record, metric: _Record) -> _Record:
    """Give a predictor's spread its own copy of the rows and the metric, which it shared with the predictor in format 2."""
    spread = predictor["spread"]
    added = {"metric": metric, "rows": predictor["rows"], "variance_function": _VARIANCE_FUNCTIONS[spread["loss"]]}
    return spread | added | {"kind": "kernel"}


def _predictor_3(old: _Record, model: _Record, trend: _Record | None) -> _Record:
    """Give a predictor the link and the features, which format 2 kept on the model, and rename its parts."""
    link, features = model["link"], model["options"]["features"]
    if old["kind"] == "ridge":
        return old | {"kind": "linear", "link": link, "features": None, "spread": _kernel_spread_3(old, old["metric"])}
    if old["kind"] == "wide kernels":
        low, high = old["limits"]
        return old | {
            "terms": old["members"],
            "link": link if old["through_link"] else {"name": "identity", "arguments": []},
            "limits": [-_NO_LIMIT if low is None else low, _NO_LIMIT if high is None else high],
            "spread": _kernel_spread_3(old, old["metrics"][0]),
        }
    if old["kind"] == "flexible":
        renamed = json.loads(json.dumps(old).replace('"bumps"', '"radial"'))
        input_map = renamed["input_map"]
        input_map["rank_tables"] = [[table["values"], table["ranks"]] for table in input_map["rank_tables"]]
        input_map["levels"] = {"spans": input_map["levels"]}
        return renamed | {"members": [member | {"inputs": None} for member in renamed["members"]], "trend": trend}
    return old | {"link": link, "features": features, "spread": old["spread"] and old["spread"] | {"kind": "leverage"}}


def _target_3(target: _Record, model: _Record) -> _Record:
    if target["coef"] != target["trend"]["coef"]:
        raise ValueError("a coefficient is missing")
    trend, error = _predictor_3(target["trend"], model, None), target["error"]
    return target | {
        "trend": trend,
        "learned": target["predictor"] and _predictor_3(target["predictor"], model, trend),
        "held_out": {"mean": target["held_out"], "spread": [None] * len(target["held_out"])},
        "error": error and error | {"value": error["with_wild"]},
        "doubtful": target["wild"],
    }


def _model_3(model: _Record) -> _Record:
    sample, extent, model = model["sample"], model["extent"], model | {"options": _options_3(model["options"])}
    is_plain = len(model["targets"]) == 1 and not sample["prices"] and model["options"]["loss"]["name"] == "power"
    in_rounds = model["stop_reason"] not in (None, "epsilon reached") and model["model"] == "flexible"
    return model | {
        "sample": _sample_3(sample, may_be_steered=is_plain and in_rounds and not extent["wide"]),
        "kind": model["model"],
        "values": model["labels"],
        "targets": [_target_3(target, model) for target in model["targets"]],
        "extent": extent and extent | {"kind": "components" if extent["wide"] else "box and ellipsoid"},
    }


def _model_4(model: _Record) -> _Record:
    if "table" not in model:
        return model
    # A campaign's model file of format 3 has RDKit's own descriptors, and no molecules by which to check them.
    settings = model["table"]["settings"] | {"pinned_descriptors": False}
    return model | {"table": model["table"] | {"settings": settings, "has_reference_molecules": False}}


MIGRATIONS: list[dict[str, Callable[[_Record], _Record]]] = [
    {"sample": _sample_2, "model": _model_2},
    {"sample": _sample_3, "model": _model_3},
    {"sample": lambda sample: sample, "model": _model_4},
]
"""Entry k takes each kind of record from format k + 1 to k + 2."""
