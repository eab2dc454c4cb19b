"""The fitted model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from frugalfit.arguments import check_epsilon, check_probability
from frugalfit.arrays import Floats, frozen
from frugalfit.fitting.stop import Stop
from frugalfit.fitting.summary import Summary, as_html, summarise
from frugalfit.fitting.target import TargetFit
from frugalfit.inference.uncertainty import Uncertainty
from frugalfit.losses import Link
from frugalfit.models.applying import map_rows, pool_like
from frugalfit.pool import Pool
from frugalfit.pool.encoding import Encoding
from frugalfit.records import PathLike, Record, load_record, nullable, save_record
from frugalfit.sampling import Sample
from frugalfit.sampling.options import Options


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """link(X @ coef + intercept), fitted to a sample's labels. Make one with `fit` or `learn`.

    With several targets, each result below gains a first axis with one entry for each, and `predict` a last one.

    Attributes:
        sample: The rows that were asked for.
        labels: Their labels, with NaN for any that failed.
        link: The function f.
        stop_reason: Why `learn` stopped. None for a model from `fit`.
    """

    sample: Sample
    labels: Floats
    link: Link
    options: Options
    targets: tuple[TargetFit, ...]
    dependent: list[list[int]]
    stop_reason: Stop | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", frozen(self.labels, float))

    @property
    def coef(self) -> Floats:
        """One coefficient for each of `feature_names`, in the columns' own units."""
        return self._each([target.coef for target in self.targets])

    @property
    def intercept(self) -> Any:
        """The constant term, which is 0 if the model has none."""
        return self._each([target.intercept for target in self.targets])

    @property
    def p(self) -> float:
        return self.options.p

    @property
    def penalty(self) -> Any:
        """The eps of the penalty, as given or as chosen."""
        return self._each([target.penalty for target in self.targets])

    @property
    def converged(self) -> bool:
        """False if a solver stopped short of its tolerance. It also warned."""
        return all(target.converged for target in self.targets)

    @property
    def regularised(self) -> bool:
        """Whether there were no more labels than coefficients, so that the fit rests on shrinkage chosen from them."""
        return any(target.regularised for target in self.targets)

    @property
    def bound_reason(self) -> Any:
        """Why `excess_bound` is 0 or infinite, in a few words, or "exact" if it only allows for rare exceptions."""
        reasons = [target.uncertainty.reason for target in self.targets]
        return reasons if self.labels.ndim == 2 else reasons[0]

    @property
    def uncertainties(self) -> list[Uncertainty]:
        return [target.uncertainty for target in self.targets]

    def excess_bound(self, confidence: float = 0.9) -> Any:
        """An estimated upper limit on loss / best loss - 1 over the whole pool, from the labels in hand.

        It is infinite when they cannot support one, and `bound_reason` says why. No sample can show a lone
        outlier on an ordinary row that it did not draw.
        """
        confidence = check_probability("confidence", confidence)
        return self._each([target.uncertainty.bound(confidence) for target in self.targets])

    def intervals(self, confidence: float = 0.9) -> Floats:
        """For each entry of `coef`, a low and a high limit on what all labels would give. Shape (features, 2)."""
        confidence = check_probability("confidence", confidence)
        return self._each([target.intervals(confidence) for target in self.targets])

    def labels_needed(self, epsilon: float, confidence: float = 0.9) -> int | None:
        """A forecast of the total, those in hand included, at which the bound of every target is within epsilon.

        None if no number of labels would do: a region is missing, or a fixed penalty costs more than epsilon.
        """
        epsilon, confidence = check_epsilon(epsilon), check_probability("confidence", confidence)
        more = [target.uncertainty.more_labels(epsilon, confidence) for target in self.targets]
        return None if None in more else len(self.sample) + max(count or 0 for count in more)

    @property
    def feature_names(self) -> list[str]:
        """Column names, `name=level` for a category, or `x0`, `x1`, ... for an array."""
        if self.options.features:
            return self.options.features.names
        return self.encoding.names if self.encoding else [f"x{j}" for j in range(self._width)]

    @property
    def coefficients(self) -> dict[str, Any]:
        """`coef` by name."""
        return dict(zip(self.feature_names, self.coef.T.tolist(), strict=True))

    @property
    def transformer(self) -> Any:
        """The fitted copy of the transformer that was passed as `features`, if any. `load` needs it again."""
        return getattr(self.options.features, "transformer", None)

    @property
    def dependent_features(self) -> list[list[str]]:
        """Groups of features that determine each other in the pool. Their coefficients mean nothing one at a time."""
        return [[self.feature_names[j] for j in group] for group in self.dependent]

    def predict(self, X: Any) -> Floats:
        """Predictions for any rows, block by block. A table's columns are matched by name."""
        means = [target.predictor.mean for target in self.targets]
        return self._last(map_rows(self._pool(X), means))

    def summaries(self, epsilon: float, confidence: float) -> list[Summary]:
        columns = self.labels.reshape(len(self.labels), -1).T
        return [
            summarise(target, labels, self.feature_names, self.p, epsilon, confidence)
            for target, labels in zip(self.targets, columns, strict=True)
        ]

    def save(self, path: PathLike) -> None:
        """Write JSON, with the sample and its labels. An existing file is replaced only once the new one is complete."""
        save_record(path, "model", self.to_record())

    @classmethod
    def load(cls, path: PathLike, *, link: Link | None = None, features: Any = None) -> "Model":
        """Read what `save` wrote. Pass your own link, or the model's `transformer`, again: both are checked."""
        return load_record(path, "model", lambda record: cls.from_record(record, link, features))

    def to_record(self) -> Record:
        return {
            "targets": [target.to_record() for target in self.targets],
            "dependent": self.dependent,
            "stop_reason": self.stop_reason,
            "link": self.link.to_record(),
            "options": self.options.to_record(),
            "labels": nullable(self.labels),
            "sample": self.sample.to_record(),
        }

    @classmethod
    def from_record(cls, record: Record, link: Link | None = None, transformer: Any = None) -> "Model":
        chosen_with = record["sample"]["options"]
        if chosen_with["features"] != record["options"]["features"]:
            # The labels were refitted with other features. The model must not need two transformers to load.
            chosen_with = chosen_with | {"features": None}
        options, link = Options.from_record(record["options"], transformer), Link.from_record(record["link"], link)
        return cls(
            sample=Sample.from_record(record["sample"] | {"options": chosen_with}, transformer),
            labels=np.array(record["labels"], dtype=float),
            link=link,
            options=options,
            targets=tuple(TargetFit.from_record(target, link, options.features) for target in record["targets"]),
            dependent=record["dependent"],
            stop_reason=record["stop_reason"] and Stop(record["stop_reason"]),
        )

    def __repr__(self) -> str:
        sizes = f"{len(self.feature_names)} features, {len(self.labels)} labels"
        return f"Model({sizes}, {self.options.loss_argument}, link={self.link.name!r})"

    def _repr_html_(self) -> str:
        return as_html(repr(self), self.summaries(epsilon=0.1, confidence=0.9))

    def _pool(self, X: Any) -> Pool:
        return pool_like(X, self.encoding, self._width)

    def _last(self, values: Floats) -> Floats:
        """From results with the targets on the last axis."""
        return values if self.labels.ndim == 2 else values[..., 0]

    def _each(self, values: list[Any]) -> Any:
        return np.array(values) if self.labels.ndim == 2 else values[0]

    @property
    def encoding(self) -> Encoding | None:
        """How the pool's named columns became numbers. None for an array."""
        return self.sample.origin.encoding if self.sample.origin else None

    @property
    def _width(self) -> int:
        assert self.sample.origin is not None
        return self.sample.origin.shape[1]
