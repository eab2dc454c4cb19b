"""Stored state: a labelling campaign in one SQLite file."""

from frugalfit.campaign.campaign import Campaign
from frugalfit.campaign.doubts import Doubt
from frugalfit.campaign.results.intake import Receipt
from frugalfit.campaign.running.runner import JobsFailing, RunResult
from frugalfit.campaign.status import Status
from frugalfit.campaign.totals import Total
from frugalfit.tables.habits import Habits

__all__ = ["Campaign", "Doubt", "Habits", "JobsFailing", "Receipt", "RunResult", "Status", "Total"]
