"""What a release has stored, or has promised to repeat. Fixtures are never regenerated."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import curved_labels, heavy_rows

import frugalfit as ff
from frugalfit.records import to_record

FIXTURES = Path(__file__).parent / "fixtures"
ROWS_OF_THE_FIRST_RELEASE = {
    "uniform": [168, 244, 272, 260, 226, 66, 197, 1, 88, 297, 16, 84],
    "lewis": [245, 229, 257, 75, 130, 237, 3, 74, 254, 66, 71],
    "volume": [27, 257, 72, 151, 215, 183, 138, 13, 254, 160, 3, 216],
    "leveraged-volume": [220, 3, 89, 99, 174, 147, 254, 161, 17, 257, 28],
    "distinct-volume": [5, 63, 162, 170, 33, 166, 259, 188, 11, 254, 71, 110],
    "one-stage": [71, 15, 18, 67, 294, 57],
    "two-stage": [87, 53, 219, 23, 31, 254],
    "pivotal": [57, 179, 10, 67, 125, 84, 109, 60, 219, 32, 200, 254],  # up to 0.2.0 they depended on the processor
    "reverse-volume": [3, 58, 136, 173, 87, 84, 131, 299, 213, 297, 296, 145],
    "rejection-volume": [236, 237, 126, 130, 254, 203, 178, 13, 229, 143, 150, 74],
    "bss": [245, 229, 257, 75, 130, 237, 2, 74, 254, 66, 71],
}


@pytest.mark.parametrize("method", [name for name in ff.sampling.METHODS if name != "auto"])
def test_a_named_method_picks_the_same_rows_in_every_release(method):
    assert ff.select(heavy_rows(300, 2), 12, method=method, rng=7).indices.tolist() == ROWS_OF_THE_FIRST_RELEASE[method]


def as_format_1(sample, **changes):
    """The keys that format 1 had in place of today's."""
    record = to_record(sample)
    design, origin = record.pop("design"), record["origin"]
    origin["columns"] = origin.pop("encoding")
    del record["earlier"], record["prices"]
    options = {key: value for key, value in record["options"].items() if key != "loss"} | {"p": 2.0}
    old = {
        "weights": design["weights"],
        "variances": design["variances"],
        "drawn": sample.drawn.tolist(),
        "last_batch": len(sample.new),
        "spent": len(sample),
        "sequential": False,
        "seed": origin.pop("seed"),
    }
    return {"format": "frugalfit.sample", "version": 1} | record | old | {"options": options} | changes


def test_a_volume_sample_of_format_1_gets_weights_on_the_pool_s_scale(tmp_path):
    X = heavy_rows(300, 2)
    sample = ff.select(X, 20, method="volume", rng=0)
    old = as_format_1(sample, weights=[1.0] * 20, variances=(sample.design.variances / 15**2).tolist())
    (tmp_path / "s.json").write_text(json.dumps(old))
    loaded = ff.Sample.load(tmp_path / "s.json")
    np.testing.assert_allclose(
        np.c_[loaded.weights, loaded.design.variances], np.c_[sample.weights, sample.design.variances]
    )


def test_a_sample_of_format_1_goes_on_as_it_would_have(tmp_path):
    X = heavy_rows(300, 2)
    sample = ff.select(X, 10, after=ff.select(X, 20, method="pivotal", rng=0), rng=1)
    (tmp_path / "s.json").write_text(json.dumps(as_format_1(sample)))
    now, then = (ff.select(X, 15, after=start, rng=2) for start in (sample, ff.Sample.load(tmp_path / "s.json")))
    np.testing.assert_array_equal(np.c_[now.indices, now.weights], np.c_[then.indices, then.weights])
    np.testing.assert_array_equal(*(ff.fit(X, s, curved_labels(X)[s.indices]).coef for s in (now, then)))


def test_a_polynomial_of_format_1_keeps_every_term_in_its_order(tmp_path):
    sample = ff.select(heavy_rows(50, 3), 12, features=ff.Polynomial(3), rng=0)
    old = as_format_1(sample)
    del old["options"]["features"]["terms"], old["options"]["features"]["indicators"]
    (tmp_path / "s.json").write_text(json.dumps(old))
    names = ff.Sample.load(tmp_path / "s.json").options.features.names
    assert names == sample.options.features.names
    assert (len(names), names[3:5]) == (19, ["P2(x0)", "P1(x0)*P1(x1)"])


def format_2_cases():
    """{name: (pool, labels, options)}. The pools are arithmetic, so that no library's random stream enters."""
    steps = np.arange(1, 61)[:, None]
    X = (steps * [0.6180339887, 0.4142135624]) % 1
    y = 3 * X[:, 0] + np.sin(5 * X[:, 1])
    table = pl.DataFrame({"load": X[:, 0], "heat": X[:, 1], "wood": ["ash", "elm", "oak"] * 20})
    spectra = X @ np.exp(-((np.linspace(0, 1, 40) - np.c_[[0.4, 0.6]]) ** 2) / 0.05) + 1e-3 * np.sin(
        steps * np.arange(40) ** 2
    )
    prices = {"cost": X[:, 1].round(1) + 0.3, "groups": np.arange(60) % 6, "group_cost": 1}
    return {
        "priced": (table, y, prices | {"features": ff.Polynomial(2)}),
        "logistic": (X, 1.0 * (y + np.sin(steps[:, 0]) > 1.5), {"loss": "logistic", "model": "flexible"}),
        "wide": (spectra, y, {"model": "flexible"}),
    }


def answers(model, rows):
    few = rows[:5]
    return np.r_[model.predict(few), model.predict_interval(few).ravel(), model.error().value, model.outside(few)]


@pytest.mark.parametrize("name", format_2_cases())
def test_a_model_of_format_2_gives_the_answers_that_it_gave(name):
    rows, then = format_2_cases()[name][0], json.loads((FIXTURES / "model-2-expected.json").read_text())[name]
    model = ff.Model.load(FIXTURES / f"{name}-model-2.json")
    assert model.labels.tolist() == then["labels"]
    np.testing.assert_allclose(answers(model, rows), then["answers"], rtol=1e-4, atol=1e-5)


def test_a_sample_of_format_2_goes_on_at_its_prices():
    rows, _, options = format_2_cases()["priced"]
    new = ff.select(rows, 5, after=ff.Sample.load(FIXTURES / "sample-2.json"), rng=0).new
    assert 3.5 < options["cost"][new].sum() + len(set(options["groups"][new])) <= 5 + 1e-9


def test_a_model_of_format_1_says_how_to_get_its_errors():
    with pytest.raises(ff.InputError, match="Fit it again"):
        ff.Model.load(FIXTURES / "model-1.json").error()


@pytest.mark.parametrize(
    ("name", "version", "goal"),
    [("search", 3, ff.Minimize), ("audit", 3, ff.Audit), ("front", 4, ff.Pareto), ("share", 4, ff.Share)],
)
def test_a_model_with_a_goal_opens_whole(name, version, goal):
    stored = json.loads((FIXTURES / f"model-{version}-expected.json").read_text(encoding="utf-8"))
    model, rows = ff.Model.load(FIXTURES / f"{name}-model-{version}.json"), np.array(stored["X"])
    assert isinstance(model.sample.goal, goal)
    assert model.labels.tolist() == stored[name]["labels"]
    np.testing.assert_allclose(model.predict(rows[:5]), stored[name]["predict"], rtol=1e-6)
    # Format 3's 89% interval could stick out of its 90% one. No distribution can do so, which moves such an end a little.
    intervals = np.array(stored[name]["interval"], float)
    widths = np.nan_to_num(np.diff(intervals), posinf=0)
    assert np.isclose(model.predict_interval(rows[:5]), intervals, rtol=1e-6, atol=0.005 * widths).all()
