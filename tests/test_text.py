"""Columns of text, with the real encoder. Its first use downloads it."""

import sys

import numpy as np
import polars as pl
import pytest

import frugalfit as ff
from frugalfit.campaign import embeddings
from frugalfit.features.text import DEFAULT_ENCODER, Encoder

pytest.importorskip("onnxruntime")

THINGS = ["soup", "hotel", "film", "bicycle", "concert", "novel"]
WORDS = {"wonderful": 1, "superb": 1, "delightful": 1, "great": 1, "awful": 0, "terrible": 0, "dreadful": 0, "bad": 0}
POOL = pl.DataFrame({"review": [f"The {thing} was {word}, we thought." for thing in THINGS for word in WORDS]})
STARS = 1 + 4 * np.array([*WORDS.values()] * len(THINGS))


@pytest.fixture(scope="module")
def encoder():
    return Encoder(DEFAULT_ENCODER)


@pytest.fixture
def rated(tmp_path, monkeypatch, encoder):
    monkeypatch.setattr(embeddings, "Encoder", lambda _: encoder)
    POOL.write_csv(tmp_path / "pool.csv")
    campaign = ff.Campaign.create(tmp_path / "c.frugal", tmp_path / "pool.csv", "stars", text=["review"], seed=0)
    order = campaign.ask(20)
    assert order.columns == ["row", "review", "stars"]
    campaign.tell(order.with_columns(stars=STARS[order["row"].cast(int) - 1]))
    return campaign


def test_a_text_has_one_vector_whatever_shares_its_batch(encoder):
    texts = ["A cat sleeps.", "Rates rose. " * 2000, "A kitten is napping on the sofa."]
    vectors = encoder.embed(texts)
    np.testing.assert_allclose(vectors[0], encoder.embed(texts[:1])[0], atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert vectors[0] @ vectors[2] > 0.4 > vectors[0] @ vectors[1]


def test_ratings_carry_over_to_new_text(rated):
    new = pl.DataFrame({"review": ["The pizza was excellent, we thought.", "The pizza was horrible, we thought."]})
    good, bad = rated.predict(new)["stars"]
    assert good > 3.3 > 2.7 > bad
    rated.add(new)
    np.testing.assert_allclose(rated.predict()["stars"][-2:], [good, bad], atol=0.5)


def test_only_new_text_needs_the_encoder(rated, monkeypatch):
    monkeypatch.undo()
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    np.testing.assert_allclose(rated.predict(POOL[::-1])["stars"][::-1], rated.predict()["stars"], atol=1e-5)
    with pytest.raises(ff.InputError, match=r"pip install .*\[text\]"):
        rated.predict(pl.DataFrame({"review": ["Something new"]}))


def test_an_encoder_that_has_changed_is_refused(rated, monkeypatch, encoder):
    embed = encoder.embed
    monkeypatch.setattr(encoder, "embed", lambda texts: embed(texts)[:, ::-1])
    with pytest.raises(ff.InputError, match="has changed"):
        rated.predict(pl.DataFrame({"review": ["Something new"]}))


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(ff.InputError, match=r"model\.onnx.*--encoder"):
        Encoder(str(tmp_path))
