"""A campaign's columns of text, as features. The campaign keeps the vectors, so only new text needs the encoder."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from frugalfit.errors import InputError
from frugalfit.features.text import DEFAULT_ENCODER, Encoder

# Two runs of one encoder differ by rounding, far less than this.
_TOLERANCE = 1e-3


def embedding_name(column: str) -> str:
    return f"{column} embedding"


def lasting_name(encoder: str | None) -> str:
    """The name by which later commands, run from any folder, find the encoder."""
    return str(Path(encoder).resolve()) if encoder and Path(encoder).is_dir() else encoder or DEFAULT_ENCODER


class Embedder:
    def __init__(self, encoder: str, pool: pl.DataFrame | None = None) -> None:
        """`pool` has the texts and the embeddings that are known already."""
        self._name, self._pool = encoder, pool

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self._name)

    def columns(self, texts: Sequence[pl.Series]) -> list[pl.Series]:
        return [self._column(text) for text in texts]

    def _column(self, text: pl.Series) -> pl.Series:
        name = embedding_name(text.name)
        parts = [] if self._pool is None else [self._pool[[text.name, name]].unique(text.name, keep="first")]
        new = text.unique(maintain_order=True)
        new = new.filter(~new.is_in(parts[0][text.name].implode())) if parts else new
        if len(new):
            if parts:
                self._check_unchanged(*parts[0].row(0))
            parts.append(pl.DataFrame([new, pl.Series(name, self._encoder.embed(new.to_list()))]))
        return text.to_frame().join(pl.concat(parts), on=text.name, how="left", maintain_order="left")[name]

    def _check_unchanged(self, text: str, stored: list[float]) -> None:
        again = self._encoder.embed([text])[0]
        if again.shape != np.shape(stored) or np.abs(again - stored).max() > _TOLERANCE:
            raise InputError(
                f"The encoder {self._name!r} has changed since the campaign began, so new text would not be comparable. "
                "Put its earlier files back, or start a new campaign and tell it the labels with --old."
            )
