"""Made-up pools with many columns, to try the methods on. Each function returns the rows and all their labels."""

import numpy as np

from frugalfit.arrays import Floats, Seed


def spectra(n: int = 200, channels: int = 200, *, scatter: float = 0.1, rng: Seed = 0) -> tuple[Floats, Floats]:
    """Absorbance of mixtures of five substances with overlapping bands. The label is the percentage of the first.

    `scatter` is the relative spread of the path length, and of a sloping baseline, from sample to sample.
    """
    generator, along = np.random.default_rng(rng), np.linspace(0, 1, channels)
    centres, widths, heights = generator.uniform([0, 0.03, 0.2], [1, 0.12, 1], (4, 5, 3)).T[..., None]
    pure = np.sum(heights * np.exp(-(((along - centres) / widths) ** 2)), axis=1)
    shares = generator.dirichlet(np.full(5, 3.0), n)
    path, offset, slope = scatter * generator.standard_normal((3, n, 1))
    X = np.exp(path) * (shares @ pure) + offset + slope * along + 1e-3 * generator.standard_normal((n, channels))
    return X, 100 * shares[:, 0] + 0.2 * generator.standard_normal(n)


def embeddings(n: int = 3000, size: int = 256, *, rng: Seed = 0) -> tuple[Floats, Floats]:
    """Make unit vectors like a language model's, by passing inputs from 20 topics through a random network.

    The label is a noisy, saturating function of a linear trend in those inputs.
    """
    generator = np.random.default_rng(rng)
    topics = generator.standard_normal((20, 24))[generator.integers(20, size=n)]
    inputs = (topics + generator.standard_normal((n, 24))) / np.arange(1, 25) ** 0.4
    hidden = np.maximum(inputs @ generator.standard_normal((24, 4 * size)), 0)
    X = (hidden - hidden.mean(axis=0)) @ generator.standard_normal((4 * size, size))
    trend = inputs @ generator.standard_normal(24)
    y = np.tanh(trend / trend.std()) + 0.4 * generator.standard_normal(n)
    return (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32), y


def fingerprints(n: int = 3000, bits: int = 512, *, rng: Seed = 0) -> tuple[Floats, Floats]:
    """Make molecular fingerprints, whose bits are set by one of 40 scaffolds and three of 60 side groups.

    The scaffold and each side group add to the label, and the side groups count for more on some scaffolds.
    """
    generator = np.random.default_rng(rng)
    scaffolds, groups = generator.integers(40, size=n), generator.integers(60, size=(n, 3))
    X = (generator.random((40, bits)) < 15 / bits)[scaffolds]
    X |= (generator.random((60, bits)) < 5 / bits)[groups].any(axis=1) | (generator.random((n, bits)) < 2 / bits)
    base, strength = generator.standard_normal(40)[scaffolds], generator.normal(0.5, 0.2, 40)[scaffolds]
    y = base + strength * generator.standard_normal(60)[groups].sum(axis=1) + 0.3 * generator.standard_normal(n)
    return X.astype(np.float32), y
