"""Losses and links.

A model predicts a row's label in two steps. The row's index is its product with the coefficients, and a link f turns
the index into the predicted mean. A loss then says how bad it is to have predicted that mean for the label.
"""

from frugalfit.losses.choice import NAMED_LOSSES, as_loss, link_for
from frugalfit.losses.deviance import Deviance
from frugalfit.losses.links import NAMED_LINKS, Link, as_link
from frugalfit.losses.loss import Loss
from frugalfit.losses.power import PowerLoss, norm

__all__ = [
    "NAMED_LINKS", "NAMED_LOSSES", "Deviance", "Link", "Loss", "PowerLoss", "as_link", "as_loss", "link_for", "norm",
]  # fmt: skip
