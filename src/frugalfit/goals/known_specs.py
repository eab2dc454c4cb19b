"""Specs on known columns, such as a price. No label is needed to judge them, so rows that break them are ruled out."""

from collections.abc import Collection, Sequence
from copy import copy
from typing import TypeVar

import numpy as np

from frugalfit.arrays import Block, Mask, dense
from frugalfit.errors import InputError
from frugalfit.goals.acquisition import AcquisitionGoal
from frugalfit.goals.goal import Goal
from frugalfit.inference.spec import Spec
from frugalfit.models.applying import map_rows
from frugalfit.pool import Pool
from frugalfit.pool.column import SINGLE
from frugalfit.wording import listed

AnyGoal = TypeVar("AnyGoal", bound=Goal | None)


def split_known_specs(goal: AnyGoal, pool: Pool, targets: Collection[str]) -> tuple[AnyGoal, tuple[Spec, ...]]:
    """Return the goal without its specs on the pool's columns, and those specs. The name of a target means the target."""
    columns = set(pool.encoding.names if pool.encoding else ()) - set(targets)
    if not isinstance(goal, AcquisitionGoal) or not (known := tuple(s for s in goal.spec if s.target in columns)):
        return goal, ()
    if goal.averages_pool():
        raise InputError(
            f"This goal is about the whole pool, so it cannot leave out rows by their {known[0].target!r}. "
            "Drop that spec, or leave those rows out of the pool."
        )
    rest = copy(goal)
    vars(rest).update(spec=tuple(spec for spec in goal.spec if spec not in known))
    if not rest.targets:
        raise InputError(
            f"Each row's {known[0].target!r} is known, so this goal needs no label. Give it a target, or a spec on one."
        )
    return rest, known


def breaks_known_specs(specs: Sequence[Spec], pool: Pool) -> Mask:
    """Return whether each row of a pool breaks any of the specs, which name its columns."""
    if not specs:
        return np.zeros(len(pool), bool)
    names = pool.encoding.names if pool.encoding else []
    if absent := [spec.target for spec in specs if spec.target not in names]:
        raise InputError(f"The goal has a spec on {absent[0]!r}, and X has no such column of numbers. Add it.")

    columns = [names.index(spec.target) for spec in specs]
    # A column is judged in the precision in which it came, so that 4.3 in single precision still meets a limit of 4.3.
    dtypes = [np.float32 if pool.rounding[column] >= SINGLE else float for column in columns]

    def is_broken(rows: Block) -> Mask:
        each = zip(specs, dense(rows[:, columns]).T, dtypes, strict=True)
        return ~np.all([spec.is_met(values.astype(dtype)) for spec, values, dtype in each], axis=0)

    return map_rows(pool, [is_broken])[:, 0]


def as_rules(specs: Sequence[Spec]) -> list[str]:
    """Write specs on named columns as text, such as "price <= 4.2"."""
    return [spec.in_words(spec.target) for spec in specs]


def none_meets(specs: Sequence[Spec]) -> InputError:
    return InputError(f"No row meets {listed(as_rules(specs))}, so none could be ordered. Loosen the spec.")
