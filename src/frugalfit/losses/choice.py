"""The table of named losses, and the reading of the user's `loss`, `p` and `link` arguments."""

from typing import Any

from frugalfit.arguments import check_p
from frugalfit.errors import InputError
from frugalfit.losses.deviance import LogisticLoss, PoissonLoss
from frugalfit.losses.links import Link, as_link
from frugalfit.losses.loss import Loss
from frugalfit.losses.power import PowerLoss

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
