"""How finely stored values are rounded."""

import numpy as np


def rounding_of(dtype: np.dtype) -> float:
    """The relative spacing of a type's values. Whole numbers are computed with as float64."""
    return float(np.finfo(dtype if dtype.kind == "f" and dtype.itemsize < 8 else np.float64).eps)


SINGLE, DOUBLE = rounding_of(np.dtype(np.float32)), rounding_of(np.dtype(np.float64))
