"""A campaign keeps to the revision of the encoder that it began with."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl

import frugalfit as ff
from frugalfit.campaign import embeddings


def test_later_text_is_embedded_at_the_stored_revision(tmp_path, monkeypatch):
    asked = []

    class Encoder:
        name, max_tokens, pooling, revision = "any", 8, "mean", "abc"

        def __init__(self, name, revision):
            asked.append(revision)

        def embed(self, texts):
            return np.array([[len(text), text.count("a")] for text in texts], np.float32)

    monkeypatch.setattr(embeddings, "Encoder", Encoder)
    pool = pl.DataFrame({"note": ["a", "bb", "aab", "baaa", "abbbb"]})
    campaign = ff.Campaign.create(tmp_path / "c", pool, "y", text=["note"], model="linear", seed=0)
    campaign.tell({id_: int(id_) for id_ in campaign.ask(5)["row"]})
    campaign.add(pl.DataFrame({"note": ["ba"]}))
    campaign.predict(pl.DataFrame({"note": ["bab"]}))
    assert asked == [None, "abc", "abc"]


def test_a_campaign_from_before_revisions_were_stored_has_none(tmp_path):
    old = shutil.copy(Path(__file__).parent / "fixtures" / "campaign-2.frugal", tmp_path)
    assert ff.Campaign(old).settings.encoder_revision is None
