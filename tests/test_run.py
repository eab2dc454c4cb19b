"""Labelling unattended."""

import os
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest
from helpers import command, run_program
from lab import POOL, TRUTH, counts, measure, results, stored_labels

import frugalfit as ff
from frugalfit.campaign import JobsFailing
from frugalfit.campaign.running.command import Command, JobFailed

SIMULATOR = """
import json, os, sys, time
row = json.load(sys.stdin)
with open("started", "a") as log:
    print(row["mix"], os.getpid(), file=log)
if len(open("started").readlines()) == int(sys.argv[1]):
    time.sleep(60)
print("working...")
print(row["a"] + len(row["site"]))
"""


def python(code, *arguments):
    return [sys.executable, "-SI", "-c", code, *map(str, arguments)]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return state[:1] not in ("", "Z")


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_ends_its_jobs_and_pays_again_only_for_them(campaign, tmp_path, ending):
    log, arguments = tmp_path / "started", ["run", campaign.path, "--budget", 8, "--", *python(SIMULATOR, 4)]
    log.touch()
    # A test runner in the background may have been told to ignore Ctrl-C, which its children would inherit.
    heed = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command(*arguments), cwd=tmp_path, stderr=subprocess.PIPE, text=True, **heed) as process:
        wait_until(lambda: log.read_text().count("\n") == 4)
        os.kill(process.pid, ending)
        assert "Traceback" not in process.communicate()[1]
    wait_until(lambda: not is_running(log.read_text().split()[-1]))
    assert counts(campaign) == (3, 5, 0)
    assert run_program(*arguments, cwd=tmp_path).returncode == 0
    assert log.read_text().count("\n") == 9
    assert all(row["y"] == row["a"] + len(row["site"]) for row in campaign.export().iter_rows(named=True))
    assert not list(tmp_path.glob(".*lock"))


def test_two_runs_share_the_budget_and_leave_a_lab_s_rows_alone(campaign):
    at_the_lab, calls = set(campaign.ask(5)["mix"]), []

    def slow(row):
        calls.append(row["mix"])
        time.sleep(0.02)
        return measure(row)

    with ThreadPoolExecutor() as both:
        finished = list(both.map(lambda _: ff.Campaign(campaign.path).run(slow, 35, jobs=2), range(2)))
    assert len(calls) == len(set(calls) - at_the_lab) == sum(result.labelled for result in finished) == 30
    campaign.run(slow, 35, take_pending=True)
    assert stored_labels(campaign) == results(calls)
    assert counts(campaign) == (35, 0, 0)


def test_keeps_the_given_number_of_jobs_going(campaign):
    together = threading.Barrier(4, timeout=30)
    assert campaign.run(lambda row: together.wait() + measure(row), 12, jobs=4).labelled == 12


def test_stops_at_epsilon_with_any_executor(campaign):
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        result = campaign.run(measure, epsilon=0.15, executor=executor, jobs=2)
    assert (result.stop_reason, campaign.status().pending) == ("epsilon reached", 0)
    assert campaign.model().excess_bound() <= 0.15
    assert result.labelled < 100


def test_scattered_failures_are_kept_with_their_output_and_can_be_retried(campaign, cli):
    code = "import json, sys; row = json.load(sys.stdin); sys.exit('no mesh') if int(row['mix']) % 4 == 0 else print(row['a'])"
    assert cli("run", campaign.path, "--budget", 20, "--jobs", 2, "--", *python(code)).code == 0
    failures = campaign.status().failures
    assert failures
    assert all(int(id_) % 4 == 0 for id_ in failures)
    assert "no mesh" in cli("status", campaign.path).out
    assert campaign.run(measure, 20, retry_failed=True).labelled == len(failures)
    assert counts(campaign) == (20, 0, 0)


@pytest.mark.parametrize(
    ("program", "said"), [(["no-such-program"], "Cannot start"), (python("1 / 0"), "ZeroDivision")]
)
@pytest.mark.parametrize("budget", [3, 20])
def test_a_typo_burns_no_budget(campaign, cli, program, said, budget):
    done = cli("run", campaign.path, "--budget", budget, "--jobs", 2, "--", *program)
    assert done.code == 1
    assert said in done.err
    assert "frugalfit fail" in done.err
    assert counts(campaign) == (0, budget, 0)


def test_an_outage_leaves_its_rows_pending(campaign):
    calls = iter(range(99))
    with pytest.raises(JobsFailing, match="5 jobs in a row") as caught:
        campaign.run(lambda row: measure(row) if next(calls) < 7 else None, 30)
    assert (len(caught.value.ids), counts(campaign)) == (5, (7, 23, 0))


def test_a_label_told_while_its_job_runs_stands(campaign):
    campaign.run(lambda row: campaign.tell({row["mix"]: 1}) and 2, 1)
    assert list(stored_labels(campaign).values()) == [1]
    assert 2 in campaign.history()["value"].to_list()


def test_several_targets_come_as_a_dict(tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c", POOL, ["y", "z"], id="mix")
    campaign.run(lambda row: {"z": float("nan"), "y": TRUTH[row["mix"]]}, 6)
    assert campaign.export()["z"].to_list() == ["failed"] * 6
    assert counts(campaign) == (6, 0, 0)


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        ("print(1); raise SystemExit(3)", "exit status 3"),
        ("print(1); print('done')", "'done', is no finite number"),
        ("print('nan')", "no finite number"),
        ("print('x' + '0' * 99999)", "no finite number"),
        ("import time; print(1, flush=True); time.sleep(60)", "no answer within 1 s"),
    ],
)
def test_what_counts_as_a_failed_job(code, problem):
    with (
        Command(python(code), timeout=1 if "sleep" in code else None) as program,
        pytest.raises(JobFailed, match=problem),
    ):
        program({})


def test_a_row_s_text_stays_data_and_a_flood_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "import json, sys; [print('x' * 10**6, file=f) for f in [sys.stdout, sys.stderr] * 30]; "
    code += "print(len(json.load(sys.stdin)['t'] + sys.argv[1]))"
    tracemalloc.start()
    with Command(python(code, "$(touch a)")) as program:
        answer, peak = program({"t": "; touch b"}), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert answer == [19]
    assert peak < 10**6
    assert not list(Path().iterdir())
