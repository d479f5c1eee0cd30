"""A study owns what defines its runs: case folders, relative paths and hashes."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import collocus as co

FILES = Path(__file__).parent / "files/solvers"


@pytest.fixture
def project(cli, tmp_path, monkeypatch):
    """A project with a solver and a template, of whose study three runs are made."""
    shutil.copytree(FILES, tmp_path / "project")
    monkeypatch.chdir("project")
    Path("solver.sh").write_text('echo "load = $(cat "$1")"\n')
    Path("in.txt.tpl").write_text("{{u}}")
    options = ["--command", "sh solver.sh in.txt", "--template", "in.txt.tpl"]
    cli("init", "s", "inputs.csv", "-k", 3, *options)
    assert cli("run", "s")[0] == 0
    monkeypatch.chdir(tmp_path)
    return tmp_path / "project"


def loads_are_speeds(folder):
    runs = co.Study.open(folder).results()
    assert_array_equal(runs["load"], runs["u"])
    return len(runs)


def test_a_copy_runs_its_own_files(cli, project):
    cli("init", "project/new", "project/inputs.csv", "-k", 3, "--command", "cat in.txt",
        "--template", "project/in.txt.tpl")  # fmt: skip
    shutil.copytree(project, "copy")
    Path("copy/in.txt.tpl").write_text("{{n}}")
    assert cli("run", "copy/new", "--node", 0)[0] == 2
    assert cli("run", "copy/new")[0] == 0
    runs = co.Study.open("copy/new").results()
    assert_array_equal(runs["output"], runs["n"])
    assert "template has changed" in cli("refine", "copy/s", "-k", 1)[2]
    assert cli("refine", "project/s", "-k", 1)[0] == 0


@pytest.mark.parametrize("moved", ["project", "project/s"])
def test_a_study_goes_on_after_a_move(cli, project, moved):
    Path("deeper").mkdir()
    study = Path(shutil.move(moved, "deeper/renamed"), "s" * (moved == "project"))
    status, _, errors = cli("refine", study, "-k", 2)
    assert (status, loads_are_speeds(study)) == (0, 5)
    assert ("so the study uses" in errors) == (moved == "project/s")
    assert cli("refine", study, "-k", 1, "--no-run")[0] == cli("run", study, "--node", 5)[0] == 0


def test_a_study_that_moves_alone_never_runs_an_edited_original(cli, project):
    shutil.move("project/s", "s")
    (project / "solver.sh").write_text("echo load = 0\n")
    status, _, errors = cli("refine", "s", "-k", 2)
    assert (status, "solver.sh: No such file" in errors, loads_are_speeds("s")) == (2, True, 3)


def test_an_edited_solver_is_refused_unless_its_results_are_the_same(cli, project):
    cli("refine", "project/s", "-k", 2, "--no-run")
    cli("run", "project/s", "--node", 3)
    with (project / "solver.sh").open("a") as solver:
        solver.write("# A comment.\n")
    assert "solver.sh has changed" in cli("status", "project/s")[1]
    for arguments in (["run"], ["run", "--node", 4]):
        status, _, errors = cli(*arguments, "project/s")
        assert (status, "solver.sh has changed" in errors) == (2, True)
    assert cli("run", "project/s", "--same-results")[0] == cli("run", "project/s")[0] == 0
    assert loads_are_speeds("project/s") == 5


def test_an_edit_during_the_runs_stops_them(cli, project, monkeypatch):
    monkeypatch.chdir(project)
    Path("data").write_text("1\n")
    Path("edit.sh").write_text('[ "$1" = 2 ] && echo 22 > "$2"; cat "$2"\n')
    cli("init", "t", "inputs.csv", "-k", 6, "--command", "sh edit.sh {{id}} data")
    status, _, errors = cli("run", "t")
    assert (status, "data has changed" in errors) == (2, True)
    assert co.Study.open("t").results()["output"].tolist() == [1, 1]
    assert cli("run", "t", "--unwatched", "data", "--same-results")[0] == 0


def test_a_log_that_the_command_names_may_grow(cli, project, monkeypatch):
    monkeypatch.chdir(project)
    Path("calls").touch()
    command = ["--command", "sh -c 'echo {{u}} | tee -a $0' calls"]
    cli("init", "t", "inputs.csv", "-k", 3, *command)
    assert cli("run", "t")[0] == cli("run", "t", *command)[0] == cli("refine", "t", "-k", 1)[0] == 0
    assert len(Path("calls").read_text().split()) == 4


@pytest.mark.parametrize("name", ["solver.sh", "in.txt.tpl"])
def test_a_missing_file_stops_the_study_at_once(cli, project, name):
    cli("refine", "project/s", "-k", 2, "--no-run")
    (project / name).rename("away")
    status, _, errors = cli("run", "project/s")
    assert (status, name in errors) == (2, True)
    assert sorted(path.name for path in Path("project/s/runs").iterdir()) == ["0", "1", "2"]
    assert cli("collect", "project/s")[0] == 0
    Path("away").rename(project / name)
    assert "5 of 5 nodes finished, 0 pending, 0 replaced" in cli("run", "project/s")[1]


def as_format_1(study, project):
    """Stores the program as collocus 0.1.0 did: by absolute paths, with no hashes."""
    program = {
        "command": ["sh", str(project / "solver.sh"), "in.txt"],
        "templates": {"in.txt": "{{u}}"},
        "result": None,
        "outputs": [],
        "timeout": None,
        "sources": {"in.txt": str(project / "in.txt.tpl")},
    }
    with closing(sqlite3.connect(study / "study.sqlite")) as db, db:
        db.execute("REPLACE INTO settings VALUES ('program', ?)", (json.dumps(program),))
        db.execute("PRAGMA user_version = 1")


@pytest.mark.parametrize("how", ["stays", "renamed", "copied", "copied and edited"])
def test_a_released_study_finds_its_own_files(cli, project, how):
    as_format_1(project / "s", project)
    place = project
    if how != "stays":
        place = Path((shutil.move if how == "renamed" else shutil.copytree)(project, "other"))
    if how == "copied and edited":
        (place / "solver.sh").write_text("echo load = 0\n")
        assert "other/solver.sh has changed" in cli("refine", place / "s", "-k", 2)[2]
        return
    assert cli("refine", place / "s", "-k", 2)[0] == 0
    assert loads_are_speeds(place / "s") == 5
    assert co.Study.open(place / "s").program.named == (str(place.absolute() / "solver.sh"),)


def test_a_case_folder_keeps_its_tree(cli, project, monkeypatch):
    monkeypatch.chdir(project)
    Path("case/fixed/mesh").write_bytes(bytes(2_000_000))
    Path("case/fixed/table").write_text("{{1, 2}}\n")
    Path("case/fixed/unmarked").write_text("{{speed}}\n")
    Path("case/post").mkdir()
    Path("case/r.txt").write_text("load = 0\n")
    Path("case/Allrun").write_text(
        "#!/bin/sh\ncat start/U fixed/props > post/all\ncp fixed/mesh big.vtk\n"
    )
    Path("case/Allrun").chmod(0o755)
    last = """sh -c 'test ! -e r.txt && echo load = $(cat fixed/unmarked) > r.txt'"""
    options = ["--command", "case/Allrun", "--command", last, "--result", "r.txt"]
    options += [
        "--template",
        "case",
        "--alias",
        "speed=u",
        "--clear",
        "*.vtk",
        "--clear",
        "fixed/mesh",
    ]
    cli("init", "t", "inputs.csv", "-k", 4, *options)
    assert cli("run", "t", "-j", 2)[0] == cli("trial", "t")[0] == 0
    assert loads_are_speeds("t") == 4
    run, trial = next(Path("t/runs/0").iterdir()), next(Path("t/trials").iterdir())
    first = next(co.Study.open("t").results().itertuples())
    assert (run / "post/all").read_text() == f"speed {first.u};\ncount {first.n};\n"
    assert (run / "fixed/table").read_text() == "{{1, 2}}\n"
    assert (trial / "fixed/mesh").is_symlink()
    assert [(folder / "big.vtk").exists() for folder in (run, trial)] == [False, True]
    with Path("case/fixed/mesh").open("r+b") as mesh:
        mesh.write(b"1")
    assert "fixed/mesh has changed" in cli("refine", "t", "-k", 1)[2]


def test_clearing_never_follows_a_link(tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/mesh.vtk").touch()
    command = f"sh -c 'ln -s {tmp_path}/shared link; echo 1'"
    program = co.Program.of(command, clear=["link/*.vtk", "*/*.vtk"])
    co.Study.create(tmp_path / "s", [1, 2, 3], 1, program=program).run()
    assert (tmp_path / "shared/mesh.vtk").exists()
    with pytest.raises(co.InputError, match="inside the run's folder"):
        co.Program.of("true", clear=["../*"])


def test_the_first_command_that_fails_ends_the_run(tmp_path):
    program = co.Program.of("true", then=["sh -c 'exit 3'", "touch later"])
    study = co.Study.create(tmp_path / "s", [1, 2, 3], 1, program=program)
    with pytest.raises(co.RunError, match="exit status 3 from sh -c"):
        study.run()
    assert not list(tmp_path.rglob("later"))


def test_whole_numbers_labels_and_carried_columns_are_written_as_they_were(cli):
    table = pd.read_csv(FILES / "inputs.csv")
    table.assign(soil=["clay", "sand"] * 20, file=[f"w{i}.bts" for i in range(40)]).to_csv(
        "t.csv", index=False
    )
    Path("in.tpl").write_text("{{n}} {{n:.3}} {{n:.1f}} {{soil}} {{file}}")
    options = ["--command", "expr {{n}} + 1", "--template", "in.tpl", "--category", "soil"]
    cli("init", "s", "t.csv", "-k", 6, *options, "--carry", "file")
    assert cli("run", "s")[0] == 0
    for run in co.Study.open("s").results().itertuples():
        row = int(run.file[1:-4])
        n, soil = table["n"][row], ["clay", "sand"][row % 2]
        assert run.output == n + 1
        text = next(Path(f"s/runs/{run.id}").glob("*/in")).read_text()
        assert text == f"{n} {float(n):.3} {n}.0 {soil} w{row}.bts"


def test_a_trial_shows_a_run_and_stores_nothing(cli, project):
    cli("refine", "project/s", "-k", 2, "--no-run")
    before, speed = (
        (project / "s/study.sqlite").read_bytes(),
        co.Study.open("project/s").pending()["u"][0],
    )
    status, shown, _ = cli("trial", "project/s")
    assert status == 0
    assert f"in.txt:\n     1| {speed}\n$ sh {project}/solver.sh in.txt\n" in shown
    assert f"load = {speed}" in shown
    status, _, errors = cli("trial", "project/s", "--read", "y=stress")
    assert (status, f"'load = {speed}'" in errors) == (1, True)
    assert cli("trial", "project/s", "--command", "absent", "--dry")[0] == 0
    assert cli("trial", "project/s", "--node", 9)[0] == 2
    assert (project / "s/study.sqlite").read_bytes() == before


def test_status_tells_what_is_next(cli, project):
    cli("refine", "project/s", "-k", 5, "--no-run")
    cli("run", "project/s", "--node", 5)
    assert "1 file(s) from jobs are waiting" in cli("status", "project/s")[1]
    cli("collect", "project/s")
    assert cli("status", "project/s", "--ids")[1] == "3-4,6-7\n"
    with co.Study.open("project/s").writing():
        assert "A driver is at work" in cli("status", "project/s")[1]
    assert "driver" not in cli("status", "project/s")[1]


def test_sqlite_without_serialize(tmp_path, monkeypatch):
    class Old(sqlite3.Connection):
        serialize = deserialize = None

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k, factory=Old))
    assert co.Study.create(tmp_path / "s", [1, 2, 3], 2).status().nodes == 2
