import html
import re

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import frugalfit as ff
from frugalfit.fitting.effects import Effects
from frugalfit.fitting.sensitivity import Sensitivity
from frugalfit.plots.diagnostics import suspects
from frugalfit.plots.effects import draw_curve
from frugalfit.report import write_report
from frugalfit.report.sections import _shared_limits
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
    return html.unescape(" ".join(re.sub("<.*?>", "", page[page.index("</h1>") : page.index("<h2>")]).split()))


def test_a_search_leads_with_its_best_row_and_has_no_sum(page_of):
    model = ff.learn(X, Y.__getitem__, 25, goal=ff.Maximize(), rng=0)
    page = page_of(model, names="y")
    assert lead(page).startswith(f"The best row so far is ID {model.best(X, 1)[0]}: its y is predicted")
    assert page.index("The best measured") < page.index("matter most, with") < page.index("The error is about")
    assert "The mean and the total" not in page
    assert not re.search("<b>|<i>", page)
    steps = ff.plots.plot_search(model, Figure().subplots()).lines[0].get_ydata()
    np.testing.assert_array_equal(steps, np.maximum.accumulate(model.values))


@pytest.mark.parametrize(("low", "words"), [(9, "its heat is 0.5"), (99, "row most likely to meet y >= 99")])
def test_a_search_with_a_spec_names_the_known_column_or_says_that_nothing_passes(page_of, low, words):
    model = ff.learn(X, Y.__getitem__, 20, goal=ff.Minimize("heat", spec=ff.Spec(low=low)), rng=0)
    assert words in lead(page_of(model, names="y"))


def test_a_spec_leads_with_counts_and_maps_the_region_that_passes(page_of):
    model = ff.learn(X, Y.__getitem__, 25, goal=(spec := ff.Spec(low=9)), rng=0)
    passing, _, failing, unsure = map(int, re.findall(r"\d+", lead(page_of(model)))[:4])
    assert passing <= np.sum(Y >= 9) <= passing + unsure < passing + 25
    assert passing + failing + unsure == 300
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
    assert text.startswith("The total of y is about {} (90% sure: {} to {}),".format(*to_precision((value, low, high))))
    assert (
        "is about {} (90% sure: {} to {}). The limits".format(*to_precision(book.sum() - np.array([value, high, low])))
        in text
    )


def test_labels_beyond_a_limit_are_shown_as_told(page_of):
    model = ff.learn(X, lambda rows: [">11" if y > 11 else y for y in Y[rows]], 25, goal=ff.Maximize(), rng=0)
    page, beyond = page_of(model), np.flatnonzero(model.sides)
    assert "<td>&gt;11</td>" in page
    assert f"Of 25 labels, {len(beyond)} are only known" in page
    assert len(ff.plots.plot_predictions(model, Figure().subplots()).collections[1].get_offsets()) == len(beyond)
    assert not np.any(model.targets[0].held_out.mean[np.intersect1d(suspects(model), beyond)] > 11)


def test_a_learned_link_is_drawn(page_of):
    assert "The link, learned from" in page_of(ff.learn(X, np.tanh(Y / 4 - 2).__getitem__, 30, link="auto", rng=0))


def test_of_many_targets_only_those_asked_for_get_every_picture(page_of):
    model = ff.learn(X, np.c_[Y, -Y, 2 * Y, Y + 1].__getitem__, 20, rng=0)
    page = page_of(model, names=list("abcd"), detail=["c"])
    assert page.count("<h2>The overall trend of") == 4
    assert page.count('alt="The error as labels came in') == 1
    assert page.index("labels of c bought") < page.index("The error as labels") < page.index("labels of d bought")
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
    assert "<td>tin</td>" in page.split("<th>misstatement</th>")[1].split("</table>")[0]


def test_curves_with_open_bands_keep_their_band_and_share_a_scale():
    model = ff.learn(X, lambda rows: [">9" if y > 9 else y for y in Y[rows]], 25, rng=0)
    effects = Effects(model.population(X))
    curve = effects.curve(effects.population.inputs[0], 0.9)
    assert np.isinf(curve.band).any()
    ax = draw_curve(curve, Figure().subplots(), limits := _shared_limits([curve]))
    assert limits[0] < curve.mean.min() < curve.mean.max() < limits[1]
    assert ax.collections[0].get_paths()[0].vertices[:, 0].max() == curve.values[-1]


def test_an_exact_stage_does_not_stretch_the_scale_of_the_error():
    exact = ff.learn(X, X["heat"].to_numpy().__getitem__, 20, rng=0)
    ax = ff.plots.plot_error([exact, ff.learn(X, Y.__getitem__, 30, rng=0)], Figure().subplots())
    assert ax.get_yscale() == "linear"


@pytest.mark.parametrize(("name", "words"), [("r.pdf", "web page"), ("", "is a folder")])
def test_a_name_that_suits_no_web_page_is_refused(tmp_path, name, words):
    with pytest.raises(ff.InputError, match=words):
        write_report(ff.learn(X, Y.__getitem__, 10, rng=0), tmp_path / name, X=X)
