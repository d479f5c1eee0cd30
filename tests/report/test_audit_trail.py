"""From a file to its page on the command line: what was read, and what was left out."""

import hashlib
import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import collocus as co
from collocus.io.tables import Choices, read_table, select_inputs
from collocus.report import study as report_of_study

SPEEDS = np.random.default_rng(0).uniform(3, 20, 60).round(2)


def write_mast(name):
    """Data on lines 5 to 64, with a gap on line 15 and a code on lines 25 and 26; then a note."""
    lines = ["Mast 7", "Logged hourly", "when,speed,height,crew", ",(m/s),(m),"]
    for i, speed in enumerate(SPEEDS):
        height = "" if i == 10 else -999 if i in (20, 21) else 1 + i % 7 / 10
        lines.append(f"2020-01-{1 + i // 24:02} {i % 24:02}:00,{speed},{height},ab")
    Path(name).write_text("\n".join([*lines, "End of log,,,"]))


def reported(cli, *options):
    status, out, err = cli("report", "s", *options)
    assert status == 0, err
    return (
        json.loads(Path("s/report.json").read_text()),
        Path("s/report.html").read_text("utf-8"),
        out,
    )


def test_the_page_accounts_for_the_file(cli, monkeypatch):
    monkeypatch.setattr(report_of_study, "DETAILED", 0)
    write_mast("my mast.csv")
    assert cli("init", "s", "my mast.csv", "-k", 7, "--missing", "-999", "--drop-gaps")[0] == 0
    assert "7 of 7 runs are missing" in reported(cli, "--title", "Mast 7", "--unit", "height=ft")[2]
    runs = pd.read_csv("s/pending.csv")
    rows = [f"{run.id},{2 * run.speed}" for run in runs.itertuples()]
    Path("results.csv").write_text("\n".join(["id,load", "(-),(kN)", *rows]))
    assert cli("collect", "s", "results.csv")[0] == 0

    found, page, out = reported(cli, "--goal", "max(load)")
    source = found["source"]
    assert (
        source["files"][0]["sha256"] == hashlib.sha256(Path("my mast.csv").read_bytes()).hexdigest()
    )
    assert source["files"][0]["sha256"] in page
    assert source["columns_left_out"] == {"when": "dates", "crew": "text"}
    assert [rows["lines"] for rows in source["rows_left_out"]] == [
        [[1, 2], [4, 4]],
        [[65, 65]],
        [[15, 15], [25, 26]],
    ]
    assert "A gap or a missing-value code in height: 15, 25 to 26" in page
    assert (found["title"], found["units"]) == (
        "Mast 7",
        {"speed": "m/s", "height": "ft", "load": "kN"},
    )
    assert out.startswith("The largest value of load is 39.")
    used = np.delete(np.arange(60), [10, 20, 21])
    i = used[SPEEDS[used].argmax()]
    worst = found["outputs"]["load"]["worst"][0]["rows"][0]
    assert (worst["line"], worst["carried"]) == (
        i + 5,
        {"when": f"2020-01-{1 + i // 24:02} {i % 24:02}:00"},
    )
    assert [node["outputs"]["load"] for node in found["nodes"]] == list(2 * runs.speed)
    assert [node["seeds"] for node in found["nodes"]] == [[seed] for seed in runs.seed]

    again = shlex.split(source["commands"][0])[1:]
    assert cli(*[word if word != "s" else "t" for word in again])[0] == 0
    assert co.Study.open("t").rule.nodes.tolist() == [node["point"] for node in found["nodes"]]
    assert "NAME=UNIT" in cli("report", "s", "--unit", "kN")[2]
    assert "feasible set" in cli("report", "s", "--draws", 5)[2]


def test_a_study_that_moves_does_not_keep_its_old_file(cli):
    write_mast("a.csv")
    cli("init", "s", "a.csv", "-k", 5, "--missing", "-999", "--drop-gaps")
    pd.DataFrame({"speed": SPEEDS + 1, "height": SPEEDS / 30 + 1}).to_csv("b.csv", index=False)
    assert cli("move", "s", "b.csv")[0] == 0
    found = reported(cli)[0]
    assert [file["name"] for file in found["source"]["files"]] == ["b.csv"]
    assert [command.split()[1] for command in found["source"]["commands"]] == ["init", "move"]
    assert found["nodes"][0]["carried"] == {}
    co.Study.open("s").move_to(pd.read_csv("b.csv")[:40])
    found = reported(cli)[0]
    assert (found["source"], found["units"]["speed"]) == (None, "m/s")


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_time_stamps_of_every_form(tmp_path, suffix):
    times = pd.date_range("2021-03-04 05:00", periods=60, freq="h")
    parts = {"year": times.year, "month": times.month, "day": times.day, "hour": times.hour}
    for columns, expected in (
        ({"at": times}, ("at", "2021-03-04 06:00:00")),
        (parts, ("year month day hour", "2021 3 4 6")),
    ):
        frame, path = pd.DataFrame({**columns, "u": SPEEDS}), tmp_path / f"t{suffix}"
        (frame.to_csv if suffix == ".csv" else frame.to_parquet)(path, index=False)
        heading, texts = select_inputs(read_table(path), Choices(columns=["u"])).account.stamps()
        assert (heading, texts[1]) == expected


def test_a_solver_s_table_gives_the_axis_and_the_units(cli):
    rows = r"for t in 0 2 4; do echo $t $((t * $1)); done"
    Path("solver.sh").write_text(f"(echo Time Speed; echo '(s) (rpm)'; {rows}) > case.out")
    pd.DataFrame({"u": [3, 9, 4, 6, 8]}).to_csv("u.csv", index=False)
    options = "--command", "sh solver.sh {{u}}", "--result", "case.out", "--outputs", "Speed"
    assert cli("init", "s", "u.csv", "-k", 5, *options)[0] == cli("run", "s")[0] == 0
    found, _, out = reported(cli)
    assert out.startswith("The mean of Speed, at Time = 4 s, where it peaks, is 24 rpm")
    assert found["outputs"]["Speed"]["series"]["at"] == [0, 2, 4]


def test_series_that_cannot_be_lined_up_get_a_page(tmp_path):
    study = co.Study.create(None, SPEEDS, 6)
    study.run(lambda x: {"top": 1.0, "trace": np.ones(3 if x[0] > 10 else 5)})
    found = study.report(tmp_path / "r.html", goal="max(trace)")
    assert "trace is left out: it has from 3 to 5 values" in found["obstacle"]
    assert found["obstacle"] in (tmp_path / "r.html").read_text("utf-8")
