"""Stored state: a labelling campaign in one SQLite file."""

from typing import TYPE_CHECKING

from frugalfit.lazy import lazy_names
from frugalfit.tables.habits import Habits

if TYPE_CHECKING:
    from frugalfit.campaign.campaign import Campaign
    from frugalfit.campaign.doubts import Doubt
    from frugalfit.campaign.results.intake import Receipt
    from frugalfit.campaign.running.runner import JobsFailing, RunResult
    from frugalfit.campaign.status import Status
    from frugalfit.campaign.totals import Total
    from frugalfit.campaign.validation import Validation

# Names load on first use, so that reading a campaign's records does not wait for the models.
_HOMES = {
    "Campaign": "campaign",
    "Doubt": "doubts",
    "JobsFailing": "running.runner",
    "Receipt": "results.intake",
    "RunResult": "running.runner",
    "Status": "status",
    "Total": "totals",
    "Validation": "validation",
}

__all__ = ["Campaign", "Doubt", "Habits", "JobsFailing", "Receipt", "RunResult", "Status", "Total", "Validation"]
__getattr__ = lazy_names(__name__, _HOMES)
