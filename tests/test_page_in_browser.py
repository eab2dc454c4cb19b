"""Whole studies, done on the page in a real Chromium."""

import io
import re

import numpy as np
import openpyxl
import polars as pl
import pytest
from browser import CHROMIUM, Person, Site
from playwright.sync_api import expect, sync_playwright

import frugalfit as ff

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    served = Site(tmp_path_factory.mktemp("studies"))
    yield served
    served.kill()


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def person(chromium, site):
    with chromium.new_context(permissions=["clipboard-read", "clipboard-write"], reduced_motion="reduce") as context:
        someone = Person(context.new_page(), site)
        yield someone
    assert someone.faults == []


def create(person, title, seed=1):
    person.field("Name of the study").fill(title)
    person.page.get_by_text(re.compile("[Mm]ore options")).click()
    person.page.get_by_label("Seed").fill(str(seed))
    person.press("Create the study")
    return ff.Campaign(person.site.folder / f"{title}.frugal")


def reaction(run):
    return [
        round(
            80
            - ((float(run["heat"]) - 110) / 8) ** 2
            - 9 * (float(run["base"]) - 2) ** 2
            + 6 * (run["solvent"] == "DMF"),
            2,
        )
    ]


def test_a_search_within_ranges_outlasts_a_bad_cell_a_reload_and_a_killed_server(person, site):
    page = person.page
    person.follow("Type ranges")
    person.paste(
        person.field("Factor").first, [["heat", 140, 60, 5], ["base", 0.5, 3], ["solvent", "", "", "", "DMF; THF"]]
    )
    person.field("A result to measure").fill("yield")
    person.field("Name of the study").fill("Reaction")
    person.is_refused("Create the study", "Factor 'heat' runs from 140 to 60")
    page.reload()
    expect(person.field("Levels").last).to_have_value("DMF; THF")
    person.paste(person.field("Low").first, [[60, 140]])
    campaign = create(person, "Reaction")
    assert campaign.settings.goal == "maximize yield"

    person.field("Number of runs").fill("12")
    with page.expect_navigation():
        person.button("Order").dblclick()
    assert len(campaign.pending()) == 12

    # Results are typed by keyboard alone, and the third is a slip.
    typed = [str(reaction(run)[0]) for run in person.on_order()]
    person.results().first.focus()
    page.keyboard.type("\n".join([*typed[:2], "7o.1", "failed", f"<{float(typed[4]) + 1}", *typed[5:]]) + "\n\n")
    expect(page.get_by_role("alert")).to_contain_text(f"ID '{campaign.pending()['row'][2]}', column 'yield': '7o.1'")
    expect(page.locator("[aria-invalid]")).to_have_value("7o.1")
    expect(page.locator("[aria-invalid]")).to_be_focused()
    assert len(campaign.pending()) == 12
    page.reload()
    expect(person.results().last).to_have_value(typed[-1])
    person.results().nth(2).fill(typed[2])
    person.press("Record the results")
    person.sees("Recorded 11 new results and 1 failure.")

    person.follow("Order and record")
    person.field("Number of runs").fill("6")
    person.button("Share a setting, as on one plate").click()
    page.get_by_label("All runs have the same").select_option("heat")
    person.field("Its value").fill("500")
    person.is_refused("Order", "it takes 60 to 140 in steps of 5")
    person.field("Its value").clear()
    person.press("Order")
    assert len({run["heat"] for run in person.on_order()}) == 1
    person.paste(person.results().first, map(reaction, person.on_order()))
    site.kill()
    person.is_refused("Record the results", "frugalfit does not answer")
    assert (campaign.status().labelled, len(campaign.pending())) == (11, 6)
    site.start()
    person.is_refused("Record the results", "Use the address that")
    page.goto(site.address)
    person.follow("Reaction")
    person.follow("Order and record")
    person.press("Record the results")
    best = campaign.best(1).row(0, named=True)
    person.sees(f"The best run so far is ID {best['row']}")
    assert float(person.figure("predicted yield").text_content()) == pytest.approx(best["yield"], abs=0.5)
    assert reaction(best)[0] > 83

    page.locator("[data-point]").first.focus()
    page.keyboard.press("ArrowRight")
    second = campaign.export().row(1, named=True)
    expect(page.get_by_role("tooltip")).to_contain_text(
        re.compile(rf"Run {second['row']}\b.*heat{second['heat']}", re.DOTALL)
    )
    assert person.fits_a_tablet()

    person.follow("What if")
    expect(person.field("Value of heat")).to_have_value(str(best["heat"]))
    page.get_by_role("slider", name="heat").focus()
    for _ in range(3):
        page.keyboard.press("ArrowLeft")
    expect(person.field("Value of heat")).to_have_value(str(best["heat"] - 15))
    moved = campaign.predict(pl.DataFrame([best]).select("base", "solvent", heat=pl.col("heat") - 15))
    assert float(person.figure("predicted yield").text_content()) == pytest.approx(moved["yield"][0], abs=0.5)
    person.field("Value of heat").fill("300")
    page.keyboard.press("Enter")
    person.sees("well outside")
    assert person.fits_a_tablet()
    person.is_refused("Order this setting", "it takes 60 to 140")
    chart = page.get_by_role("img", name="yield along heat")
    chart.click(position={"x": 2, "y": 50})
    expect(person.field("Value of heat")).to_have_value("60")
    person.press("Order this setting")
    assert campaign.pending().select("heat", "base", "solvent").rows() == [(60, best["base"], best["solvent"])]


def blend(run):
    resin, filler = float(run["resin"]), float(run["filler"])
    return [round(resin - (filler - 20) ** 2 / 40, 1), round(900 + 8 * filler - 3 * float(run["water"]))]


def test_a_trade_off_on_a_mixture_with_a_price_and_a_locked_part(person):
    page = person.page
    person.follow("Type ranges")
    person.paste(person.field("Factor").first, [["resin", 20, 70, 1], ["filler", 0, 40, 1], ["water", 10, 60, 1]])
    for part in person.field("Part of the mixture").all():
        part.select_option("Yes")
    page.get_by_label("Formulas").fill("price = 0.05 * resin + 0.01 * filler")
    person.field("A result to measure").fill("hardness")
    person.button("Add a result").click()
    page.keyboard.type("viscosity")
    person.button("Add a goal to trade off").click()
    person.field("Another goal").select_option("find the lowest")
    person.field("Name of the study").fill("Blend")
    person.is_refused("Create the study", "two goals for 'hardness'")
    person.field("What the goal is about").last.select_option("price")
    person.button("Add a limit").click()
    person.field("What is limited").select_option("viscosity")
    page.get_by_label("at most").fill("1100")
    page.reload()
    campaign = create(person, "Blend")
    assert (campaign.settings.goal, campaign.settings.specs) == (
        "maximize hardness; minimize price",
        ["viscosity <= 1100"],
    )

    person.press("Order")
    person.record(blend)
    person.order(6)
    person.record(blend)
    front = campaign.best(10)
    expect(page.locator("table.runs tbody th a")).to_have_text(front["row"].to_list())
    prices = page.locator("#answer .recipes tr").filter(has=page.get_by_text("price", exact=True)).locator("td")
    assert float(prices.first.text_content()) == pytest.approx(front["price"][0])
    page.locator(".discs [data-point], .rings [data-point]").first.focus()
    expect(page.get_by_role("tooltip")).to_contain_text("predicted hardness")

    person.follow("What if")
    water = int(person.field("Value of water").input_value())
    filler = int(person.field("Value of filler").input_value()) + 2
    person.field("Lock water").check()
    person.field("Value of filler").fill(str(filler))
    page.keyboard.press("Tab")
    expect(person.field("Value of resin")).to_have_value(str(100 - water - filler))
    expect(person.field("Value of water")).to_have_value(str(water))

    person.follow("Settings")
    person.field("Another goal").select_option("match a value")
    person.field("What the goal is about").last.select_option("viscosity")
    person.field("The value to match").last.fill("950")
    person.button("Remove this limit").click()
    person.press("Save the settings")
    expect(page.get_by_role("banner")).to_contain_text("Maximize hardness and match viscosity to 950")
    expect(page.locator("#answer").get_by_role("group", name="hardness against distance of viscosity")).to_be_visible()
    assert (campaign.settings.specs, campaign.status().labelled) == ([], len(campaign.export()))


def test_a_share_from_distributions_and_then_a_value_to_match(person):
    page = person.page
    person.follow("Type ranges")
    page.get_by_label("Show scales and distributions").check()
    for k, (name, mean, deviation) in enumerate([("load", 10, 2), ("strength", 14, 1.5)]):
        for label, text in (
            ("Factor", name),
            ("Distribution", "normal"),
            ("Mean", mean),
            ("Standard deviation", deviation),
        ):
            person.field(label).nth(k).fill(str(text))
    page.get_by_label("Runs to draw").fill("10000")
    person.field("A result to measure").fill("reserve")
    page.get_by_label("Learn how often it happens").check()
    person.button("Add a limit").click()
    page.get_by_label("at most").fill("0")
    campaign = create(person, "Beam")
    person.press("Order")
    person.record(lambda run: [round(float(run["strength"]) - float(run["load"]), 3)])
    # The reserve is normal, with a mean of 4 and a standard deviation of 2.5.
    assert float(person.figure("share").text_content().rstrip("%")) == pytest.approx(5.48, abs=0.5)
    person.sees("could have missed a separate region")
    page.get_by_label("How far off the answer may be").fill("1000")
    person.is_refused("Find out", "relative to that share")
    page.get_by_label("How far off the answer may be").fill("20%")
    person.press("Find out")
    person.sees("20%")

    person.follow("Settings")
    page.get_by_label("Match a value").check()
    person.field("The value to match").fill("7")
    page.get_by_role("button", name="Remove this limit").click()
    person.press("Save the settings")
    assert campaign.settings.goal == "match reserve=7"
    person.follow("Answer")
    assert float(person.figure("predicted reserve").text_content()) == pytest.approx(7, abs=0.05)


def test_the_file_that_the_browser_is_given_is_private_and_leads_to_the_page(person, site):
    launcher = max(site.folder.glob(".*/*/open.html"), key=lambda file: file.stat().st_mtime)
    assert launcher.stat().st_mode & 0o077 == 0
    person.page.goto(launcher.as_uri(), wait_until="commit")
    person.sees("From a sheet")
    assert person.page.url == site.address


NASTY = "<img src=x onerror=alert(1)>"


def test_predictions_from_a_sheet_whose_numbers_are_in_doubt(person):
    page, rng = person.page, np.random.default_rng(0)
    dose, size = rng.integers(1001, 9999, 150), rng.integers(1, 40, 150)
    lines = [
        f"s{k}\t{d // 1000},{d % 1000:03}\t{s}\t{NASTY}{k % 2}\t"
        for k, (d, s) in enumerate(zip(dose, size, strict=True))
    ]
    truth = {
        f"s{k}": round(3 * d / 1000 + s / 10 + 0.1 * rng.standard_normal(), 2)
        for k, (d, s) in enumerate(zip(dose, size, strict=True))
    }
    person.choose_file("The list", "broken.xlsx", b"PK\x03\x04 and no more")
    person.is_refused("Read the sheet", "broken.xlsx")
    person.choose_file("The list", "samples.tsv", "\n".join([f"sample\tdose\tsize\t{NASTY}\tresponse", *lines]))
    person.press("Read the sheet")
    expect(person.field("Role of sample")).to_have_value("id")
    expect(person.field("Role of response")).to_have_value("target")
    page.locator(".questions").get_by_label("Decimal mark").select_option("comma")
    person.sees(f"numbers, {dose.min() / 1000:g} to {dose.max() / 1000:g}")
    person.field(f"Role of {NASTY}").select_option(label="Shown in orders only")
    page.get_by_label("Predict every result").check()
    assert person.fits_a_tablet()
    assert not list(person.site.folder.glob("Samples*"))
    campaign = create(person, "Samples")
    assert (list(campaign.settings.kinds), campaign.settings.show) == (["dose", "size"], [NASTY])

    person.order(25)
    assert person.on_order()[0][NASTY].startswith(NASTY)
    book = openpyxl.load_workbook(io.BytesIO(person.download("Download as a workbook")))

    def upload():
        book.save(content := io.BytesIO())
        person.choose_file("The sheet of results", "filled.xlsx", content.getvalue())

    for line in book.active.iter_rows(min_row=2):
        line[-1].value = truth[line[0].value]
    book.active["E4"], right = "twelve", book.active["E4"].value
    upload()
    person.is_refused("Record the sheet", "filled.xlsx, row 4")
    book.active["E4"] = right
    book.active.append(
        [
            earlier := next(id_ for id_ in truth if id_ not in campaign.pending()["sample"]),
            None,
            None,
            None,
            truth[earlier],
        ]
    )
    upload()
    person.is_refused("Record the sheet", "choose “Earlier results”")
    page.locator(".refusal").get_by_label("Earlier results").check()
    person.press("Record the sheet")
    person.sees("Recorded 26 new results.")
    assert 0.03 < float(person.figure("typical miss in response").text_content()) < 0.4

    page.get_by_label("The miss in response").fill("2")
    person.press("Find out")
    person.sees(campaign.status(error=2).targets["response"].advice.verdict.replace("label", "result"))
    predicted = pl.read_csv(person.download("Download a prediction for every row"))
    assert np.abs(predicted["response"].to_numpy() - list(truth.values())).max() < 1
    assert b"frugalfit report" in person.download("Download the report")


def test_an_audit_beside_the_command_line_with_a_correction_and_a_barred_run(person):
    page, rng = person.page, np.random.default_rng(0)
    billed = rng.lognormal(5, 0.8, 300).round(2)
    owed = dict(
        zip((f"A{k}" for k in range(300)), np.where(rng.random(300) < 0.1, billed / 2, billed).round(2), strict=True)
    )
    invoices = pl.DataFrame({"invoice": list(owed), "office": rng.choice(["east", "west"], 300), "billed": billed})
    person.choose_file("The list", "invoices.csv", invoices.write_csv())
    person.press("Read the sheet")
    person.field("A result to measure").fill("owed")
    page.get_by_label("Estimate a total").check()
    person.field("Recorded values").select_option("billed")
    campaign = create(person, "Invoices")

    first, second, *others = campaign.ask(50)["invoice"]
    person.press("Order")
    person.sees("nothing more was ordered")
    campaign.tell({first: 10 * owed[first]})
    person.follow(re.compile(f"^{second}$"))
    person.press("Cancel this row")
    person.press("Bar this row")
    person.sees(f"ID {second} is barred.")
    person.follow("Order and record")
    assert [run["ID"] for run in person.on_order()] == others
    person.record(lambda run: [owed[run["ID"]]])

    person.follow("The list")
    page.get_by_label("The ID of a row").fill(first)
    person.press("Find")
    person.field("owed").fill(str(owed[first]))
    person.press("Save owed")
    person.follow("History")
    expect(page.get_by_role("row").nth(1)).to_contain_text(
        re.compile(rf"{first}\s+owed\s+{owed[first]:g}\s+correction")
    )

    person.follow("Answer")
    (total,) = campaign.total()
    assert float(person.figure("total").text_content().replace(",", "")) == pytest.approx(total.total.value, rel=0.01)
    assert total.total.low < sum(owed.values()) < total.total.high
    page.get_by_label("Group by").select_option("office")
    expect(page.locator("#totals tbody th")).to_have_text(["east", "west"])
    assert person.fits_a_tablet()
