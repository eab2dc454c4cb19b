"""Tables as JSON Lines, or as a JSON list of records."""

import gzip
import json

import pytest

from frugalfit import InputError
from frugalfit.tables.dataset import Roles, read_dataset
from frugalfit.tables.habits import Habits
from frugalfit.tables.reading import read_table

RECORDS = [
    {"id": 2**70, "x": 1.234, "site": "Köln\u2028Süd", "wet": True, "v": [1, 2], "y": float("nan")},
    {"site": None, "id": 8.0, "x": 2, "wet": False, "v": [3, 4.5], "y": "failed", "about": {"by": "Ann"}},
    {"id": "009", "x": "2,5", "wet": True, "v": [0, 0], "y": 1e-3},
]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


@pytest.fixture
def read(tmp_path):
    def read(content, name="pool.jsonl", habits=None, **roles):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_dataset(read_table(tmp_path / name, habits=habits), Roles(["y"], "id", **roles))

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("pool.jsonl", LINES),
        ("pool.json", LINES),
        ("pool.NDJSON", LINES.replace("\n", "\r\n\r\n").encode("utf-16")),
        ("pool.v2.jsonl.gz", gzip.compress(LINES.encode())),
        ("pool.json", json.dumps(RECORDS, indent=2).encode("utf-8-sig")),
    ],
    ids=range(5),
)
def test_records_are_rows(read, name, content):
    data = read(content, name, drop=["about"])
    assert data.table.ids.to_list() == [str(2**70), "8", "009"]
    assert data.features.rows() == [
        (1.234, "Köln\u2028Süd", 1, [1, 2]),
        (2, "(missing)", 0, [3, 4.5]),
        (2.5, "(missing)", 1, [0, 0]),
    ]
    assert str(data.labels["y"].to_list()) == "[None, nan, 0.001]"


def test_a_json_number_has_a_decimal_point_whatever_the_habit(read):
    data = read('{"id": "a", "x": 1.234}\n{"id": "b", "x": "1.234"}', habits=Habits(decimal="comma"))
    assert data.features["x"].to_list() == [1.234, 1234]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LINES, "column 'about'.*`drop`"),
        (LINES[:-9], "line 3, is not a JSON record"),
        ('\n{"id": 1, "x": 1}\n\n{"id": 2, "x": "1O"}\n{"id": 3, "x": 4}', "row 4.*'1O' is not a number"),
        ('{"id": 1, "x": 1, "x": 2}', "'x' twice"),
        ('{"id": {"0": "a"}, "x": {"0": 1}}', "no records"),
        ('{"count": 1, "data": [{"id": "a", "x": 1}]}', "no records"),
        ("[[1, 2]]", "row 1, is not a record"),
        ('{"id": "\\ud800", "x": 1}', "an incomplete character"),
        ("[" * 100_000, "cannot be read"),
        ("", "no records"),
    ],
    ids=lambda value: value[:20],
)
def test_other_json_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_json_under_another_name_is_not_read_as_csv(read):
    with pytest.raises(InputError, match=r"end its name in \.json"):
        read("".join(f'{{"id": {k}, "x": 2.5}}\n' for k in range(9)), "pool.txt")
