"""One self-contained web page on a campaign."""

from frugalfit.report.page import write_report

__all__ = ["write_report"]
