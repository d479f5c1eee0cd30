"""Studies of an external program, from the command line."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import psutil
import pytest

import collocus as co
from collocus import datasets

X = pd.DataFrame(datasets.normal(500, 2, rng=0), columns=["wind speed", "b"])
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def init(cli):
    def start(script, *options, table=X):
        table.to_csv("t.csv", index=False)
        Path("solver.sh").write_text(f"#!/bin/sh\n{script}\n")
        Path("solver.sh").chmod(0o755)
        Path("in.txt.tpl").write_bytes(b"\xb0 v = {{ b }}\r\n")
        return cli(
            "init",
            "s",
            "t.csv",
            "-k",
            12,
            "--command",
            "./solver.sh {{id}} {{b}} in.txt",
            "--template",
            "in.txt.tpl",
            *options,
        )

    return start


def mean():
    return float(co.Study.open("s").estimate().mean.item())


def test_a_program_from_start_to_report(cli, init):
    assert init('echo "step 1"; printf "load = "; tail -c +7 "$3"', "--power", "load=1")[0] == 0
    assert cli("run", "s", "--jobs", 3)[0] == 0
    assert next(Path("s/runs/0").glob("*/in.txt")).read_bytes() == b"\xb0 v = %r\r\n" % float(
        co.Study.open("s").rule.nodes[0, 1]
    )
    assert "17 of 17" in cli("refine", "s", "--extra", 5)[1]
    assert cli("refine", "s", "--tolerance", "1%", "--budget", 30)[0] == cli("report", "s")[0] == 0
    figures = json.loads(Path("s/report.json").read_text())["outputs"]["load"]
    assert figures["mean"] == pytest.approx(X["b"].mean())
    assert [step["runs"] for step in figures["convergence"]] == [12, 17]


def test_names_values_and_logs_stay_text(cli, init):
    attack = "<script>alert(1)</script>"
    table = X.rename(columns={"wind speed": attack}).assign(
        mode=["$(touch hacked); `x`", "<b>"] * 250
    )
    init(f'[ "$1" = 8 ] && echo "{attack}" && exit 3; echo "$2"', "--strata", "mode", table=table)
    assert (
        cli("run", "s", "--command", "./solver.sh {{id}} {{b}} {{stratum}}")[0]
        == cli("report", "s")[0]
        == 0
    )
    tags, page = [], Path("s/report.html").read_text()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(
        (tag, dict(attributes).get("src", "data:")[:5])
    )
    parser.feed(page)
    assert not {"script", "b", "link"} & {tag for tag, _ in tags}
    assert {source for _, source in tags} == {"data:"}
    assert page.count("&lt;script&gt;") >= 4
    assert not list(Path().rglob("hacked"))


def test_a_changed_template_or_command_is_noticed(cli, init):
    init('echo "$2"')
    cli("run", "s")
    assert "command" in cli("run", "s", "--command", "./solver.sh 1 2")[2]
    Path("in.txt.tpl").write_text("w = {{b}}")
    status, _, err = cli("refine", "s", "--extra", 2)
    assert (status, "template has changed" in err) == (2, True)
    assert co.Study.open("s").status().finished == 12


def test_faults_at_the_start(cli, init):
    assert "{{depth}}" in init("", "--command", "solver {{depth}}")[2]
    assert not Path("s").exists()
    init("echo 'no licence' >&2; exit 1")
    status, _, err = cli("run", "s")
    assert (status, "no licence" in err, len(list(Path("s/runs").iterdir()))) == (1, True, 5)
    assert "No such file" in cli("run", "s", "--command", "absent")[2]
    assert "cannot be read" in cli("run", "s", "--command", "echo done")[2]
    assert cli("run", "s", "--command", "echo {{b}}")[0] == 0
    assert init("")[0] == 2
    assert co.Study.open("s").estimate().mean == pytest.approx(X["b"].mean())


def gone(pid_file):
    for _ in range(200):
        pid = int(Path(pid_file).read_text())
        if not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
            return True
        time.sleep(0.01)
    return False


def test_a_hung_solver_is_ended_with_its_children(cli, init):
    init(
        f'if [ "$1" = 7 ]; then setsid sleep 99 & echo $! > {Path.cwd()}/pid; wait; fi; echo "$2"',
        "--timeout",
        0.5,
        "--retries",
        0,
    )
    assert "1 replaced" in cli("run", "s")[1]
    assert gone("pid")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_stopped_driver_ends_its_solvers_and_leaves_nodes_pending(init, stop):
    init(f"echo $$ > {Path.cwd()}/next; mv {Path.cwd()}/next {Path.cwd()}/pid; exec sleep 99")
    with subprocess.Popen(
        [sys.executable, "-m", "collocus", "run", "s", "-j", "2"], stderr=subprocess.PIPE
    ) as driver:
        for _ in range(2000):
            if Path("pid").exists():
                break
            time.sleep(0.01)
        driver.send_signal(stop)
        assert b"Traceback" not in driver.communicate(timeout=30)[1]
    assert gone("pid")
    with co.Study.open("s").reading() as store:
        assert (len(store.unfinished()), store.failures()) == (12, [])


def test_a_job_array(cli, init):
    init(
        '[ "$1" = 4 ] && exit 1; [ "$1" = 6 ] && mkdir ../killed && kill -TERM $$; echo "$2"',
        "--replicates",
        2,
    )
    Path("s/study.sqlite").rename("away")
    assert [cli("run", "s", "--node", node)[0] for node in (*range(11, -1, -1), 3, 12)] == [
        0
    ] * 5 + [1, 0, 1] + [0] * 5 + [2]
    Path("away").rename("s/study.sqlite")
    assert "Took 21 new" in cli("collect", "s")[1]
    assert "Took 0 new" in cli("collect", "s")[1]
    assert list(pd.read_csv("s/pending.csv")["id"]) == [6, 6, 12, 12]
    assert (
        cli("run", "s", "--node", 6)[0]
        == cli("run", "s", "--node", 12)[0]
        == cli("collect", "s")[0]
        == 0
    )
    assert co.Study.open("s").estimate().mean == pytest.approx(X["b"].mean())


def test_a_first_row_with_one_failed_output_is_a_failure(cli):
    study = co.Study.create("s", X, 5)
    Path("r.csv").write_text("id,load,stress\n0,NaN,3\n")
    assert cli("collect", "s", "r.csv")[0] == 1
    assert study.status().finished == 0


def test_results_typed_into_the_exported_table(cli):
    X.to_csv("t.csv", index=False)
    cli("init", "s", "t.csv", "-k", 12)
    table = pd.read_csv("s/pending.csv").assign(Load=lambda t: t["b"].astype(object))

    def collect(frame):
        frame[::-1].to_csv("r.csv", index=False, sep=";")
        return cli("collect", "s", "r.csv")

    assert "Took 5 new" in collect(table.assign(Load=table["Load"][:5]))[1]
    for wrong, message in (
        (table.assign(id=table["id"] + 50), "no id 61"),
        (table.assign(Load=1), "id 4 already"),
        (table.assign(b=9), "has b ="),
    ):
        assert message in collect(wrong)[2]
    table.loc[8, "Load"] = "failed"
    assert "1 pending, 1 replaced" in collect(table)[1]
    assert collect(pd.read_csv("s/pending.csv").assign(load=lambda t: t["b"]))[0] == 0
    assert mean() == pytest.approx(X["b"].mean())


def errors_of(*command):
    out = subprocess.run(
        [sys.executable, *command],
        capture_output=True,
        text=True,
        check=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    ).stdout
    return map(float, re.findall(r"Error with 50.*: (\S+)", out))


def test_the_fatigue_example(data, tmp_path):
    ours, random = errors_of(
        EXAMPLES / "fatigue/run.py", data / "metocean/coastDat2_oneyear.csv", tmp_path / "s"
    )
    assert ours < random / 10


@pytest.mark.skipif(not shutil.which("ccx"), reason="CalculiX (calculix-ccx) is not installed")
def test_the_cantilever_example(tmp_path):
    command = [sys.executable, EXAMPLES / "cantilever/run.py", tmp_path]
    ratios = re.findall(r"beam theory: (\S+)", subprocess.check_output(command, text=True))
    assert list(map(float, ratios)) == pytest.approx([1, 1], abs=0.03)
    assert not list(tmp_path.glob("study/runs/**/*.frd"))


def test_the_ignition_example():
    ours, random = errors_of(EXAMPLES / "ignition/run.py")
    assert ours < random / 10
