"""Tables and solver output read numbers alike."""

import pytest

from collocus import InputError
from collocus.io.outputs import read_outputs
from collocus.io.tables import read_table

SPELLINGS = {
    "+1.5": 1.5,
    "-.5": -0.5,
    "5.": 5,
    "1E3": 1000,
    "1.25D+02": 125,
    "1d-2": 0.01,
    "0.3125-120": 0.3125e-120,
    "-1.5+101": -1.5e101,
    "\u22122": -2,
    "-Infinity": float("-inf"),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("text", SPELLINGS)
def test_each_spelling_has_one_value(tmp_path, text, encoding):
    (tmp_path / "t.csv").write_text(f"a,b\n1,{text}\n2,0.5\n", encoding)
    (tmp_path / "t.log").write_text(f"a = 1\nb = {text}\n", encoding)
    assert read_table(tmp_path / "t.csv").columns[1].numbers[0] == SPELLINGS[text]
    assert read_outputs(tmp_path / "t.log") == {"a": 1, "b": SPELLINGS[text]}


@pytest.mark.parametrize("text", ["10-120", "1.5-20", "1_000", "0x10", "1e", "\u0661"])
def test_near_misses_are_not_numbers(tmp_path, text):
    (tmp_path / "t.csv").write_text(f"a,b\n2,0.5\n1,{text}\n3,0.5\n", "utf-8")
    (tmp_path / "t.log").write_text(f"b = 1\nb = {text}\n", "utf-8")
    assert read_table(tmp_path / "t.csv").columns[1].is_text.tolist() == [False, True, False]
    with pytest.raises(InputError, match="not a number"):
        read_outputs(tmp_path / "t.log", ["b"])
