"""Li and Tai's motive: a new head on a frozen network, from few labels. python frozen_network.py [BUDGET]

A network learns to read scikit-learn's digits. Its hidden layer then serves as the features for another target,
how much of a digit's ink lies in its top half, which stands in for a costly rating. The head's link is
a sigmoid, and then one that is learned from the same number of labels.
"""

import sys
import warnings

import numpy as np
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

import frugalfit as ff

budget = int(sys.argv[1]) if len(sys.argv) > 1 else 150
pixels, digits = load_digits(return_X_y=True)
with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
    network = MLPClassifier([24], max_iter=80, random_state=0).fit(pixels / 16, digits)
hidden = np.maximum(pixels / 16 @ network.coefs_[0] + network.intercepts_[0], 0)
rating = pixels[:, :32].sum(axis=1) / pixels.sum(axis=1)


def loss(labels, method, link="sigmoid", seed=0):
    head = ff.learn(hidden, rating.__getitem__, labels, method=method, link=link, rng=seed)
    return np.sum((head.predict(hidden) - rating) ** 2)


best = loss(len(rating), "uniform")
for method, link in (("auto", "sigmoid"), ("two-stage", "sigmoid"), ("uniform", "sigmoid"), ("auto", "auto")):
    excess = np.median([loss(budget, method, link, seed) / best - 1 for seed in range(3)])
    head = "a learned link" if link == "auto" else "a sigmoid"
    print(f"{method}: {excess:+.1%} on the all-label sigmoid's loss, with {head} and {budget} of {len(rating)} labels")
