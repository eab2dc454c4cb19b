"""Dataclasses as JSON records, and versioned files of them.

A record's keys are the fields' names, so a change to a stored class needs a migration.
"""

import json
import math
import os
import secrets
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypeAlias, TypeVar

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, FloatOrNaN, Floats, Mask, Positions, WithGaps
from frugalfit.errors import InputError
from frugalfit.migrations import MIGRATIONS

if TYPE_CHECKING:
    from cattrs import Converter

FORMAT_VERSION = len(MIGRATIONS) + 1

Record: TypeAlias = dict[str, Any]
PathLike: TypeAlias = str | os.PathLike[str]
T = TypeVar("T")
Derived: TypeAlias = Annotated[Any, "derived"]
"""A field that is not stored, because its owner works it out again."""


class Tagged:
    """A family of stored classes. A field may be declared as the family's base, and its record then names the `kind`.

    A module that imports the whole family sets the base's `kinds`, with `kinds_of`. Only those classes are ever loaded,
    so a user's own subclass cannot take over a saved file.
    """

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, Any]]


def kinds_of(*classes: type[Tagged]) -> dict[str, Any]:
    """Make the table of a family's classes, by the `kind` that each is stored under."""
    return {cls.kind: cls for cls in classes}


def to_record(value: Any, declared: Any = None) -> Any:
    """Convert a value to plain dicts, lists and numbers. `declared` is its type, by default its own class."""
    return _plain_converter().unstructure(value, declared)


def from_record(record: Any, declared: Any, **supplied: Any) -> Any:
    """Rebuild a value of the type `declared` from its record.

    `supplied` has the user's own objects, which JSON cannot hold. A class asks for them in its own `from_record`.
    """
    return (_converter(supplied) if supplied else _plain_converter()).structure(record, declared)


@cache
def _plain_converter() -> "Converter":
    """Return the converter that needs none of the user's objects. It is made once, since that is slow."""
    return _converter({})


def _converter(supplied: Record) -> "Converter":
    """Make a cattrs converter. It checks each number and array as it reads, so that a damaged file is refused."""
    from cattrs import Converter

    converter = Converter(detailed_validation=False, unstruct_collection_overrides={tuple: list})
    leaves: dict[Any, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
        float: (float, _finite_number),
        int: (int, partial(_of_type, int)),
        bool: (bool, partial(_of_type, bool)),
        str: (str, partial(_of_type, str)),
        FloatOrNaN: (nullable, lambda value: math.nan if value is None else _finite_number(value)),
        Floats: (np.ndarray.tolist, _finite_array),
        WithGaps: (nullable, lambda values: np.array(_of_type(list, values), float)),
        Positions: (np.ndarray.tolist, lambda values: _finite_array(values).astype(np.intp)),
        Mask: (np.ndarray.tolist, lambda values: _finite_array(values).astype(bool)),
        Block: (_rows_to_record, _rows_from_record),
        Derived: (lambda _: None, lambda _: None),
    }
    converter.register_unstructure_hook_func(_is_family, lambda v: {"kind": v.kind} | converter.unstructure(v))
    converter.register_structure_hook_func(_is_family, lambda v, base: converter.structure(v, base.kinds[v["kind"]]))
    converter.register_unstructure_hook_func(_has_own_record, lambda value: value.to_record())
    converter.register_structure_hook_func(_has_own_record, lambda value, cls: cls.from_record(value, supplied))
    for leaf, (write, read) in leaves.items():
        # A hook by class would catch subclasses too, and turn an enumeration into its text.
        if leaf in (float, int, bool):
            converter.register_structure_hook(leaf, partial(_read, read))
        converter.register_unstructure_hook_func(partial(_equals, leaf), write)
        converter.register_structure_hook_func(partial(_equals, leaf), partial(_read, read))
    return converter


def _equals(leaf: Any, declared: Any) -> bool:
    return bool(declared == leaf)


def _read(read: Callable[[Any], Any], value: Any, declared: Any) -> Any:
    return read(value)


def _is_family(declared: Any) -> bool:
    """Say whether a field is declared as the base of a family of `Tagged` classes."""
    return Tagged in getattr(declared, "__bases__", ())


def _has_own_record(declared: Any) -> bool:
    return hasattr(declared, "from_record")


def _of_type(expected: Any, value: Any) -> Any:
    """Return a value that has exactly this type, and refuse any other, such as a bool for an int."""
    if type(value) is not expected or (expected is int and abs(value) > 2**63):
        raise TypeError(f"{str(value)[:40]} is no {expected.__name__}")
    return value


def _finite_number(value: Any) -> float:
    if not isinstance(value, int | float):
        raise TypeError(f"{str(value)[:40]} is no float")
    if not math.isfinite(value):
        raise ValueError("a number is missing")
    return float(value)


def _finite_array(values: Any) -> Floats:
    if not np.isfinite(array := np.array(_of_type(list, values), float)).all():
        raise ValueError("a number is missing")
    return array


def _rows_to_record(rows: Block) -> Record:
    """Store a block of rows. If most values are zero, as in fingerprints, only the others are kept, with their places."""
    flat = sparse.coo_array(rows.astype(float).reshape(1, -1))
    if 2 * flat.nnz > flat.shape[1]:
        return {"shape": list(rows.shape), "places": None, "values": flat.toarray()[0].tolist()}
    return {"shape": list(rows.shape), "places": flat.col.tolist(), "values": flat.data.tolist()}


def _rows_from_record(record: Record) -> Block:
    values, shape = _finite_array(record["values"]), tuple(record["shape"])
    if record["places"] is None:
        return values.reshape(shape)
    return sparse.csr_array((values, np.divmod(np.array(record["places"], np.intp), shape[1])), shape)


def nullable(values: Any) -> Any:
    """Convert numbers to nested lists that JSON can hold, with None for NaN and infinity."""
    array = np.asarray(values, dtype=float)
    return np.where(np.isfinite(array), array.astype(object), np.array(None)).tolist()


def write_atomically(path: PathLike, text: str) -> None:
    """Write a file so that, after a crash or a full disk, it holds either its old content or all of the new."""
    target = Path(path)
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    try:
        with draft.open("x", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def save_record(path: PathLike, kind: str, value: Any) -> None:
    """Write a value as JSON, under a header that names its `kind` and the format's version."""
    header = {"format": f"frugalfit.{kind}", "version": FORMAT_VERSION}
    write_atomically(path, json.dumps(header | to_record(value), allow_nan=False))


def load_record(path: PathLike, kind: str, build: Callable[[Record], T]) -> T:
    """Read a saved file of this `kind`, bring its record up to the present format, and make the object with `build`."""
    try:
        record = json.loads(Path(path).read_bytes())
        if record["format"] != f"frugalfit.{kind}":
            raise InputError(f"{path} holds a {record['format']}, not a {kind}. Load it with its own class.")
        if record["version"] > FORMAT_VERSION:
            raise InputError(f"{path} was saved by a newer frugalfit (format {record['version']}). Upgrade to read it.")
        for migration in MIGRATIONS[max(record["version"], 1) - 1 :]:
            record = migration[kind](record)
        return build(record)
    except (InputError, OSError):
        raise
    except Exception as error:  # A damaged number can fail anywhere, even inside LAPACK.
        raise InputError(
            f"{path} is not a saved {kind}, or is damaged ({repr(error)[:200]}). Use the file that save wrote."
        ) from error
