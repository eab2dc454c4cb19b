"""Older files in today's shape, and damaged files of every format."""

import json
import shutil
import sqlite3
import warnings
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from test_stored_formats import format_2_cases

import frugalfit as ff
from frugalfit.records import FORMAT_VERSION, to_record
from frugalfit.sampling.design import Choice

FIXTURES = Path(__file__).parent / "fixtures"
CASES = format_2_cases()


def stored(name):
    return json.loads((FIXTURES / f"{name}-model-2.json").read_text(encoding="utf-8"))


def loaded(record, path):
    path.write_text(json.dumps(record), encoding="utf-8")
    return ff.Model.load(path)


@pytest.mark.parametrize("name", CASES)
def test_a_model_of_format_2_keeps_its_weights_and_saves_as_the_present_format(name, tmp_path):
    old, model = stored(name), ff.Model.load(FIXTURES / f"{name}-model-2.json")
    assert model.sample.weights.tolist() == old["sample"]["weights"]
    assert model.sample.design.non_adaptive.tolist() == old["sample"]["drawn"]
    assert model.coef.tolist() == old["targets"][0]["coef"]
    model.save(path := tmp_path / "new.json")
    assert json.loads(path.read_text())["version"] == FORMAT_VERSION > 2
    assert to_record(ff.Model.load(path)) == to_record(model)
    np.testing.assert_allclose(ff.Model.load(path).predict(CASES[name][0]), model.predict(CASES[name][0]))


@pytest.mark.parametrize(("stop", "steered"), [("budget spent", 5), ("epsilon reached", 0), (None, 0)])
def test_rounds_of_format_2_that_may_have_been_steered_stand_for_themselves(stop, steered, tmp_path):
    old = stored("logistic") | {"stop_reason": stop}
    sample, count = old["sample"], len(old["labels"])
    old["options"]["loss"] = {"name": "power", "p": 2.0}
    sample["batches"] = [{"method": "auto", "size": size, "budget": size} for size in (count - 5, 5)]
    design = loaded(old, tmp_path / "m.json").sample.design
    assert design.rows(Choice.ADAPTIVE).tolist() == [False] * (count - steered) + [True] * steered
    assert design.weights[~design.non_adaptive].tolist() == [1] * steered
    assert design.weights.sum() == pytest.approx(sum(sample["weights"]))


def choices_after_migration(path):
    ff.Campaign(path).bar([])
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA user_version").fetchone()[0] > 2
        return [choice for (choice,) in db.execute("SELECT choice FROM rows ORDER BY sequence")]


@pytest.mark.parametrize("schema", [1, 2])
def test_a_campaign_s_drawn_rows_become_balanced_and_the_others_given(schema, tmp_path):
    path = shutil.copy(FIXTURES / f"campaign-{schema}.frugal", tmp_path)
    with closing(sqlite3.connect(path)) as db:
        drawn = [each for (each,) in db.execute("SELECT drawn FROM rows ORDER BY sequence")]
    assert choices_after_migration(path) == ["balanced" if each else "given" for each in drawn]


@pytest.mark.parametrize(("model", "last"), [("flexible", "steered"), ("linear", "balanced")])
def test_an_order_of_schema_2_that_may_have_been_steered_is_taken_to_be(model, last, tmp_path):
    path = shutil.copy(FIXTURES / "campaign-2.frugal", tmp_path)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE settings SET json = 'null' WHERE name IN ('cost', 'group')")
        db.execute("UPDATE settings SET json = ? WHERE name = 'model'", [json.dumps(model)])
        db.execute("INSERT INTO orders VALUES (9, '9999', 'ask', '[]', 120, 9)")
        db.execute("UPDATE rows SET order_number = 9, drawn = 1 WHERE sequence = (SELECT max(sequence) FROM rows)")
    *earlier, found = choices_after_migration(path)
    assert found == last
    assert earlier.count("balanced") >= 15


@pytest.mark.parametrize("size", [0, 1000])
def test_a_number_column_of_another_size_is_refused(size, tmp_path):
    old = stored("priced")
    old["sample"]["origin"]["columns"][0]["size"] = size
    with pytest.raises(ff.InputError, match="damaged"):
        loaded(old, tmp_path / "m.json")


def test_a_process_with_no_noise_is_refused(tmp_path):
    old = stored("logistic")
    old["targets"][0]["predictor"]["members"][0]["noise"] = []
    with pytest.raises(ff.InputError, match="damaged"):
        loaded(old, tmp_path / "m.json")


def places(record):
    """Each container and key, but only for the first two entries of a list."""
    for key in list(record) if isinstance(record, dict) else range(min(len(record), 2)):
        yield record, key
        if isinstance(record[key], dict | list):
            yield from places(record[key])


def damage(record, rng):
    every = list(places(record))
    holder, key = every[rng.integers(len(every))]
    value, kind = holder[key], rng.integers(9)
    if kind:
        shorter = value[:-1] if isinstance(value, list | str) else 10**6
        holder[key] = [None, "x", [], {}, -1, 0, [value], shorter][kind - 1]
    else:
        del holder[key]
    return key, int(kind)


def use(model, rows):
    assert model.predict(rows).shape == model.outside(rows).shape == (len(rows),)
    assert model.predict_interval(rows).shape == (len(rows), 2)
    assert model.intervals().shape == (len(model.feature_names), 2)
    _ = model.error(), model.excess_bound(), model.labels_needed(0.1), model._repr_html_(), repr(model.sample)


@pytest.mark.parametrize("is_migrated", [False, True], ids=["format 2", "present format"])
@pytest.mark.parametrize("name", CASES)
def test_a_damaged_model_works_or_is_refused_on_loading(name, is_migrated, tmp_path):
    path, rng, refused, escaped = tmp_path / "m.json", np.random.default_rng(0), 0, []
    shutil.copy(FIXTURES / f"{name}-model-2.json", path)
    if is_migrated:
        ff.Model.load(path).save(path)
    text = path.read_text(encoding="utf-8")
    for _ in range(80):
        record, model = json.loads(text), None
        change = damage(record, rng)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            try:
                use(model := loaded(record, path), CASES[name][0][:4])
            except ff.InputError:
                # With a column renamed it is a whole model of another table, and with no extent one of format 1.
                refused += model is None
            except Exception as error:
                escaped.append((change, "in use" if model else "on loading", repr(error)[:100]))
    assert not escaped
    assert refused > 20
