"""A program's outputs are read exactly, or refused with the line quoted."""

import json
import time
import tracemalloc

import numpy as np
import pytest

from collocus import InputError
from collocus.io.outputs import read_outputs, read_run
from spellings import misreadings

OPENFAST = (
    "\nPredictions were generated on 04-Jan-2027 at 10:00:00 using a toy solver\n"
    "linked with a library (v1.2, 2020)\n\nDescription from the input file: test 1\n\n"
    "Time\tSpeed\tLoad\n(s)\t(rpm)\t(kN)\n0.0\t1.0E+00\t5\n1.0\t2.0E+00\t9\n2.0\t6.0E+00\t7\n"
)
OPENFOAM = (
    "# Force coefficients\n# magUInf : 2.0e+01\n# CofR : (0 0 0)\n#\n# Time \tCd \tCl\n"
    "1\t0.5\t0.1\n2\t0.4\t0.2\n"
)
PROGRESS = "iter residual\n1 0.5\n2 0.01\n3 0.001\nload = 3.5\n"


def plain(found):
    if isinstance(found, dict):
        return {name: plain(value) for name, value in found.items()}
    return np.asarray(found).tolist()


@pytest.fixture
def read(tmp_path):
    def read(text, *wanted, name="stdout.log"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return plain(read_outputs(tmp_path / name, wanted))

    return read


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('step 1\n{\n "a": [1, 2]\n}\n', {"a": [1, 2]}),
        (
            "a = 1\na = 2 kN\nmax stress: 3e2\nstarted: 12:30\ndone\n",
            {"a": 2, "max stress": 300},
        ),
        ("1.25e+00 mass\n3.50e+02 stress\n", {"mass": 1.25, "stress": 350}),
        ("mass = 2.5\ntrace = 0.3125-120\n", {"mass": 2.5, "trace": 0.3125e-120}),
        ("load = 1\n[info] load = 3\n", {"load": 3}),
        ("load = 1\nstep 2: load = 3\n", {"load": 3}),
        ("load = 1\n\x1b[1;32mload = 3\x1b[0m\n", {"load": 3}),
        ("load = 1\rload = 2\rload = 3\n", {"load": 3}),
        ("load = 1\n2027-01-04 10:00:01,250 INFO load = 3\n", {"load": 3}),
        ("load = 3.5\n42\n", {"load": 3.5, "output": 42}),
        ("cd = 0.3 cl=1.2\n", {"cd": 0.3, "cl": 1.2}),
        ("x1 = 1\nx2 = 2\nx1 = 3\n", {"x1": 3, "x2": 2}),
        ("load =\n\n   1.0e+03 *\n\n    2.2359    1.5000\n\n", {"load": [2235.9, 1500]}),
        ('{"status": null, "load": "3.5", "solver": "v2"}', {"load": 3.5}),
        ('{"load": 3.5}'.encode("utf-16"), {"load": 3.5}),
        ('{"forces": {"lift": 2}}', {"forces.lift": 2}),
        (OPENFAST, {"Time": [0, 1, 2], "Speed": [1, 2, 6], "Load": [5, 9, 7]}),
        (OPENFOAM, {"Time": [1, 2], "Cd": [0.5, 0.4], "Cl": [0.1, 0.2]}),
        (PROGRESS, {"load": 3.5}),
        ("a;b\n1,5;2\n", {"a": 1.5, "b": 2}),
    ],
)
@pytest.mark.parametrize("name", ["stdout.log", "case.out", "results.txt"])
def test_content_decides_the_form(read, text, expected, name):
    assert read(text, name=name) == expected
    if isinstance(expected, dict):
        wanted = [key for key in expected if key != "output"]
        assert read(text, *wanted, name=name) == {key: expected[key] for key in wanted}


def test_numbers_with_no_mark(read):
    assert read("starting\n3.5\n") == 3.5
    assert read("speed 4.5;\ncount 31;\n") == {"speed": 4.5, "count": 31}
    assert read("1.0D+02, -2\r\n") == [100, -2]
    assert read("1 2\n", "a", "b") == read("1 2\n", "a", "b", name="r.txt") == {"a": 1, "b": 2}
    assert read("1,2\n3,4\n", name="r.csv") == {"x0": [1, 3], "x1": [2, 4]}


@pytest.mark.parametrize(
    "line",
    [
        "load = 3.5 E+03",
        "load = 2,235.91",
        "load = 3.5 x 10^3",
        "load = *******",
        "load = 1.#INF",
        "load = 3,5",
        "load = diverged",
        "load = 1 + 2i",
        "Final load = 3",
        "step 9: load -> 3 kN",
    ],
)
@pytest.mark.parametrize("wanted", [(), ("load",)])
def test_an_earlier_line_never_stands_in_for_the_last(read, line, wanted):
    with pytest.raises(InputError) as error:
        read(f"load = 1\n{line}\ndone\n", *wanted)
    assert line in str(error.value)


@pytest.mark.parametrize(
    ("text", "place", "expected"),
    [
        (OPENFAST, "y=last:Speed", 6),
        (OPENFAST, "y=mean:Speed", 3),
        (OPENFAST, "y=max:column:3", 9),
        (OPENFAST, "y=column:Load", [5, 9, 7]),
        ("time,v\n0,0\n1,2\n4,2\n", "y=mean:v", (1 + 6) / 4),
        ("load = 1\nload = 5\nload = 3\n", "y=max:load", 5),
        ("load = 1\nload = 5\nload = 3\n", "y=mean:load", 3),
        ("Peak is 4 at 2\nPeak is -7.5e1 at 3\n", r"y=pattern:Peak is (\S+)", -75),
        ("Peak is 4 at 2\nPeak is -7.5e1 at 3\n", "y=max:pattern:Peak is", 4),
        ("node 12 u\n 12  1.5E-03  2.5E-03\n", r"y=pattern:^ +12 +\S+ +(\S+)", 2.5e-3),
        ('{"r": {"loads": [1, 8, 3]}}', "y=json:r.loads[1]", 8),
        ('{"r": [{"v": 1}, {"v": 4}]}', "y=max:json:r.v", 4),
    ],
)
def test_stated_places_and_reductions(read, text, place, expected):
    assert read(text, place) == {"y": expected}


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ("Peak is 2.5e3\n", r"y=pattern:Peak is ([\d.]+)", "Peak is 2.5e3"),
        ("Peak is -2.5\n", r"y=pattern:Peak.*?([\d.]+)", "Peak is -2.5"),
        ("Peak is 2.5\n", r"y=pattern:(Peak) (is)", "2 groups"),
        ("Peak is 2.5\n", "y=pattern:Trough", "no line matches"),
        (OPENFAST + "3.0\t*******\t7\n", "Speed", r"\*\*\*"),
        (OPENFAST + "3.0\t7", "Load", "3.0"),
        (OPENFAST, "Torque", "Torque"),
        ('{"load": 3.5, "stress": 1', "y=json:load", "not whole JSON"),
        ('{"load": null}', "load", "null"),
        ("", "load", "empty"),
    ],
)
def test_refusals_name_the_cause(read, text, place, message):
    with pytest.raises(InputError, match=message):
        read(text, place)


def test_outputs_in_several_files(tmp_path):
    (tmp_path / "post").mkdir()
    (tmp_path / "post/forces.dat").write_text(OPENFOAM)
    (tmp_path / "r.json").write_text(json.dumps({"mass": 2}))
    found = read_run(tmp_path, "r.json", ["drag=last:Cd@p*/forces.dat", "mass"])
    assert plain(found.values) == {"drag": 0.4, "mass": 2}
    assert plain(found.axes) == {"drag": [1, 2]}
    (tmp_path / "case.out").write_text(OPENFAST)
    assert read_run(tmp_path, "case.out", ["Speed"]).units == {"Speed": "(rpm)"}


def test_a_table_longer_than_the_tail_keeps_every_row(read):
    rows = "".join(f"{t}\t{2 * t}\t1\n" for t in range(3, 30_000))
    assert read(OPENFAST + rows, "Speed", name="case.out")["Speed"][2:5] == [6, 6, 8]
    assert read(OPENFAST + rows + "Finished.\n", "y=last:Speed") == {"y": 59_998}


@pytest.mark.parametrize("wanted", [(), ("mass", "load"), (r"mass=pattern:mass = (\S+)",)])
def test_a_long_log_takes_little_time_and_memory(tmp_path, wanted):
    steps = "".join(
        f"Time = {i}\nGAMG: Solving for p, residual = {1 / i:g}\n" for i in range(1, 9999)
    )
    (tmp_path / "stdout.log").write_text(f"mass = 2\n{steps * 40}load = 3\n")
    start = time.process_time()
    found = read_outputs(tmp_path / "stdout.log", wanted)
    assert time.process_time() - start < 1
    assert (found["mass"], found.get("load", 3)) == (2, 3)
    tracemalloc.start()
    read_outputs(tmp_path / "stdout.log", wanted)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8e6 < (tmp_path / "stdout.log").stat().st_size / 2


def test_known_values_in_many_spellings(tmp_path):
    wrong, share_read = misreadings(tmp_path, 1500)
    assert wrong == []
    assert share_read > 0.6
