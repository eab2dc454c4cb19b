"""A model as one file, which predicts for a table without its campaign. `Model.load` reads it too."""

import base64
import io
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from frugalfit.api.model import Model
from frugalfit.arguments import check_folder_of
from frugalfit.arrays import Positions
from frugalfit.campaign.embeddings import embedding_name
from frugalfit.campaign.molecules import feature_names, reference_rows
from frugalfit.campaign.predicting import Predictions
from frugalfit.campaign.storage.settings import Settings
from frugalfit.errors import InputError
from frugalfit.records import Record, from_record, load_record, save_record, to_record
from frugalfit.tables import ColumnKind
from frugalfit.tables.columns import ROW
from frugalfit.version import __version__

# A model file keeps these quantiles of each column of numbers. Their count is odd, so that the median is among them.
_QUANTILES = np.linspace(0, 1, 101)


def write_model(path: Path, predictions: Predictions) -> None:
    """Save the model with the campaign's settings and a summary of its pool. An existing file is never replaced."""
    if path.suffix.lower() != ".json":
        raise InputError(f"A model is written as JSON. End the name of {path} in .json.")
    if os.path.lexists(path):
        raise InputError(f"{path} already exists, and may be in use. Choose another name.")
    check_folder_of(path)
    assert predictions.usual is not None
    settings, usual = replace(predictions.settings, reference=None), io.BytesIO()
    _pool_summary(predictions.usual, settings, predictions.model.sample.indices).write_parquet(usual)
    table = {
        "settings": to_record(settings),
        "usual": base64.b64encode(usual.getvalue()).decode(),
        "has_reference_molecules": True,
    }
    # The settings keep the goal in words. The goal's object is left out, since it may hold private values for every row.
    model = replace(predictions.model, sample=replace(predictions.model.sample, goal=None))
    save_record(path, "model", to_record(model) | {"table": table})


def read_model(path: Path) -> Predictions:
    """Read a file that `write_model` wrote, or one that `Model.save` wrote for a model fitted on a data frame."""
    model = Model.load(path)

    def build(record: Record) -> Predictions:
        if "table" not in record:
            if model.encoding is None:
                raise InputError(
                    f"{path} was fitted on an array, so its columns have no names. Fit it on a data frame."
                )
            return Predictions(model, settings_of(model, model.names_of_targets()), None)
        settings = from_record(record["table"]["settings"], Settings)
        try:
            usual = pl.read_parquet(io.BytesIO(base64.b64decode(record["table"]["usual"])))
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise ValueError(error) from error
        if not record["table"]["has_reference_molecules"]:
            # These columns are then the descriptors' quantiles, which belong to no molecule.
            usual = usual.drop(settings.derived, strict=False)
        return Predictions(model, settings, usual)

    return load_record(path, "model", build)


def settings_of(model: Model, targets: list[str]) -> Settings:
    """Make up campaign settings for a model that was fitted in Python, so that it can be shown as a campaign's is."""
    assert model.sample.origin is not None
    kinds: dict[str, ColumnKind] = (
        {column.name: column.kind for column in model.encoding.columns} if model.encoding else {}
    )
    loss = model.options.loss
    settings = Settings(
        id_column="",
        numbered=True,
        targets=targets,
        kinds=kinds,
        size=model.sample.origin.shape[0],
        seed=model.sample.origin.seed,
        reference=None,
        created_by=__version__,
        model="linear" if model.kind == "linear" else "flexible",
        loss=loss.name if loss.link else None,
        link=model.targets[0].trend.link.name,
    )
    return replace(settings, id_column=settings.unused_name(ROW))


def _pool_summary(pool: pl.DataFrame, settings: Settings, labelled: Positions) -> pl.DataFrame:
    """Reduce the pool to the 101 rows that are needed to read a new table.

    Columns of numbers keep their quantiles, which fill empty cells and expose codes such as -999. Columns of text and of
    molecules keep examples with their features, by which a change in the encoder or in RDKit is detected.
    The molecules are taken from the `labelled` positions, so that the file gives away no other part of a library.
    """
    columns = {}
    for name, kind in settings.kinds.items():
        if kind == "number" and pool[name].dtype.is_numeric():
            columns[name] = pl.Series(np.quantile(pool[name].to_numpy(), _QUANTILES))
        else:
            values = pool[name].head(1) if kind == "vector" else pool[name].sort()
            values = values.unique(maintain_order=True) if kind == "category" else values
            columns[name] = values.gather(np.round(_QUANTILES * (len(values) - 1)).astype(int))
    for name in settings.smiles:
        if name not in settings.kinds:
            rows = np.resize(labelled[reference_rows(pool[name].gather(labelled))], len(_QUANTILES))
            columns |= {each: pool[each].gather(rows) for each in (name, *feature_names(name))}
    for name in settings.text:
        longest = [pool[name].str.len_chars().arg_max() or 0] * len(_QUANTILES)
        columns |= {each: pool[each].gather(longest) for each in (name, embedding_name(name))}
    return pl.DataFrame(columns)
