import html
import os
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from browser import CHROMIUM
from lab import POOL, TRUTH, results
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import frugalfit as ff
from frugalfit.report import write_report

NASTY = "<b>a</b> $x^$"
# These differ only in the middle, which is what a shortened name leaves out.
REAGENTS = [f"tris(2,4,6-trimethoxyphenyl){k:02}phosphine tetrafluoroborate" for k in range(35)]


def page_of(campaign, **options):
    write_report(campaign, path := campaign.path.with_name("report.html"), **options)
    return path.read_text(encoding="utf-8")


def words_of(page):
    """Return what a reader sees, with one space between words."""
    return " ".join(html.unescape(re.sub("<.*?>", " ", page[page.index("<body>") :], flags=re.DOTALL)).split())


def section(page, name):
    return words_of("<body>" + page.split(f'<section id="{name}">')[1].split("</section>")[0])


@pytest.fixture(scope="module")
def screen(tmp_path_factory):
    """The report of a search among many reagents with long names, and nine other factors."""
    rng = np.random.default_rng(0)
    pool = pl.DataFrame(rng.random((350, 9)).round(3), [f"concentration_{k}" for k in range(9)])
    pool = pool.with_columns(reagent=pl.Series(REAGENTS * 10))
    yields = 30 * (np.arange(350) % 35 < 12) + 40 * pool["concentration_0"].to_numpy() + rng.normal(0, 1, 350)
    campaign = ff.Campaign.create(
        tmp_path_factory.mktemp("screen") / "Coupling.frugal", pool, "yield", goal="maximize", seed=1
    )
    campaign.tell({row: yields[int(row) - 1].round(2) for row in campaign.ask(60)[:, 0]})
    return page_of(campaign), campaign


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    pool = POOL.rename({"a": NASTY}).with_columns(mix="<i>$^$" + pl.col("mix"))
    campaign = ff.Campaign.create(tmp_path_factory.mktemp("report") / "c", pool, "y", id="mix", seed=1)
    *ids, typo, failed, _ = campaign.ask(70)["mix"]
    campaign.tell({id_: TRUTH[id_[-4:]] for id_ in ids} | {typo: TRUTH[typo[-4:]] + 6, failed: "failed"})
    return page_of(campaign, error=100, by="site"), typo[-4:]


def test_columns_that_stand_in_for_each_other_still_matter(tmp_path):
    size, other, a, b = np.random.default_rng(0).normal(size=(4, 3000))
    pool = pl.DataFrame({"length": size + 0.03 * a, "width": size + 0.03 * b, "other": other})
    campaign = ff.Campaign.create(tmp_path / "c", pool, "y", model="linear", seed=0)
    campaign.tell(campaign.ask(20).with_columns(y=pl.col("length") + pl.col("width") + pl.col("other")))
    # Of a variance of 5, either measure of size explains 4, and has nothing of its own.
    assert campaign.effects()["total"].to_list() == pytest.approx([0, 0, 0.2], abs=0.02)
    shown = dict(re.findall(r"(length|width|other) (\d+)%", section(page_of(campaign), "matters")))
    assert [int(shown[name]) for name in pool.columns] == pytest.approx([80, 80, 20], abs=3)


def test_opens_with_the_error_and_keeps_text_as_text(page):
    text, typo = page
    assert re.search(r"typical miss in y \d.*Check a result first\.", section(text, "answer"))
    assert re.search(rf"the others predict <i>\$\^\${typo}", words_of(text))
    assert "&lt;b&gt;a&lt;/b&gt; $x^$" in text
    assert not re.search("<b>|<i>|https?://", text)


def test_is_titled_by_the_study_and_opens_with_the_recipe(screen):
    text, campaign = screen
    best = campaign.best(1).row(0, named=True)
    assert "<title>Coupling</title>" in text
    assert words_of(text).startswith("Coupling Maximize yield")
    recipe = section(text, "answer").partition("The best row so far")[0]
    assert recipe.startswith("predicted yield")
    assert f"concentration_0 {best['concentration_0']} " in recipe
    assert f"reagent {best['reagent']}" in recipe


def test_has_few_pictures_and_folds_the_diagnostics_away(screen):
    shown, folded = screen[0].split('<section id="details">')
    assert 2 <= shown.count("<figure") <= 8
    assert "coefficient" not in words_of(shown)
    assert "coefficient" in folded
    assert "<details open" not in folded


def test_every_level_is_shown_under_its_whole_name(screen):
    effects = screen[0].split('<section class="effects">')[1].split("</section>")[0]
    assert sorted(re.findall(r'<th scope="row">(tris.*?)</th>', effects)) == REAGENTS


def test_says_result_and_factor_and_calls_no_row_of_a_list_a_run(screen, page):
    for text in (screen[0], page[0]):
        assert not re.findall(r"(?i)\b(?:label\w*|runs?|columns?|features?|pool)\b", words_of(text))


def test_numbers_are_rounded_to_their_limits(screen):
    value, low, high = re.match(
        r"predicted yield (\S+) 90% sure: (\S+) to (\S+)", section(screen[0], "answer")
    ).groups()
    assert 10 <= round((float(high) - float(low)) * 10 ** len(value.partition(".")[2])) <= 100


def test_a_result_that_was_predicted_is_not_to_be_checked_again(tmp_path):
    pool = pl.DataFrame({"x": np.linspace(0, 1, 200)})
    campaign = ff.Campaign.create(tmp_path / "c", pool, "y", model="linear", seed=1)
    ids = campaign.ask(20)[:, 0]
    campaign.tell({row: 4 * pool["x"][int(row) - 1] + 1e-4 * (row == ids[0]) for row in ids})
    assert "No result stands out" in page_of(campaign)


def test_measurements_are_added_up_only_on_request(campaign):
    campaign.tell(results(campaign.ask(30)["mix"]))
    text = page_of(campaign)
    assert section(text, "totals").startswith("The mean rows mean the whole list 240")
    assert "total" not in section(text, "totals")
    assert section(page_of(campaign, by="site"), "totals").startswith("By site site rows total mean")


def test_says_at_the_top_that_a_poor_model_is_poor(campaign):
    noise = np.random.default_rng(0).standard_normal(60)
    campaign.tell(dict(zip(campaign.ask(60)["mix"], noise, strict=True)))
    text = page_of(campaign)
    assert 0 < text.index("This model is poor") < text.index("<h2>")
    assert "Stop.<" not in text


@pytest.mark.parametrize(
    ("labels", "words"), [(0, "no model yet"), (2, "too early"), (3, "regularised"), (240, "Every row is measured")]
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
    assert f"income 10,000 {np.exp(10_000 * model.coef[0]):.3g}" in words_of(text)
    assert "most bars cross the line" in text
    assert "the whole list 400" in section(text, "totals")
    assert f" {100 * model.mean(pool).value:.0f}% " in section(text, "totals")


def test_a_sample_with_no_yes_still_limits_the_share(tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c", POOL, "y", id="mix", loss="logistic", seed=1)
    campaign.tell(dict.fromkeys(campaign.ask(30)["mix"], "no"))
    assert re.search(r"too early.*the whole list.* 0(\.0)?% to [1-9]", words_of(page_of(campaign)))


def test_a_spectrum_is_one_curve_and_no_list(tmp_path):
    rng, grid = np.random.default_rng(0), np.linspace(0, 1, 60)
    amounts = rng.random((80, 3))
    spectra = amounts @ np.exp(-(((grid - np.c_[[0.2, 0.5, 0.8]]) / 0.15) ** 2)) + rng.normal(0, 1e-3, (80, 60))
    campaign = ff.Campaign.create(
        tmp_path / "c", pl.DataFrame(spectra, [f"nm{k}" for k in range(60)]), "y", goal="maximize", seed=1
    )
    campaign.tell({row: amounts[int(row) - 1, 0] for row in campaign.ask(15)[:, 0]})
    text = page_of(campaign)
    assert "spectrum <strong>nm0 to nm59</strong> has 60 coefficients" in text
    assert "along the spectrum" in text
    assert ">nm1<" not in text


def test_a_target_with_no_label_does_not_spoil_the_others(tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c", POOL, ["y", "z"], id="mix", model="linear", seed=1)
    order = campaign.ask(20)
    campaign.tell(order.with_columns(y=pl.Series(list(results(order["mix"]).values())), z=pl.lit("failed")))
    text = page_of(campaign, error=1)
    assert "z 0 too early to say" in words_of(text)
    assert "y depends most on" in text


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


@pytest.mark.skipif(CHROMIUM is None and "CI" not in os.environ, reason="the browser test needs chromium on PATH")
def test_in_a_browser_the_story_is_on_the_first_screen_and_nothing_is_cut_off(screen):
    is_whole = """() => [...document.querySelectorAll("td, th, dd, img")].every(each => !each.checkVisibility()
        || each.getBoundingClientRect().right <= innerWidth && each.scrollWidth <= each.clientWidth + 1)"""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(viewport={"width": 1280, "height": 800})
        page.goto(screen[1].path.with_name("report.html").as_uri())
        for part in ("#answer .settings", "#progress .chart > svg", "#matters tbody tr"):
            box = page.locator(part).first.bounding_box()
            assert box["y"] + box["height"] <= 800
        page.get_by_text("How well yield is predicted").click()
        for width in (1280, 768, 375):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(is_whole)
        page.set_viewport_size({"width": 688, "height": 1000})  # This is A4, less the margins.
        page.emulate_media(media="print")
        assert page.evaluate(is_whole)
        assert page.get_by_text("The error is about").is_visible()
        assert not page.get_by_text("The overall trend of yield").is_visible()
        assert page.pdf(format="A4").count(b"/Type /Page\n") in range(2, 6)


def test_plots_of_the_pool_and_the_residuals_show_every_label_and_name_only_a_slip():
    X, y = POOL[["a", "b"]], (POOL["a"] + POOL["b"]).to_numpy() + np.random.default_rng(0).uniform(-0.1, 0.1, len(POOL))
    sample = ff.select(X, 30, rng=0)
    model = ff.fit(X, sample, y[sample.indices] + 3 * (np.arange(30) == 7))
    ax = ff.plots.plot_residuals(model, Figure().subplots())
    assert [text.get_text() for text in ax.texts] == [str(sample.indices[7])]
    assert len(ax.collections[0].get_offsets()) == 30
    assert len(ff.plots.plot_pool(model, X, Figure().subplots()).collections[1].get_offsets()) == 30


def test_a_goal_for_the_trend_adds_the_picture_of_its_bound(tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c", POOL, "y", id="mix", model="linear", seed=1)
    campaign.tell(results(campaign.ask(60)["mix"]))
    assert ["could still improve" in page_of(campaign, epsilon=goal) for goal in (None, 0.1)] == [False, True]
