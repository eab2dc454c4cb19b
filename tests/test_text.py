"""Columns of text, with the real encoder. Its first use downloads it."""

import json
import os
import shutil
import sys
from copy import copy
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import frugalfit as ff
from frugalfit.campaign import embeddings
from frugalfit.features.encoder_files import POOLING, EncoderFiles
from frugalfit.features.text import DEFAULT_ENCODER, Encoder

hub = pytest.importorskip("huggingface_hub")

THINGS = ["soup", "hotel", "film", "bicycle", "concert", "novel"]
WORDS = {"wonderful": 1, "superb": 1, "delightful": 1, "great": 1, "awful": 0, "terrible": 0, "dreadful": 0, "bad": 0}
POOL = pl.DataFrame({"review": [f"The {thing} was {word}, we thought." for thing in THINGS for word in WORDS]})
STARS = 1 + 4 * np.array([*WORDS.values()] * len(THINGS))


@pytest.fixture(scope="module")
def encoder():
    return Encoder(DEFAULT_ENCODER)


@pytest.fixture
def rated(tmp_path, monkeypatch, encoder):
    monkeypatch.setattr(embeddings, "Encoder", lambda *_: encoder)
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
    with pytest.raises(ff.InputError, match=r"model\.onnx.*`encoder`"):
        Encoder(str(tmp_path))


def test_the_default_reads_256_tokens(encoder):
    def reaches(words):
        good, bad = encoder.embed(["the " * words + end for end in ("good", "bad")])
        return np.abs(good - bad).max() > 1e-5

    assert reaches(253)  # two more tokens mark the start and the end
    assert not reaches(254)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_new_text_is_read_as_far_as_the_stored_text_was(encoder):
    earlier, texts = copy(encoder), ["Short.", "the " * 300 + "good " * 99, "the " * 300 + "bad " * 99]
    earlier.max_tokens = 512
    vectors = earlier.embed(texts)
    pool = pl.DataFrame({"t": texts[:2], "t embedding": vectors[:2]})
    [found] = embeddings.Embedder(DEFAULT_ENCODER, pool).columns([pl.Series("t", texts[2:])])
    np.testing.assert_allclose(found.to_numpy(), vectors[2:], atol=1e-5)


@pytest.fixture
def folder_with(tmp_path):
    files = EncoderFiles(DEFAULT_ENCODER)

    def make(contents):
        shutil.copy(files.tokenizer, tmp_path)
        if not (tmp_path / "model.onnx").exists():
            shutil.copy(files.graph, tmp_path)
        (tmp_path / "1_Pooling").mkdir(exist_ok=True)
        for name, content in contents.items():
            (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return str(tmp_path)

    return make


def test_both_forms_of_pooling_are_read(folder_with, encoder):
    def vector(**pooling):
        return Encoder(folder_with({POOLING: pooling})).embed(["A cat sleeps."])[0]

    mean, first = (
        encoder.embed(["A cat sleeps."])[0],
        vector(pooling_mode_cls_token=True, pooling_mode_mean_tokens=False),
    )
    assert mean @ first < 0.9
    np.testing.assert_allclose(vector(pooling_mode="cls"), first, atol=1e-6)
    np.testing.assert_allclose(
        [vector(pooling_mode=["mean"]), vector(pooling_mode_mean_tokens=True)], [mean] * 2, atol=1e-6
    )


@pytest.mark.parametrize(
    ("contents", "problem"),
    [
        ({POOLING: {"pooling_mode": "lasttoken"}}, "by 'lasttoken'"),
        ({POOLING: {"pooling_mode_cls_token": True, "pooling_mode_max_tokens": True}}, r"by 'cls\+max'"),
        ({POOLING: '{"pooling_mo'}, "config.json cannot be read"),
        ({"modules.json": [{"path": "1_Pooling"}]}, "does not say how it pools"),
    ],
)
def test_a_pooling_that_is_lacking_or_unreadable_is_refused(folder_with, contents, problem):
    with pytest.raises(ff.InputError, match=problem):
        Encoder(folder_with(contents)).embed(["A cat sleeps."])


def test_a_folder_has_its_own_limit_and_no_revision(folder_with):
    found = Encoder(folder_with({"sentence_bert_config.json": {"max_seq_length": 75}}))
    assert (found.max_tokens, found.revision) == (75, None)


def test_the_revision_is_told_and_asked_for(monkeypatch, encoder):
    asked, download = [], hub.snapshot_download
    monkeypatch.setattr(hub, "snapshot_download", lambda name, **o: asked.append(o["revision"]) or download(name, **o))
    for given in (None, encoder.revision):
        asked.clear()
        embedder = embeddings.Embedder(DEFAULT_ENCODER, revision=given)
        embedder.columns([pl.Series("t", ["A cat sleeps."])])
        assert asked == [given, embedder.revision]
        assert len(embedder.revision) == 40


def test_weights_outside_the_graph_are_fetched(tmp_path, monkeypatch):
    graph = b"".join(
        b"\x0a\x08location\x12%c%s\x6a" % (len(name), name) for name in (b"model.onnx_data", b"Constant_7")
    )
    remote = dict.fromkeys(["tokenizer.json", "onnx/model.onnx_data", "onnx/Constant_7"], b"") | {
        "onnx/model.onnx": graph
    }

    def download(name, allow_patterns, **_):
        (tmp_path / "onnx").mkdir(exist_ok=True)
        for file in remote.keys() & allow_patterns:
            (tmp_path / file).write_bytes(remote[file])
        return tmp_path

    monkeypatch.setattr(hub, "snapshot_download", download)
    EncoderFiles("some/model")
    assert all((tmp_path / file).exists() for file in remote)


@pytest.mark.parametrize(
    ("kind", "problem"),
    [("GatedRepoError", "is gated"), ("RepositoryNotFoundError", "Check its name"), (None, "download .* failed .*cut")],
)
def test_a_failed_download_gives_its_cause(monkeypatch, kind, problem):
    def download(*_, **__):
        response = SimpleNamespace(headers={}, request=None)
        raise getattr(hub.errors, kind)("", response=response) if kind else RuntimeError("cut")

    monkeypatch.setattr(hub, "snapshot_download", download)
    with pytest.raises(ff.InputError, match=problem):
        Encoder("some/model")
