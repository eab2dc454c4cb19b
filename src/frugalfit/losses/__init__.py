"""Losses and links."""

from frugalfit.losses.links import NAMED_LINKS, Link, as_link

__all__ = ["NAMED_LINKS", "Link", "as_link"]
