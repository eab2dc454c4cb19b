"""Losses and links.

A model predicts a row's label in two steps. The row's index is its product with the coefficients, and a link f turns
the index into the predicted mean. A loss then says how bad it is to have predicted that mean for the label.
"""

from typing import Any

from frugalfit.arguments import check_p
from frugalfit.errors import InputError
from frugalfit.losses.deviance import Deviance, LogisticLoss, PoissonLoss
from frugalfit.losses.links import NAMED_LINKS, Link, as_link
from frugalfit.losses.loss import Loss
from frugalfit.losses.power import PowerLoss, norm

__all__ = [
    "NAMED_LINKS", "NAMED_LOSSES", "Deviance", "Link", "Loss", "PowerLoss", "as_link", "as_loss", "link_for", "norm",
]  # fmt: skip


NAMED_LOSSES: dict[str, Loss] = {loss.name: loss for loss in (LogisticLoss(), PoissonLoss())}


def as_loss(loss: Any, p: Any, default: Loss | None = None) -> Loss:
    """Return the loss that the arguments `loss` and `p` ask for. If both are None, it is `default` or least squares."""
    if loss is None:
        return (default or PowerLoss()) if p is None else PowerLoss(check_p(p))
    if not isinstance(loss, str) or loss not in NAMED_LOSSES:
        raise InputError(f"Unknown loss {loss!r}. Use {' or '.join(map(repr, NAMED_LOSSES))}, or p for an l_p loss.")
    if p is not None:
        raise InputError(f"loss {loss!r} cannot go with p, which chooses another loss. Leave one of them out.")
    return NAMED_LOSSES[loss]


def link_for(loss: Loss, link: str | Link) -> Link:
    """Return the link to fit with. A loss that brings its own link cannot be combined with another."""
    chosen = as_link(link)
    if loss.link and not chosen.is_identity:
        raise InputError(f"loss {loss.name!r} has its own link, so it cannot go with link. Leave one of them out.")
    return loss.link or chosen
