import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from lab import POOL, TRUTH, results
from matplotlib.figure import Figure

import frugalfit as ff
from frugalfit.report import write_report

NASTY = "<b>a</b> $x^$"
BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def page_of(campaign):
    write_report(campaign, path := campaign.path.with_name("report.html"))
    return path.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    pool = POOL.rename({"a": NASTY}).with_columns(mix="<i>$^$" + pl.col("mix"))
    campaign = ff.Campaign.create(tmp_path_factory.mktemp("report") / "c", pool, "y", id="mix", seed=1)
    *ids, typo, failed, _ = campaign.ask(70)["mix"]
    campaign.tell({id_: TRUTH[id_[-4:]] for id_ in ids} | {typo: TRUTH[typo[-4:]] + 6, failed: "failed"})
    return page_of(campaign), typo[-4:]


def test_opens_with_the_verdict_and_keeps_text_as_text(page):
    text, typo = page
    assert re.search(r"</h1>\s*<p class=\"verdict\">.*?68 labels.*?within \d", text, re.DOTALL)
    assert re.search(rf"the others predict</th></tr></thead>\s*<tr><td>&lt;i&gt;\$\^\${typo}", text)
    assert "&lt;b&gt;a&lt;/b&gt; $x^$" in text
    assert not re.search("<b>|<i>|https?://", text)
    assert text.count("<img") == 6


def test_says_first_that_a_poor_model_is_poor(campaign):
    noise = np.random.default_rng(0).standard_normal(60)
    campaign.tell(dict(zip(campaign.ask(60)["mix"], noise, strict=True)))
    text = page_of(campaign)
    assert 0 < text.index("This model is poor") < text.index('class="verdict"')


@pytest.mark.parametrize(("labels", "words"), [(0, "no model yet"), (3, "regularised"), (240, "Every row is labelled")])
def test_reads_at_every_stage(campaign, labels, words):
    campaign.tell(results(campaign.ask(labels + 2)["mix"][:labels]) or {"0000": None})
    assert words in page_of(campaign)


def test_replaces_only_an_earlier_report(campaign, cli):
    Path("notes.html").write_text("mine")
    assert "not a frugalfit report" in cli("report", campaign.path, "--out", "notes.html").err
    assert Path("notes.html").read_text() == "mine"
    assert [cli("report", campaign.path, "--out", "report.html").code for _ in range(2)] == [0, 0]


def test_plots_draw_on_the_axes_that_they_are_given():
    X = POOL[["a", "b"]]
    model, ax = ff.learn(X, np.array(list(TRUTH.values())).__getitem__, 30, rng=0), Figure().subplots()
    assert ff.plots.plot_predictions(model, ax) is ax
    np.testing.assert_array_equal(ax.collections[0].get_offsets()[:, 0], model.labels)


# The page allows no script, so a frame of a phone's width is measured from outside.
PHONE = """<iframe src="report.html" width="375" onload="const d = this.contentDocument;
document.title = [d.documentElement.scrollWidth <= 375, [...d.images].filter(i => i.naturalWidth > 0).length]"></iframe>"""


@pytest.mark.skipif(BROWSER is None and "CI" not in os.environ, reason="the browser test needs chromium on PATH")
def test_in_a_browser_every_plot_loads_and_a_phone_needs_no_sideways_scroll(page, tmp_path):
    (tmp_path / "report.html").write_text(page[0], encoding="utf-8")
    (tmp_path / "phone.html").write_text(PHONE)
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-quic"]
    flags += ["--disable-component-update", "--disable-sync", "--allow-file-access-from-files", "--dump-dom"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    arguments = [BROWSER, *flags, f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "phone.html").as_uri()]
    assert "<title>true,6</title>" in subprocess.run(arguments, capture_output=True, text=True, timeout=120).stdout
