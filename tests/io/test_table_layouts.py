"""Layouts of real files: preambles, odd headers, and those that two layouts fit."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from collocus import InputError
from collocus.io.tables import Choices, Layout, read_table, select_inputs
from test_table_forms import load

FILES = Path(__file__).with_name("files")
X = (np.random.default_rng(0).random((30, 3)) * [5, 10, 20] + [0, 20, 300]).round(2)


def rows(form, values=X):
    return "".join(form.format(*row, i=i + 1) + "\n" for i, row in enumerate(values.tolist()))


CSV, SPACED, TABBED = rows("{},{},{}"), rows("{:8.2f} {:8.2f} {:8.2f}"), rows("{}\t{}\t{}")
DATED = rows("2020-01-{i:02},{},{},{}")


def saved_by_a_spreadsheet(path):
    """The same cells with semicolons and decimal commas, every line padded to one width."""
    text = path.read_text()
    separator = "," if "," in text else "\t" if "\t" in text else None
    lines = [re.sub(r"^([#%]) +", r"\1", line).split(separator) for line in text.splitlines()]
    width = max(map(len, lines))
    text = "\r\n".join(";".join(line + [""] * (width - len(line))) for line in lines)
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text).encode("utf-8-sig")


SAVED = {
    "as it is": Path.read_bytes,
    "on Windows": lambda path: path.read_text().replace("\n", "\r\n").encode("utf-16"),
    "by a spreadsheet": saved_by_a_spreadsheet,
}
BANDS = [f".{j:02}0" for j in range(3, 11)]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(
    ("name", "names", "skip", "columns", "said"),
    [
        ("percent_header.dat", ["width", "height", "density"], 1, [0, 1, 2], "used 12 of 12"),
        ("tabs_empty_column.txt", ["low", "high", "temp"], 5, [1, 3, 4], "missing.: spare"),
        ("tabs_one_gap.txt", ["low", "spare", "high", "temp"], 5, [1, 2, 3, 4], "used 19 of 20"),
        ("warmup_draws.csv", ["rate"], 15, [3], "(?s)diagnostics.*lp__.*8 warm-up"),
        ("leftover_index.csv", ["hs", "tp"], 1, [1, 2], "Left out .row numbers"),
        ("eval_id.dat", ["a", "b"], 1, [2, 3], "row numbers.*: eval_id"),
        ("numeric_names.txt", BANDS, 1, range(4, 12), "used 20 of 20"),
        ("two_name_rows.csv", ["pressure", "speed 10", "speed 80"], 2, [1, 2, 3], "used 20"),
        ("wide_preamble.epw", ["x6", "x7"], 3, [6, 7], "start on line 4"),
        ("short_preamble.dat", ["x4", "x5", "x6"], 2, [4, 5, 6], "start on line 3"),
        ("alloys.csv", ["Mo", "Mn", "Cr", "Ni"], 1, range(4), "used 20"),
        ("dir_std.csv", ["Dir", "DirStd"], 1, [1, 2], r"dropped 0\nDir looks.*--angle Dir$"),
    ],
)
def test_likenesses_of_real_files(tmp_path, name, names, skip, columns, said, saved):
    text = (FILES / name).read_text()
    separator = "," if "," in text else "\t" if "\t" in text else r"\s+"
    expected = pd.read_csv(FILES / name, sep=separator, skiprows=skip, header=None)
    inputs = load(tmp_path, SAVED[saved](FILES / name))
    assert list(inputs.names) == names
    assert_allclose(inputs.points, expected[list(columns)].dropna(), rtol=1e-15)
    assert re.search(said, "\n".join(inputs.summary))


ABC = {
    "a preamble longer than the table": "key;1.5\n" * 60 + "a,b,c\n" + CSV,
    "a table of other separators above": "7\t8\n" * 4 + "\na b c\n" + SPACED,
    "a site's names and values": "src,id,lat,lon,z\nNS,12,39.7,-105.1,1820\na,b,c\n" + CSV,
    "the same, padded": "src,id,lat,lon\nNS,12,39.7,-105\na,b,c,\n" + CSV.replace("\n", ",\n"),
    "a logger's four lines": '"TOA5","mast","CR1000","12","v2"\n"TIMESTAMP","a","b","c"\n'
    '"TS","m/s","degC","hPa"\n"","Avg","Avg","Smp"\n' + DATED,
    "a row of formats": "# gauge 7\nat\ta\tb\tc\n20d\t14n\t14n\t14n\n" + DATED.replace(",", "\t"),
    "savetxt with commas": "# a b c\n" + CSV,
    "a comment under the names": "a,b,c\n# calibrated in May\n" + CSV,
    "bang": "! made 2020\n! a b c\n" + SPACED,
    "slashes": "// a b c\n" + SPACED,
    "a lone mark": "# a b c\n" + rows("{i} {} {} {}"),
    "a rule": "a b c\n-------- -------- --------\n" + SPACED,
    "markdown": "| a | b | c |\n|---|---|---|\n" + rows("| {} | {} | {} |"),
    "tabs that line up": "a\t\tb\t\tc\n" + re.sub(r"(\.\d)\t", r"\1\t\t", TABBED),
    "tabs and blanks": "a b\tc\n" + rows("{} {}\t{}"),
    "labels with numbers": "site\ta\tb\tc\n" + rows("Mast {i}\t{}\t{}\t{}"),
    "notes with semicolons": "a,b,c,note\n" + rows("{},{},{},calm; {i}"),
    "a quoted list": "a,b,c,at\n" + rows('{},{},{},"1 2 {i}"'),
    "spelt dates": "on,a,b,c\n" + rows("{i} Jan 2020,{},{},{}"),
    "a time in two cells": "time a b c\n" + rows("2020-01-01 00:{i:02} {} {} {}"),
    "a sentence below": "a b c\n" + SPACED + "Rows: 30\nFinished in 3.5 s on 4 cores\n",
    "a rare last cell": "a,b,c,note\n" + CSV.replace("\n", ",odd\n", 1),
    "lines that a spreadsheet quoted": '"a b c",\n' + rows('"{} {} {}",'),
    "a semicolon after each line": "a,b,c;\n" + rows("{},{},{};"),
    "no-break spaces": "a b c\n" + rows("{}\u00a0{} {}"),
    "keys below the names": "# a b c\n# Source: the mast\n" + SPACED,
    "labels last": "a,b,c,\n" + rows("{},{},{},{i}"),
    "Fortran": "a b c\n" + rows("{:.5E} {:.5E} {:.5E}").replace("E", "D"),
    "Stan's footer": "a,b,c\n# Adaptation terminated\n# 0.5, 0.25, 2\n" + CSV + "# 0.1 s (Total)\n",
    "two chains": "".join(
        f"a,b,c\n9,9,9\n8,8,8\n# Adaptation terminated\n{rows('{},{},{}', half)}# Elapsed\n"
        for half in (X[:15], X[15:])
    ),
}


@pytest.mark.parametrize("form", ABC)
def test_the_body_decides(tmp_path, form):
    inputs = load(tmp_path, ABC[form])
    assert inputs.names == ("a", "b", "c")
    assert_array_equal(inputs.points, X)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Mast report one\nHeight = 80 m\n" + SPACED, "x0,x1,x2"),
        ("30 3\n" + SPACED, "x0,x1,x2"),
        ("30\n54.1 6.6\n" + SPACED, "x0,x1,x2"),
        ("1,2,3,4,5,6\n" + CSV, "x0,x1,x2"),
        ("Wind speed  Wave height  Period\n" + SPACED, "Wind speed,Wave height,Period"),
        ("Hs (m) Tz (s) p [hPa]\n" + SPACED, "Hs (m),Tz (s),p [hPa]"),
        ("at,10m,50m,80m\n" + DATED, "10m,50m,80m"),
        ("at,10,50,80\n" + DATED.replace("\n", "\nat,10,50,80\n", 1), "10,50,80"),
        (",10,50,80\n" + DATED, "10,50,80"),
        (",p,u,u\n,0,10,80\nat,,,\n" + DATED, "p,u 10,u 80"),
        (",Wind,,Wave\nat,speed,height,height\n" + DATED, "speed,Wind height,Wave height"),
        (",0,1,2\n" + rows("{i},{},{},{}"), "0,1,2"),
    ],
)
def test_names_of_every_shape(tmp_path, text, names):
    inputs = load(tmp_path, text)
    assert ",".join(inputs.names) == names
    assert_array_equal(inputs.points, X)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("10 50 80\n" + SPACED, "--header 1 or --header 0"),
        ("54.1,6.6,12\n" + CSV, "neither, add: --skip 1"),
        ("p,u,u\n0,10,80\n" + CSV, "--skip 2 --header 1"),
        ("x,y,z\n1,2,3\n4,5,6\n\na,b,c\n" + CSV, "add: --skip 4"),
        ("x,y\n" + "1,2\n" * 6 + "a,b,c\n" + CSV, "add: --skip 7"),
        ("site,here\nlatitude,54.0\nrun,a\n" + rows("r{i},{}"), "add: --skip 2|--missing"),
        ("a,b\n" + rows("{:.2f},{:.2f}").replace(".", ","), "2 names, but the rows have 4"),
        (rows("{:.2f}").replace(".", ","), "--delimiter , or --decimal ,"),
        ("a;b\n" + "1,234;2,345\n" * 3, "column 'a'.*column 'b'.*--decimal"),
        ("a,b,c\n" + CSV + "1,5,2,3\n" + CSV[: CSV.index("\n") + 1] + "1,5,2,3\n", "line 32 has 4"),
        ("a b c\n" + rows("{} {} {},ok"), "second separator"),
        ("at a b c\n" + rows("S {} {} {}") + "Far out at sea 1 2 3\nS 1 2 3", "line 32 has 7"),
        ("a b c\n" + rows("{0} {2}") + SPACED, "line 2 has 2 cells"),
    ],
)
def test_where_two_layouts_fit_none_is_taken(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("top", "options", "names"),
    [
        ("54.1,6.6,12\n", "--skip 1", "x0,x1,x2"),
        ("x,y,z\n1,2,3\n", "--skip 2 --header 0", "x0,x1,x2"),
        ("x,y,z\n1,2,3\n", "--skip 2 --header 1", "x,y,z"),
        ("x,y,z\n1,2,3\n10,50,80\n", "--header 3", "10,50,80"),
        ("1,2,3\n" * 1500 + "a,b,c\n", "--skip 1500", "a,b,c"),
    ],
    ids=range(5),
)
def test_every_layout_can_be_stated(cli, top, options, names, suffix):
    Path("t.csv").write_text(top + CSV)
    pd.read_csv("t.csv", header=None, dtype=str).to_excel("t.xlsx", header=False, index=False)
    status, out, _ = cli("rule", f"t.{suffix}", "-k", 30, *options.split())
    assert (status, out.partition("\n")[0]) == (0, f"id,weight,{names},source_row")
    assert sorted(np.loadtxt(out.splitlines()[1:], delimiter=",")[:, 2:-1].tolist()) == sorted(
        X.tolist()
    )


def test_skipped_lines_are_not_read_but_are_counted(cli):
    Path("t.txt").write_text('an "open quote\n\0\na\tb\tc\n' + TABBED + "1\tx\t3\n")
    assert "line 34: 'x'" in cli("init", "s", "t.txt", "-k", 3, "--skip", 2)[2]
    assert "nothing after line 99" in cli("rule", "t.txt", "-k", 3, "--skip", 99)[2]


@pytest.mark.parametrize("word", ["tab", r"\t", "\t", "TAB"])
def test_a_tab_can_be_named(word):
    assert len(read_table(FILES / "tabs_one_gap.txt", Layout(delimiter=word)).lines) == 20


@pytest.mark.parametrize("separator", " ,")
@pytest.mark.parametrize("early", [3, 15, 27])
@pytest.mark.parametrize(
    ("top", "middle"), [("a b c\n", ""), ("a b\n", ""), ("a b\n", "a b c\n")], ids=range(3)
)
def test_a_last_column_that_starts_late_has_gaps(tmp_path, top, middle, early, separator):
    text = top + rows("{} {}", X[:early]) + middle + rows("{} {} {}", X[early:])
    (tmp_path / "t.txt").write_text(text.replace(" ", separator))
    expected = X.copy()
    expected[:early, 2] = np.nan
    assert_array_equal([c.numbers for c in read_table(tmp_path / "t.txt").columns], expected.T)


def test_a_small_file_needs_little_memory(tmp_path):
    pytest.importorskip("resource")
    (tmp_path / "t.csv").write_text("a,b,c\n" + CSV)
    script = (
        "import resource; resource.setrlimit(resource.RLIMIT_AS, (2_048_000_000,) * 2)\n"
        "from collocus.io.tables import read_table; print(len(read_table('t.csv').lines))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).strip() == b"30"


def random_file(rng):
    """A known table in a random layout."""

    def pick(*options):
        return options[rng.integers(len(options))]

    count, width, digits = pick(3, 8, 25, 120), rng.integers(1, 7), pick(0, 1, 2, 3, 4)
    scales = 10.0 ** rng.integers(0, 4, width)
    values = (rng.normal(rng.choice([0, 4], width), 1, (count, width)) * 3 * scales).round(digits)
    separator = pick(",", ";", "\t", " ", "   ", "|", ", ")
    body = [[f"{v:.{digits}f}" for v in row] for row in values]
    if "," not in separator and pick(0, 0, 1):
        body = [[cell.replace(".", ",") for cell in row] for row in body]
    if separator.strip(" ") and width > 1 and pick(0, 1):
        values[at := (rng.integers(count), rng.integers(width))] = np.nan
        body[at[0]][at[1]] = pick("", "NA", "NaN")
    names = [f"q{j}" for j in range(width)]
    if label := pick("", "", "2020-03-{:02}", "site{}"):
        names = ["where", *names]
        body = [[label.format(i % 28 + 1), *row] for i, row in enumerate(body)]
    head = pick([], [names], [names], [names, ["[m]"] * len(names)])
    lines = [separator.join(row) for row in head + body]
    if head:
        lines[0] = pick("", "", "#", "# ", "% ") + lines[0]
    if pick(0, 1):
        lines.insert(rng.integers(len(head) + 1, len(lines)), pick("", "# checked 3 times"))
    titles = ["Mast report", "", "Height = 80 m", "# rate: 10, 20", "Site A, north; 2014"]
    titles += ["DESIGN,0,1,2,3,4,5,6,7,8,9,10,11", "lat\t54.5 N", "Exported 2024-01-31 10:00"]
    preamble = rng.permutation(titles)[: pick(0, 0, 1, 3, 8)].tolist()
    # Right above a table with no names, a title could be the names of another, equally valid.
    preamble += [""] * (bool(preamble) and not head)
    footer = pick([], [], ["", "Source: a buoy"], ["# 12 s elapsed"])
    text = pick("\n", "\r\n", "\r").join(preamble + lines + footer) + pick("", "\n")
    return text.encode(pick("utf-8", "utf-8-sig", "utf-16")), values, bool(head)


def test_any_layout_gives_the_same_values_or_a_refusal(tmp_path):
    rng, read = np.random.default_rng(0), 0
    for _ in range(1000):
        content, values, named = random_file(rng)
        (tmp_path / "t.txt").write_bytes(content)
        try:
            inputs = select_inputs(read_table(tmp_path / "t.txt"), Choices())
        except InputError:
            continue
        read += 1
        assert_array_equal(inputs.points, values[~np.isnan(values).any(axis=1)], str(content))
        assert not named or inputs.names == tuple(f"q{j}" for j in range(values.shape[1])), content
    assert read > 850
