"""Where a campaign stands, as numbers and in plain words."""

import math
from dataclasses import dataclass

import numpy as np

from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.fitting import Model
from frugalfit.fitting.summary import Summary
from frugalfit.inference.uncertainty import Reason
from frugalfit.records import Record, nullable
from frugalfit.wording import counted


@dataclass(frozen=True)
class Status:
    pool: int
    labelled: int
    pending: int
    failed: int
    barred: int
    rows_left: int
    failures: dict[str, str]
    """For each failed row's ID, the end of its job's error output, if it had one."""
    targets: dict[str, Summary]
    """Empty until there is a model."""
    no_model: str | None
    """Why there is no model."""

    @classmethod
    def of(
        cls, ledger: Ledger, model: Model | None, no_model: str | None, epsilon: float, confidence: float
    ) -> "Status":
        failed = ledger.having("failed")
        summaries = [] if model is None else model.summaries(epsilon, confidence)
        return cls(
            pool=ledger.settings.size,
            labelled=len(ledger.having("labelled")),
            pending=len(ledger.having("pending")),
            failed=len(failed),
            barred=len(ledger.barred),
            rows_left=ledger.rows_left,
            failures={row.id: row.history[-1].note for row in failed},
            targets=dict(zip(ledger.settings.targets, summaries, strict=False)),
            no_model=None if model else no_model or "it needs at least two labels.",
        )

    @property
    def headline(self) -> str:
        verb = "is" if self.labelled == 1 else "are"
        barred = f", {self.barred:,} barred" if self.barred else ""
        rest = f"{self.pending:,} pending, {self.failed:,} failed{barred}"
        return f"{counted(self.labelled, 'label')} {verb} in, from a pool of {counted(self.pool, 'row')} ({rest})."

    @property
    def more_labels(self) -> int | None:
        """For the target that needs the most. None if there is no model, or no number would do for some target."""
        more = [summary.more_labels for summary in self.targets.values()]
        return None if not more or None in more else max(count or 0 for count in more)

    def to_record(self) -> Record:
        """The first target's results stand at the top, and every target's under "targets"."""
        targets = {name: _target_record(summary) for name, summary in self.targets.items()}
        nothing = dict.fromkeys(_TARGET_FIELDS) | {
            "bound_reason": Reason.TOO_FEW if self.labelled < 2 else self.no_model
        }
        counts = {name: getattr(self, name) for name in ("labelled", "pending", "failed", "barred", "pool")}
        return counts | next(iter(targets.values()), nothing) | {"targets": targets, "failures": self.failures}


_TARGET_FIELDS = ("coefficients", "intercept", "intervals", "excess_bound", "bound_reason", "more_labels", "explained")


def _target_record(summary: Summary) -> Record:
    values = (
        dict(zip(summary.names, nullable(summary.coef), strict=True)),
        nullable(summary.intercept),
        dict(zip(summary.names, nullable(summary.intervals), strict=True)),
        summary.bound if math.isfinite(summary.bound) else None,
        summary.reason,
        summary.more_labels,
        nullable(np.float64(summary.explained)),
    )
    return dict(zip(_TARGET_FIELDS, values, strict=True))
