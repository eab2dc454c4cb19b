"""Choose rows, buy their labels and fit, in one call."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from frugalfit.arguments import check_count
from frugalfit.arrays import Seed
from frugalfit.fitting.fit import fit
from frugalfit.fitting.model import Model
from frugalfit.fitting.penalty import check_penalty
from frugalfit.fitting.purchase import Oracle, Purchase
from frugalfit.sampling import Sampler
from frugalfit.sampling.options import INHERIT
from frugalfit.sampling.selection import add_batch, prepare
from frugalfit.solvers import Link, as_link


def learn(
    X: Any,
    oracle: Oracle,
    budget: int,
    *,
    batch_size: int = 32,
    method: str | Sampler | None = None,
    p: float | None = None,
    intercept: bool | None = None,
    features: Any = INHERIT,
    exclude: ArrayLike | None = None,
    link: str | Link = "identity",
    penalty: float | str = "auto",
    rng: Seed = None,
) -> Model:
    budget, batch_size = check_count("budget", budget), check_count("batch_size", batch_size)
    link, generator = as_link(link), np.random.default_rng(rng)
    check_penalty(penalty)
    sample = prepare(X, method, p, intercept, features, exclude, None, generator)
    assert sample.survey is not None
    purchase = Purchase(sample, np.empty(0), oracle, batch_size, link)
    batch = add_batch(sample, budget, generator)
    with purchase.safeguarded():
        purchase.buy(batch, lambda _: None)
        return fit(sample.survey.pool, purchase.sample, purchase.labels, link=link, penalty=penalty)
