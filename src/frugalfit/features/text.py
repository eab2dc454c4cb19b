"""Sentences as vectors, by a small neural encoder.

The encoder is an ONNX graph and a tokenizer's table. Both are data: no code from a model's repository is run.
"""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.features.encoder_files import POOLING, EncoderFiles
from frugalfit.fronts import option
from frugalfit.progress import progress_bar

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
"""The ONNX export of sentence-transformers/all-MiniLM-L6-v2."""

MAX_TOKENS = 512
"""No text is read past this many tokens, whatever its encoder allows."""
# The export lacks the original's sentence_bert_config.json, which gives this limit.
_DEFAULT_TOKENS = 256
# Attention takes memory in proportion to texts x tokens^2, so batches of long texts are small.
_TOKENS_PER_BATCH = 2048
_TEXTS_TOKENISED_AT_ONCE = 4096


class Encoder:
    """Turns texts into embeddings.

    Args:
        name: A model on Hugging Face, or a folder with the same files.
        revision: The model's commit. By default it is the newest.
    """

    def __init__(self, name: str, revision: str | None = None) -> None:
        # ONNX Runtime reads this variable as it starts. Its older versions know only disable_telemetry_events, below.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        try:
            import huggingface_hub  # noqa: F401
            import onnxruntime
            import tokenizers
        except ImportError as error:
            raise InputError(
                f'Text needs the text extra ({error}). In a clone of frugalfit, run: pip install ".[text]"'
            ) from error
        onnxruntime.disable_telemetry_events()
        files = EncoderFiles(name, revision)
        self.name, self.revision = name, files.revision
        self.max_tokens, self.pooling = _length_limit(files), _pooling(files)
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(files.tokenizer))
            self._tokenizer: Any = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
            self._session = onnxruntime.InferenceSession(str(files.graph), providers=["CPUExecutionProvider"])
        except Exception as error:  # Neither library raises a narrower type.
            raise InputError(
                f"The encoder {name!r} cannot be loaded ({error}). Fetch it again, or name another."
            ) from error

    def embed(self, texts: Sequence[str]) -> Floats:
        """Return one float32 row of unit length for each text. Only a text's first `max_tokens` tokens are read."""
        parts, done = [], 0
        with progress_bar("Embedding the text", len(texts)) as update:
            for start in range(0, len(texts), _TEXTS_TOKENISED_AT_ONCE):
                tokens = self._token_ids(list(texts[start : start + _TEXTS_TOKENISED_AT_ONCE]))
                # Texts of like length share a batch, which saves padding.
                order, vectors, first = np.argsort([-len(ids) for ids in tokens], kind="stable"), [], 0
                while first < len(order):
                    batch = order[first : first + max(_TOKENS_PER_BATCH // max(len(tokens[order[first]]), 1), 1)]
                    vectors.append(self._embed_batch([tokens[k] for k in batch]))
                    first += len(batch)
                    update(done + first)
                parts.append(np.concatenate(vectors)[np.argsort(order)])
                done += len(order)
        return np.concatenate(parts)

    def _token_ids(self, texts: list[str]) -> list[list[int]]:
        import tokenizers

        if hasattr(self._tokenizer, "enable_truncation"):  # Before version 1.0, settings are kept on the tokenizer.
            self._tokenizer.no_padding()
            self._tokenizer.enable_truncation(self.max_tokens)
            encoded = self._tokenizer.encode_batch(texts)
        else:
            truncation = tokenizers.Truncation(max_length=self.max_tokens)
            encoded = self._tokenizer.encode_batch(texts, padding=None, truncation=truncation)
        return [list(each.ids) for each in encoded]

    def _embed_batch(self, tokens: list[list[int]]) -> Floats:
        """Pad the texts' tokens to one length, run the graph, and pool each text's token vectors into one."""
        mask = np.arange(max(map(len, tokens))) < np.array([len(ids) for ids in tokens])[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(tokens)
        given = {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": np.zeros_like(ids)}
        names = [each.name for each in self._session.get_inputs()]
        if not set(names) <= given.keys():
            raise InputError(
                f"{self.name!r} is not a text encoder: it takes {', '.join(names)}. "
                f"Name another in {option('encoder')}."
            )
        states = self._session.run(None, {name: given[name] for name in names})[0]
        if states.ndim == 3:
            if self.pooling not in ("mean", "cls"):
                raise InputError(
                    f"The encoder {self.name!r} pools its tokens by {self.pooling!r}, and frugalfit only by 'mean' or "
                    f"'cls'. Name another in {option('encoder')}, or store its vectors as a column of the pool."
                )
            # The sum has the direction of the mean over the tokens.
            states = states[:, 0] if self.pooling == "cls" else np.einsum("ijk,ij->ik", states, mask)
        return (states / np.linalg.norm(states, axis=1, keepdims=True)).astype(np.float32)


def _length_limit(files: EncoderFiles) -> int:
    """Return the most tokens to read of a text, which is the least of the model's own limits and ours."""
    limits = [
        files.settings("sentence_bert_config.json").get("max_seq_length")
        or files.settings("tokenizer_config.json").get("model_max_length"),
        files.settings("config.json").get("max_position_embeddings"),
        _DEFAULT_TOKENS if files.name == DEFAULT_ENCODER else MAX_TOKENS,
    ]
    return int(min(limit for limit in limits if isinstance(limit, int | float) and limit > 0))


def _pooling(files: EncoderFiles) -> str:
    """Read how the model combines its tokens' vectors, such as "mean" or "cls".

    The library sentence-transformers stores that as a name, or as one flag for each way. Other models are given the mean.
    """
    if not (files.folder / POOLING).is_file() and "Pooling" not in str(files.settings("modules.json", list)):
        return "mean"
    settings = files.settings(POOLING)
    flags = [key.removeprefix("pooling_mode_") for key in settings if key.startswith("pooling_mode_") and settings[key]]
    modes = settings.get("pooling_mode") or flags
    if not modes:
        raise InputError(
            f"The encoder {files.name!r} does not say how it pools its tokens: {POOLING} is missing or names no mode. "
            "Fetch that file again, or name another encoder."
        )
    names = [str(mode) for mode in (modes if isinstance(modes, list) else [modes])]
    # Dividing by the root of the length leaves the mean's direction.
    return "+".join(name.removesuffix("_tokens").removesuffix("_token").removesuffix("_sqrt_len") for name in names)
