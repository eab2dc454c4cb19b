"""Reading SMILES files (.smi) and structure-data files (.sdf) as tables, through RDKit."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from frugalfit.errors import InputError
from frugalfit.features.molecules import Chemistry, require_rdkit
from frugalfit.limits import check_width
from frugalfit.tables.header import ID_NAME
from frugalfit.tables.layout import table_of_columns
from frugalfit.tables.table import Table, header_key

_SMILES, _NAME = "smiles", "name"


@dataclass(frozen=True, eq=False, kw_only=True)
class MoleculeTable(Table):
    """A table whose format says which column holds the molecules and which their names, so that the user need not."""

    structure_column: str
    title_column: str | None
    """It is None if no molecule has a name."""


def has_smiles_header(text: str, wanted: Sequence[str]) -> bool:
    """Whether a SMILES file's first line names columns, as RDKit's writer does, and is no molecule."""
    _, line = next(_numbered_lines(text), (0, ""))
    names_a_column = _SMILES in header_key(line) or any(
        re.search(rf"(?<!\w){re.escape(header_key(name))}(?!\w)", header_key(line)) for name in wanted
    )
    return names_a_column and Chemistry().parse(line.split()[0]) is None


def with_named_molecules(table: Table) -> Table:
    """Mark the molecules and their names in a SMILES file that has a header, if the header shows which they are."""
    columns = table.cells.columns
    structures = next((name for name in columns if _SMILES in header_key(name)), None)
    titles = next((name for name in columns if name != structures and ID_NAME.fullmatch(name)), None)
    return table if structures is None else _molecule_table(table, structures, titles)


def smiles_table(source: str, text: str) -> Table:
    """Read a SMILES file without a header. Each line has a molecule, and may have its name after a space or a tab.

    The SMILES stay as they are written. One that is no molecule is kept, to be refused with its line later.
    """
    chem, rows = require_rdkit(), {}
    syntax = chem.SmilesParserParams()
    syntax.sanitize = syntax.removeHs = False
    with chem.rdBase.BlockLogs():
        for number, line in _numbered_lines(text):
            smiles, *others = line.split(maxsplit=1)
            rest = "".join(others)
            # A CXSMILES extension stands between bars, and RDKit knows where it ends.
            if rest.startswith("|") and (molecule := chem.MolFromSmiles(line, syntax)) is not None:
                rest = molecule.GetProp("_Name") if molecule.HasProp("_Name") else ""
                smiles = " ".join(line.removesuffix(rest).split(maxsplit=1))
            rows[number] = [smiles, *rest.split("\t")]
    width = max(map(len, rows.values()), default=2)
    return _table_of_records(source, [_SMILES, _NAME, *[""] * (width - 2)], rows)


def sd_table(source: str, text: str) -> Table:
    """Read an SD file. Each record gives a row with its structure as SMILES, its title, and a column for each field."""
    records = list(_sd_records(source, text))
    names = list(dict.fromkeys(name for _, _, fields in records for name in fields))
    check_width(len(names), source, "Keep fewer fields.")
    # A field of SMILES repeats the structure. A field of names gives way to the titles only if it repeats them.
    smiles_fields = [name for name in names if header_key(name) == _SMILES]
    title_fields = [
        name
        for name in names
        if header_key(name) == _NAME and all(fields.get(name, "").strip() == title for _, title, fields in records)
    ]
    names, title_column = [name for name in names if name not in smiles_fields + title_fields], _NAME
    while title_column in map(header_key, names):
        title_column = f"record {title_column}"
    rows = {
        number: [smiles, title, *(fields.get(name, "") for name in names)]
        for number, (smiles, title, fields) in enumerate(records, 1)
    }
    notes = (f"Left out the field {name!r} of {source}, and read the structures." for name in smiles_fields)
    return _table_of_records(source, [_SMILES, title_column, *names], rows).with_notes(*notes)


def with_columns_named(table: Table, id_column: str | None, smiles_columns: Sequence[str]) -> Table:
    """Give a later file's titles and structures the names that the campaign has for its IDs and its molecules."""
    if not isinstance(table, MoleculeTable):
        return table
    names = {}
    if id_column and table.title_column and not table.matching(id_column):
        names[table.title_column] = id_column
    lacking = [name for name in smiles_columns if not table.matching(name)]
    if len(lacking) == 1 and not table.is_among(table.structure_column, smiles_columns):
        names[table.structure_column] = lacking[0]
    return replace(
        table,
        cells=table.cells.rename(names),
        structure_column=names.get(table.structure_column, table.structure_column),
        title_column=table.title_column and names.get(table.title_column, table.title_column),
    )


def _numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its number, but for empty lines and for comments, which start with #."""
    lines = enumerate(map(str.strip, io.StringIO(text.rstrip("\x1a"), newline=None)), 1)
    return ((number, line) for number, line in lines if line and not line.startswith("#"))


def _sd_records(source: str, text: str) -> Iterator[tuple[str, str, dict[str, str]]]:
    """Yield each record's SMILES, title and fields. RDKit would skip a damaged record, so that is refused here."""
    chem, chemistry = require_rdkit(), Chemistry()
    records = re.split(r"(?m)^\$\$\$\$.*\n?", io.StringIO(text.rstrip("\x1a"), newline=None).read())
    for number, record in enumerate(records if records[-1].strip() else records[:-1], 1):
        title = record.partition("\n")[0].strip()
        place = f"{source}, record {number}" + (f" ({title[:80]!r})" if title else "")
        if len(re.findall(r"(?m)^M  END", record)) > 1:
            raise InputError(f"{place} holds more than one molecule. End each record with a line of $$$$.")
        # A file that was cut off within a field would give a wrong value, so only a lone record may lack its $$$$.
        if 1 < number == len(records) or (read := _read_record(chem, record)) is None:
            raise InputError(
                f"{place} is damaged or cut short, so RDKit cannot read it. Export the file again, or remove the record."
            )
        fields = {name: read.GetProp(name) for name in read.GetPropNames()}
        if (molecule := chemistry.sanitized(read)) is None:
            raise InputError(
                f"{place} is not a molecule that RDKit can read. Correct its structure, or remove the record."
            )
        yield chemistry.smiles(molecule), title, fields


def _read_record(chem: Any, record: str) -> Any:
    supplier = chem.SDMolSupplier()
    with chem.rdBase.BlockLogs():
        supplier.SetData(f"{record.rstrip()}\n\n$$$$\n", sanitize=False, removeHs=False)
        return next(supplier, None)


def _table_of_records(source: str, header: list[str], rows: dict[int, list[str]]) -> Table:
    """Build the table from rows by their numbers. The first two columns are the structures and the titles."""
    if not rows:
        raise InputError(f"{source} holds no molecules. Check that it is the right file.")
    table = table_of_columns(source, header, list(rows.values()), list(rows), has_stored=False)
    structures, titles = header[:2]
    if table.cells[titles].is_null().all():
        return _molecule_table(replace(table, cells=table.cells.drop(titles)), structures, None)
    return _molecule_table(table, structures, titles)


def _molecule_table(table: Table, structures: str, titles: str | None) -> MoleculeTable:
    own = {name: getattr(table, name) for name in Table.__dataclass_fields__}
    return MoleculeTable(**own, structure_column=structures, title_column=titles)
