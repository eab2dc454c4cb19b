"""Stored state: a labelling campaign in one SQLite file."""

from frugalfit.campaign.campaign import Campaign
from frugalfit.campaign.runner import JobsFailing, RunResult
from frugalfit.campaign.status import Status
from frugalfit.campaign.telling import Receipt
from frugalfit.tables.habits import Habits

__all__ = ["Campaign", "Habits", "JobsFailing", "Receipt", "RunResult", "Status"]
