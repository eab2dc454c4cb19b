"""scikit-learn estimators."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from frugalfit.alignment import check_row_order, row_index
from frugalfit.api import learn
from frugalfit.arguments import LinkText, LossName, MethodName, ModelName, Penalty, Regressor
from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.features.transformer import is_transformer
from frugalfit.goals import Goal
from frugalfit.losses import Link
from frugalfit.models.full_data import fit_full_data
from frugalfit.pool.convert import is_mixed_frame
from frugalfit.sampling import Sampler


class _Regressor(RegressorMixin, BaseEstimator):
    """What both estimators share: checks of the input, and prediction by the `model_` that `fit` sets."""

    model_: Any
    link: str | Link
    features: Any

    @property
    def coef_(self) -> Floats:
        """The trend's coefficient for each feature."""
        return self.model_.coef

    @property
    def intercept_(self) -> Any:
        """The trend's constant term."""
        return self.model_.intercept

    @property
    def link_(self) -> Any:
        """The link as it was given or learned."""
        return self.model_.link

    def predict(self, X: Any) -> Floats:
        """Predict the target for each row of X."""
        check_is_fitted(self)
        return self.model_.predict(self._rows(X, reset=False))

    def _rows(self, X: Any, *, reset: bool) -> Any:
        """Check X as scikit-learn does. A frame with text or dates is left as it is, to be encoded like any other pool."""
        if is_mixed_frame(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        # Whether a transformer or a regressor takes empty cells is found out later, by trying it.
        may_be_empty = is_transformer(self.features) or hasattr(getattr(self, "model", None), "predict")
        finite = "allow-nan" if may_be_empty else True
        return validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_all_finite=finite
        )

    def _check_order(self, X: Any, **arguments: Any) -> None:
        """Refuse labels or weights whose pandas index is in another order than X's.

        Nothing is checked if X is an array, since a pipeline hands on an array beside labels that still have their index.
        """
        if row_index(X) is not None:
            check_row_order(X, **arguments)

    def _labels(self, X: Any, y: Any, *, all_finite: bool) -> Floats:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        labels = check_array(y, input_name="y", ensure_2d=False, dtype=np.float64, ensure_all_finite=all_finite)
        check_consistent_length(X, labels)
        return labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        # scikit-learn scores regressors on straight-line labels of either sign, which another link need not follow.
        tags.regressor_tags.poor_score = getattr(self.link, "name", self.link) != "identity"
        return tags


class SingleIndexRegressor(_Regressor):
    """Minimises sum w |link(X @ coef_ + intercept_) - y|^p over fully labelled rows. To choose rows, see `ActiveRegressor`.

    Args:
        p: The power of the loss, at least 1.
        link: A built-in link's name, or a `Link`. "auto" learns one, which is then `link_`.
        penalty: The eps in Li and Tai's penalty eps L^p ||Ax||_p^p.
        fit_intercept: Whether the model has a constant term.
        features: `Polynomial(degree)`, or a transformer.
    """

    def __init__(
        self,
        p: float = 2,
        *,
        link: LinkText | Link = "identity",
        penalty: float = 0,
        fit_intercept: bool = True,
        features: Any = None,
    ) -> None:
        self.p = p
        self.link = link
        self.penalty = penalty
        self.fit_intercept = fit_intercept
        self.features = features

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to every row. X has shape (rows, columns), and y and sample_weight have shape (rows,)."""
        self._check_order(X, y=y, sample_weight=sample_weight)
        X = self._rows(X, reset=True)
        labels = column_or_1d(self._labels(X, y, all_finite=True), warn=True)
        options = {"p": self.p, "link": self.link, "penalty": self.penalty, "features": self.features}
        self.model_ = fit_full_data(X, labels, sample_weight, intercept=self.fit_intercept, **options)
        return self


class ActiveRegressor(_Regressor):
    """Chooses up to `budget` rows of X, and reads only those entries of y. The others may be NaN.

    The arguments are those of `learn`. After `fit`, `model_` is the `Model` and `indices_` the rows that were read.
    """

    def __init__(
        self,
        budget: int | None = 100,
        *,
        goal: Any = None,
        round_size: int | None = None,
        label_range: tuple[float | None, float | None] | None = None,
        epsilon: float | None = None,
        error: float | None = None,
        confidence: float = 0.9,
        model: ModelName | Regressor | None = None,
        method: MethodName | Sampler = "auto",
        p: float = 2,
        loss: LossName | None = None,
        link: LinkText | Link = "identity",
        penalty: Penalty = "auto",
        fit_intercept: bool = True,
        features: Any = None,
        random_state: Any = None,
    ) -> None:
        self.budget = budget
        self.goal = goal
        self.round_size = round_size
        self.label_range = label_range
        self.epsilon = epsilon
        self.error = error
        self.confidence = confidence
        self.model = model
        self.loss = loss
        self.method = method
        self.p = p
        self.link = link
        self.penalty = penalty
        self.fit_intercept = fit_intercept
        self.features = features
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Choose rows, read their labels and fit. X has shape (rows, columns), and y has shape (rows,) or (rows, targets)."""
        self._check_order(X, y=y)
        goal = self.goal.by_position(X) if isinstance(self.goal, Goal) else self.goal
        X = self._rows(X, reset=True)
        labels, state = self._labels(X, y, all_finite=False), self.random_state
        options = {
            name: value
            for name, value in self.get_params(deep=False).items()
            if name not in ("fit_intercept", "goal", "random_state")
        }
        if self.loss is not None and self.p == 2:
            del options["p"]  # This is only the default, and `learn` refuses p beside a loss.
        rng = check_random_state(state).randint(2**31 - 1) if isinstance(state, np.random.RandomState) else state
        self.model_ = learn(X, labels.__getitem__, goal=goal, intercept=self.fit_intercept, rng=rng, **options)
        self.indices_ = self.model_.sample.indices
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
