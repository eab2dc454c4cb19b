"""A campaign's columns of SMILES, as features: descriptors for a library, and categories for a screen's few reagents."""

from dataclasses import replace

import numpy as np
import polars as pl

from frugalfit.errors import InputError
from frugalfit.features.molecules import DESCRIPTOR_NAMES, FINGERPRINT_SIZE, Chemistry
from frugalfit.pool.column import MISSING_LEVEL
from frugalfit.progress import progress_bar
from frugalfit.tables.dataset import Dataset
from frugalfit.tables.kinds import ColumnKind
from frugalfit.tables.roles import Roles
from frugalfit.tables.table import Table

# So few molecules can each be measured, and descriptors then only blur what their own labels say.
_MOST_REAGENTS = 30
_NO_MOLECULE = "is no molecule that RDKit can read. Correct its SMILES, or remove the row."


def with_reagents_as_categories(table: Table, roles: Roles) -> Roles:
    def is_screened(name: str) -> bool:
        return table.find(name) is not None and table.text(table.require(name)).n_unique() <= most

    most = min(_MOST_REAGENTS, len(table) / 2)
    return replace(roles, category=[*roles.category, *filter(is_screened, roles.smiles)])


def with_molecules(data: Dataset, pool: pl.DataFrame | None = None) -> Dataset:
    """`pool` has the spellings that are known already."""
    features, kinds = data.features.get_columns(), dict(data.kinds)
    for name in data.roles.smiles:
        if name in kinds:
            known = [] if pool is None else pool[name].unique(maintain_order=True).to_list()
            features[list(kinds).index(name)] = _spelt_alike(data.table, data.features[name], known)
            continue
        for values in _described(data.table, next(each for each in data.carried if each.name == name)):
            if values.name in (*kinds, *data.roles.names):
                raise InputError(
                    f"{data.table.source} has a column {values.name!r}, a name that --smiles needs. Rename it."
                )
            kind: ColumnKind = "vector" if values.dtype.is_nested() else "number"
            kinds[values.name] = kind
            features.append(values)
    return replace(data, kinds=kinds, features=pl.DataFrame(features))


def _spelt_alike(table: Table, smiles: pl.Series, known: list[str]) -> pl.Series:
    """One molecule is one level, however it is written. An empty cell is a run without that reagent."""
    new = [text for text in smiles.unique(maintain_order=True) if text not in (MISSING_LEVEL, *known)]
    if not new:
        return smiles
    chemistry = Chemistry()
    canonical = {text: chemistry.canonical(text) for text in (*known, *new)}
    _refuse(table, smiles, [text for text in new if canonical[text] is None])
    first = {form: text for text, form in reversed(canonical.items())}
    return smiles.replace({text: first[canonical[text]] for text in new})


def _described(table: Table, smiles: pl.Series) -> list[pl.Series]:
    chemistry, distinct, unread = Chemistry(), smiles.unique().sort(), []
    descriptors = np.empty((len(distinct), len(DESCRIPTOR_NAMES)))
    fingerprints = np.empty((len(distinct), FINGERPRINT_SIZE), np.float32)
    with progress_bar("Describing the molecules", len(distinct)) as update:
        for k, text in enumerate(distinct):
            if (molecule := chemistry.parse(text)) is None:
                unread.append(text)
            elif not unread:
                descriptors[k], fingerprints[k] = chemistry.descriptors(molecule), chemistry.fingerprint(molecule)
            update(k + 1)
    _refuse(table, smiles, unread)
    places = distinct.search_sorted(smiles).to_numpy()
    columns: list[tuple[str, np.ndarray]] = [
        *zip(DESCRIPTOR_NAMES, descriptors.T, strict=True),
        ("fingerprint", fingerprints),
    ]
    return [pl.Series(f"{smiles.name} {name}", values[places]) for name, values in columns]


def _refuse(table: Table, smiles: pl.Series, unread: list[str]) -> None:
    if unread:
        table.refuse_cell(table.require(smiles.name), smiles.is_in(unread), _NO_MOLECULE)
