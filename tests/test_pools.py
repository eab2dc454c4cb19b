"""One suite over every kind of storage."""

import os
import time
import tracemalloc

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster
from helpers import curved_labels, hat_diagonal, heavy_rows
from scipy import sparse
from threadpoolctl import threadpool_limits

import frugalfit as ff
from frugalfit.geometry import find_basis, profile, thinning
from frugalfit.pool import ArrayPool, as_pool
from frugalfit.pool.parquet_files import ParquetFiles

X = (heavy_rows(9000, 4) * (np.random.default_rng(0).random((9000, 4)) < 0.7)).astype(np.float32).astype(float)
Y = curved_labels(X)
FRAME = pd.DataFrame(X, columns=list("abcd"))


@pytest.fixture(autouse=True)
def thin_small_pools(monkeypatch):
    monkeypatch.setattr(profile, "_LEAST_CORESET", 500)
    monkeypatch.setattr("frugalfit.pool.base._BLOCK_VALUES", 1)


def parquet_folder(frame, folder):
    (folder / "pool").mkdir()
    (folder / "pool" / "_SUCCESS").touch()
    for k, (start, end) in enumerate([(0, 5000), (5000, 5000), (5000, 9000)]):
        frame[start:end].to_parquet(folder / "pool" / f"{k}.parquet", row_group_size=1111)
    return folder / "pool"


def saved(rows, folder):
    np.save(folder / "pool.npy", rows)
    return folder / "pool.npy"


STORAGE = {
    "small blocks": lambda rows, _: ArrayPool(rows, 777),
    "float32 by column": lambda rows, _: np.asfortranarray(rows, np.float32),
    "memory map": lambda rows, folder: np.load(saved(rows, folder), mmap_mode="r"),
    "sparse": lambda rows, _: sparse.csc_matrix(rows),
    "pandas": lambda rows, _: pd.DataFrame(rows, index=np.zeros(len(rows))),
    "polars": lambda rows, _: pl.DataFrame(rows),
    "npy": lambda rows, folder: ff.open_pool(saved(rows, folder)),
    "parquet": lambda rows, folder: ff.open_pool(parquet_folder(pd.DataFrame(rows, columns=list("abcd")), folder)),
    "dask array": lambda rows, _: da.from_array(rows, (2500, 3)),
    "dask frame": lambda rows, _: dd.from_pandas(pd.DataFrame(rows), npartitions=3),
}


@pytest.mark.parametrize("kind", STORAGE)
class TestEveryKind:
    def test_scores(self, kind, tmp_path):
        pool = STORAGE[kind](X, tmp_path)
        np.testing.assert_allclose(ff.leverage_scores(pool), hat_diagonal(X), atol=1e-12)
        np.testing.assert_allclose(ff.lewis_weights(pool, 1, tol=1e-3), ff.lewis_weights(X, 1, tol=1e-3), atol=1e-12)

    def test_takes_rows_in_any_order(self, kind, tmp_path):
        rows = np.array([8999, 0, 5000, 4999, 0])
        taken = as_pool(STORAGE[kind](X, tmp_path)).take(rows)
        np.testing.assert_array_equal(taken.toarray() if sparse.issparse(taken) else taken, X[rows])

    @pytest.mark.parametrize("options", [{}, {"p": 1, "features": ff.Polynomial(2)}, {"method": "leveraged-volume"}])
    def test_same_rows_model_and_bound(self, kind, tmp_path, options):
        pool = STORAGE[kind](X, tmp_path)
        expected, found = (ff.learn(rows, Y.__getitem__, 40, exclude=[3, 6000], rng=0, **options) for rows in (X, pool))
        np.testing.assert_array_equal(found.sample.indices, expected.sample.indices)
        np.testing.assert_allclose(found.predict(pool), expected.predict(X), atol=1e-4)
        assert found.excess_bound() == pytest.approx(expected.excess_bound(), rel=1e-3)

    def test_a_nan_is_located(self, kind, tmp_path):
        spoiled = X.copy()
        spoiled[6001, 2] = np.nan
        with pytest.raises(
            ff.InputError, match=r"row 1001, column 'c' of .*2.parquet" if kind == "parquet" else "row 6001"
        ):
            ff.select(STORAGE[kind](spoiled, tmp_path), 20)


def test_ties_on_a_grid_fall_the_same_way_for_any_blocks_and_threads():
    grid = np.indices((6,) * 5).reshape(5, -1).T
    expected = ff.select(grid, 60, rng=0).indices
    with threadpool_limits(1):
        np.testing.assert_array_equal(ff.select(ArrayPool(grid, 999), 60, rng=0).indices, expected)


def test_thinning_keeps_rare_rows_and_the_screen_changes_nothing(monkeypatch):
    rows = np.c_[X + np.array([0, 3, 1e6, 0]), np.arange(9000) == 4321]
    basis = find_basis(ArrayPool(rows), intercept=True)
    screened = thinning.Thinning(basis, 0.05, 0)
    monkeypatch.setattr(thinning, "_SCREEN_SHARE", 0)
    (positions, _, counts, ranges), (expected, *_) = screened(rows, 0), thinning.Thinning(basis, 0.05, 0)(rows, 0)
    assert screened._screen is not None
    np.testing.assert_array_equal(ranges, [rows.min(axis=0), rows.max(axis=0)])
    np.testing.assert_array_equal(positions, expected)
    assert counts[positions == 4321] == 1
    assert counts.sum() == pytest.approx(9000, rel=0.15)


def test_later_batches_and_fits_read_nothing_from_disk(tmp_path, monkeypatch):
    path = parquet_folder(FRAME, tmp_path)
    first = ff.select(ff.open_pool(path), 30, rng=0)
    monkeypatch.setattr(ParquetFiles, "batches", lambda *_: pytest.fail("read the pool again"))
    second = ff.select(ff.open_pool(path), 30, after=first, rng=1)
    assert np.isfinite(ff.fit(ff.open_pool(path), second, Y[second.indices]).excess_bound())


def test_sparse_rows_stay_sparse_with_an_intercept():
    rows = sparse.random_array((150_000, 100), density=0.02, format="csr", rng=0)
    y = rows @ np.ones(100)
    tracemalloc.start()
    model = ff.learn(rows, y.__getitem__, 200, method="distinct-volume", rng=0)
    predictions, peak = model.predict(rows), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(predictions, y, atol=1e-8)
    assert peak < 0.2 * 8 * np.prod(rows.shape)


@pytest.mark.parametrize("kind", ["parquet", "dask"])
def test_text_columns_are_encoded_as_in_memory(kind, tmp_path):
    frame = FRAME.assign(site=np.where(np.arange(9000) > 8990, "rare", np.where(X[:, 0] > 0, "north", "south")))
    stored = (
        ff.open_pool(parquet_folder(frame, tmp_path)) if kind == "parquet" else dd.from_pandas(frame, npartitions=4)
    )
    expected, found = (ff.learn(rows, Y.__getitem__, 30, rng=0) for rows in (frame, stored))
    assert found.coefficients == pytest.approx(expected.coefficients, abs=1e-4)
    np.testing.assert_allclose(expected.predict(stored), expected.predict(frame))


def test_bad_files_are_named(tmp_path):
    path = parquet_folder(FRAME, tmp_path)
    FRAME.astype({"b": str})[:5].to_parquet(path / "3.parquet")
    with pytest.raises(ff.InputError, match=r"'b' is string in .*3.parquet"):
        ff.open_pool(path)
    (path / "3.parquet").write_bytes(b"PAR1 cut short")
    with pytest.raises(ff.InputError, match=r"3.parquet cannot be read"):
        ff.open_pool(path)
    (path / "3.parquet").unlink()
    with (path / "2.parquet").open("r+b") as file:
        file.write(b"PAR1" + b"\xff" * 200)
    with pytest.raises(ff.InputError, match=r"2.parquet cannot be read .* rows from 0"):
        ff.select(ff.open_pool(path), 20)


def test_a_cluster_picks_the_same_rows_though_a_worker_dies_in_mid_pass(tmp_path):
    death = tmp_path / "died"

    def unreliable(block, block_id=None):
        if block_id[0] == 5 and not death.exists():
            death.touch()
            time.sleep(0.1)
            os._exit(1)
        return block

    rows = da.from_array(X, (1000, 4)).map_blocks(unreliable, meta=X[:0])
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(silence_logs=50, **options) as cluster, Client(cluster):
        found = ff.select(rows, 40, rng=0)
    assert death.exists()
    np.testing.assert_array_equal(found.indices, ff.select(X, 40, rng=0).indices)
