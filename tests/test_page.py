"""The page's guards and screens, through requests as its script sends them."""

import html
import io
import re
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from lab import POOL, TRUTH, results
from werkzeug.test import Client

import frugalfit as ff
from frugalfit.campaign import large_pool
from frugalfit.factors.reading import FACTOR_FIELDS
from frugalfit.page import app as app_module
from frugalfit.page.app import create_app
from frugalfit.page.examples import EXAMPLES
from frugalfit.page.folder import Folder
from frugalfit.page.guard import Guard
from frugalfit.progress import progress_bar, reporting_to
from frugalfit.views.vocabulary import Vocabulary

NASTY = "<script>'\"&{{7*7}}"
SCREENS = ["", "answer", "runs", "what-if", "what-if/body", "list", "list/table?state=all", "history", "settings"]
SCREENS += ["run/0", "run/0/card"]


class Visitor:
    def __init__(self, folder):
        self.app = create_app(Folder(folder))
        self.app.testing = True
        self.guard = Guard(self.app)

    def send(self, path, form=None, **headers):
        call = {"method": "GET"} if form is None else {"method": "POST", "data": form}
        path = path if path.startswith("/") else f"/{self.guard.token}/{path}"
        return Client(self.guard).open(path, headers={"X-Work": "key"} | headers, buffered=True, **call)

    def read(self, path):
        reply = self.send(path)
        assert reply.status_code == 200, reply.text
        return reply.text

    def post(self, path, **form):
        reply = self.send(path, form)
        assert reply.status_code == 200, reply.text
        return reply.json

    def refusal(self, path, **form):
        reply = self.send(path, form)
        assert reply.status_code == 422, reply.text
        return reply.json

    def upload(self, content, name="pool.csv"):
        return self.post("sheet", file=file(content, name))["go"]

    def every_screen(self, name="c.frugal"):
        """Read each screen of a study, and each part that one of them loads."""
        pages = [self.read(f"study/{name}/{screen}") for screen in SCREENS]
        return "\n".join(pages + [self.read(path) for path in re.findall(r'data-load="(.*?)"', pages[1])])


def file(content, name="sheet.csv"):
    return io.BytesIO(content.encode() if isinstance(content, str) else content), name


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


@pytest.fixture
def visitor(tmp_path):
    return Visitor(tmp_path)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example:80"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://localhost:81"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_refuses_other_hosts_and_other_sites_even_with_the_token(visitor, campaign, headers):
    assert visitor.send("study/c.frugal/order", {"count": 3, "orders": 0}, **headers).status_code == 403
    assert campaign.pending().is_empty()
    assert visitor.send("study/c.frugal/order", {"count": 3, "orders": 0}, Origin="http://localhost").status_code == 200


def test_every_address_needs_the_token_and_no_cookie_holds_it(visitor):
    for path in ["/", "/static/page.js", "/study/c.frugal/", f"/{visitor.guard.token[:-1]}/", "/%C3%A9/"]:
        assert visitor.send(path).status_code == 403
        assert visitor.send(path, Connection="Upgrade", Upgrade="websocket").status_code == 403
    reply = visitor.send("")
    assert "Set-Cookie" not in reply.headers
    assert reply.headers["Content-Security-Policy"].startswith("default-src 'self'")
    assert visitor.guard.token != Guard(visitor.app).token


def test_touches_no_file_outside_its_folder(tmp_path, campaign, monkeypatch):
    (inside := tmp_path / "inside").mkdir()
    (inside / "link.frugal").symlink_to(campaign.path)
    visitor, before = Visitor(inside), set(tmp_path.iterdir())
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert "link" not in text_of(visitor.read(""))
    for name in ["link.frugal", "..", "..%2Fc.frugal", "%00", "x" * 300]:
        assert visitor.send(f"study/{name}/runs").status_code in (404, 422)
    assert visitor.send("sheet/..").status_code == 422

    body = f'--b\r\nContent-Disposition: form-data; name="file"; filename="../../../up.csv"\r\n\r\n{POOL.write_csv()}'
    body += "\n" * 600_000 + "\r\n--b--\r\n"  # This is more than Werkzeug would keep in memory.
    address = visitor.send("sheet", body, **{"Content-Type": "multipart/form-data; boundary=b"}).json["go"]
    form = {"target": "y", "goal": "predict", "goal_name": "", "goal_value": "", "role:mix": "id"}
    for title in ["../out", "/tmp/out", ".hidden", "link"]:
        visitor.refusal(address, title=title, **form)
    visitor.post(address, title="Mine", **form)
    assert set(tmp_path.iterdir()) == before
    assert {path.name for path in inside.rglob("*") if path.is_file()} == {"Mine.frugal", "link.frugal"}


def test_refuses_an_upload_past_its_limit(tmp_path, monkeypatch):
    assert "up to 200 MB" in Visitor(tmp_path).read("")
    monkeypatch.setattr(app_module, "MAX_UPLOAD_BYTES", 0)
    reply = Visitor(tmp_path).send("sheet", {"file": file("a\n" * 10**6)})
    assert (reply.status_code, list(tmp_path.iterdir())) == (413, [])


def test_the_command_refuses_a_taken_port_and_a_file_that_is_no_campaign(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --port" in cli("open", "--port", taken.getsockname()[1]).err
    (tmp_path / "notes.txt").write_text("x" * 200)
    assert "is not a frugalfit campaign" in cli("open", "notes.txt").err


def test_lists_studies_whatever_their_names_and_says_which_is_damaged(visitor, campaign, tmp_path):
    ff.Campaign.create(tmp_path / "bare name", POOL, "y", id="mix")
    (tmp_path / "cut.frugal").write_bytes(campaign.path.read_bytes()[:-100])
    POOL.write_csv(tmp_path / "pool.csv")
    page = visitor.read("")
    assert set(re.findall(r'/study/(.*?)/"', page)) == {"c.frugal", "bare%20name"}
    assert "cut.frugal is damaged" in page


def test_two_equal_orders_at_once_order_once(visitor, campaign):
    with ThreadPoolExecutor() as threads:
        replies = list(threads.map(lambda _: visitor.post("study/c.frugal/order", count=5, orders=0), range(2)))
    assert sorted(reply["messages"][0][:10] for reply in replies) == ["An order w", "Ordered 5 "]
    assert "Another order" in visitor.refusal("study/c.frugal/cancel", orders=0)["problem"]
    assert len(campaign.pending()) == 5


def test_a_result_that_the_command_line_recorded_meanwhile_is_not_overwritten(visitor, campaign):
    first, second = campaign.ask(2)["mix"]
    campaign.tell({second: 1.5})
    runs = [int(first), int(second)]
    form = {"run": runs, f"result:{runs[0]}:0": "1", f"result:{runs[1]}:0": "2.5"}
    refusal = visitor.refusal("study/c.frugal/results", **form)
    assert (refusal["fields"], refusal["options"]) == ([f"result:{runs[1]}:0"], ["correct", "repeats"])
    assert refusal["problem"].startswith(f"ID '{second}'")
    assert campaign.export()["y"].to_list() == [1.5]
    visitor.post("study/c.frugal/results", correct="on", **form)
    assert campaign.export()["y"].to_list() == [1, 2.5]


def test_every_screen_reads_at_every_stage_and_keeps_text_as_text(visitor, tmp_path):
    pool = POOL.rename({"a": NASTY}).with_columns(mix=NASTY + pl.col("mix"), site=NASTY + pl.col("site"))
    campaign = ff.Campaign.create(tmp_path / "c.frugal", pool, f"y{NASTY}", id="mix", goal="maximize", seed=1)
    for count in (0, 2, 12):
        if count:
            campaign.tell({id_: TRUTH[id_[-4:]] for id_ in campaign.ask(count + 1)["mix"][:count]})
        page = visitor.every_screen()
        assert "<script>" not in page
        assert NASTY in text_of(page)
        assert not re.findall(
            r"(?i)\b(?:label|labelled|(?<!as )(?<!really )run|pool|campaign|feature)s?\b|--\w+", text_of(page)
        )
    assert "The best row so far" in page


def test_shows_dates_durations_yes_or_no_results_and_prices(visitor, tmp_path):
    rng = np.random.default_rng(0)
    days = rng.integers(0, 300, 200)
    pool = pl.DataFrame({
        "made": [date(2026, 1, 1) + timedelta(int(day)) for day in days],
        "aged": [timedelta(hours=int(hours)) for hours in rng.integers(1, 90, 200)],
        "price": rng.integers(1, 9, 200),
        "plate": rng.choice(list("abcd"), 200),
    })  # fmt: skip
    options = {"loss": "logistic", "cost": "price", "group": "plate", "group_cost": 10, "seed": 1}
    campaign = ff.Campaign.create(tmp_path / "c.frugal", pool, "cracked", **options)
    ordered = visitor.post("study/c.frugal/order", spend=150, orders=0)["messages"][0]
    assert ordered == f"Ordered {len(campaign.pending())} rows for {campaign.status().spent:g}."
    campaign.tell(
        {id_: int(days[int(id_) - 1] + 40 * rng.standard_normal() > 150) for id_ in campaign.pending()["row"]}
    )
    assert "made" in visitor.every_screen()
    moved = visitor.post("study/c.frugal/what-if/move", run=0, value=[20_500, 1], slider=0, share=1)
    assert moved["texts"] == [str(pool["made"].max()), "1 day, 0:00:00"]
    chance = campaign.predict(pool[:1].with_columns(made=pool["made"].max(), aged=timedelta(1)))["cracked"][0]
    assert f"{100 * chance:.0f}%" in moved["summary"]


def test_shows_a_study_in_which_one_target_has_only_failed(visitor, tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c.frugal", POOL, ["y", "z"], id="mix", goal="maximize y", seed=0)
    campaign.tell(campaign.ask(12).with_columns(y=pl.col("mix").replace_strict(TRUTH), z=pl.lit("failed")))
    page = visitor.every_screen()
    assert set(re.findall(r'class="name">(.*?)<', page)) == {"predicted y"}
    assert not re.search(r"\bnan\b", page)


def test_draws_molecules(visitor):
    smiles = [f"{'C' * length}{end}" for length in range(1, 13) for end in ("O", "N", "Cl")]
    address = visitor.upload(pl.DataFrame({"SMILES": smiles, "logD": [*range(12), *[None] * 24]}).write_csv())
    roles = dict(re.findall(r'name="(role:\w+)".*?value="(\w+)" selected', visitor.read(f"{address}/form"), re.DOTALL))
    assert roles == {"role:SMILES": "smiles", "role:logD": "target"}
    visitor.post(address, title="c", goal="maximize", goal_name="logD", goal_value="", **roles)
    assert visitor.read("study/c.frugal/answer").count('<img class="molecule" src="data:image/svg+xml') == 11
    assert "no factor that a slider could move" in visitor.every_screen()


def test_a_long_list_is_kept_beside_its_study_and_paged(visitor, tmp_path, monkeypatch):
    monkeypatch.setattr(large_pool, "MAX_COPIED_BYTES", 1000)
    pl.DataFrame({"x": np.arange(100_020) / 8}).write_parquet(content := io.BytesIO())
    address = visitor.upload(content.getvalue(), "long.parquet")
    form = {"title": "c", "target": "y", "goal_name": "", "goal_value": ""}
    visitor.refusal(address, goal="spec", **form)
    visitor.post(address, goal="predict", **form)
    assert (tmp_path / "c.parquet").read_bytes() == content.getvalue()
    page = visitor.read("study/c.frugal/list/table?state=all&page=99999")
    assert "100,001 to 100,020 of 100,020" in page
    assert re.findall(r"/run/(\d+)", page) == list(map(str, range(100_000, 100_020)))
    assert "12502.375" in page


@pytest.mark.parametrize("specs", [["1 <= y <= 2.5", "a >= -1"], ["1 <= y < 2.5", "a > -1"]])
def test_the_settings_form_gives_back_what_it_was_shown(visitor, tmp_path, specs):
    campaign = ff.Campaign.create(
        tmp_path / "c.frugal", POOL, "y", id="mix", goal="minimize y", spec=specs, range="-9:"
    )
    before, page = campaign.settings, visitor.read("study/c.frugal/settings")
    page = re.sub(r"<template>.*?</template>", "", html.unescape(page), flags=re.DOTALL)
    form = {name: re.findall(f'name="{name}" value="(.*?)"', page) for name in ("spec_low", "spec_high", "range")}
    form |= {name: re.findall(f'name="{name}".*?<option value="(.*?)"', page) for name in ("spec_name", "goal_name")}
    form |= {"goal": re.findall(r'value="(\w+)"[^>]* checked', page), "goal_value": "", "model": "flexible"}
    visitor.post("study/c.frugal/settings", **form)
    assert campaign.settings == before
    visitor.post("study/c.frugal/settings", **form | {"goal": "total"})
    assert (campaign.settings.goal, campaign.settings.specs, campaign.settings.known_specs) == ("total", [], [])


def test_predicts_an_uploaded_sheet_and_adds_its_runs(visitor, campaign):
    campaign.tell(results(campaign.ask(15)["mix"]))
    new = POOL[:3].with_columns(mix="new " + pl.col("mix")).write_csv()
    assert visitor.send("study/c.frugal/predict", {"file": file(new)}).data.startswith(b"PK")
    assert visitor.post("study/c.frugal/add", file=file(new))["messages"] == ["Added 3 rows."]
    assert "new 0002" in visitor.read("study/c.frugal/list/table?state=all&page=99")


def test_takes_earlier_results_without_ids_and_those_of_a_related_study(visitor, campaign):
    earlier = POOL.with_columns(y=pl.col("mix").replace_strict(TRUTH)).drop("mix")
    assert (
        "2 new results"
        in visitor.post("study/c.frugal/upload", old="on", file=file(earlier[:2].write_csv()))["messages"][0]
    )
    told = visitor.post("study/c.frugal/upload", related="2026", file=file(earlier[2:5].write_csv()))
    assert told["messages"][0] == "Recorded 3 related results."
    history = visitor.read("study/c.frugal/history")
    assert (sorted(re.findall(r"/run/(\d+)", history)), history.count("2026 #")) == (["0", "1"], 3)


def test_a_slider_keeps_a_mixtures_total_and_a_locked_part_and_shows_the_models_own_interval(visitor, tmp_path):
    factors = {"a": (0, 80, 1), "b": (0, 80, 1), "c": (0, 80, 1), "dose": {"low": 0.01, "high": 100, "scale": "log"}}
    space = ff.Space(factors, mixture="a + b + c = 100", where="a <= 60", define="price = 2 * a + b", size=200)
    campaign = ff.Campaign.create(tmp_path / "c.frugal", space, "y", seed=0)
    order = campaign.ask(20)
    campaign.tell(order.with_columns(y=pl.col("a") - pl.col("b") ** 2 / 50 + np.random.default_rng(0).normal(size=20)))

    def moved(slider, **how):
        return visitor.post("study/c.frugal/what-if/move", run=0, value=[20, 20, 60, 1], slider=slider, **how)

    assert moved(0, to=40)["values"] == [40, 15, 45, 1]
    assert moved(0, steps=5, locked=2)["values"] == [25, 15, 60, 1]
    assert moved(0, share=1, locked=2)["values"] == [40, 0, 60, 1]
    assert moved(3, share=0.75)["values"] == [20, 20, 60, 10]
    assert "breaks the rule a <= 60" in text_of(moved(0, to=64)["summary"])
    visitor.refusal("study/c.frugal/what-if/move", run=0, value=[20, 20, 60, 1], slider=3, to=-1)
    shown = re.search(r"y (\S+) 90% sure: (\S+) to (\S+) price 95", text_of(moved(0, to=40)["summary"])).groups()
    expected = campaign.predict({"a": [40], "b": [15], "c": [45], "dose": [1]}, interval=True)[["y", "y_low", "y_high"]]
    assert list(map(float, shown)) == pytest.approx(expected.row(0), abs=0.51)


@pytest.mark.parametrize("key", EXAMPLES)
def test_a_worked_example_opens_with_an_answer(visitor, key):
    address = visitor.post(f"example/{key}")["go"]
    assert visitor.post(f"example/{key}")["go"] == address
    assert re.search("90% (sure|limits)", visitor.read(f"{address}answer"))


def test_the_points_of_a_curve_are_drawn_as_one_curve_and_share_one_goal(visitor, tmp_path):
    names = [f"day {k}" for k in range(1, 9)]
    campaign = ff.Campaign.create(tmp_path / "c.frugal", POOL, names, id="mix", model="linear", seed=1)
    order = campaign.ask(20)
    campaign.tell(order.with_columns(**{name: pl.col("a") * k + pl.col("b") ** 2 for k, name in enumerate(names, 1)}))
    for screen in ("answer", "what-if/body", "run/0/card"):
        page = visitor.read(f"study/c.frugal/{screen}")
        assert page.count('aria-label="result against day 1 to day 8"') == 1
        assert page.count('class="figure"') <= 1
    visitor.post("study/c.frugal/aim", **{"error:0": 1000})
    assert "(day 1, day 2, day 3 and 5 more). Your goal of an error below 1000" in text_of(
        visitor.read("study/c.frugal/answer")
    )


def test_levels_with_long_names_are_numbered_along_a_slider(visitor, tmp_path):
    pool = POOL.with_columns(site="tetrakis(" + pl.col("site") + ")phosphine palladium")
    campaign = ff.Campaign.create(tmp_path / "c.frugal", pool, "y", id="mix", model="linear", seed=1)
    campaign.tell(results(campaign.ask(20)["mix"]))
    page = text_of(visitor.read("study/c.frugal/what-if/body"))
    assert "…" not in page
    assert all(f"{number}: {level}" in page for number, level in enumerate(sorted(set(pool["site"])), 1))


def test_saving_a_result_as_it_is_shown_keeps_every_digit(visitor, tmp_path):
    campaign = ff.Campaign.create(tmp_path / "long.frugal", {"x": [1.0, 2.0]}, "y")
    campaign.tell(campaign.ask(2).with_columns(y=12345678.9125))
    shown = re.search(r'name="result" value="(.*?)"', visitor.read("study/long.frugal/run/0"))[1]
    assert visitor.post("study/long.frugal/run/0/correct", result=shown)["messages"] == ["Confirmed the result."]
    assert campaign.export()["y"].to_list() == [12345678.9125] * 2


def test_a_refusal_of_new_ranges_leaves_the_factors_names_alone(visitor):
    fields = dict.fromkeys(FACTOR_FIELDS, "") | {"name": "column length", "low": "1", "high": "2"}
    form = {f"factor_{field}": value for field, value in fields.items()}
    assert "are column length." in visitor.refusal("ranges", title="t", where="flow <= 1", **form)["problem"]


def test_slow_work_reports_to_the_front_that_asked():
    heard = []
    with reporting_to(lambda *report: heard.append(report)), progress_bar("Reading", 4) as update:
        update(1)
        update(2, total=8)
    assert heard == [("Reading", 1, 4), ("Reading", 2, 8)]


def test_lab_words_leave_the_users_own_words_alone():
    said = (
        "Rows of the pool's column 'row label' in labels.csv: ID row-7 has no column length, and its row's label fails."
    )
    assert Vocabulary(["column length"], "run").words(said) == (
        "Runs of the list's factor 'row label' in labels.csv: ID row-7 has no column length, and its run's result fails."
    )
    assert Vocabulary(noun="run").words("row 3 has no label in that column", about_file=True) == (
        "row 3 has no result in that column"
    )
