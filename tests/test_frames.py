"""Columns as pandas, polars, Arrow, Parquet and Dask hold them."""

import datetime
import decimal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures

import frugalfit as ff
from frugalfit.pool import as_pool
from frugalfit.pool.encoding import Column, Encoding
from frugalfit.records import from_record, to_record

RNG = np.random.default_rng(0)
VECTORS, SCORE = RNG.normal(size=(300, 5)).astype(np.float32), RNG.normal(size=300)
SITE = np.array(["north", "south", "north"] * 100)


def rows_of(X, encoding=None):
    pool = as_pool(X, encoding)
    return pool.take(np.arange(len(pool)))


def in_parquet(table, folder):
    pq.write_table(table, folder / "pool.parquet", row_group_size=70)
    return ff.open_pool(folder / "pool.parquet")


def on_dask(frame):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_pandas(frame, npartitions=3)


HOLDERS = {
    "pandas": lambda columns, _: pd.DataFrame(columns),
    "arrow": lambda columns, _: pa.table(columns),
    "polars": lambda columns, _: pl.DataFrame(pa.table(columns)),
    "parquet": lambda columns, folder: in_parquet(pa.table(columns), folder),
    "dask": lambda columns, _: on_dask(pd.DataFrame(columns)),
    "dask with arrow types": lambda columns, _: dd.from_pandas(
        pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype), npartitions=3
    ),
}


@pytest.mark.parametrize("holder", HOLDERS)
class TestEveryHolder:
    def test_vectors_are_a_block_beside_other_columns(self, holder, tmp_path):
        pool = as_pool(HOLDERS[holder]({"site": SITE, "emb": list(VECTORS), "score": SCORE}, tmp_path))
        assert pool.encoding.vector_blocks == [slice(2, 7)]
        assert pool.encoding.names[2] == "emb[0]"
        assert from_record(to_record(pool.encoding), Encoding) == pool.encoding
        np.testing.assert_array_equal(rows_of(pool), np.c_[SITE == "north", SITE == "south", VECTORS, SCORE])

    @pytest.mark.parametrize("spoiled", [np.ones(4, np.float32), np.float32([1, 2, np.nan, 4, 5]), None])
    @pytest.mark.parametrize("row", [0, 217])
    def test_a_bad_vector_is_located(self, holder, tmp_path, spoiled, row):
        vectors = [spoiled if k == row else vector for k, vector in enumerate(VECTORS)]
        with pytest.raises(ff.InputError, match=rf"row {row}, column 'emb'.*5 numbers"):
            ff.select(HOLDERS[holder]({"score": SCORE, "emb": vectors}, tmp_path), 20)

    def test_extreme_values_keep_their_size(self, holder, tmp_path):
        columns = {
            "short": np.array([1, 999, 2], "timedelta64[ns]"),
            "huge": np.array([2**60 + 1, 1, 2]),
            "end": [datetime.date(9999, 12, 31), datetime.date(1970, 1, 2), datetime.date(1970, 1, 3)],
            "clock": [datetime.time(6), datetime.time(12), datetime.time(18)],
            "price": [decimal.Decimal(text) for text in ("1.50", "2.25", "3.00")],
        }
        expected = [[1, 2**60, 2932896, 0.25, 1.5], [999, 1, 1, 0.5, 2.25], [2, 2, 2, 0.75, 3]]
        np.testing.assert_allclose(rows_of(HOLDERS[holder](columns, tmp_path)) * [86_400e9, 1, 1, 1, 1], expected)


def test_a_polars_array_stays_single_precision():
    rows = rows_of(pl.DataFrame({"emb": VECTORS}))
    assert rows.dtype == np.float32
    np.testing.assert_array_equal(rows, VECTORS)


def test_pandas_bins_are_categories_and_arrays_may_differ_in_type():
    frame = pd.DataFrame({"bin": pd.cut([1, 7, 8], [0, 5, 10]), "emb": [np.ones(2, kind) for kind in "fdi"]})
    assert as_pool(frame).encoding.names == ["bin=(5, 10]", "bin=(0, 5]", "emb[0]", "emb[1]"]
    assert rows_of(frame).tolist() == [[0, 1, 1, 1], [1, 0, 1, 1], [1, 0, 1, 1]]


def test_vectors_that_dask_made_into_text_are_no_categories():
    with pytest.raises(ff.InputError, match="convert-string"):
        as_pool(dd.from_pandas(pd.DataFrame({"emb": list(VECTORS)}), npartitions=2))


@pytest.mark.parametrize(
    ("levels", "cells"),
    [
        (("0.0", "1.0"), pl.Series([0, 1])),
        (("0", "1"), pd.Categorical([0.0, 1.0])),
        (("False", "True"), pa.array([False, True])),
        (("false", "true"), pd.Series(["FALSE", "True"])),
        (("a  ", "b  "), pa.array(["a", "b"], pa.string_view())),
        (("a", "b"), pa.array([" a", "b "]).dictionary_encode()),
        (("1", "1.0"), pl.Series(["1", "1.0"])),
    ],
)
def test_a_level_is_known_however_a_library_spells_it(levels, cells):
    frame = {pl.Series: pl.DataFrame, pd.Series: pd.DataFrame, pd.Categorical: pd.DataFrame}.get(type(cells), pa.table)
    np.testing.assert_array_equal(rows_of(frame({"c": cells}), Encoding((Column("c", "category", levels),))), np.eye(2))


def test_parquet_text_of_any_arrow_type_is_a_category(tmp_path):
    pytest.importorskip("pyarrow", "21")  # Earlier releases cannot write a string view.
    table = pa.table({"view": pa.array(SITE.tolist(), pa.string_view()), "coded": pa.array(SITE).dictionary_encode()})
    np.testing.assert_array_equal(in_parquet(table, tmp_path).take(np.array([1, 299])), [[0, 1, 0, 1], [1, 0, 1, 0]])


def test_a_folder_has_its_linked_parts_and_partition_columns_but_no_index(tmp_path):
    frame = pd.DataFrame({"x": [1.0, 2.0]}, index=pd.Index([70, 50], name="key"))
    for folder in ("pool/year=2025/site=New%20York", "elsewhere/site=Leeds"):
        (tmp_path / folder).mkdir(parents=True)
        frame.to_parquet(tmp_path / folder / "0.parq")
    pd.DataFrame({"x": []}, dtype=object).to_parquet(tmp_path / "pool/empty.parquet")
    (tmp_path / "pool/year=2026").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "pool/latest").symlink_to(tmp_path / "pool/year=2025")
    (tmp_path / "elsewhere/loop").symlink_to(tmp_path / "pool")
    pool = ff.open_pool(tmp_path / "pool")
    assert pool.encoding.names == ["x", "year", "site=Leeds", "site=New York"]
    assert rows_of(pool).tolist() == [[1, 2025, 0, 1], [2, 2025, 0, 1], [1, 2026, 1, 0], [2, 2026, 1, 0]]
    assert rows_of(ff.open_pool(tmp_path / "pool", columns=["key"])).ravel().tolist() == [70, 50, 70, 50]
    assert rows_of(ff.open_pool(tmp_path / "pool", columns="year")).ravel().tolist() == [2025, 2025, 2026, 2026]


@pytest.mark.parametrize("numbers", [["score"], make_column_selector(dtype_include="number")])
def test_a_transformer_may_pick_columns_by_name(tmp_path, numbers):
    frame, labels = pd.DataFrame({"site": SITE, "score": SCORE}), SCORE**2 + 3 * (SITE == "south")
    by_name = make_column_transformer((PolynomialFeatures(2), numbers), (OneHotEncoder(drop="first"), ["site"]))
    model = ff.learn(frame, labels.__getitem__, 30, features=make_pipeline(by_name), rng=0)
    assert model.coefficients["onehotencoder__site_south"] == pytest.approx(3, abs=1e-4)
    model.save(tmp_path / "model.json")
    loaded = ff.Model.load(tmp_path / "model.json", features=model.transformer)
    np.testing.assert_allclose(loaded.predict(pl.from_pandas(frame)), labels, atol=1e-4)


def test_a_masked_cell_on_dask_is_empty():
    with pytest.raises(ff.InputError, match=r"NaN .* row 7, column 0"):
        ff.select(da.ma.masked_equal(da.from_array(np.arange(40.0).reshape(20, 2), 5), 14), 5)


class TestRowOrderOnDask:
    frame = pd.DataFrame({"k": np.arange(300), "a": SCORE, "b": VECTORS[:, 0]})

    def merged(self, **options):
        left, right = (dd.from_pandas(self.frame[["k", name]], npartitions=4) for name in "ab")
        return left.merge(right, on="k", **options)

    def test_a_merge_is_refused_even_where_its_order_happens_to_repeat(self):
        with dask.config.set(scheduler="synchronous"), pytest.raises(ff.InputError, match="persist"):
            ff.select(self.merged()[["a", "b"]], 20)

    @pytest.mark.parametrize("as_array", [False, True])
    def test_any_other_change_between_passes_is_refused(self, as_array):
        rng = np.random.default_rng(0)
        lazy = dd.from_pandas(self.frame, npartitions=3).map_partitions(
            lambda part: part.iloc[rng.permutation(len(part))], meta=self.frame
        )
        with pytest.raises(ff.InputError, match="persist"):
            ff.select(lazy.to_dask_array(lengths=True) if as_array else lazy, 20)

    @pytest.mark.parametrize("remedy", ["persist", "sort", "tasks"])
    def test_a_stable_order_gives_the_right_fit(self, remedy):
        lazy = self.merged(shuffle_method="tasks") if remedy == "tasks" else self.merged()
        lazy = {"persist": lazy.persist, "sort": lambda: lazy.sort_values("k"), "tasks": lambda: lazy}[remedy]()
        labels = lazy.compute()[["a", "b"]].to_numpy() @ [1, 2]
        np.testing.assert_allclose(ff.learn(lazy[["a", "b"]], labels.__getitem__, 20, rng=0).coef, [1, 2], atol=1e-4)
