"""The command that labels rows by running a program."""

import logging
import signal
from typing import Annotated

from typer import Argument, Exit, Option

from frugalfit.cli import options as opt
from frugalfit.cli.output import next_step, say
from frugalfit.errors import InputError
from frugalfit.wording import command_line, counted


def run(
    campaign: opt.CampaignFile,
    command: Annotated[
        list[str], Argument(metavar="-- COMMAND...", help="Reads a row as JSON, and prints its label last.")
    ],
    budget: Annotated[
        float | None,
        Option(metavar="N", help="The campaign's total: labelled, failed and pending. With prices, money."),
    ] = None,
    epsilon: Annotated[
        float | None, Option(metavar="E", help="Stop within this of the all-label loss: 0.1 is 10%.")
    ] = None,
    error: opt.ErrorGoals = None,
    margin: opt.Margin = None,
    round_size: Annotated[int | None, Option(metavar="N", help="The labels between two looks at the model.")] = None,
    confidence: opt.Confidence = 0.9,
    jobs: Annotated[int, Option(metavar="J", help="How many to run at once.")] = 1,
    timeout: Annotated[float | None, Option(metavar="SECONDS", help="A job that takes longer has failed.")] = None,
    retries: Annotated[int, Option(metavar="N", help="Try a job up to N more times before its row has failed.")] = 0,
    retry_failed: Annotated[bool, Option("--retry-failed", help="Try the failed rows again.")] = False,
    take_pending: Annotated[bool, Option("--take-pending", help="Also run the rows that ask ordered.")] = False,
) -> None:
    """Label rows by running a program on each, until the budget or the target is reached."""
    from frugalfit.campaign import JobsFailing
    from frugalfit.campaign.running.command import Command

    if timeout is not None and not timeout > 0:
        raise InputError(f"--timeout must be a positive number of seconds, not {timeout:g}.")
    opened = opt.open_campaign(campaign)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("frugalfit").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Command(command, timeout) as program:
            result = opened.run(
                program,
                budget,
                epsilon=epsilon,
                error=opt.error_goal(error),
                margin=margin,
                round_size=round_size,
                confidence=confidence,
                jobs=jobs,
                retries=retries,
                retry_failed=retry_failed,
                take_pending=take_pending,
            )
    except JobsFailing as failure:
        say(f"Error: {failure}", "Those rows stay pending. Mend the cause, and run the same command again.")
        if failure.ids:
            say(f"If they truly cannot be labelled: {command_line('fail', campaign, '--', *failure.ids)}")
        raise Exit(1) from None
    except KeyboardInterrupt:
        say("Stopped. Every finished label is kept, and the rest stay pending. Run the same command to carry on.")
        raise Exit(130) from None
    status = opened.status(confidence=confidence, margin=margin)
    say(f"Stopped: {result.stop_reason}. This run added {counted(result.labelled, 'label')}; {result.failed:,} failed.")
    say(*status.answer.lines, status.headline)
    for name, target in status.targets.items():
        say(f"{name}: {target.accuracy}", *([target.closeness] if epsilon else []))
    next_step("report", campaign, *opt.goal_words(error, epsilon, margin), "--out", "report.html")
