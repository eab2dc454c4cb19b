"""A campaign keeps to the revision of the encoder that it began with."""

import sqlite3
from contextlib import closing

import numpy as np
import polars as pl

import frugalfit as ff
from frugalfit.campaign import embeddings


def test_later_text_is_embedded_at_the_stored_revision(tmp_path, monkeypatch):
    asked = []

    class Encoder:
        name, most_tokens, pooling, revision = "any", 8, "mean", "abc"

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

    with closing(sqlite3.connect(campaign.path)) as db, db:
        db.execute("DELETE FROM settings WHERE name = 'encoder_revision'")
    assert campaign.settings.encoder_revision is None
