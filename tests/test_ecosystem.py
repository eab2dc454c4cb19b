"""scikit-learn, data frames, features and several targets."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import curved_labels, excess, fit_all, heavy_rows
from sklearn.decomposition import PCA
from sklearn.kernel_approximation import Nystroem
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import frugalfit as ff

X = heavy_rows(600, 3)
Y = curved_labels(X)
DAYS = np.arange(600) % 50
FRAME = pd.DataFrame(
    {
        "size": pd.array(np.round(10 * X[:, 0]).astype(int), dtype="Int64"),
        "soil": pd.Categorical(
            np.array(["clay", "sand", "clay", "silt"])[np.arange(600) % 4], ["peat", "silt", "sand", "clay"]
        ),
        "wet": pd.array(X[:, 1] > 0, dtype="boolean"),
        "sown": pd.Timestamp("2026-01-01", tz="UTC") + pd.to_timedelta(DAYS, "D"),
    },
    index=np.zeros(600),
)
CROP = (2 * FRAME["size"] + 5 * (FRAME["soil"] == "sand") - FRAME["wet"] + 0.5 * DAYS).to_numpy(float)


@parametrize_with_checks(
    [
        ff.SingleIndexRegressor(),
        ff.SingleIndexRegressor(p=1.5),
        ff.SingleIndexRegressor(link="softplus"),
        ff.ActiveRegressor(budget=100),
        ff.ActiveRegressor(link="softplus"),
    ]
)
def test_scikit_learn_s_own_checks(estimator, check):
    check(estimator)


def test_pipeline_grid_search_and_pickle():
    pipeline = make_pipeline(StandardScaler(), ff.ActiveRegressor(budget=40, random_state=0))
    y = np.maximum(X @ [1, 2, 3], 0)
    search = GridSearchCV(pipeline, {"activeregressor__link": ["identity", ff.Link.relu()]}, cv=2).fit(X, y)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(search)).predict(X), y, atol=1e-3)


def test_active_regressor_reads_only_the_labels_that_it_chose():
    first = ff.ActiveRegressor(budget=30, random_state=0).fit(X, Y)
    hidden = np.where(np.isin(np.arange(600), first.indices_), Y, np.inf)
    np.testing.assert_array_equal(ff.ActiveRegressor(budget=30, random_state=0).fit(X, hidden).coef_, first.coef_)


@pytest.mark.parametrize("options", [{"p": 1.5, "penalty": 0.1}, {"link": "softplus"}])
def test_a_sample_weight_counts_as_copies(options):
    copies = np.arange(600) % 3
    weighted = ff.SingleIndexRegressor(**options).fit(X, Y, sample_weight=copies)
    repeated = ff.SingleIndexRegressor(**options).fit(X.repeat(copies, axis=0), Y.repeat(copies))
    np.testing.assert_allclose(weighted.coef_, repeated.coef_, rtol=1e-4)


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas], ids=["pandas", "polars"])
class TestFrames:
    def test_coefficients_carry_names_and_units(self, convert):
        model = ff.learn(convert(FRAME), CROP.__getitem__, 30, rng=0)
        expected = {"size": 2, "soil=clay": 0, "soil=sand": 5, "soil=silt": 0, "wet": -1, "sown": 0.5}
        assert model.coefficients == pytest.approx(expected, abs=1e-7)

    def test_predict_matches_columns_by_name_after_loading(self, convert, tmp_path):
        ff.learn(FRAME, CROP.__getitem__, 30, rng=0).save(tmp_path / "model.json")
        model, rows = ff.Model.load(tmp_path / "model.json"), FRAME[FRAME.columns[::-1]][1:2].assign(note="extra")
        np.testing.assert_allclose(model.predict(convert(rows)), CROP[1:2])
        with pytest.raises(ff.InputError, match="'loam' is a category that the pool does not have"):
            model.predict(convert(rows.assign(soil="loam")))
        with pytest.raises(ff.InputError, match="no column 'wet'"):
            model.predict(convert(rows.drop(columns="wet")))

    def test_an_empty_cell_of_text_is_a_level(self, convert):
        flagged = np.arange(len(FRAME)) % 5 == 0
        for dtype in (object, "category"):
            frame = convert(FRAME.assign(hail=pd.Series(np.where(flagged, "H", None), FRAME.index, dtype)))
            model = ff.learn(frame, (np.asarray(CROP) - 9 * flagged).__getitem__, 40, rng=0)
            assert model.coefficients["hail=H"] - model.coefficients["hail=(missing)"] == pytest.approx(-9)

    def test_an_empty_cell_is_no_level_if_the_pool_had_none(self, convert):
        model, spoiled = ff.learn(FRAME, CROP.__getitem__, 30, rng=0), FRAME.copy()
        spoiled.iloc[400, FRAME.columns.get_loc("soil")] = None
        with pytest.raises(ff.InputError, match="row 400, column 'soil"):
            model.predict(convert(spoiled))

    @pytest.mark.parametrize("column", FRAME.select_dtypes(exclude=["object", "string", "category"]).columns)
    def test_a_missing_value_is_located(self, convert, column):
        spoiled = FRAME.copy()
        spoiled.iloc[400, FRAME.columns.get_loc(column)] = None
        with pytest.raises(ff.InputError, match=f"row 400, column '{column}"):
            ff.select(convert(spoiled), 20)

    def test_estimators_take_them_too(self, convert):
        assert ff.SingleIndexRegressor().fit(convert(FRAME), CROP).score(convert(FRAME), CROP) == pytest.approx(1)


def test_many_categories_are_fitted_and_too_many_are_refused():
    site = np.arange(3000) % 60
    frame = pl.DataFrame({"site": site.astype(str), "x": np.arange(3000.0)})
    np.testing.assert_allclose(ff.learn(frame, (1.0 * site).__getitem__, 100, rng=0).predict(frame), site, atol=1e-6)
    with pytest.raises(ff.InputError, match="more than 2,000 categories"):
        ff.select(frame.cast(pl.String), 100)


def test_targets_share_rows_but_not_failures(tmp_path):
    labels = np.c_[Y, np.where(np.arange(600) % 3, -Y, np.nan), np.full(600, np.nan)]
    ff.learn(X, labels.__getitem__, 60, rng=0).save(tmp_path / "model.json")
    several, alone = ff.Model.load(tmp_path / "model.json"), ff.learn(X, Y.__getitem__, 60, rng=0)
    assert (several.coef.shape, several.intervals().shape) == ((3, 3), (3, 3, 2))
    np.testing.assert_allclose(several.predict(X)[:, 0], alone.predict(X))
    np.testing.assert_allclose(several.coef[1], -alone.coef, rtol=0.2)
    assert np.isnan(several.predict(X)[:, 2]).all()
    assert np.isfinite(several.excess_bound()).tolist() == [True, True, False]


def test_polynomials_of_high_degree_are_exact_far_from_the_origin():
    points = np.random.default_rng(0).uniform([1000, -1], [1001, 1], (800, 2))
    y = (points[:, 0] - 1000.3) ** 7 * points[:, 1] ** 3
    model = ff.learn(points, y.__getitem__, 110, features=ff.Polynomial(10), rng=0)
    assert len(model.feature_names) == 65
    np.testing.assert_allclose(model.predict(points), y, atol=1e-10)


def test_paid_labels_can_be_refitted_with_other_options():
    sample = ff.select(X, 80, features=ff.Polynomial(2), rng=0)
    model = ff.fit(X, sample, Y[sample.indices], features=None, p=1.5)
    assert (model.coef.shape, model.p) == ((3,), 1.5)
    assert excess(model, X, Y) < 0.2


def test_a_transformer_is_fitted_on_the_pool_and_checked_on_loading(tmp_path):
    path, given = tmp_path / "model.json", Nystroem(n_components=8, gamma=0.1)
    model = ff.learn(X, Y.__getitem__, 60, features=given, rng=0)
    assert not hasattr(given, "components_")
    model.save(path)
    np.testing.assert_allclose(ff.Model.load(path, features=model.transformer).predict(X), model.predict(X))
    for wrong in (None, given, PCA(2).fit(X)):
        with pytest.raises(ff.InputError, match="Pass the fitted one"):
            ff.Model.load(path, features=wrong)


def test_a_notebook_shows_names_as_text():
    page = fit_all(pd.DataFrame(X, columns=["<b>a</b>", "b", "c"]), Y)._repr_html_()
    assert "&lt;b&gt;a" in page
    assert "<b>a" not in page


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        (
            "import frugalfit as ff; ff.learn, ff.open_pool",
            {"matplotlib", "typer", "rich", "dask", "sklearn", "polars"},
        ),
        ("import frugalfit.cli", {"numpy", "matplotlib", "polars"}),
        # SciPy loads a part on first use, if the code says `scipy.optimize.brentq` and does not import that part.
        (
            "from frugalfit import Campaign",
            {"scipy.stats", "scipy.optimize", "scipy.spatial", "sklearn", "pyarrow", "psutil", "cattrs", "matplotlib"},
        ),
        ("import frugalfit.report", {"matplotlib.axes", "matplotlib.figure"}),
    ],
)
def test_imports_stay_light(code, absent):
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
    assert not absent & set(loaded.split())
