"""A text encoder's files: a folder, or one revision of a model on Hugging Face, downloaded into its usual cache."""

import json
import mmap
import re
from pathlib import Path
from typing import Any

from frugalfit.errors import InputError
from frugalfit.fronts import option

POOLING = "1_Pooling/config.json"
_SETTINGS = ["config.json", "modules.json", "sentence_bert_config.json", "tokenizer_config.json", POOLING]
_GRAPHS = ("onnx/model.onnx", "model.onnx")
# An ONNX graph is a protobuf. This matches the entry that names a tensor's separate file, and captures the name's length.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")


class EncoderFiles:
    """Finds an encoder's ONNX graph, tokenizer and settings, and downloads them if they are not in a folder.

    Attributes:
        revision: The model's commit on Hugging Face, or None for a folder.
    """

    def __init__(self, name: str, revision: str | None = None) -> None:
        self.name, self.folder, self._is_local = name, Path(name), Path(name).is_dir()
        self.revision = None if self._is_local else revision
        # The graph comes after its settings, so a cache that has the graph has them too.
        self._fetch(["tokenizer.json", *_SETTINGS])
        self.tokenizer = self.folder / "tokenizer.json"
        for graph in map(Path, _GRAPHS if self.tokenizer.is_file() else ()):
            self._fetch([graph.as_posix()])
            if (self.folder / graph).is_file():
                self.graph = self.folder / graph
                self._fetch([(graph.parent / file).as_posix() for file in _external_data(self.graph)])
                return
        raise InputError(
            f"The encoder {name!r} has no onnx/model.onnx with a tokenizer.json. Export it to ONNX, or name a model or "
            f"folder that has both in {option('encoder')}."
        )

    def settings(self, file: str, kind: type = dict) -> Any:
        """Read one of the model's JSON files as a `kind`, which is empty if the model has no such file."""
        if not (path := self.folder / file).is_file():
            return kind()
        try:
            return kind(json.loads(path.read_bytes()))
        except (OSError, TypeError, ValueError) as error:
            raise InputError(f"{path} cannot be read ({error}). Fetch it again, or name another encoder.") from error

    def _fetch(self, files: list[str]) -> None:
        """Download those of the files that the model has. It is an error if one of them does not arrive."""
        from huggingface_hub import errors, snapshot_download
        from huggingface_hub.utils.tqdm import tqdm

        class Bar(tqdm):
            """This progress bar appears only after a second, so that a look in the cache draws none."""

            def __init__(self, *args: Any, **options: Any) -> None:
                super().__init__(*args, **options | {"delay": 1})  # type: ignore[no-untyped-call]

        if self._is_local or not files:
            return
        try:
            self.folder = Path(
                snapshot_download(self.name, revision=self.revision, allow_patterns=files, tqdm_class=Bar)
            )
        except errors.GatedRepoError as error:
            raise InputError(
                f"The encoder {self.name!r} is gated. Accept its terms on its Hugging Face page, and set HF_TOKEN."
            ) from error
        except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
            raise InputError(
                f"The encoder {self.name!r} is neither a folder nor a model that you can reach on Hugging Face. "
                "Check its name. For a private model, set HF_TOKEN."
            ) from error
        except errors.RevisionNotFoundError as error:
            raise InputError(
                f"Hugging Face no longer has revision {self.revision} of {self.name!r}, which the campaign began with. "
                "Copy its cache from a machine that has it, "
                f"or start a new campaign and tell it the labels with {option('old', True)}."
            ) from error
        except Exception as error:  # A cut download raises the error of whichever transport the hub's client uses.
            raise InputError(
                f"The download of the encoder {self.name!r} failed ({type(error).__name__}: {error}). Check the "
                "connection and the disk, and try again. "
                f"Or copy its files here, and name their folder in {option('encoder')}."
            ) from error
        self.revision = self.folder.name


def _external_data(graph: Path) -> list[str]:
    """List the separate files in which a graph keeps its weights, as a graph of over 2 GB must."""
    if not graph.stat().st_size:
        return []
    with graph.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        spans = [(found.end(), found.end() + found[1][0]) for found in _LOCATION.finditer(content)]
        return sorted({content[start:end].decode(errors="replace") for start, end in spans})
