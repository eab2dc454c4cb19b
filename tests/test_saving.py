import json
import os
import pickle

import numpy as np
import pytest
from helpers import curved_labels, heavy_rows

import frugalfit as ff
from frugalfit.records import to_record

X = heavy_rows(400, 3)
Y = curved_labels(X)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.json"


@pytest.mark.parametrize("method", ["auto", "volume", ff.sampling.TwoStage(first_rate=0.5)])
def test_a_loaded_sample_gives_the_same_model(path, method):
    sample = ff.select(X, 40, method=method, p=1.5, features=ff.Polynomial(2), rng=0)
    sample.save(path)
    loaded = ff.Sample.load(path)
    assert loaded.options.method == sample.options.method
    first, second = (ff.fit(X, s, Y[s.indices], penalty=0.01).coef for s in (sample, loaded))
    np.testing.assert_allclose(first, second, rtol=1e-9)
    with pytest.raises(ff.InputError, match="re-sorted"):
        ff.fit(X[::-1], loaded, Y[loaded.indices])


def test_a_loaded_model_is_whole(path):
    model = ff.learn(X, lambda rows: np.where(rows % 9, Y[rows], np.nan), 60, link="softplus", rng=0)
    model.save(path)
    json.loads(path.read_text(), parse_constant=pytest.fail)
    loaded = ff.Model.load(path)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    np.testing.assert_array_equal(loaded.labels, model.labels)
    assert to_record(loaded) == to_record(model)


def test_a_user_s_own_link_is_asked_for_and_checked(path):
    model = ff.learn(X, Y.__getitem__, 40, link=ff.Link(np.arcsinh), rng=0)
    model.save(path)
    with pytest.raises(ff.InputError, match="Pass it again"):
        ff.Model.load(path)
    with pytest.raises(ff.InputError, match="other values"):
        ff.Model.load(path, link=ff.Link(np.arctan))
    np.testing.assert_array_equal(ff.Model.load(path, link=ff.Link(np.arcsinh)).predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": "frugalfit.model", "version": 99}', "newer frugalfit"),
        ('{"format": "frugalfit.sample", "version": 1}', "not a model"),
        ('{"format": "frugalfit.model", "version": 1}', "damaged"),
        ("[1, 2", "damaged"),
    ],
)
def test_other_files_are_refused_by_name(path, content, message):
    path.write_text(content)
    with pytest.raises(ff.InputError, match=f"saved.json.*{message}"):
        ff.Model.load(path)


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    ff.select(X, 20, rng=0).save(path)
    before = path.read_bytes()

    def full_disk(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        ff.select(X, 30, rng=1).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_pickled_model_leaves_the_pool_behind():
    rows = heavy_rows(5000, 10)
    model = ff.learn(rows, lambda chosen: rows[chosen, 0], 30, rng=0)
    stored = pickle.dumps(model)
    assert len(stored) < rows.nbytes / 20
    np.testing.assert_array_equal(pickle.loads(stored).predict(rows), model.predict(rows))


def test_a_model_with_a_lost_coefficient_is_refused(path):
    ff.learn(X, Y.__getitem__, 20, rng=0).save(path)
    record = json.loads(path.read_text())
    record["targets"][0]["trend"]["coef"][1] = None
    path.write_text(json.dumps(record))
    with pytest.raises(ff.InputError, match="damaged"):
        ff.Model.load(path)


def test_a_search_with_a_range_that_is_open_at_one_end_is_saved(path):
    model = ff.learn(X, (Y - Y.min()).__getitem__, 20, goal=ff.Maximize(), label_range=(0, None), rng=0)
    assert model.objectives
    model.save(path)
    np.testing.assert_array_equal(ff.Model.load(path).best(X), model.best(X))
