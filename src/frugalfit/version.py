"""The release's number, apart from the package's root so that any part may import it."""

__version__ = "0.4.0"
