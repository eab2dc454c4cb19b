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
PICTURES = 8
BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def page_of(campaign, **options):
    write_report(campaign, path := campaign.path.with_name("report.html"), **options)
    return path.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    pool = POOL.rename({"a": NASTY}).with_columns(mix="<i>$^$" + pl.col("mix"))
    campaign = ff.Campaign.create(tmp_path_factory.mktemp("report") / "c", pool, "y", id="mix", seed=1)
    *ids, typo, failed, _ = campaign.ask(70)["mix"]
    campaign.tell({id_: TRUTH[id_[-4:]] for id_ in ids} | {typo: TRUTH[typo[-4:]] + 6, failed: "failed"})
    return page_of(campaign, error=100, by="site"), typo[-4:]


def test_opens_with_the_error_and_keeps_text_as_text(page):
    text, typo = page
    assert re.search(
        r"</h1>\s*<div class=\"verdict\">\s*<p><strong>y.</strong> The error is about \d.*?Check a label first\.<",
        text,
        re.DOTALL,
    )
    assert re.search(rf"the others predict</th></tr></thead>\s*<tr><td>&lt;i&gt;\$\^\${typo}", text)
    assert "&lt;b&gt;a&lt;/b&gt; $x^$" in text
    assert not re.search("<b>|<i>|https?://", text)
    assert text.count("<img") == PICTURES


def test_says_at_the_top_that_a_poor_model_is_poor(campaign):
    noise = np.random.default_rng(0).standard_normal(60)
    campaign.tell(dict(zip(campaign.ask(60)["mix"], noise, strict=True)))
    text = page_of(campaign)
    assert 0 < text.index("This model is poor") < text.index("<h2>")
    assert "Stop.<" not in text


@pytest.mark.parametrize(
    ("labels", "words"), [(0, "no model yet"), (2, "too early"), (3, "regularised"), (240, "Every row is labelled")]
)
def test_reads_at_every_stage(campaign, labels, words):
    campaign.tell(results(campaign.ask(labels + 2)["mix"][:labels]) or {"0000": None})
    assert words in page_of(campaign)


def test_yes_or_no_labels_get_odds_ratios_a_calibration_plot_and_a_share(tmp_path):
    rng = np.random.default_rng(0)
    pool = pl.DataFrame({"income": rng.normal(50_000, 20_000, 400).round()})
    yes = rng.random(400) < 1 / (1 + np.exp(-(pool["income"].to_numpy() - 50_000) / 20_000))
    campaign = ff.Campaign.create(tmp_path / "c", pool, "y", loss="logistic", seed=1)
    campaign.tell({row: int(yes[int(row) - 1]) for row in campaign.ask(80)[:, 0]})
    text, model = page_of(campaign), campaign.model()
    assert f"<td>income</td><td>10,000</td><td>{np.exp(10_000 * model.coef[0]):.3g}</td>" in text
    assert "most bars cross the line" in text
    assert re.search(rf"the whole pool</td><td>400</td>\s*<td>{100 * model.mean(pool).value:.0f}%", text)


def test_a_sample_with_no_yes_still_limits_the_share(tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c", POOL, "y", id="mix", loss="logistic", seed=1)
    campaign.tell(dict.fromkeys(campaign.ask(30)["mix"], "no"))
    assert re.search(r"too early.*the whole pool.*?<span>0(\.0)?%</span> <span>to [1-9]", page_of(campaign), re.DOTALL)


def test_a_spectrum_is_one_curve_and_no_list(tmp_path):
    rng, grid = np.random.default_rng(0), np.linspace(0, 1, 60)
    amounts = rng.random((80, 3))
    spectra = amounts @ np.exp(-(((grid - np.c_[[0.2, 0.5, 0.8]]) / 0.15) ** 2)) + rng.normal(0, 1e-3, (80, 60))
    campaign = ff.Campaign.create(tmp_path / "c", pl.DataFrame(spectra, [f"nm{k}" for k in range(60)]), "y", seed=1)
    campaign.tell({row: amounts[int(row) - 1, 0] for row in campaign.ask(15)[:, 0]})
    text = page_of(campaign)
    assert "spectrum <strong>nm0 to nm59</strong> has 60 coefficients" in text
    assert "along the spectrum" in text
    assert "<td>nm1</td>" not in text


def test_a_target_with_no_label_does_not_spoil_the_others(tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c", POOL, ["y", "z"], id="mix", model="linear", seed=1)
    order = campaign.ask(20)
    campaign.tell(order.with_columns(y=pl.Series(list(results(order["mix"]).values())), z=pl.lit("failed")))
    text = page_of(campaign, error=1)
    assert "<strong>z.</strong> It is too early" in text
    assert "What y depends on" in text


def test_effects_recover_a_known_function():
    rng = np.random.default_rng(0)
    X = pl.DataFrame(rng.uniform(-1, 1, (1000, 3)), ["bent", "straight", "idle"])
    y = (6 * X["bent"] ** 2 + X["straight"]).to_numpy() + rng.normal(0, 0.1, 1000)
    model = ff.learn(X, y.__getitem__, 60, model="flexible", rng=0)
    ax = ff.plots.plot_importance(model, X, Figure().subplots())
    assert [label.get_text() for label in ax.get_yticklabels()] == X.columns
    np.testing.assert_allclose(
        [bar.get_width() for bar in ax.patches], np.array([36 * 4 / 45, 1 / 3, 0]) / 3.533, atol=0.03
    )
    values, means = ff.plots.plot_effect(model, X, "bent", Figure().subplots()).lines[0].get_data()
    np.testing.assert_allclose(means, 6 * values**2, atol=0.3)
    with pytest.raises(ff.InputError, match="bent, straight and idle"):
        ff.plots.plot_effect(model, X, "bend", Figure().subplots())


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
    assert (
        f"<title>true,{PICTURES}</title>"
        in subprocess.run(arguments, capture_output=True, text=True, timeout=120).stdout
    )
