"""Losses, which give a value, a gradient and a curvature for each row; and links."""

from frugalfit.losses.choice import NAMED_LOSSES, as_loss, link_for
from frugalfit.losses.deviance import Deviance
from frugalfit.losses.links import NAMED_LINKS, Link, as_link
from frugalfit.losses.loss import Loss
from frugalfit.losses.power import PowerLoss, norm

__all__ = [
    "NAMED_LINKS", "NAMED_LOSSES", "Deviance", "Link", "Loss", "PowerLoss", "as_link", "as_loss", "link_for", "norm",
]  # fmt: skip
