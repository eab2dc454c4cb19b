"""Barring the rows that break a spec on a known column, or that lie outside the campaign's ranges."""

import numpy as np

from frugalfit.campaign.goals import known_values
from frugalfit.campaign.snapshot import Snapshot
from frugalfit.goals.known_specs import as_rules, none_meets
from frugalfit.goals.text import parse_known_specs
from frugalfit.tables.reading import typed_table
from frugalfit.wording import counted, listed


def bar_ruled_out(snapshot: Snapshot) -> list[str]:
    """Bar every such row, and free those that no longer are. Return a note that says how many are ruled out.

    The snapshot's ledger is then out of date.
    """
    ledger, settings = snapshot.ledger, snapshot.ledger.settings
    if pool := snapshot.space_pool:
        ledger.rule_out(pool.ruled_out(np.array(list(ledger.rows), np.intp)).tolist())
        return []
    specs = parse_known_specs(settings.known_specs, settings.sheet_columns, settings.targets)
    breaks = np.zeros(settings.size if specs else 0, bool)
    for spec in specs:
        column = snapshot.column(spec.target)
        breaks |= ~spec.is_met(known_values(typed_table("The pool", column.to_frame()), spec.target))
    if specs and breaks.all():
        raise none_meets(specs)
    ledger.rule_out(np.flatnonzero(breaks).tolist())
    note = f"Barred {counted(int(breaks.sum()), 'row')} for not meeting {listed(as_rules(specs))}."
    return [note] if breaks.any() else []
