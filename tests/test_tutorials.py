"""Each tutorial can be followed, and ends where it says that it does.

Seeded numbers differ a little between processors, so the tests check each tutorial's point and not its digits.
With --rewrite, as in `make tutorials`, a tutorial that passes gets the outputs and pictures of this run.
"""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import openpyxl
import polars as pl
import pytest
from browser import CHROMIUM, Person, Site
from playwright.sync_api import sync_playwright
from reader import Reader
from screenshots import photograph

import frugalfit as ff

ROOT = Path(__file__).parent.parent


@pytest.fixture
def tab():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        yield browser.new_page(permissions=["clipboard-read", "clipboard-write"], reduced_motion="reduce")


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Follow a page in an empty folder."""
    monkeypatch.chdir(tmp_path)
    yield lambda page: Reader(ROOT / page)
    plt.close("all")


@pytest.fixture
def finish(request):
    """Check that the steps made every picture on the page, and rewrite the page if that was asked for."""

    def finish(reader):
        is_rewriting = request.config.getoption("rewrite")
        for picture in reader.pictures():
            report = Path(picture.name).with_suffix(".html")
            if is_rewriting and report.exists():
                page = request.getfixturevalue("tab")
                page.goto(report.resolve().as_uri())
                photograph(page, "#runs, #totals", Path(picture.name))
            assert report.exists() or Path(picture.name).exists()
        if is_rewriting:
            reader.rewrite()

    return finish


def spreadsheet(formula, settings, *, noise=True):
    """Work out a formula of the tutorial for one line, whose cells from column A on are `settings`."""
    cells = {f"{letter}2": value for letter, value in zip("ABCDE", settings, strict=False)}
    return eval(
        formula.removeprefix("=").replace("^", "**"), {"ROUND": round, "SIN": lambda x: noise * np.sin(x), **cells}
    )


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_a_formulation_in_the_browser(follow, finish, tab, request):
    reader = follow("docs/tutorials/formulation.md")
    factors = re.findall(r"^\| (\w+) \| (\d+) \| (\d+) \| (\d+) \| (Yes|No) \|$", reader.text, re.MULTILINE)
    formulas = [formula.strip() for formula in reader.blocks("excel")]
    site = Site(Path.cwd())
    request.addfinalizer(site.kill)
    person = Person(tab, site)

    def measure():
        Path("order.xlsx").write_bytes(person.download("Download as a workbook"))
        book = openpyxl.load_workbook("order.xlsx")
        for line in book.active.iter_rows(min_row=2):
            for cell, formula in zip(line[5:], formulas, strict=True):
                assert cell.number_format == "General", "A cell for text would show the formula, and not work it out."
                cell.value = spreadsheet(formula, [cell.value for cell in line])
        book.save("order.xlsx")
        person.choose_file("The sheet of results", "order.xlsx", Path("order.xlsx").read_bytes())
        person.press("Record the sheet")

    person.follow("Type ranges")
    person.button("Add a factor").click()
    person.paste(person.field("Factor").first, [factor[:4] for factor in factors])
    for choice, factor in zip(person.field("Part of the mixture").all(), factors, strict=True):
        choice.select_option(factor[4])
    person.field("A result to measure").fill("strength")
    person.button("Add a result").click()
    tab.keyboard.type("viscosity")
    tab.get_by_label("Find the highest").check()
    person.button("Add a limit").click()
    person.field("What is limited").select_option("viscosity")
    tab.get_by_label("at most").fill("40")
    person.field("Name of the study").fill("Glue")
    photograph(tab, "section.card:has([data-goal-picker])", Path("glue-new.png"))
    tab.get_by_text("Prices and more options").click()
    tab.get_by_label("Seed").fill("1")
    person.press("Create the study")

    person.order(10)
    photograph(tab, ".card", Path("glue-order.png"))
    measure()
    for _ in range(3):
        person.order(6)
        measure()
    photograph(tab, ".pair", Path("glue-answer.png"))
    person.follow("What if")
    photograph(tab, ".sliders", Path("glue-what-if.png"))

    def results(*recipe):
        return [spreadsheet(formula, [None, *recipe], noise=False) for formula in formulas]

    strength, viscosity = results(*ff.Campaign("Glue.frugal").best(1).select(name for name, *_ in factors).row(0))
    recipes = [(resin, 100 - resin - thinner, thinner, 110) for resin in range(40, 71) for thinner in range(31)]
    strongest = max(results(*recipe)[0] for recipe in recipes if results(*recipe)[1] <= 40)
    assert f"strength of about {strongest:.0f}." in " ".join(reader.text.split())
    assert viscosity <= 40
    assert strength > 0.95 * strongest
    assert person.faults == []
    finish(reader)


def test_a_reaction_screen_from_the_command_line(follow, finish):
    reader = follow("docs/tutorials/reaction-screen.md")
    best = ff.Campaign("screen.frugal").best(1).row(0, named=True)
    assert (best["ligand"], best["base"], best["solvent"]) == ("SPhos", "K3PO4", "dioxane")
    assert abs(best["celsius"] - 90) <= 10
    finish(reader)


def test_a_failure_probability_in_python(follow, finish):
    reader = follow("docs/tutorials/failure-probability.md")
    model, chance, truth = (reader.variables[name] for name in ("model", "chance", "truth"))
    assert model.stop_reason == "margin reached"
    assert chance.low < truth < chance.high
    assert chance.value == pytest.approx(truth, rel=0.1)
    finish(reader)


def test_predictions_for_a_compound_library(follow, finish):
    reader = follow("docs/tutorials/compound-library.md")
    campaign, check = reader.variables["campaign"], reader.variables["check"]
    assert campaign.status(error=0.3).more_labels == 0
    assert check.rmse < 0.3
    assert check.coverage > 0.8
    finish(reader)


def test_an_audit(follow, finish):
    reader = follow("docs/tutorials/audit.md")
    campaign = ff.Campaign("audit.frugal")
    (answer,) = campaign.total()
    assert answer.total.low < pl.read_csv("paperwork.csv")["audited"].sum() < answer.total.high
    assert answer.misstatement.low > 0
    assert campaign.status(margin=50_000).more_labels == 0
    finish(reader)


def test_the_papers_own_problems(follow, finish):
    reader = follow("docs/tutorials/papers.md")
    problem, model, ratios, trapped = (reader.variables[name] for name in ("problem", "model", "ratios", "trapped"))
    assert problem.loss(model.coef) <= problem.guarantee(0.1)
    assert np.median(ratios["auto"]) < np.median(ratios["two-stage"]) < np.median(ratios["uniform"])
    assert trapped["leveraged-volume"][-1] < 1.1 < 1.3 < trapped["volume"][-1]
    finish(reader)


def test_the_readme(follow, finish):
    reader = follow("README.md")
    spring, model, peaks = (reader.variables[name] for name in ("spring", "model", "peaks"))
    miss = np.sqrt(np.mean((peaks - spring.simulate(spring.X)) ** 2))
    assert miss < 0.02
    assert model.error().value == pytest.approx(miss, abs=0.01)
    finish(reader)
