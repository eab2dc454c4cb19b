"""A scikit-learn regressor as the predictor, judged by cross-validation."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from frugalfit.arrays import Block, Floats, dense
from frugalfit.errors import InputError
from frugalfit.gp.posterior_covariance import PosteriorCovariance
from frugalfit.models.predictor import Prediction, Predictor, PredictorFit, Spread
from frugalfit.models.spread import LeverageSpread
from frugalfit.models.training import TrainingSet
from frugalfit.models.validation import HeldOut, cross_validate
from frugalfit.pool.missing import FilledPool, Placeholders, restored
from frugalfit.pool.tiles import tiles
from frugalfit.records import Record, from_record, to_record

# A regressor is judged by cross-validation with the usual ten folds. A saved model keeps its predictions on _PROBE_ROWS
# rows, by which it knows the regressor again.
_FOLDS, _PROBE_ROWS = 10, 8
# A regressor is tried on at most this many rows with made-up labels, to see what it takes.
TRIAL_ROWS = 100


@dataclass(frozen=True, eq=False)
class RegressorPredictor(Predictor):
    """A fitted regressor, with a few rows by which a saved model can recognise it again."""

    kind = "regressor"
    regressor: Any
    limits: tuple[float, float]
    """The link's range, within which predictions are kept."""
    spread: Spread
    probes: Floats
    placeholders: Placeholders | None = None
    """The values that it sees as empty cells, if it takes those."""

    def mean(self, rows: Block) -> Floats:
        return _predict(self.regressor, restored(rows, self.placeholders)).clip(*self.limits)

    def predict(self, rows: Block) -> Prediction:
        mean = self.mean(rows)
        return Prediction(mean, self.spread.at(rows, mean))

    def posterior_covariance(self, rows: Block) -> PosteriorCovariance:
        return self.spread.posterior_covariance(rows, self.mean(rows))

    def to_record(self) -> Record:
        return {
            "name": type(self.regressor).__name__,
            "limits": list(self.limits),
            "spread": to_record(self.spread, Spread),
            "placeholders": self.placeholders and to_record(self.placeholders),
            "probes": self.probes.tolist(),
            "values": _predict(self.regressor, self.probes).tolist(),
        }

    @classmethod
    def from_record(cls, record: Record, supplied: Record) -> "RegressorPredictor":
        """The user's regressors are supplied as an iterator, with one for each target in turn."""
        remedy = "Pass the fitted one as model=: it is the `regressor` attribute of what you saved."
        if (regressor := next(supplied["regressors"], None)) is None:
            raise InputError(f"The file needs its {record['name']}, which JSON cannot hold. {remedy}")
        probes, expected = np.array(record["probes"], float), np.array(record["values"], float)
        try:
            found = _predict(regressor, probes)
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(f"model cannot predict for the stored rows ({error}). {remedy}") from error
        if not np.allclose(found, expected, atol=1e-8 * np.abs(expected).max()):
            raise InputError(f"model gives other values than the {record['name']} that was saved. {remedy}")
        return cls(
            regressor,
            from_record(record["limits"], tuple[float, float]),
            from_record(record["spread"], Spread),
            probes,
            from_record(record.get("placeholders"), Placeholders | None),
        )


def check_regressor(regressor: Any, rows: Block) -> None:
    """Try a regressor on made-up labels for these rows, so that it fails before any label is bought.

    Pass as many rows as its first real fit will have.
    """
    from sklearn.base import BaseEstimator, is_classifier

    if isinstance(regressor, type) or not all(hasattr(regressor, name) for name in ("fit", "predict", "get_params")):
        raise InputError(
            f'model must be "linear", "flexible" or a scikit-learn regressor such as Ridge(), not {regressor!r}.'
        )
    if isinstance(regressor, BaseEstimator) and is_classifier(regressor):
        raise InputError(f"model is a classifier, {type(regressor).__name__}. Use a regressor: it predicts numbers.")
    with warnings.catch_warnings(action="ignore"):
        _fit_and_predict(regressor, rows, np.random.default_rng(0).uniform(0.1, 0.9, rows.shape[0]), rows[:2])


def placeholders_for_regressor(regressor: Any, placeholders: Placeholders, rows: Block) -> Placeholders | None:
    """Return the placeholders of the columns in which a regressor takes empty cells. `rows` are the filled pool's."""
    trial = placeholders.restore(rows[:: -(-rows.shape[0] // TRIAL_ROWS)])
    labels = np.random.default_rng(0).uniform(0.1, 0.9, trial.shape[0])
    try:
        with warnings.catch_warnings(action="ignore"):
            fitted, _ = _fit_and_predict(regressor, trial, labels, trial[:1])
    except InputError:
        return None
    return placeholders.taken_by(partial(_predict, fitted), rows)


def fit_regressor(training: TrainingSet, regressor: Any) -> PredictorFit:
    """Fit a clone of `regressor`, and cross-validate it.

    It sees the encoded columns but no weights, since a predictor gains nothing from them.
    """
    from sklearn.base import clone

    # A seed that the user left open is drawn from the sample's, so that the same labels give the same model.
    rng, rows, labels = training.rng(), training.rows, training.labels
    unseeded = [key for key, value in regressor.get_params().items() if key.endswith("random_state") and value is None]
    regressor = clone(regressor).set_params(**dict.fromkeys(unseeded, int(rng.integers(2**31))))
    placeholders = pool.for_regressor if isinstance(pool := training.profile.pool, FilledPool) else None
    as_given = partial(restored, placeholders=placeholders)
    fitted, _ = _fit_and_predict(regressor, as_given(rows), labels, as_given(rows[:1]))

    def refitted(part: TrainingSet) -> Callable[[Block], Floats]:
        return lambda new: _fit_and_predict(regressor, as_given(part.rows), part.labels, as_given(new))[1]

    try:
        means = cross_validate(training, refitted, _FOLDS).clip(*training.link.range)
    except InputError:  # it needs more labels than a fold leaves
        means = np.full(len(labels), np.nan)
    spread = LeverageSpread.of(training, means)
    probes = dense(rows[np.linspace(0, len(labels) - 1, min(_PROBE_ROWS, len(labels))).astype(np.intp)])
    predictor = RegressorPredictor(fitted, training.link.range, spread, probes, placeholders)
    return PredictorFit(predictor, HeldOut(means, spread.held_out(rows, means)))


def _fit_and_predict(regressor: Any, rows: Block, labels: Floats, new: Block) -> tuple[Any, Floats]:
    from sklearn.base import clone

    try:
        fitted = clone(regressor).fit(_copy(rows), labels.copy())
        predictions = _predict(fitted, new)
        if not np.isfinite(predictions).all():
            raise ValueError("its predictions are not finite")
    except Exception as error:  # the user's code may raise anything
        raise InputError(
            f"model, a {type(regressor).__name__}, cannot fit {len(labels)} labels of {rows.shape[1]} columns "
            f'({error}). Change its settings, label more rows, or use model="flexible".'
        ) from error
    return fitted, predictions


def _predict(regressor: Any, rows: Block) -> Floats:
    parts = (np.reshape(regressor.predict(_copy(tile)), tile.shape[0]) for tile in tiles(rows))
    return np.concatenate([np.empty(0), *parts])


def _copy(rows: Block) -> Floats:
    """Return a dense copy. Not every regressor takes sparse rows, and some change their input."""
    return np.array(dense(rows))
