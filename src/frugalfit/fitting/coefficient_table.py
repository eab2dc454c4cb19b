"""The usual regression table of one target's trend, for `Model.summary` and the command line."""

from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import WithGaps
from frugalfit.fitting.target import TargetFit
from frugalfit.wording import figure, percent, rough

# A smaller p-value would claim more than the t approximation can support, so it is shown as "less than this".
_LEAST_P_VALUE = 0.001


@dataclass(frozen=True, eq=False)
class CoefficientTable:
    """Each array has an entry for the intercept and then one for each feature, with NaN for what is not known."""

    confidence: float
    estimates: WithGaps
    standard_errors: WithGaps
    half_widths: WithGaps
    p_values: WithGaps

    @classmethod
    def of(cls, fit: TargetFit, confidence: float) -> "CoefficientTable":
        """Work out the table. A model saved by release 0.3 or before has intervals, but no standard errors."""
        estimates, errors = np.r_[fit.intercept, fit.coef], fit.uncertainty.regression
        columns = np.full((3, len(estimates)), np.nan)
        if errors is None:
            columns[1, 1:] = fit.uncertainty.half_widths(confidence)
        elif errors.dof:
            columns[:] = errors.standard_errors, errors.half_widths(confidence), errors.p_values(estimates)
            if not errors.standard_errors[0]:
                columns[:, 0] = np.nan  # The model has no intercept, or a learned link has taken its place.
        return cls(confidence, estimates, *np.where(np.isfinite(columns), columns, np.nan))

    @property
    def has_intervals(self) -> bool:
        """Whether the labels support intervals for the coefficients."""
        return bool(np.isfinite(self.half_widths).any())

    @property
    def header(self) -> tuple[str, ...]:
        """The names of the columns. Without intervals, the table has only the estimates."""
        names = "feature", "coefficient", "standard error", f"{percent(self.confidence)} from", "to", "p-value"
        return names if self.has_intervals else names[:2]

    def row(self, name: str, feature: int | None) -> tuple[str, ...]:
        """Return the cells for the feature at this position, or for the intercept if it is None."""
        k = 0 if feature is None else feature + 1
        value, width, p_value = self.estimates[k], self.half_widths[k], self.p_values[k]
        p_text = "-" if np.isnan(p_value) else f"{p_value:.3f}"
        if p_value < _LEAST_P_VALUE:
            p_text = f"<{_LEAST_P_VALUE}"
        limits = figure(value - width), figure(value + width)
        cells = name, figure(value), rough(self.standard_errors[k]), *limits, p_text
        return cells[: len(self.header)]
