"""Asking an oracle for labels, so that none is lost whatever goes wrong."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from frugalfit.alignment import check_alignment
from frugalfit.api.sample import Sample
from frugalfit.arrays import Positions
from frugalfit.errors import InputError
from frugalfit.fitting.config import ModelConfig
from frugalfit.geometry import PoolProfile
from frugalfit.models.labels import CensoredLabels, as_labels, check_finite, label_names, numbers_of
from frugalfit.models.link_checks import check_in_range
from frugalfit.sampling.batches import cut_short

Oracle: TypeAlias = Callable[[Any], Any]
"""From row positions to their labels. With a space it is given a frame of settings instead."""

# With this many labels, a link that misses them is refused before more are bought.
LABELS_TO_JUDGE_A_LINK = 30


class Purchase:
    """A sample, and the labels bought so far for its first rows."""

    def __init__(
        self,
        sample: Sample,
        profile: PoolProfile,
        labels: CensoredLabels,
        oracle: Oracle,
        batch_size: int,
        config: ModelConfig,
        index: Any,
        names: tuple[str, ...] = (),
    ) -> None:
        """Start from a sample and its labels. `index` is the pool's pandas index, if any, and `names` are the targets'
        names.
        """
        self.sample, self._profile, self._index = sample, profile, index
        self._oracle, self._batch_size, self._config = oracle, batch_size, config
        self._answers = [labels] if len(labels) else []
        self._link_judged = False
        self.names = names

    @property
    def labels(self) -> CensoredLabels:
        return np.concatenate(self._answers) if self._answers else np.empty(0)

    def buy(self, sample: Sample, profile: PoolProfile, on_answer: Callable[[int], None]) -> None:
        """Ask the oracle for the labels of the last batch of `sample`, which must extend the present one.

        `profile` is that of the sample's pool, which may have grown if it is a space's.
        After each of the oracle's answers, `on_answer` is called with the number of rows that have a result.
        """
        self.sample, self._profile = sample, profile
        for start in range(len(sample) - len(sample.new), len(sample), self._batch_size):
            if not self._link_judged and start >= LABELS_TO_JUDGE_A_LINK:
                self._link_judged = True
                for column in numbers_of(self.labels).reshape(start, -1).T:
                    check_in_range(column, self._config.link)
            rows = sample.indices[start : start + self._batch_size]
            self._keep(self._oracle(sample.pool[rows] if sample.space_pool else rows.copy()), rows)
            on_answer(start + len(rows))

    def _keep(self, answer: Any, rows: Positions) -> None:
        """Check and store one answer of the oracle. A refused answer is attached to the exception, so that it is not lost."""
        try:
            labels = as_labels("The oracle's answer", answer, len(rows))
            check_alignment("The oracle's answer", answer, rows, self._index)
            if self._answers and labels.shape[1:] != self._answers[0].shape[1:]:
                raise InputError(f"The oracle's answer has shape {labels.shape}. Return the same targets every time.")
            names = label_names(answer)
            mismatch = (
                f"The oracle's answer has the targets {list(names)}, and the earlier labels have {list(self.names)}."
            )
            if is_shuffled := names != self.names and sorted(names) == sorted(set(self.names)):
                labels = labels[:, [names.index(name) for name in self.names]]
            elif any(new != old and new in self.names for new, old in zip(names, self.names, strict=False)):
                raise InputError(f"{mismatch} Return the same targets, in the same order, every time.")
            self._answers.append(np.where(np.isinf(numbers_of(labels)), np.nan, labels))
            if is_shuffled:
                # They are kept, but an exception's labels have no names, so a later call could not sort them out.
                raise InputError(f"{mismatch} Return them in that order, and go on from this exception.")
            self.names = names or self.names
            check_finite("The oracle's answer", labels, rows)
            self._config.check_labels("The oracle's answer", labels, rows)
        except InputError as error:
            vars(error).update(rows=rows, answer=answer)
            error.add_note("The oracle's last call is on this exception, as .rows and .answer.")
            raise

    def paid_for(self) -> tuple[Sample, CensoredLabels]:
        """Return the part of the sample that has been labelled, and its labels."""
        labels = self.labels
        is_whole = len(labels) == len(self.sample)
        return self.sample if is_whole else cut_short(self.sample, self._profile, len(labels)), labels


@contextmanager
def safeguarded(paid_for: Callable[[], tuple[Any, Any]]) -> Iterator[None]:
    """Attach the sample and the labels that `paid_for` returns to any exception that leaves the block, Ctrl-C included."""
    try:
        yield
    except BaseException as error:
        sample, labels = paid_for()
        vars(error).update(sample=sample, labels=labels)
        if isinstance(sample, Sample) and len(sample):
            error.add_note(
                f"The {len(sample)} labels so far are on this exception as .sample and .labels (at a prompt, "
                "sys.last_value is the exception). Pass them to fit, or to learn as after= and labels=."
            )
        raise
