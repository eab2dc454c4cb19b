"""Sentences as vectors, by a small neural encoder.

The encoder is an ONNX graph and a tokenizer's table. Both are data: no code from a model's repository is run.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.progress import progress_bar

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
"""The ONNX export of sentence-transformers/all-MiniLM-L6-v2."""

_GRAPHS = ("onnx/model.onnx", "model.onnx")
_MOST_TOKENS = 512
# Attention takes memory in proportion to texts x tokens^2, so batches of long texts are small.
_TOKENS_PER_BATCH = 2048
_TEXTS_TOKENISED_AT_ONCE = 4096


class Encoder:
    """A model on Hugging Face, downloaded once into its usual cache, or a folder with the same files."""

    def __init__(self, name: str) -> None:
        try:
            import huggingface_hub  # noqa: F401
            import onnxruntime
            import tokenizers
        except ImportError as error:
            raise InputError(
                f'Text needs the text extra ({error}). In a clone of frugalfit, run: pip install ".[text]"'
            ) from error
        self.name = name
        graph = next(filter(None, map(self._file, _GRAPHS)), None)
        table = graph and self._file("tokenizer.json")
        if graph is None or table is None:
            raise InputError(
                f"The encoder {name!r} has no onnx/model.onnx with a tokenizer.json, or there is no such model. In "
                f"--encoder, name a Hugging Face model or a folder that has both, such as {DEFAULT_ENCODER}."
            )
        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(str(table)).compile()
            self._session = onnxruntime.InferenceSession(str(graph), providers=["CPUExecutionProvider"])
        except Exception as error:  # neither library has a narrower type
            raise InputError(
                f"The encoder {name!r} cannot be loaded ({error}). Fetch it again, or name another."
            ) from error
        limit = self._setting("sentence_bert_config.json", "max_seq_length")
        limit = limit or self._setting("tokenizer_config.json", "model_max_length") or _MOST_TOKENS
        self.most_tokens = int(min(limit, _MOST_TOKENS))
        self._truncation = tokenizers.Truncation(max_length=self.most_tokens)
        self._takes_first_token = bool(self._setting("1_Pooling/config.json", "pooling_mode_cls_token"))

    def embed(self, texts: Sequence[str]) -> Floats:
        """Shape (texts, size), in float32, each of length 1. A text is read up to `most_tokens`."""
        parts, done = [], 0
        with progress_bar("Embedding the text", len(texts)) as update:
            for start in range(0, len(texts), _TEXTS_TOKENISED_AT_ONCE):
                some = list(texts[start : start + _TEXTS_TOKENISED_AT_ONCE])
                encoded = self._tokenizer.encode_batch(some, padding=None, truncation=self._truncation)
                tokens = [list(each.ids) for each in encoded]
                # Texts of like length share a batch, which saves padding.
                order, vectors, first = np.argsort([-len(ids) for ids in tokens], kind="stable"), [], 0
                while first < len(order):
                    batch = order[first : first + max(_TOKENS_PER_BATCH // max(len(tokens[order[first]]), 1), 1)]
                    vectors.append(self._run([tokens[k] for k in batch]))
                    first += len(batch)
                    update(done + first)
                parts.append(np.concatenate(vectors)[np.argsort(order)])
                done += len(order)
        return np.concatenate(parts)

    def _run(self, tokens: list[list[int]]) -> Floats:
        mask = np.arange(max(map(len, tokens))) < np.array([len(ids) for ids in tokens])[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(tokens)
        given = {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": np.zeros_like(ids)}
        names = [each.name for each in self._session.get_inputs()]
        if not set(names) <= given.keys():
            raise InputError(
                f"{self.name!r} is no text encoder: it takes {', '.join(names)}. Name another in --encoder."
            )
        states = self._session.run(None, {name: given[name] for name in names})[0]
        if states.ndim == 3:
            # The sum has the direction of the mean over the tokens.
            states = states[:, 0] if self._takes_first_token else np.einsum("ijk,ij->ik", states, mask)
        return (states / np.linalg.norm(states, axis=1, keepdims=True)).astype(np.float32)

    def _setting(self, file: str, key: str) -> Any:
        """Many models have no such file, and a mirror of the hub reports that as it does a failure."""
        with suppress(InputError):
            if path := self._file(file):
                return json.loads(path.read_bytes()).get(key)
        return None

    def _file(self, file: str) -> Path | None:
        """None if the model has no such file."""
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

        if Path(self.name).is_dir():
            return path if (path := Path(self.name) / file).is_file() else None
        try:
            # The cache also remembers which files a model lacks, so a model that was used once needs no network.
            if (cached := try_to_load_from_cache(self.name, file)) is not None:
                return Path(cached) if isinstance(cached, str) else None
            return Path(hf_hub_download(self.name, file))
        except errors.LocalEntryNotFoundError as error:
            raise self._unavailable(error) from error
        except (errors.EntryNotFoundError, errors.RepositoryNotFoundError, errors.HFValidationError):
            return None
        except OSError as error:
            raise self._unavailable(error) from error

    def _unavailable(self, error: Exception) -> InputError:
        return InputError(
            f"The encoder {self.name!r} could not be downloaded from Hugging Face ({type(error).__name__}). Check the "
            "connection, and that it is a model with onnx/model.onnx. Or copy its files from another machine, and name "
            "their folder in --encoder."
        )
