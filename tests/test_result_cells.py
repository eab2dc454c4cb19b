"""Results as people write them: percentages, money, and limits with their sign in another column."""

import sys
from pathlib import Path

import polars as pl
import pytest

from frugalfit import Campaign, InputError
from frugalfit.campaign import large_pool
from frugalfit.campaign.running.runner import JobsFailing
from frugalfit.goals import Spec
from frugalfit.goals.text import parse_ranges, parse_specs
from frugalfit.tables.habits import Decimal, Habits
from frugalfit.tables.labels import label_with_unit

POOL = pl.DataFrame({"id": list("abcdefgh"), "x": [1.5, 2, 4, 3, 7, 6, 9, 8]})
ASSAY = POOL.with_columns(
    relation=pl.Series(["'='", "'>'", "<=", None, "~", ">", None, None]),
    y=pl.Series([3.5, 10, 0.125, 4, 5, None, None, None]),
)
LIMITS = {"a": "3.5", "b": ">10", "c": "<0.125", "d": "4.0", "e": "5.0"}


@pytest.fixture
def start(tmp_path):
    return lambda pool=POOL, target="y", **options: Campaign.create(tmp_path / "c", pool, target, id="id", **options)


def labels(campaign, target="y"):
    return dict(campaign.export()[["id", target]].rows())


def test_specs_and_ranges_take_percentages():
    targets = ["yield %", "ash"]
    specs = parse_specs(["yield % >= 80.1%", "0.5 % <= ash <= 2%"], targets)
    assert specs == (Spec(0.801, None, 0), Spec(0.005, 0.02, 1))
    assert parse_ranges(["0%:100%", "ash=:5 %"], targets) == {"yield %": [0, 1], "ash": [None, 0.05]}


def test_money_is_a_result_in_one_currency(start):
    campaign = start()
    campaign.tell({"a": "$10,512.00", "b": "($5.50)", "c": "$-"}, old=True)
    campaign.tell({"d": 7}, old=True)
    with pytest.raises(InputError, match=r"which are in \$"):
        campaign.tell({"e": "€3"}, old=True)
    assert labels(campaign) == {"a": 10512, "b": -5.5, "c": 0, "d": 7}


def test_percentages_are_fractions_and_later_results_must_be_too(start):
    campaign = start(spec="y >= 80%", range="0%:100%")
    assert "45% is 0.45" in campaign.tell({"a": "12.6%", "b": "≥90%", "c": "0"}, old=True).notes[0]
    assert campaign.tell(campaign.export()).already_known == 3
    for change in (lambda: campaign.tell({"d": 0.8}, old=True), lambda: campaign.correct("a", 0.8)):
        with pytest.raises(InputError, match="earlier results, which are percentages"):
            change()
    campaign.tell({"d": 0.8}, old=True, number=["y"])
    campaign.correct("a", "13 %")
    assert labels(campaign) == {"a": "0.13", "b": ">0.9", "c": "0.0", "d": "0.8"}


@pytest.mark.parametrize(
    ("earlier", "later", "fits"), [(45, "50%", False), (5, "60%", False), (0.5, "0.4%", False), (0.39, "50%", True)]
)
def test_percentages_join_earlier_results_only_if_those_are_fractions(start, earlier, later, fits):
    campaign = start()
    campaign.tell({"a": earlier}, old=True)
    if fits:
        campaign.tell({"b": later}, old=True)
    else:
        with pytest.raises(InputError, match="earlier results are plain numbers"):
            campaign.tell({"b": later}, old=True)
    assert labels(campaign) == {"a": earlier} | ({"b": 0.5} if fits else {})


@pytest.mark.parametrize(
    ("options", "result", "cause"),
    [
        ({"spec": "y >= 80"}, "85%", "limit 80"),
        ({"spec": "y >= 80%"}, 85, "0.8"),
        ({"range": "0:100"}, "85%", "0%:100%"),
    ],
)
def test_specs_and_ranges_must_be_on_the_scale_of_the_results(start, options, result, cause):
    with pytest.raises(InputError, match=cause):
        start(**options).tell({"a": result}, old=True)


def test_percentages_in_the_pool_set_the_scale(start):
    campaign = start(POOL.with_columns(y=pl.Series(["40%", "50%", *[None] * 6])))
    with pytest.raises(InputError, match="percentages"):
        campaign.add({"id": ["z"], "x": [5], "y": [45]})
    with pytest.raises(InputError, match="limit 80"):
        campaign.configure(spec="y >= 80")
    with pytest.raises(JobsFailing, match="over 100%"):
        campaign.run(lambda row: 45, 4)
    assert labels(campaign) == {"a": 0.4, "b": 0.5}


@pytest.mark.parametrize(("sign", "other"), [("%", ""), ("", "%")])
def test_a_model_is_validated_only_on_its_own_scale(start, sign, other):
    campaign = start(POOL.with_columns(y=pl.Series([f"{10 * x}{sign}" for x in POOL["x"]])), model="linear")
    assert ("with percentages as fractions" in "".join(campaign.notes)) == bool(sign)
    campaign.validate({"x": [5, 5.5], "y": [f"50{sign}", f"55{sign}"]})
    with pytest.raises(InputError, match="not written like"):
        campaign.validate({"x": [5, 5.5], "y": [f"50{other}", f"55{other}"]})


def test_a_word_names_the_option_that_leaves_it_pending(start):
    campaign = start()
    with pytest.raises(InputError, match=r"'PENDING' is not a number.*`na`"):
        campaign.tell({"a": "PENDING", "b": 2}, old=True)
    assert campaign.tell({"a": "PENDING", "b": 2}, old=True, na="pending").labelled == 1


@pytest.mark.parametrize("form", ["frame", "text", "reference"])
def test_qualifiers_in_the_pool_make_limits(start, tmp_path, monkeypatch, form):
    pool = ASSAY if form == "frame" else tmp_path / ("p.csv" if form == "text" else "p.parquet")
    if form == "text":
        ASSAY.write_csv(pool)
    elif form == "reference":
        ASSAY.write_parquet(pool)
        monkeypatch.setattr(large_pool, "MAX_COPIED_BYTES", 0)
    with pytest.raises(InputError, match="qualifier='relation'"):
        start(pool)
    campaign = start(pool, qualifier="Relation")
    assert list(campaign.settings.kinds) == ["x"]
    campaign.tell({"id": ["f"], "relation": [">"], "y": [1.234]}, old=True, habits=Habits(decimal=Decimal.COMMA))
    campaign.tell({"g": 2}, old=True)
    assert labels(campaign) == LIMITS | {"f": ">1.234", "g": "2.0"}


def test_qualifiers_in_a_sheet_of_results(cli):
    POOL.write_csv("pool.csv")
    cli("init", "c.frugal", "--pool", "pool.csv", "--id", "id", "--target", "y", "--target", "z")
    Path("r.csv").write_text("id,rel,y,z\na,>,999,1\nb,=,2,1\nc,<,-999,2\nd,<,failed,2\n")
    tell = ("tell", "c.frugal", "r.csv", "--old", "--na=-999")
    assert "--qualifier TARGET='rel'" in cli(*tell).err
    assert "TARGET=COL" in cli(*tell, "--qualifier", "rel").err
    assert "no column 'sign'" in cli(*tell, "--qualifier", "y=sign").err
    assert cli(*tell, "--qualifier", "y=rel").code == 0
    assert labels(Campaign("c.frugal")) == {"a": ">999", "b": "2.0", "c": None, "d": "failed"}


@pytest.mark.parametrize(("sign", "result", "cause"), [("about", "3", "not a qualifier"), (">", "<3", "opposite sign")])
def test_unclear_qualifiers_are_refused(start, sign, result, cause):
    with pytest.raises(InputError, match=cause):
        start().tell({"id": ["a"], "rel": [sign], "y": [result]}, old=True, qualifier={"y": "rel"})


@pytest.mark.parametrize(
    ("line", "expected"),
    [("12.6% $1,200", (0.126, 1200)), ("120 % 5", (1.2, 5)), ('{"y": "<5%", "z": "EUR 3.50"}', ("<0.05", 3.5))],
)
def test_a_program_may_print_percentages_and_money(start, cli, line, expected):
    campaign = start(target=["y", "z"])
    done = cli("run", campaign.path, "--budget", 2, "--", sys.executable, "-SI", "-c", f"print({line!r})")
    assert done.code == 0, done.err
    assert campaign.export()[["y", "z"]].rows() == [expected] * 2
    with pytest.raises(InputError, match="percentages"):
        campaign.tell(campaign.ask(1).with_columns(y=45, z=1))


@pytest.mark.parametrize(
    ("options", "answers", "cause", "kept"),
    [
        ({}, [45, "50%"], "leave out the % sign", [45]),
        ({}, ["50%", 45], "over 100%", [0.5]),
        ({}, ["$5", "£5"], "results for 'y' are in", [5]),
        ({"spec": "y >= 80"}, ["85%"], "limit 80", []),
    ],
)
def test_a_run_stops_at_a_result_on_another_scale(start, options, answers, cause, kept):
    campaign, given = start(**options), iter(answers)
    with pytest.raises(JobsFailing, match=cause):
        campaign.run(lambda row: next(given), 4)
    assert list(labels(campaign).values()) == kept


@pytest.mark.parametrize("text", ["1,250%", "€12,50", "1,200", "%", "$"])
def test_a_program_s_unclear_amount_is_not_guessed(text):
    assert label_with_unit(text) is None
