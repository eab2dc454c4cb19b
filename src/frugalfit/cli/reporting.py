"""Commands that say where a campaign stands: status and report."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from frugalfit.cli import options as opt
from frugalfit.cli.output import next_step, say, show, show_table
from frugalfit.wording import figure, percent

if TYPE_CHECKING:
    from frugalfit.campaign import Status
    from frugalfit.fitting.summary import Summary


def status(
    campaign: opt.CampaignFile, epsilon: opt.Aim = 0.1, confidence: opt.Confidence = 0.9, as_json: opt.Json = False
) -> None:
    """Say how many labels are in, how good the model is, and whether to go on."""
    found = opt.open_campaign(campaign).status(epsilon, confidence)
    if as_json:
        print(json.dumps(found.to_record(), indent=2, allow_nan=False))
    else:
        show(found.headline)
        if found.no_model:
            show(f"There is no model yet: {found.no_model}")
        for name, summary in found.targets.items():
            _show_target(name, summary)
        for id_, note in [(id_, note) for id_, note in found.failures.items() if note][-3:]:
            show(f"The job for ID {id_} failed: {note[-400:]}")
    advise(campaign, found)


def _show_target(name: str, summary: "Summary") -> None:
    show("", f"{name}:", *filter(None, [summary.warning, summary.closeness, summary.advice]))
    rows = [["(intercept)", figure(summary.intercept), "", ""]]
    rows += [[name, *map(figure, [summary.coef[j], *summary.intervals[j]])] for j, name in enumerate(summary.names)]
    show_table(["feature", "coefficient", f"{percent(summary.confidence)} interval: from", "to"], rows)


def advise(campaign: Path, found: "Status", *, reported: bool = False) -> None:
    if found.pending and found.more_labels != 0:
        next_step("tell", campaign, "RESULTS.csv")
    elif found.rows_left and (found.more_labels or not found.targets):
        next_step("ask", campaign, "-n", min(found.more_labels or 30, max(found.labelled, 30), found.rows_left))
    elif reported:
        next_step("predict", campaign, "--out", "predictions.csv")
    else:
        next_step("report", campaign, "--out", "report.html")


def report(
    campaign: opt.CampaignFile,
    out: Annotated[Path, Option(metavar="FILE", help="The page to write. Only an earlier report is replaced.")],
    epsilon: opt.Aim = 0.1,
    confidence: opt.Confidence = 0.9,
) -> None:
    """Write one self-contained web page on the labels, the model and whether to stop."""
    from frugalfit.report import write_report

    status = write_report(opt.open_campaign(campaign), out, epsilon=epsilon, confidence=confidence)
    say(f"Wrote {out}. Open it in a browser.")
    advise(campaign, status, reported=True)
