"""Asking an oracle for labels, so that none is lost whatever goes wrong."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from frugalfit.arrays import Floats, Positions
from frugalfit.errors import InputError
from frugalfit.losses import Link
from frugalfit.models.labels import as_labels, check_finite, check_in_range
from frugalfit.sampling import Sample

Oracle: TypeAlias = Callable[[Positions], Any]

# With this many labels, a link that misses them is refused before more are bought.
_LABELS_TO_JUDGE_A_LINK = 30


class Purchase:
    """A sample, and the labels bought so far for its first rows."""

    def __init__(self, sample: Sample, labels: Floats, oracle: Oracle, batch_size: int, link: Link) -> None:
        self.sample, self._oracle, self._batch_size, self._link = sample, oracle, batch_size, link
        self._answers = [labels] if len(labels) else []
        self._link_judged = False

    @property
    def labels(self) -> Floats:
        return np.concatenate(self._answers) if self._answers else np.empty(0)

    def buy(self, sample: Sample, on_answer: Callable[[int], None]) -> None:
        """Label the last batch of a sample that extends the present one."""
        self.sample = sample
        for start in range(len(sample) - sample.last_batch, len(sample), self._batch_size):
            if not self._link_judged and start >= _LABELS_TO_JUDGE_A_LINK:
                self._link_judged = True
                for column in self.labels.reshape(start, -1).T:
                    check_in_range(column, self._link)
            rows = sample.indices[start : start + self._batch_size]
            self._keep(self._oracle(rows.copy()), rows)
            on_answer(start + len(rows))

    def _keep(self, answer: Any, rows: Positions) -> None:
        try:
            labels = as_labels("The oracle's answer", answer, len(rows))
            if self._answers and labels.shape[1:] != self._answers[0].shape[1:]:
                raise InputError(f"The oracle's answer has shape {labels.shape}. Return the same targets every time.")
            self._answers.append(np.where(np.isinf(labels), np.nan, labels))
            check_finite("The oracle's answer", labels, rows)
        except InputError as error:
            vars(error).update(rows=rows, answer=answer)
            error.add_note("The oracle's last call is on this exception, as .rows and .answer.")
            raise

    @contextmanager
    def safeguarded(self) -> Iterator[None]:
        """Any exception that leaves this block, Ctrl-C included, carries the labels that were paid for."""
        try:
            yield
        except BaseException as error:
            labels = self.labels
            sample = self.sample if len(labels) == len(self.sample) else self.sample.cut_short(len(labels))
            vars(error).update(sample=sample, labels=labels)
            error.add_note(
                f"The {len(labels)} labels so far are on this exception as .sample and .labels (at a prompt, "
                "sys.last_value is the exception). Pass them to fit, or to learn as after= and labels=."
            )
            raise
