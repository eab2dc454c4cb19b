"""Labelling unattended."""

import logging
import os
import random
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import tracemalloc
from collections import namedtuple
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import psutil
import pytest
from helpers import command, run_program
from lab import POOL, TRUTH, counts, measure, results, stored_labels

import frugalfit as ff
from frugalfit.campaign import JobsFailing
from frugalfit.campaign.running.command import Command, JobFailed
from frugalfit.campaign.storage import database, ledger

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


def started(arguments, folder):
    # A test runner in the background may have been told to ignore Ctrl-C, which its children would inherit.
    heed = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    return subprocess.Popen(command(*arguments), cwd=folder, stderr=subprocess.PIPE, text=True, **heed)


def ended(process):
    """Its error output. A hang fails the test."""
    try:
        return process.communicate(timeout=60)[1]
    finally:
        process.kill()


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
    with started(arguments, tmp_path) as process:
        wait_until(lambda: log.read_text().count("\n") == 4)
        os.kill(process.pid, ending)
        assert "Traceback" not in process.communicate()[1]
    wait_until(lambda: not is_running(log.read_text().split()[-1]))
    assert counts(campaign) == (3, 5, 0)
    assert run_program(*arguments, cwd=tmp_path).returncode == 0
    assert log.read_text().count("\n") == 9
    assert all(row["y"] == row["a"] + len(row["site"]) for row in campaign.export().iter_rows(named=True))
    assert not list(tmp_path.glob(".*lock"))


def test_signals_and_kills_at_random_moments_cause_no_hang_and_lose_no_label(tmp_path):
    pool = pl.DataFrame(np.random.default_rng(0).normal(size=(3000, 2)), schema=["a", "b"])
    campaign = ff.Campaign.create(tmp_path / "c", pool, "y", seed=0)
    campaign.ask(3000)
    log, chance, jobs = tmp_path / "paid", random.Random(0), 2
    # Each job logs its row's number, and gives it as the label.
    job = ["sh", "-c", """IFS='"' read -r _ _ _ id _; echo "$id" >> paid; echo "$id" """]
    for ending in [signal.SIGINT, signal.SIGTERM, signal.SIGKILL] * 2:
        log.write_text("")
        before = set(campaign.export()["row"])
        with started(["run", "c", "--take-pending", "--budget", 3000, "--jobs", jobs, "--", *job], tmp_path) as process:
            wait_until(lambda: log.read_text().count("\n") > jobs)
            time.sleep(chance.uniform(0, 0.1))
            process.send_signal(ending)
            assert "Traceback" not in ended(process)
        assert process.returncode == (-ending if ending == signal.SIGKILL else 130)
        paid, stored = log.read_text().split(), dict(campaign.export()[["row", "y"]].rows())
        assert all(label == int(id_) for id_, label in stored.items())
        assert before < set(stored)
        assert before.isdisjoint(paid)
        assert len(set(paid) - set(stored)) <= jobs


def test_ctrl_c_at_any_statement_keeps_every_finished_label(campaign, monkeypatch):
    connect, statements, chance = sqlite3.connect, [], random.Random(0)

    def interrupting(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_trace_callback(lambda _: statements and statements.pop() and signal.raise_signal(signal.SIGINT))
        return db

    def job(row):
        if not paid:
            statements.extend([True] + [False] * chance.randrange(40))
        paid.append(row["mix"])
        return measure(row)

    campaign.ask(240)
    monkeypatch.setattr(sqlite3, "connect", interrupting)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for _ in range(20):
            paid = []
            with ThreadPoolExecutor(2) as executor, pytest.raises(KeyboardInterrupt):
                campaign.run(job, 240, executor=executor, jobs=2, take_pending=True)
            assert results(paid).items() <= stored_labels(campaign).items()
    finally:
        signal.signal(signal.SIGINT, usual)


def test_a_run_that_waits_for_a_lock_says_so_hears_ctrl_c_and_prints_its_label(campaign, tmp_path):
    job = ["sh", "-c", "touch started; until [ -e go ]; do sleep 0.02; done; echo 12.5"]
    with started(["run", campaign.path, "--budget", 3, "--", *job], tmp_path) as process:
        wait_until((tmp_path / "started").exists)
        with closing(sqlite3.connect(campaign.path)) as other:
            other.execute("BEGIN IMMEDIATE")
            (tmp_path / "go").touch()
            assert "Waiting for another command" in process.stderr.readline()
            process.send_signal(signal.SIGINT)
            assert "gave 12.5, which could not be stored" in ended(process)
    assert process.returncode == 130


def test_a_signal_that_reaches_the_job_first_does_not_fail_its_row(campaign, tmp_path):
    log = tmp_path / "started"
    log.touch()
    job = ["sh", "-c", "echo $$ >> started; exec sleep 60"]
    with started(["run", campaign.path, "--budget", 8, "--", *job], tmp_path) as process:
        wait_until(lambda: log.read_text().count("\n") == 1)
        os.kill(int(log.read_text()), signal.SIGTERM)
        wait_until(lambda: log.read_text().count("\n") == 2)
        process.terminate()
        ended(process)
    assert counts(campaign) == (0, 8, 0)


def test_a_timeout_ends_children_that_left_the_job_s_group_or_session(tmp_path):
    code = """if True:
        import subprocess, sys, time
        children = [subprocess.Popen(["sleep", "60"], **how) for how in ({"process_group": 0}, {"start_new_session": True})]
        open(sys.argv[1], "w").write(" ".join(str(child.pid) for child in children))
        time.sleep(60)"""
    with Command(python(code, tmp_path / "pids"), timeout=2) as program, pytest.raises(JobFailed, match="no answer"):
        program({})
    first, second = (tmp_path / "pids").read_text().split()
    wait_until(lambda: not is_running(first) and not is_running(second))


def test_a_forked_worker_does_not_keep_a_dead_run_s_claim(campaign):
    code = """if True:
        import os, sys, frugalfit as ff
        def job(row):
            if os.fork() == 0:
                sys.stdin.read()
            os._exit(0)
        ff.Campaign(sys.argv[1]).run(job, 1)"""
    with subprocess.Popen([sys.executable, "-c", code, campaign.path], stdin=subprocess.PIPE) as process:
        process.wait()
        assert campaign.run(measure, 1).labelled == 1


def test_the_rows_read_grow_with_the_jobs_and_not_with_their_square(campaign, monkeypatch):
    read, row = [], ledger.Row
    monkeypatch.setattr(ledger, "Row", lambda *fields: read.append(1) or row(*fields))
    assert campaign.run(measure, 100).labelled == 100
    assert 100 <= len(read) <= 8 * 100


@pytest.mark.parametrize("level", [logging.WARNING, logging.INFO])
def test_a_wrong_link_costs_the_same_at_any_log_level(campaign, caplog, level):
    campaign.configure(link="sigmoid")
    with caplog.at_level(level, "frugalfit"), pytest.raises(ff.InputError, match="spans 0 to 1"):
        campaign.run(lambda row: 50 + measure(row), 100)
    assert counts(campaign) == (30, 10, 0)


def test_a_full_disk_stops_a_run_with_one_message_and_the_label(campaign, cli, monkeypatch, caplog):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("tempfile.TemporaryFile", full)
        assert "No space left" in cli("run", campaign.path, "--budget", 3, "--", "echo", 1).err
    monkeypatch.setattr(ledger.Journal, "record", full)
    assert cli("run", campaign.path, "--budget", 3, "--", "echo", 4.5).code == 1
    assert "gave 4.5, which could not be stored" in caplog.text
    assert counts(campaign) == (0, 3, 0)


def test_yes_and_no_need_the_logistic_loss_and_a_7_stops_the_run(campaign, cli):
    assert "--loss logistic" in cli("run", campaign.path, "--budget", 4, "--", "echo", "Yes").err
    campaign.configure(loss="logistic")
    assert cli("run", campaign.path, "--budget", 4, "--", "echo", "Yes").code == 0
    answers = iter(["FALSE", True, 0, 7])
    with pytest.raises(JobsFailing, match=r"gave 7\.0, but the logistic loss takes 0 or 1"):
        campaign.run(lambda _: next(answers), 20)
    assert list(stored_labels(campaign).values()) == [1, 1, 1, 1, 0, 1, 0]
    assert campaign.history()["note"].str.contains("gave 7.0").sum() == 1
    assert counts(campaign) == (7, 13, 0)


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
        ("print(1); print('done')", "'done', is not a finite number"),
        ("print('nan')", "not a finite number"),
        ("print('x' + '0' * 99999)", "not a finite number"),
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


def test_the_program_is_the_one_that_the_path_gives(monkeypatch):
    monkeypatch.setattr("shutil.which", {"the-environments-python": sys.executable}.get)
    with Command(["the-environments-python", "-c", "print(7)"]) as program:
        assert program({}) == [7]


def test_a_job_is_tried_again_before_it_fails(campaign):
    calls = []

    def flaky(row):
        calls.append(row["mix"])
        if row["mix"] == calls[0]:
            return float("nan")
        if calls.count(row["mix"]) < 3:
            raise OSError("busy")
        return measure(row)

    result = campaign.run(flaky, 8, retries=2, jobs=2)
    assert (result.labelled, result.failed, len(calls)) == (7, 1, 24)
    assert (counts(campaign), len(campaign.history())) == ((7, 0, 1), 8)
    with pytest.raises(ff.InputError, match="retries"):
        campaign.run(flaky, 9, retries=-1)


def test_each_label_takes_one_commit_and_is_stored_before_the_next_job(campaign, monkeypatch):
    campaign.ask(30)
    writes, stored, transaction = [], [], database.Database.transaction
    monkeypatch.setattr(
        database.Database, "transaction", lambda self, write: writes.append(write) or transaction(self, write=write)
    )
    campaign.run(lambda row: stored.append(len(campaign.export())) or measure(row), 30, take_pending=True)
    assert stored == list(range(30))
    assert sum(writes) == 31


@pytest.mark.skipif(os.name != "posix", reason="needs sh")
@pytest.mark.parametrize("redirect", ["", ">/dev/null 2>&1"])
def test_a_finished_jobs_children_end_with_it(redirect):
    with Command(["sh", "-c", f"sleep 60 {redirect} & echo $!"]) as program:
        child = int(program({})[0])
        wait_until(lambda: not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE)


@pytest.mark.skipif(os.name != "posix", reason="needs sh")
def test_a_label_that_a_child_is_still_passing_on_is_kept():
    with Command(["sh", "-c", "(sleep 1.5; echo 7) & echo working"]) as program:
        assert program({}) == [7]


@pytest.mark.parametrize(
    "answer",
    [
        pd.Series({"z": 2, "y": 1}),
        pd.Series([1, 2]),
        pd.DataFrame({"z": [2], "y": [1]}),
        pl.DataFrame({"z": [2], "y": [1]}),
        namedtuple("Answer", "z y")(2, 1),
        namedtuple("Answer", "first second")(1, 2),
    ],
)
def test_an_answer_that_names_its_targets_is_read_by_name(tmp_path, answer):
    campaign = ff.Campaign.create(tmp_path / "c", POOL, ["y", "z"], id="mix", seed=0)
    campaign.run(lambda _: answer, 1)
    assert campaign.export()[["y", "z"]].rows() == [(1, 2)]


def test_a_frame_that_lacks_a_target_fails_its_row(tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c", POOL, ["y", "z"], id="mix", seed=0)
    assert campaign.run(lambda _: pl.DataFrame({"z": [2], "seconds": [1]}), 1).failed == 1
