"""A campaign's columns of SMILES, as features: descriptors for a library, and categories for a screen's few reagents.

The campaign stores the features, so RDKit computes only those of new molecules. Before it does, it must reproduce the
features of some stored ones.
"""

import string
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from frugalfit.campaign.storage.settings import Settings
from frugalfit.errors import InputError
from frugalfit.features.molecules import DESCRIPTOR_NAMES, FINGERPRINT_SIZE, PINNED, UNPINNED, Chemistry
from frugalfit.fronts import option
from frugalfit.notices import Notice
from frugalfit.pool.column import MISSING_LEVEL
from frugalfit.pool.encoding import Encoding
from frugalfit.progress import progress_bar
from frugalfit.tables import ColumnKind
from frugalfit.tables.dataset import Dataset, read_dataset
from frugalfit.tables.molecule_files import MoleculeTable, with_columns_named
from frugalfit.tables.roles import Roles
from frugalfit.tables.table import Table

# So few molecules can each be measured, and descriptors then only blur what their own labels say.
_MOST_REAGENTS = 30
# Checking this many molecules takes about a tenth of a second. It is more than there are characters in SMILES.
_REFERENCE_COUNT = 100
# This relative difference is far more than rounding, and far less than a change of one in a count.
_TOLERANCE = 1e-4
_NO_MOLECULE = "is not a molecule that RDKit can read. Correct its SMILES, or remove the row."


def feature_names(column: str) -> list[str]:
    """Name the features that are made from a library's column of SMILES."""
    return [f"{column} {name}" for name in (*DESCRIPTOR_NAMES, "fingerprint")]


def read_with_molecules(table: Table, roles: Roles) -> tuple[Dataset, list[str]]:
    """Read a first table. Return its data, and the names of the features that were made from its molecules."""
    if isinstance(table, MoleculeTable):
        table, roles = _with_roles_of_format(table, roles)
    read = read_dataset(table, _with_reagents_as_categories(table, roles))
    data = MoleculeFeaturizer().transform(read)
    return data, [name for name in data.kinds if name not in read.kinds]


def with_campaign_names(table: Table, settings: Settings) -> Table:
    """Name a molecule file's titles and structures as the campaign names its IDs and molecules."""
    return with_columns_named(table, None if settings.numbered else settings.id_column, settings.smiles)


def are_same_molecules(first: Sequence[str | None], second: Sequence[str | None]) -> pl.Series:
    """Compare two columns of SMILES, pair by pair. A string that is no molecule equals nothing."""
    canonical = cache(Chemistry().canonical)
    pairs = zip(first, second, strict=True)
    return pl.Series([canonical(a) is not None and canonical(a) == canonical(b) for a, b in pairs], dtype=pl.Boolean)


def _with_roles_of_format(table: MoleculeTable, roles: Roles) -> tuple[Table, Roles]:
    """Take a molecule file's structures as SMILES and its titles as IDs, unless the user gave them other roles."""
    structures, titles = table.structure_column, table.title_column
    if not table.is_among(structures, [*roles.smiles, *roles.drop, *roles.text, *roles.show, roles.id or ""]):
        roles = replace(roles, smiles=[structures, *roles.smiles])
    if titles is None or table.is_among(titles, roles.names):
        return table, roles
    if roles.id:
        return table, replace(roles, show=[titles, *roles.show])
    if table.cells[titles].is_unique().all() and not table.cells[titles].has_nulls():
        return table, replace(roles, id=titles)
    note = f"Some molecules in {table.source} share a name or have none, so the names are not the IDs."
    return table.with_notes(note), replace(roles, show=[titles, *roles.show])


def _with_reagents_as_categories(table: Table, roles: Roles) -> Roles:
    """Make a category of each column of SMILES that holds a few molecules, with at least two rows each on average."""

    def is_screened(name: str) -> bool:
        return table.find(name) is not None and table.text(table.require(name)).n_unique() <= most

    most = min(_MOST_REAGENTS, len(table) / 2)
    return replace(roles, category=[*roles.category, *filter(is_screened, roles.smiles)])


def reference_rows(smiles: pl.Series) -> list[int]:
    """Choose the stored molecules by which a change in RDKit is detected, and return their positions.

    A change often touches only one kind of molecule. So for each character, such as the @ of a stereocentre or a
    metal's letter, the longest SMILES that has it is chosen. The others are spread evenly through the pool.
    """
    lengths = smiles.str.len_bytes()
    by_character = (lengths * smiles.str.contains(each, literal=True) for each in string.printable.strip())
    longest = [int(each.arg_max() or 0) for each in by_character if each.max()]
    spread = np.linspace(0, len(smiles) - 1, _REFERENCE_COUNT - len(set(longest))).astype(int).tolist()
    return sorted({*longest, *spread})


class MoleculeFeaturizer:
    """Adds the features of a table's molecules, in agreement with those that a campaign or a model file has stored.

    Args:
        pool: The stored molecules with their features. It is None for a campaign's first table.
        encoding: The stored columns, whose levels are the known spellings of the reagents.
        is_pinned: Whether the stored features have the `PINNED` definition, and not one of the `UNPINNED`.
    """

    def __init__(self, pool: pl.DataFrame | None = None, encoding: Encoding | None = None, is_pinned: bool = True):
        self._pool, self._definitions = pool, (PINNED,) if is_pinned else UNPINNED
        self._levels = {column.name: column.levels for column in encoding.columns} if encoding else {}
        self._checked: dict[str, Chemistry] = {}

    def transform(self, data: Dataset) -> Dataset:
        """Respell each column of reagents, and add descriptors and a fingerprint for each library."""
        features, kinds = data.features.get_columns(), dict(data.kinds)
        for name in data.roles.smiles:
            if name in kinds:
                known = self._levels.get(name, ())
                features[list(kinds).index(name)] = with_one_spelling(data.table, data.features[name], known)
                continue
            for values in self._library_features(data.table, next(each for each in data.carried if each.name == name)):
                if values.name in (*kinds, *data.roles.names):
                    raise InputError(
                        f"{data.table.source} has a column {values.name!r}, a name that {option('smiles')} needs. "
                        "Rename it."
                    )
                kind: ColumnKind = "vector" if values.dtype.is_nested() else "number"
                kinds[values.name] = kind
                features.append(values)
        return replace(data, kinds=kinds, features=pl.DataFrame(features))

    def _library_features(self, table: Table, smiles: pl.Series) -> pl.DataFrame:
        """Look up the features of the molecules that are stored, and compute those of the others."""
        name, new, parts = smiles.name, smiles.unique(maintain_order=True), []
        stored = self._stored(name)
        if stored is not None:
            parts.append(stored.filter(stored[name].is_in(new.implode())).unique(name, keep="first"))
            new = new.filter(~new.is_in(parts[0][name].implode()))
        if len(new):
            if name not in self._checked:
                self._checked[name] = self._matching_chemistry(name, stored)
            computed, unread = _compute_features(self._checked[name], new)
            _refuse_unread(table, smiles, unread)
            parts.append(computed)
        known = pl.concat(parts, how="vertical_relaxed")
        return smiles.to_frame().join(known, on=name, how="left", maintain_order="left").drop(name)

    def _stored(self, name: str) -> pl.DataFrame | None:
        columns = [name, *feature_names(name)]
        return self._pool[columns] if self._pool is not None and columns[-1] in self._pool else None

    def _matching_chemistry(self, name: str, stored: pl.DataFrame | None) -> Chemistry:
        """Find the definition under which the installed RDKit gives the stored molecules their stored features."""
        if stored is None:
            if self._pool is not None:
                Notice(
                    "rdkit_unchecked",
                    "This model file holds no molecules, so frugalfit cannot check that RDKit still describes "
                    "molecules as it did when the model was fitted. "
                    "If RDKit was upgraded since, export the model from its campaign again.",
                ).issue()
            return Chemistry(self._definitions[0])
        reference = stored[reference_rows(stored[name])]
        for chemistry in map(Chemistry, self._definitions):
            again, _ = _compute_features(chemistry, reference[name])
            agrees = np.isclose(_as_matrix(again), _as_matrix(reference), rtol=_TOLERANCE, atol=1e-9).all(axis=1)
            if agrees.all():
                return chemistry
        raise InputError(
            f"RDKit has changed since the campaign began: it now gives {reference[name][int(agrees.argmin())]!r} other "
            "features, so new molecules would not be comparable. Install the earlier version of RDKit again, "
            f"or start a new campaign and tell it the labels with {option('old', True)}."
        )


def with_one_spelling(table: Table, smiles: pl.Series, known: Sequence[str]) -> pl.Series:
    """Give each molecule its known spelling, or else its first, so that it is one level however it is written.

    An empty cell is a run without that reagent.
    """
    usual = {MISSING_LEVEL, *known}
    new = [text for text in smiles.drop_nulls().unique(maintain_order=True) if text not in usual]
    if not new:
        return smiles
    chemistry = Chemistry()
    canonical = {text: chemistry.canonical(text) for text in (*known, *new)}
    _refuse_unread(table, smiles, [text for text in new if canonical[text] is None])
    first = {form: text for text, form in reversed(canonical.items())}
    return smiles.replace({text: first[canonical[text]] for text in new})


def _compute_features(chemistry: Chemistry, smiles: pl.Series) -> tuple[pl.DataFrame, list[str]]:
    """Return a frame of the SMILES and their features, and the strings that are no molecules, whose features are NaN."""
    unread = []
    descriptors = np.full((len(smiles), len(DESCRIPTOR_NAMES)), np.nan)
    fingerprints = np.full((len(smiles), FINGERPRINT_SIZE), np.nan, np.float32)
    with progress_bar("Describing the molecules", len(smiles)) as update:
        for k, text in enumerate(smiles):
            if (molecule := chemistry.parse(text)) is None:
                unread.append(text)
            elif not unread:
                descriptors[k], fingerprints[k] = chemistry.descriptors(molecule), chemistry.fingerprint(molecule)
            update(k + 1)
    columns = map(pl.Series, feature_names(smiles.name), [*descriptors.T, fingerprints])
    return pl.DataFrame([smiles, *columns]), unread


def _as_matrix(molecules: pl.DataFrame) -> np.ndarray:
    return np.column_stack([values.to_numpy() for values in molecules.get_columns()[1:]])


def _refuse_unread(table: Table, smiles: pl.Series, unread: list[str]) -> None:
    if unread:
        table.refuse_cell(table.require(smiles.name), smiles.is_in(unread), _NO_MOLECULE)
