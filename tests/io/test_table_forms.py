"""Tables as people save them."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from collocus import InputError
from collocus.io.tables import Choices, Layout, read_table, select_inputs

VALUES = [[1.5, -2000.25], [2.25, 30.5], [0.125, 4.0]]
CLEAN = "Hs,T °C\n1.5,-2000.25\n2.25,30.5\n0.125,4\n"
ROWS = CLEAN.partition("\n")[2]


def load(folder, content, layout=None, **choices):
    path = folder / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return select_inputs(read_table(path, layout), Choices(**choices))


FORMS = {
    "clean": CLEAN,
    "no final newline": CLEAN.rstrip(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "declared separator": "sep=|\n" + CLEAN.replace(",", "|"),
    "padded": CLEAN.replace(",", " , "),
    "aligned": '# Hs  "T °C"\n' + ROWS.replace(",", "     "),
    "title": "Site A, 2014\n\n" + CLEAN,
    "title right above": "Site A, north\n" + CLEAN,
    "padded title": "Site A,\n,\n" + CLEAN,
    "metadata": "latitude,54.0\nlongitude,6.6\n" + CLEAN,
    "units": "Hs,T °C\n[m],degC\n" + ROWS,
    "empty rows": CLEAN.replace("\n", "\n\n,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "footer": CLEAN + "\nSource: a buoy\n",
    "repeated header": CLEAN.replace("0.125", "Hs,T °C\n0.125"),
    "comment": CLEAN.replace("0.125", "#9.0,9.0\n0.125"),
    "thousands": CLEAN.replace("-2000.25", '"\u22122,000.25"'),
    "units in cells": "Hs,T °C\n" + ROWS.replace(",", " m,"),
    "totals": "day,Hs,T °C\nMon,1.5,-2000.25\nTue,2.25,30.5\nWed,0.125,4\nTotal,3.875,-1965.75\n",
    "row numbers": ",Hs,T °C\n0,1.5,-2000.25\n1,2.25,30.5\n2,0.125,4\n",
    "row labels": '"Hs" "T °C"\n"1" 1.5 -2000.25\n"2" 2.25 30.5\n"3" 0.125 4\n',
    "dates": "when;Hs;T °C\n01.02.2020;1.5;-2000.25\n02.02.2020;2.25;30.5\n03.02.2020;0.125;4\n",
    "time stamp": "Year,Month,Hs,T °C\n2020,1,1.5,-2000.25\n2020,2,2.25,30.5\n2020,3,0.125,4\n",
    "gaps": "Hs,T °C,none\n1.5,-2000.25,\nNA,7,\n2.25,30.5\n8\n0.125,4,\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_like_the_clean_file(tmp_path, form):
    inputs = load(tmp_path, FORMS[form])
    assert inputs.names == ("Hs", "T °C")
    assert_array_equal(inputs.points, VALUES)


@pytest.mark.parametrize(
    ("text", "names", "points"),
    [
        (ROWS, ("x0", "x1"), VALUES),
        ("0,1\n1.5,2.5\n3.5,4.5\n", ("0", "1"), [[1.5, 2.5], [3.5, 4.5]]),
        ("1,2\n3,4\n", ("x0", "x1"), [[1, 2], [3, 4]]),
        ("a,b\n1,2\n3,4\n", ("a", "b"), [[1, 2], [3, 4]]),
        ("a,b\n1,2", ("a", "b"), [[1, 2]]),
        ("wave height\n1,5\n2\n2,25\n", ("wave height",), [[1.5], [2], [2.25]]),
        ("wave height\n1.5\n2\n", ("wave height",), [[1.5], [2]]),
        ("a b\n1,5 2,5\n3,5 4,5\n", ("a", "b"), [[1.5, 2.5], [3.5, 4.5]]),
        ("a;b\n1,5;1,234\n2,5;2,345\n", ("a", "b"), [[1.5, 1.234], [2.5, 2.345]]),
        ("a;b\n1,5;1.234\n2,5;2.345\n", ("a", "b"), [[1.5, 1234], [2.5, 2345]]),
        ("a,a\n1,2\n", ("a", "a_2"), [[1, 2]]),
        ("d,h\n1,2\n3,4\n", ("d", "h"), [[1, 2], [3, 4]]),
        ("time,10,20\n2020-01-01,1.5,2\n2020-01-02,3,4\n", ("10", "20"), [[1.5, 2], [3, 4]]),
    ],
)
def test_small_and_doubtful_tables(tmp_path, text, names, points):
    inputs = load(tmp_path, text)
    assert inputs.names == names
    assert_array_equal(inputs.points, points)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows of numbers"),
        (b"PK\x03\x04\x00\x00", "not text"),
        ("a,b\n1,2\n\n3,4x\n5,6\n", "line 4: '4x' in column 'b'.*--missing b=4x"),
        ("a,b\n1,2\n3,inf\n", "line 3"),
        ("a,b\n" + "1,2\n" * 9 + "3,4,5\n", "line 11 has 3 cells"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n", "line 3 has 2 cells"),
        ("a;b\n1,234;5\n2,345;6\n", "'1,234'.*--decimal"),
        ("a,b\n1,\n,2\n3,\n,4\n", "every row has a gap"),
        ("a,b\n1,5\n2,-9999\n3,6\n", "--missing b=-9999\n.*--real b=-9999"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_options_settle_doubts(tmp_path):
    assert load(tmp_path, "a;b\n1,234;5\n", Layout(decimal=".")).points[0, 0] == 1234
    assert load(tmp_path, "10,20\n1,2\n", Layout(header=1)).names == ("10", "20")
    assert len(load(tmp_path, "a\n1\n2\n99\n", real=["a=99"]).points) == 3
    assert len(load(tmp_path, "a,b\n1,1\n2,MM\n99,3\n", missing=["MM", "A=99"]).points) == 1


def test_the_summary_counts_gaps_by_column(tmp_path):
    summary = "\n".join(load(tmp_path, FORMS["gaps"]).summary)
    assert "Left out (wholly empty or missing): none" in summary
    assert "used 3 of 5, dropped 2 with a gap (Hs 1, T °C 1)" in summary


def test_every_format_gives_the_same_table(tmp_path):
    frame = pd.DataFrame(VALUES, columns=["Hs", "Tz"]).assign(at=pd.date_range("2020", periods=3))
    frame.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.XLSX", engine="openpyxl") as book:
        pd.DataFrame({"notes": ["read me"]}).to_excel(book, sheet_name="cover", index=False)
        frame.to_excel(book, sheet_name="data", startrow=2, startcol=1, index=False)
    np.save(tmp_path / "t.npy", VALUES)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(frame.to_csv().encode()))
    for path in tmp_path.iterdir():
        assert_array_equal(select_inputs(read_table(path), Choices()).points, VALUES)


def test_loading_runs_no_pickle(tmp_path):
    np.save(tmp_path / "t.npy", np.array([{}], dtype=object))
    with pytest.raises(InputError, match="Object arrays"):
        read_table(tmp_path / "t.npy")


@given(
    rows=st.lists(
        st.lists(st.floats(-1e300, 1e300), min_size=3, max_size=3), min_size=1, max_size=8
    ),
    separator=st.sampled_from(",;\t |"),
)
def test_every_digit_survives(tmp_path_factory, rows, separator):
    path = tmp_path_factory.mktemp("digits") / "t.txt"
    pd.DataFrame(rows, columns=["a", "b", "c"]).to_csv(path, sep=separator, index=False)
    assert_array_equal(np.transpose([column.numbers for column in read_table(path).columns]), rows)


BODY = [f"{1 + i % 7 / 4},{2 + i % 5 / 2}" for i in range(40)]
NUMBERS = np.array([row.split(",") for row in BODY], dtype=float)
SUMS, HALF = (",".join(map(str, part.sum(axis=0))) for part in (NUMBERS, NUMBERS[:20]))
LABELLED = [f"day {i},{row}" for i, row in enumerate(BODY)]


@pytest.mark.parametrize(
    ("lines", "dropped"),
    [
        (["at,a,b", *LABELLED, f"Total,{SUMS}", "Mean,1.7,3", "Std Dev,0.5,0.7"], 0),
        (["at,a,b", *LABELLED, f"Total,{SUMS}", "Range,1.5,2", "Maximum,2.5,4"], 0),
        (["at,a,b", *LABELLED[:20], f"Subtotal,{HALF}", *LABELLED[20:], f"Total,{SUMS}"], 0),
        (["kind,a,b", *(f"{('total', 'partial')[i % 3 > 0]},{r}" for i, r in enumerate(BODY))], 0),
        (["a,b", *BODY, SUMS], 0),
        (["a,b", "metres,seconds", *BODY], 0),
        (["a,b", "NA,NA", *BODY, "NaN,NaN"], 2),
        (["a,b", "MM,3.5", "1.5,MM", *BODY], 2),
        (["at,a,b", "2020-01-01,MM,MM", *(f"2020-01-02,{row}" for row in BODY)], 0),
        (["a,b,note", f'{BODY[0]},"calm,\n3 boats"', *(f"{row},ok" for row in BODY[1:])], 0),
    ],
)
def test_rows_of_data_are_told_from_the_rest(tmp_path, lines, dropped):
    inputs = load(tmp_path, "\n".join(lines), missing=["MM"])
    assert inputs.names == ("a", "b")
    assert_array_equal(inputs.points, NUMBERS)
    assert f"used 40 of {40 + dropped}, dropped {dropped}" in "\n".join(inputs.summary)


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("notes", [{5: '"rough'}, {5: '"', 30: '"'}, {5: '"', 6: '"'}])
def test_a_stray_quote_does_not_swallow_rows(tmp_path, notes, separator):
    text = "\n".join(["a,b,note", *(f"{row},{notes.get(i, 'ok')}" for i, row in enumerate(BODY))])
    with pytest.raises(InputError, match="line 7 opens a quote"):
        load(tmp_path, text.replace(",", separator))


def test_names_that_are_numbers_are_not_taken_for_data(tmp_path):
    with pytest.raises(InputError, match="--header 1 or --header 0"):
        load(tmp_path, "\n".join(["site,10,50", *LABELLED]))


def test_lines_may_be_longer_than_the_csv_module_allows(tmp_path):
    (tmp_path / "t.csv").write_text((",".join(["0." + "5" * 700] * 200) + "\n") * 2)
    assert len(read_table(tmp_path / "t.csv").columns) == 200


@pytest.mark.parametrize(
    "labels",
    [
        ["idle", "low", "mean", "max", "storm"],
        ["minimum", "nominal", "maximum"],
        ["ND"] * 14 + ["SD"] * 4 + ["TX"] * 2,
    ],
)
def test_cases_named_like_statistics_are_kept(tmp_path, labels):
    rows = [f"{label},{1.5**i}" for i, label in enumerate(labels)]
    assert len(load(tmp_path, "\n".join(["case,a", *rows])).points) == len(labels)
