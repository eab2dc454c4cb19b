import html
import re

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from test_report import section, words_of

import frugalfit as ff
from frugalfit.fitting.effects import Effects
from frugalfit.fitting.sensitivity import Sensitivity
from frugalfit.plots.diagnostics import suspects
from frugalfit.report import write_report
from frugalfit.views.effects import effect_views
from frugalfit.wording import to_precision

RNG = np.random.default_rng(0)
X = pl.DataFrame({"heat": RNG.random(300), "idle": RNG.random(300), "<i>$^$": RNG.choice(["<b>$^$", "tin"], 300)})
Y = 10 * X["heat"].to_numpy() + 4 * (X["<i>$^$"] == "tin").to_numpy() + RNG.normal(0, 0.1, 300)


@pytest.fixture
def page_of(tmp_path):
    def page(model, **options):
        write_report(model, tmp_path / "r.html", X=X, **options)
        return (tmp_path / "r.html").read_text(encoding="utf-8")

    return page


def lead(page):
    return section(page, "answer")


def test_a_search_leads_with_its_best_row_and_has_no_sum(page_of):
    model = ff.learn(X, Y.__getitem__, 25, goal=ff.Maximize(), rng=0)
    page = page_of(model, names="y")
    assert f"The best row so far is ID {model.best(X, 1)[0]}: its y is predicted" in lead(page)
    assert (
        page.index("The best measured") < page.index("with the other factors as in") < page.index("The error is about")
    )
    assert 'id="totals"' not in page
    assert not re.search("<b>|<i>", page)
    steps = ff.plots.plot_search(model, Figure().subplots()).lines[0].get_ydata()
    np.testing.assert_array_equal(steps, np.maximum.accumulate(model.values))


@pytest.mark.parametrize(("low", "words"), [(9, "its heat is 0.5"), (99, "row most likely to meet y >= 99")])
def test_a_search_with_a_spec_names_the_known_column_or_says_that_nothing_passes(page_of, low, words):
    model = ff.learn(X, Y.__getitem__, 20, goal=ff.Minimize("heat", spec=ff.Spec(low=low)), rng=0)
    assert words in lead(page_of(model, names="y"))


def test_a_spec_leads_with_counts_and_maps_the_region_that_passes(page_of):
    model = ff.learn(X, Y.__getitem__, 25, goal=(spec := ff.Spec(low=9)), rng=0)
    counts = re.search(r"(\d+) rows surely meet .* 9, (\d+) .* (\d+) \w+ in doubt", lead(page_of(model)))
    passing, failing, unsure = map(int, counts.groups())
    assert passing <= np.sum(Y >= 9) <= passing + unsure < passing + 25
    assert passing + failing + unsure == 300
    assert counts.string.startswith(f"surely pass {passing} surely fail {failing} in doubt {unsure} ")
    found = Effects(population := model.population(X)).slice_through(
        0, Sensitivity(population).ranked_inputs(0), (spec,)
    )
    assert [part.name for part in found.inputs] == ["heat", "<i>$^$"]
    tin = found.chance[found.inputs[1].levels.index("tin")]
    assert found.values[0][np.argmax(tin > 0.9)] == pytest.approx(0.53, abs=0.05)


def test_an_audit_leads_with_the_total_and_the_misstatement(page_of):
    book = (Y + 1) * np.where(np.arange(300) % 5, 1, 2)
    model = ff.learn(X, (Y + 1).__getitem__, 30, goal=ff.Audit(book), rng=0)
    text, (value, low, high) = lead(page_of(model, names="y")), model.total(X)
    assert text.startswith("total {} 90% sure: {} to {} ".format(*to_precision((value, low, high))))
    assert (
        "is about {} (90% sure: {} to {}). The limits".format(*to_precision(book.sum() - np.array([value, high, low])))
        in text
    )


def test_labels_beyond_a_limit_are_shown_as_told(page_of):
    model = ff.learn(X, lambda rows: [">11" if y > 11 else y for y in Y[rows]], 25, goal=ff.Maximize(), rng=0)
    page, beyond = page_of(model), np.flatnonzero(model.sides)
    assert "measured &gt;11<" in page
    assert f"Of 25 results, {len(beyond)} are only known" in page
    assert len(ff.plots.plot_predictions(model, Figure().subplots()).collections[1].get_offsets()) == len(beyond)
    assert not np.any(model.targets[0].held_out.mean[np.intersect1d(suspects(model), beyond)] > 11)


def test_a_learned_link_is_drawn(page_of):
    assert "The link, learned from" in page_of(ff.learn(X, np.tanh(Y / 4 - 2).__getitem__, 30, link="auto", rng=0))


def test_of_many_targets_only_those_asked_for_get_every_picture(page_of):
    model = ff.learn(X, np.c_[Y, -Y, 2 * Y, Y + 1].__getitem__, 20, rng=0)
    page = page_of(model, names=list("abcd"), detail=["c"])
    assert page.count("<summary>The overall trend of") == 4
    assert re.findall("<h2>How (.) changes", page) == re.findall('aria-label="measured (.) against', page) == ["c"]
    assert "typical miss in c" in section(page, "progress")
    with pytest.raises(ff.InputError, match="no target"):
        page_of(model, names=list("abcd"), detail=["e"])


@pytest.mark.parametrize("labels", [2, 20])
@pytest.mark.parametrize(
    ("goal", "options", "words"),
    [
        ({"goal": "minimize heat", "spec": "y >= 9"}, {}, "meeting y >= 9"),
        ({"goal": "maximize", "range": "-1:"}, {}, "its y is predicted"),
        ({"goal": "total"}, {"margin": 1}, "a total within 1 "),
    ],
)
def test_a_campaign_leads_with_its_goal(tmp_path, labels, goal, options, words):
    campaign = ff.Campaign.create(tmp_path / "c", X, "y", seed=1, **goal)
    campaign.tell({row: Y[int(row) - 1] for row in campaign.ask(labels)[:, 0]})
    write_report(campaign, tmp_path / "r.html", **options)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert f"goal=&#39;{goal['goal']}&#39;" in page
    assert not re.search(r"\bnan\b", lead(page))
    assert labels == 2 or words in lead(page)


def test_labels_that_are_all_equal_name_no_best_row(page_of):
    page = page_of(ff.learn(X, lambda rows: np.full(len(rows), 3.0), 10, goal=ff.Maximize(), rng=0))
    assert "too early" in lead(page)
    assert "best row so far" not in page


def test_parts_of_a_total_stay_out_of_the_lead_and_show_their_misstatement(page_of):
    model = ff.learn(X, (Y + 1).__getitem__, 30, goal=ff.Audit((Y + 1) * np.where(np.arange(300) % 5, 1, 2)), rng=0)
    page = page_of(model, by="<i>$^$")
    assert lead(page) == lead(page_of(model))
    assert re.search(r"total mean misstatement .* tin \d+( \S+ \S+ to \S+){3} These", section(page, "totals"))


def test_curves_with_open_bands_keep_their_band_and_share_a_scale():
    model = ff.learn(X, lambda rows: [">9" if y > 9 else y for y in Y[rows]], 25, rng=0)
    effects = Effects(model.population(X))
    curve = effects.curve(effects.population.inputs[0], 0.9)
    assert np.isinf(curve.band).any()
    plot = effect_views([curve], "y", ())[0].plot
    assert plot.y.low < curve.mean.min() < curve.mean.max() < plot.y.high
    band = np.array([point.split(",") for point in plot.layers[0].line.split()], float)
    assert (len(band), band[:, 1].min()) == (2 * len(curve.values), plot.y.end)


def test_a_table_of_two_factors_has_the_predictions_at_their_values(page_of):
    model = ff.learn(X, Y.__getitem__, 25, goal=ff.Maximize(), rng=0)
    heading, *lines = re.findall(
        "<tr>(.*?)</tr>", page_of(model).split('class="heat"')[1].split("</table>")[0], re.DOTALL
    )[1:]
    is_tin = np.array(words_of("<body>" + heading).split()[1:]) == "tin"
    table = np.array([words_of("<body>" + line).split() for line in lines], float)
    np.testing.assert_allclose(table[:, 1:], 10 * table[:, :1] + 4 * is_tin, atol=0.4)


def test_a_share_says_what_its_limits_rest_on_and_how_they_have_moved(tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c", X, "y", goal="share", spec="y >= 12", seed=1)
    for size in (20, 5):
        campaign.tell({row: Y[int(row) - 1] for row in campaign.ask(size)[:, 0]})
    write_report(campaign, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert re.search(r"^share \d.*the model.*missed a separate region.* up to \d+%", lead(page))
    drawn = re.findall(r"<title>results (\d+), share, in % ([\d.]+)</title>", page)
    assert [count for count, _ in drawn] == ["20", "25"]
    assert float(drawn[-1][1]) == pytest.approx(100 * campaign.status().answer.estimates["share"].value, rel=1e-3)


def test_with_three_goals_each_special_run_is_listed_once(page_of):
    goal = ff.Pareto(ff.Maximize(), ff.Minimize("heat"), ff.Maximize("idle"))
    page = page_of(ff.learn(X, Y.__getitem__, 16, goal=goal, rng=0))
    ids = re.findall(r"ID (\d+)</th>", page)
    assert len(set(ids)) == len(ids) > 5
    assert page.split('id="answer"')[1].split("</section>")[0].count("<figure") == 2


def test_the_strongest_interaction_is_named(page_of):
    model = ff.learn(X, ((X["heat"] - 0.5) * (X["idle"] - 0.5)).to_numpy().__getitem__, 40, model="flexible", rng=0)
    assert re.search(r"interaction in y: (heat with idle|idle with heat) \((9\d|100)%", page_of(model, names="y"))


def test_the_points_of_a_curve_are_one_picture_and_not_a_section_each(page_of):
    hours = np.arange(1, 13)
    curves = 100 * (1 - np.exp(-(0.1 + 0.2 * X["heat"].to_numpy()[:, None]) * hours))
    model = ff.learn(X, (curves + np.random.default_rng(1).normal(0, 0.5, curves.shape)).__getitem__, 20, rng=0)
    page = page_of(model, names=[f"at {hour} h" for hour in hours])
    assert lead(page).count("typical miss") == page.count("<summary>The overall trend") == 1
    picture = page.split('id="curve"')[1].split("</section>")[0]
    run = int(re.search(r"predicted curve of ID (\d+)", picture)[1])
    line, band = (
        np.array(re.findall(r",([\d.]+)", re.search(f'<g class="{style}"><polyline points="(.*?)"', picture)[1]), float)
        for style in ("curve", "band")
    )
    assert np.corrcoef(line, curves[run])[0, 1] < -0.999  # Pixels count downwards.
    assert ((band[:12] > line) & (line > band[:11:-1])).all()


def test_an_exact_stage_does_not_stretch_the_scale_of_the_error():
    exact = ff.learn(X, X["heat"].to_numpy().__getitem__, 20, rng=0)
    ax = ff.plots.plot_error([exact, ff.learn(X, Y.__getitem__, 30, rng=0)], Figure().subplots())
    assert ax.get_yscale() == "linear"


@pytest.mark.parametrize(("name", "words"), [("r.pdf", "web page"), ("", "is a folder")])
def test_a_name_that_suits_no_web_page_is_refused(tmp_path, name, words):
    with pytest.raises(ff.InputError, match=words):
        write_report(ff.learn(X, Y.__getitem__, 10, rng=0), tmp_path / name, X=X)


def test_the_options_to_repeat_a_study_have_its_rules_and_its_limits_on_known_columns(tmp_path):
    space = ff.Space({"a": (0, 9), "b": (0, 9)}, mixture="a + b = 10", define="price = 2 * a", size=20)
    campaign = ff.Campaign.create(tmp_path / "c.frugal", space, "y", goal="maximize", spec="price <= 14")
    write_report(campaign, path := tmp_path / "report.html")
    shown = html.unescape(path.read_text(encoding="utf-8"))
    assert "mixture='a + b = 10' define='price = 2 * a' goal='maximize' spec='price <= 14'" in shown
