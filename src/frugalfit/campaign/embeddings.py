"""A campaign's columns of text, as features. The campaign keeps the vectors, so only new text needs the encoder."""

from collections.abc import Sequence
from copy import copy
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from frugalfit.errors import InputError
from frugalfit.features.text import DEFAULT_ENCODER, MAX_TOKENS, Encoder
from frugalfit.fronts import option

# Two runs of one encoder differ by rounding, far less than this.
_TOLERANCE = 1e-3


def embedding_name(column: str) -> str:
    return f"{column} embedding"


def lasting_name(encoder: str | None) -> str:
    """Return the name by which later commands find the encoder from any folder. A folder's path is made absolute."""
    return str(Path(encoder).resolve()) if encoder and Path(encoder).is_dir() else encoder or DEFAULT_ENCODER


class Embedder:
    """Embeds columns of text. The encoder is loaded only when some text has no stored embedding.

    Args:
        encoder: A model on Hugging Face, or a folder.
        pool: The texts that are stored already, with their embeddings.
        revision: The commit of the encoder that made those embeddings.
    """

    def __init__(self, encoder: str, pool: pl.DataFrame | None = None, revision: str | None = None) -> None:
        self._name, self._pool, self._revision = encoder, pool, revision
        self._encoder: Encoder | None = None

    @property
    def revision(self) -> str | None:
        """The model's commit on Hugging Face is known once text has been embedded. A folder has none."""
        return self._encoder.revision if self._encoder else self._revision

    def columns(self, texts: Sequence[pl.Series]) -> list[pl.Series]:
        """Return a column of embeddings for each column of text."""
        return [self._column(text) for text in texts]

    def _column(self, text: pl.Series) -> pl.Series:
        name = embedding_name(text.name)
        parts = [] if self._pool is None else [self._pool[[text.name, name]].unique(text.name, keep="first")]
        new = text.unique(maintain_order=True)
        new = new.filter(~new.is_in(parts[0][text.name].implode())) if parts else new
        if len(new):
            encoder = self._encoder = self._encoder or Encoder(self._name, self._revision)
            if parts:
                encoder = _matching_encoder(encoder, *parts[0].row(parts[0][text.name].str.len_chars().arg_max() or 0))
            parts.append(pl.DataFrame([new, pl.Series(name, encoder.embed(new.to_list()))]))
        return text.to_frame().join(pl.concat(parts), on=text.name, how="left", maintain_order="left")[name]


def _matching_encoder(encoder: Encoder, text: str, stored: list[float]) -> Encoder:
    """Return a copy of the encoder that gives a stored text its stored vector, or refuse if no settings do.

    A campaign of release 0.2.0 may have used MAX_TOKENS and the mean, whatever the model's own settings say.
    """
    encoder = copy(encoder)
    limits = (encoder.max_tokens, MAX_TOKENS) if encoder.name == DEFAULT_ENCODER else (encoder.max_tokens,)
    for settings in product(limits, (encoder.pooling, "mean")):
        encoder.max_tokens, encoder.pooling = settings
        again = encoder.embed([text])[0]
        if again.shape == np.shape(stored) and np.abs(again - stored).max() <= _TOLERANCE:
            return encoder
    raise InputError(
        f"The encoder {encoder.name!r} has changed since the campaign began, so new text would not be comparable. "
        f"Put its earlier files back, or start a new campaign and tell it the labels with {option('old', True)}."
    )
