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
    command: Annotated[list[str], Argument(metavar="-- COMMAND...", help="Your program, with its arguments.")],
    budget: Annotated[
        float | None,
        Option(
            metavar="N",
            help="Stop when the campaign has N rows in all, counting those that were labelled, failed or pending before "
            "this run. With prices, N is money.",
        ),
    ] = None,
    epsilon: opt.TrendGoal = None,
    error: opt.ErrorGoals = None,
    margin: opt.Margin = None,
    round_size: Annotated[
        int | None, Option(metavar="N", help="How many rows to run before the model is refitted and chooses more.")
    ] = None,
    confidence: opt.Confidence = 0.9,
    jobs: Annotated[int, Option(metavar="J", help="How many copies of the program to run at once.")] = 1,
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="End a job that takes longer than this, and count it as failed.")
    ] = None,
    retries: Annotated[
        int, Option(metavar="N", help="Try a failed job up to N more times before its row is marked as failed.")
    ] = 0,
    retry_failed: Annotated[bool, Option("--retry-failed", help="Also run the rows that failed earlier.")] = False,
    take_pending: Annotated[bool, Option("--take-pending", help="Also run the rows that ask ordered.")] = False,
) -> None:
    """Label rows unattended, by running your program on each.

    The program gets one row as JSON on its standard input, and prints the result on its last line: a number, a limit
    such as <0.5, a percentage such as 45%, or a sum such as $1,200. The decimal mark is a point. For several targets,
    print their results with spaces between them, or as a JSON object.

    Each result is stored as soon as it arrives. If the run is interrupted, the same command carries on.
    """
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
    next_step("report", campaign, *opt.stopping_words(error, epsilon, margin, confidence), "--out", "report.html")
