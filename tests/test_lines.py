"""Sheets that hold more than their table, and --lines, which says where it lies."""

import csv
import io

import openpyxl
import pytest

from frugalfit import InputError
from frugalfit.tables.dataset import Roles, read_dataset
from frugalfit.tables.habits import Habits
from frugalfit.tables.reading import read_table

ROWS = [(f"R{k}", 20.0 + 3 * k, k % 4 + 0.5) for k in range(1, 9)]
HEADER, BODY = "who,age,score\n", "".join(f"{who},{age},{score}\n" for who, age, score in ROWS)
CAPTIONS = "Who answered?,How old are you?,How was the visit?\n"
KEYS = '"{""Import"":""a""}","{""Import"":""b""}","{""Import"":""c""}"\n'
PLATE = ",1,2\nA,0.3,0.4\nB,0.1,0.5\n"
WORDS = "who,liked,again\n" + CAPTIONS + "".join(f"R{k},{'agree' if k % 2 else 'unsure'},soon\n" for k in range(8))


@pytest.fixture(params=["text", "workbook"])
def read(request, tmp_path):
    def read(text, lines=None, **roles):
        path, roles = tmp_path / "survey", Roles(["y"], **roles)
        if request.param == "text":
            path.write_text(text)
        else:
            book = openpyxl.Workbook()
            for row in csv.reader(io.StringIO(text)):
                book.active.append(row)
            book.save(path)
        return read_dataset(read_table(path, roles.names, Habits(lines=lines)), roles)

    return read


def rows_of(data):
    return [(who, *row) for who, row in zip(data.table.ids, data.features.rows(), strict=True)]


@pytest.mark.parametrize("lines", ["2,5-12", " 2, 5-8,9, 10 - 12"])
def test_only_the_named_lines_are_read(read, lines):
    data = read("Visits\n" + HEADER + CAPTIONS + KEYS + BODY + "R9,1,2\n", lines, id="who")
    assert rows_of(data) == ROWS
    assert data.table.lines.to_list() == list(range(5, 13))
    assert "left out 4 lines" in data.notes[0]


def test_named_lines_are_never_second_guessed(read):
    text = "1,2,3\n" + BODY + "\nTotal,268,16\n"
    assert rows_of(read(text, "1-", id="1")) == [*ROWS, ("Total", 268, 16)]


def test_lines_of_text_count_as_in_an_editor_and_the_others_may_hold_anything(tmp_path):
    (path := tmp_path / "survey.csv").write_text('"open;a;b\n' * 30 + HEADER + '"Who\nanswered?",b,c\n' + BODY)
    assert read_table(path, habits=Habits(lines="31,34-")).cells["who"].to_list() == [row[0] for row in ROWS]
    with pytest.raises(InputError, match=r"opens a quote.*`Habits.lines`"):
        read_table(path, habits=Habits(lines="31-32"))


@pytest.mark.parametrize("lines", ["", "0-5", "a", "1,9-4", "3,1-2", "1,2-,5", "1-4,4", "1;2", "40-50"])
def test_lines_that_make_no_sense_are_refused(read, lines):
    with pytest.raises(InputError, match=r"Habits[.(]lines"):
        read(HEADER + BODY, lines)


def test_a_frame_has_no_lines():
    with pytest.raises(InputError, match=r"`Habits\.lines` is for text files and workbooks"):
        read_table({"x": [1, 2]}, habits=Habits(lines="1-2"))


@pytest.mark.parametrize("roles", [{}, {"id": "who"}, {"id": "who", "missing": "fill"}])
@pytest.mark.parametrize(
    "text",
    [
        HEADER + CAPTIONS + BODY,
        HEADER + CAPTIONS + KEYS + BODY,
        HEADER + "Who,Age in years,Score of the visit\n" + BODY,
        WORDS,
        HEADER + BODY + "\nSecond day\n" + BODY.replace("R", "S"),
        HEADER + BODY + "\nwho,height,mass\n" + BODY.replace("R", "S"),
        HEADER + BODY + "Trays,a,b\nA,0.3,0.4\n",
    ],
    ids=["captions", "two rows", "alike", "only words", "titled block", "other header", "no gap"],
)
def test_what_may_be_captions_or_another_table_is_refused(read, text, roles):
    with pytest.raises(InputError, match=r"Habits[.(]lines"):
        read(text, **roles)


@pytest.mark.parametrize("block", ["Trays\n" + PLATE, PLATE, "tray,wet,dry\n" + "A,0.3,0.4\n" * 300], ids=len)
def test_a_block_that_is_unlike_the_table_is_left_out(read, block):
    data = read(HEADER + BODY + "\n" + block, id="who")
    assert rows_of(data) == ROWS
    assert "from row 11" in data.notes[0]


def test_a_longer_second_table_is_not_taken_for_the_first(read):
    with pytest.raises(InputError, match=r"row 1 and row 11.*lines="):
        read(HEADER + BODY + "\nhour,wind,rain,sun\n" + "".join(f"{k},2.5,3,4\n" for k in range(30)))


def test_a_setting_is_no_rival_header_and_a_long_first_text_is_no_caption(tmp_path):
    reviews = "".join(f"{'good ' * k},{'very ' * k}fine\n" for k in range(9, 0, -1))
    path = tmp_path / "pool.csv"
    path.write_text("Operator,Ann\nage,score\n" + "".join(f"{age},{score}\n" for _, age, score in ROWS))
    assert read_table(path).cells.shape == (8, 2)
    path.write_text("title,body\n" + reviews)
    assert read_table(path).cells.shape == (9, 2)


def test_a_title_is_told_from_the_levels_of_a_first_column(read):
    text = "soil,age,score\n" + "".join(f"{'clay' if age % 2 else 'sand'},{age},{score}\n" for _, age, score in ROWS)
    assert len(read(text + "\nNotes\nSource, the log\n").table) == 8
    with pytest.raises(InputError, match=r"row 11, starts a second block, 'Trays'.*lines="):
        read(text + "\nTrays\n" + PLATE, missing="fill")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_messages_count_lines_as_the_option_does_where_a_cell_spans_several(tmp_path, end):
    text = HEADER + '"R0\nby\nphone",20,1\n' + BODY.replace("R4,", "Odd,one,out,here\nR4,")
    (path := tmp_path / "survey.csv").write_text(text, newline=end)
    with pytest.raises(InputError, match="row 8, has 4 cells"):
        read_table(path)
    assert read_table(path, habits=Habits(lines="1-7,9-")).lines.to_list() == [2, 5, 6, 7, *range(9, 14)]
    path.write_text(text + 'R9,"1,2\n', newline=end)
    with pytest.raises(InputError, match="line 14, opens a quote"):
        read_table(path)
