"""Sobol indices, against values that are known in closed form."""

import io

import numpy as np
import polars as pl
import pytest

import frugalfit as ff


def indices_of(X, y, labels=20, **options):
    model = ff.learn(X, np.asarray(y).__getitem__, labels, rng=0, **{"model": "linear"} | options)
    return model.sensitivity(X)


def holds(found, kind, truth, slack=0.005):
    return (
        (found[f"{kind}_low"] - slack <= pl.Series(truth)) & (found[f"{kind}_high"] + slack >= pl.Series(truth))
    ).all()


def test_a_product_has_first_order_total_and_pair_shares():
    X = np.random.default_rng(0).uniform(-1, 1, (6000, 4))
    # The terms have the variances 1/3, 4/9 and 1/3, which add up to 10/9.
    found = indices_of(X, X[:, 0] + 2 * X[:, 0] * X[:, 1] + X[:, 2], 40, features=ff.Polynomial(2))
    assert found["first"].to_list() == pytest.approx([0.3, 0, 0.3, 0], abs=0.02)
    assert found["total"].to_list() == pytest.approx([0.7, 0.4, 0.3, 0], abs=0.02)
    assert found["partner"].to_list() == ["x1", "x0", None, None]
    assert found["interaction"][0] == pytest.approx(0.4, abs=0.05)
    assert set(found["measure"]) == {"independent"}


def test_limits_hold_the_truth_and_narrow_with_more_labels():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(4000, 3))
    y = 2 * X[:, 0] + X[:, 1] + rng.normal(0, 2, 4000)
    few, many = indices_of(X, y, 20), indices_of(X, y, 400)
    assert holds(few, "total", [0.8, 0.2, 0])
    assert holds(many, "total", [0.8, 0.2, 0])
    assert (few["total_high"] - few["total_low"])[0] > 2.5 * (many["total_high"] - many["total_low"])[0]


def test_correlated_columns_get_conditional_indices():
    X = np.random.default_rng(2).multivariate_normal([0, 0, 0], [[1, 0.8, 0], [0.8, 1, 0], [0, 0, 1]], 4000)
    found = indices_of(X, X[:, 0] + X[:, 2])
    # Of a variance of 2, the idle x1 explains 0.8^2 through x0, and x0 alone keeps the rest.
    assert found["first"].to_list() == pytest.approx([0.5, 0.32, 0.5], abs=0.03)
    assert found["total"].to_list() == pytest.approx([0.18, 0, 0.5], abs=0.03)
    assert found["measure"].to_list() == ["conditional", "conditional", "independent"]


def test_a_part_moves_with_the_others_rescaled():
    X = np.random.default_rng(3).dirichlet([1, 1, 1], 4000)
    found = indices_of(X, X[:, 0])
    # x0 = (1 - x1) u, with u uniform and Var x1 = Var x0. So x1's indices are (E u)^2 and E u^2.
    assert found["first"].to_list() == pytest.approx([1, 1 / 4, 1 / 4], abs=0.04)
    assert found["total"].to_list() == pytest.approx([1, 1 / 3, 1 / 3], abs=0.03)
    assert set(found["measure"]) == {"mixture"}
    assert found["partner"].is_null().all()


def test_a_category_and_a_vector_are_one_feature_each_and_a_constant_target_has_no_shares():
    rng = np.random.default_rng(4)
    X = pl.DataFrame({"kind": rng.choice(list("abcd"), 2000), "vector": rng.normal(size=(2000, 3))})
    y = 2.0 * X["kind"].is_in(["a", "b"]).to_numpy() + X["vector"].to_numpy().sum(axis=1)
    found = indices_of(X, np.c_[y, np.ones(2000)])
    assert found["feature"].to_list() == ["kind", "vector"] * 2
    assert found["total"][:2].to_list() == pytest.approx([0.25, 0.75], abs=0.04)
    assert found["total"][2:].is_null().all()


def test_a_space_is_weighed_evenly_and_other_rows_by_themselves():
    space = ff.Space({"a": (0, 1), "b": (0, 1)}, size=60)
    model = ff.learn(
        space,
        lambda rows: (rows["a"] ** 2 + rows["b"]).to_numpy(),
        15,
        model="linear",
        features=ff.Polynomial(2),
        rng=0,
    )
    assert model.sensitivity(model.pool)["total"][0] == pytest.approx((4 / 45) / (4 / 45 + 1 / 12), abs=0.005)
    assert model.sensitivity(model.pool.with_columns(b=0.5))["total"].to_list() == pytest.approx([1, 0], abs=0.02)


def test_effects_prints_a_molecule_as_one_feature_and_names_a_pair(tmp_path, cli):
    pytest.importorskip("rdkit")
    sizes = {"CO": 1, "CCO": 2, "CCCO": 3, "CCCCO": 4}
    pool = pl.DataFrame({"alcohol": list(sizes)}).join(pl.DataFrame({"heat": np.linspace(-1, 1, 30)}), how="cross")
    campaign = ff.Campaign.create(tmp_path / "c", pool, "y", smiles=["alcohol"], seed=0)
    order = campaign.ask(24)
    campaign.tell(order.with_columns(y=(pl.col("alcohol").replace_strict(sizes) - 2.5) * pl.col("heat")))
    said = cli("effects", campaign.path)
    assert pl.read_csv(io.StringIO(said.out))["feature"].sort().to_list() == ["alcohol", "heat"]
    assert "The strongest interaction in y: " in said.err
    assert campaign.effects()["total"].min() > 0.8
