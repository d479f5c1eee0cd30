"""Damaged files give a result or an InputError, and several threads give what one does."""

import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import collocus as co
from collocus import datasets
from collocus.io.outputs import read_outputs
from collocus.io.tables import Choices, read_table, select_inputs
from collocus.study.runs import as_outputs
from regions.test_feasible_files import TEXT
from regions.test_polytope_files import TEXTS
from test_table_forms import FORMS

PIECES = [
    *'\n\r\t ,;."#-e%[]{}=/0',
    "9" * 400,
    "1e999",
    "nan",
    "\0",
    "\u00b0",
    "\u0661",
    "99",
    "\ufeff",
]


def damaged(content, rng):
    data = bytearray(content if isinstance(content, bytes) else content.encode())
    for _ in range(rng.integers(1, 4)):
        at = rng.integers(len(data) + 1)
        data[at : at + rng.integers(3)] = PIECES[rng.integers(len(PIECES))].encode() * rng.integers(
            2
        )
    return bytes(data)


def saved_rule():
    file = io.BytesIO()
    co.build_rule([1, 2, 3], 2).save(file)
    return file.getvalue()


READERS = {
    "t.csv": (list(FORMS.values()), lambda path: select_inputs(read_table(path), Choices())),
    "p.ine": ([TEXTS["a.ine"]], co.Polytope.read),
    "p.csv": ([TEXTS["c.csv"], TEXTS["d.csv"], TEXTS["e.txt"]], co.Polytope.read),
    "s.toml": ([TEXT], co.FeasibleSet.load),
    "stdout.log": (
        ['{"a": [1, 2]}', "a = 1\nb: 2 m\n", "1 2 3"],
        lambda path: as_outputs(read_outputs(path)),
    ),
    "r.npz": ([saved_rule()], co.Rule.load),
}


@pytest.mark.parametrize("name", READERS)
def test_damaged_files(tmp_path, name):
    (originals, read), rng, outcomes = READERS[name], np.random.default_rng(0), []
    for case in range(400):
        (tmp_path / name).write_bytes(damaged(originals[case % len(originals)], rng))
        with suppress(co.InputError):
            outcomes.append(read(tmp_path / name))
    assert 0 < len(outcomes) < 400


def test_calls_from_several_threads():
    def whole_route(seed):
        draws = co.sample(co.Polytope([[1, 1, 1]], [1], bounds=(0, None)), 4000, rng=seed % 2)
        return co.propagate(np.prod, draws, 15).quantile_with_support([0.5, 0.9])[0]

    with ThreadPoolExecutor(6) as pool:
        assert_array_equal(
            list(pool.map(whole_route, range(12))), [whole_route(0), whole_route(1)] * 6
        )


def test_limits_are_refused_before_any_work():
    names = [f"x{j}" for j in range(140)]
    tied = co.FeasibleSet(
        dict.fromkeys(names, (-1, 1)),
        [co.Constraint("all", co.Quadratic(names, np.ones((141, 141))), 0, 9)],
    )
    for ask in (
        lambda: co.build_rule(datasets.beta(6000, 1, rng=0), 5001),
        lambda: co.build_rule(np.broadcast_to(0.0, (2 * 10**9, 1)), 5),
        lambda: co.Polytope(np.ones((1, 15_001)), [1]),
        lambda: co.sample(co.Polytope(bounds=[(0, 1)]), 10**10),
        lambda: co.FeasibleSet({f"x{j}": (0, 1) for j in range(1001)}),
        lambda: tied.consistency(),
    ):
        with pytest.raises(co.InputError, match=r"limit|1000"):
            ask()
