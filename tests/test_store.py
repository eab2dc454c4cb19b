"""No label is lost or doubled: under kills, a full disk, several commands at once, and any sequence of commands."""

import json
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from helpers import command
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule
from lab import POOL, TRUTH, counts, parse, results, stored_labels

import frugalfit as ff

FIXTURES = Path(__file__).parent / "fixtures"

ROUNDS = """
import sys, frugalfit as ff
campaign = ff.Campaign(sys.argv[1])
while True:
    ids = campaign.pending()["mix"].to_list() or campaign.ask(3)["mix"].to_list()
    print("asked", *ids, flush=True)
    campaign.tell({id_: int(id_) for id_ in ids})
    print("told", *ids, flush=True)
"""


def test_a_kill_at_any_moment_loses_nothing_that_was_acknowledged(campaign):
    chance, seen = random.Random(0), {"asked": set(), "told": set()}
    for lines_first in (1, 2, 3, 4, 1, 2):
        with subprocess.Popen(
            [sys.executable, "-c", ROUNDS, campaign.path], stdout=subprocess.PIPE, text=True
        ) as process:
            first = "".join(process.stdout.readline() for _ in range(lines_first))
            time.sleep(chance.uniform(0, 0.06))
            process.kill()
            lines = (first + process.stdout.read()).split("\n")[:-1]
        for word, *ids in map(str.split, lines):
            seen[word].update(ids)
        labels, pending = stored_labels(campaign), set(campaign.pending()["mix"])
        assert all(labels[id_] == int(id_) for id_ in seen["told"] | set(labels))
        assert seen["asked"] <= set(labels) | pending
        assert len(labels) % 3 == len(pending) % 3 == 0
    assert seen["told"]


def test_a_full_disk_leaves_the_state_as_it_was(campaign, monkeypatch):
    ids, connect = campaign.ask(200)["mix"], sqlite3.connect

    def cramped(*arguments, **options):
        db = connect(*arguments, **options)
        db.execute(f"PRAGMA max_page_count = {db.execute('PRAGMA page_count').fetchone()[0]}")
        return db

    monkeypatch.setattr(sqlite3, "connect", cramped)
    with pytest.raises(OSError, match=r"full.*Nothing was changed"):
        campaign.tell(results(ids))
    assert counts(campaign) == (0, 200, 0)


def test_orders_placed_at_once_share_no_row(campaign):
    asks = [
        subprocess.Popen(command("ask", campaign.path, "-n", 10), stdout=subprocess.PIPE, text=True) for _ in range(4)
    ]
    assert len({id_ for ask in asks for id_ in parse(ask.communicate()[0])["mix"]}) == 40


class AgainstASimpleModel(RuleBasedStateMachine):
    """The model: each row's result, and the sets of pending, ever-asked and barred rows."""

    ids = st.sampled_from(list(TRUTH)[:12])

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.campaign = ff.Campaign.create(Path(self.folder.name) / "c", POOL[:12], "y", id="mix", seed=0)
        self.results, self.told, self.pending, self.asked, self.barred = {}, set(), set(), set(), set()

    def teardown(self):
        self.folder.cleanup()

    @rule(count=st.integers(1, 6))
    def ask(self, count):
        if free := set(list(TRUTH)[:12]) - set(self.results) - self.pending - self.barred:
            new = set(self.campaign.ask(count)["mix"])
            assert new <= free
            assert len(new) == min(count, len(free))
            self.pending |= new
            self.asked |= new

    @rule(
        sheet=st.dictionaries(ids, st.sampled_from([1, 2, "failed", None]), min_size=1, max_size=3),
        old=st.booleans(),
        correct=st.booleans(),
    )
    def tell(self, sheet, old, correct):
        news = {id_: value for id_, value in sheet.items() if value and (correct or (id_, value) not in self.told)}
        changes = any(self.results.get(id_, "failed") not in ("failed", value) for id_, value in news.items())
        if (changes and not correct) or (set(news) - self.asked and not old):
            with pytest.raises(ff.InputError):
                self.campaign.tell(sheet, old=old, correct=correct)
            return
        self.campaign.tell(sheet, old=old, correct=correct)
        self.results |= news
        self.told |= set(news.items())
        self.asked |= set(news)
        self.pending -= set(news)

    @rule()
    def cancel(self):
        assert self.campaign.cancel() == len(self.pending)
        self.pending = set()

    @rule(id_=ids)
    def bar(self, id_):
        self.campaign.bar([id_])
        self.barred.add(id_)
        self.pending.discard(id_)

    @invariant()
    def agrees(self):
        assert stored_labels(self.campaign) == self.results
        assert set(self.campaign.pending()["mix"]) == self.pending
        assert counts(self.campaign)[2] == list(self.results.values()).count("failed")


TestAgainstASimpleModel = AgainstASimpleModel.TestCase
TestAgainstASimpleModel.settings = settings(max_examples=20, stateful_step_count=15)


def test_a_campaign_of_schema_1_opens_whole_and_goes_on(tmp_path):
    campaign = ff.Campaign(shutil.copy(FIXTURES / "campaign-1.frugal", tmp_path))
    assert campaign.export().write_csv() == (FIXTURES / "campaign-1.csv").read_text(encoding="utf-8")
    assert counts(campaign) == (26, 3, 1)
    assert len(campaign.history()) == 28
    assert set(campaign.ask(5)["mix"]).isdisjoint(stored_labels(campaign))


def test_a_campaign_of_schema_2_opens_whole_and_goes_on(tmp_path):
    campaign = ff.Campaign(shutil.copy(FIXTURES / "campaign-2.frugal", tmp_path))
    assert campaign.export().write_csv() == (FIXTURES / "campaign-2.csv").read_text(encoding="utf-8")
    status, settings = campaign.status().to_record(), campaign.settings
    assert [status[key] for key in ("labelled", "pending", "failed", "barred", "pool")] == [25, 1, 1, 1, 120]
    assert (status["spent"], status["repeat_noise"], len(campaign.history())) == (59, pytest.approx(0.5**1.5), 30)
    assert (settings.model, settings.show, settings.na) == ("flexible", ["note"], ["-999"])
    assert set(campaign.ask(spend=15)["mix"]).isdisjoint(stored_labels(campaign))


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copy(FIXTURES / "campaign-1.frugal", tmp_path))


def layout(path):
    with closing(sqlite3.connect(path)) as db:
        names = [name for (name,) in db.execute("SELECT name FROM sqlite_master")]
        columns = {name: db.execute(f"PRAGMA table_info({name})").fetchall() for name in names}
        return columns, set(db.execute("SELECT name FROM settings")), db.execute("PRAGMA user_version").fetchone()


def test_the_first_write_migrates_to_what_a_new_campaign_has(old, campaign):
    before, opened = old.read_bytes(), ff.Campaign(old)
    with pytest.raises(ff.InputError):
        opened.tell({"no such ID": 1})
    history = opened.history()
    assert old.read_bytes() == before
    opened.ask(1)
    assert layout(old) == layout(campaign.path)
    assert opened.history().equals(history)
    assert (opened.settings.model, campaign.settings.model) == ("linear", "flexible")


def test_a_read_only_campaign_of_schema_1_can_be_read(old, monkeypatch):
    connect = sqlite3.connect

    # File permissions would not bind a test run as root.
    def read_only(path, **options):
        return connect(path if path == ":memory:" else f"{path.as_uri()}?mode=ro", uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    campaign = ff.Campaign(old)
    assert counts(campaign) == (26, 3, 1)
    assert len(campaign.predict()) == campaign.settings.size
    with pytest.raises(OSError, match="readonly"):
        campaign.ask(1)


KILLED_MIGRATION = """
import os, sqlite3, sys, frugalfit as ff
campaign, connect = ff.Campaign(sys.argv[1]), sqlite3.connect
def doomed(*arguments, **options):
    db = connect(*arguments, **options)
    db.execute("PRAGMA cache_size = 1")  # so that changed pages reach the file
    db.set_trace_callback(lambda statement: statement.startswith("PRAGMA user_version =") and os._exit(9))
    return db
sqlite3.connect = doomed
campaign.ask(1)
"""


def test_a_kill_in_the_middle_of_a_migration_loses_nothing(old):
    before = layout(old)
    assert subprocess.run([sys.executable, "-c", KILLED_MIGRATION, old]).returncode == 9
    campaign = ff.Campaign(old)
    assert layout(old) == before
    campaign.bar([])
    assert campaign.export().write_csv() == (FIXTURES / "campaign-1.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("lost", [1, 60, 4096, 5000])
def test_a_file_that_has_lost_its_end_is_refused(campaign, lost):
    campaign.tell(results(campaign.ask(200)["mix"]))
    campaign.path.write_bytes(campaign.path.read_bytes()[:-lost])
    with pytest.raises(ff.InputError, match="is damaged"):
        campaign.export()


def test_a_broken_cache_is_made_again_and_broken_rows_are_named(campaign):
    with closing(sqlite3.connect(campaign.path, isolation_level=None)) as db:
        db.execute("UPDATE cache SET content = substr(content, 1, 500)")
        assert len(campaign.ask(3)) == 3
        db.execute("UPDATE rows SET cells = substr(cells, 1, 9)")
    with pytest.raises(ff.InputError, match="is damaged"):
        campaign.pending()


def test_any_character_may_be_in_the_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(ff.Campaign.create("file:a?b#%20.frugal", POOL, "y", id="mix").ask(3)) == 3
    assert [path.name for path in tmp_path.iterdir()] == ["file:a?b#%20.frugal"]


def test_a_model_and_a_sample_of_format_1_open_whole():
    model, sample = ff.Model.load(FIXTURES / "model-1.json"), ff.Sample.load(FIXTURES / "sample-1.json")
    expected = json.loads((FIXTURES / "model-1-expected.json").read_text())
    assert sample.indices.tolist() == model.sample.indices.tolist() == expected["indices"]
    np.testing.assert_allclose(model.predict(POOL[:5]), expected["predictions"])
    assert model.excess_bound() == pytest.approx(expected["bound"])
    np.testing.assert_allclose(
        ff.fit(POOL.drop("mix"), sample, model.labels).predict(POOL[:5]), expected["predictions"], atol=0.5
    )


def test_a_campaign_of_schema_3_opens_whole_and_keeps_its_goal(tmp_path):
    campaign = ff.Campaign(shutil.copy(FIXTURES / "campaign-3.frugal", tmp_path))
    assert campaign.export().write_csv() == (FIXTURES / "campaign-3.csv").read_text(encoding="utf-8")
    status = campaign.status().to_record()
    assert (status["labelled"], status["pending"]) == (20, 2)
    assert 5 < status["best"]["value"] < 8


def test_a_campaign_of_schema_4_opens_whole_and_goes_on_within_its_ranges(tmp_path):
    campaign = ff.Campaign(shutil.copy(FIXTURES / "campaign-4.frugal", tmp_path))
    assert campaign.export().write_csv() == (FIXTURES / "campaign-4.csv").read_text(encoding="utf-8")
    status = campaign.status().to_record()
    assert (status["labelled"], status["pending"]) == (20, 2)
    assert len(status["front"]) > 1
    order = campaign.ask(3)
    assert order["price"].to_list() == pytest.approx((2 * order["a"] + order["b"]).to_list())
