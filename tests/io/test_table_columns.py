"""Codes, columns that are not inputs, uneven gaps; and clean tables that must raise no alarm."""

import io
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from collocus import InputError
from collocus.io.tables import Choices, read_table, select_inputs
from collocus.io.tables.codes import likely_codes
from test_table_forms import load
from test_table_layouts import FILES

RNG = np.random.default_rng(1)
N = 300
BASE = pd.DataFrame({"a": RNG.normal(5, 1, N).round(3), "b": RNG.gamma(3, 1, N).round(3)})


def inputs_of(folder, frame, **choices):
    return load(folder, frame.to_csv(index=False), **choices)


def pasted(message, *starts):
    """The options that a message offers on the lines that start so."""
    return [w for s in starts for w in shlex.split(re.search(f"{s}.*add: (.*)", message)[1])]


def means(cli, *arguments):
    status, out, errors = cli("rule", *arguments, "-k", 30)
    assert status == 0, errors
    nodes = pd.read_csv(io.StringIO(out))
    return nodes["weight"] @ nodes.drop(columns=["id", "weight", "source_row"])


ORDINARY = {
    "irradiance": lambda r, n: np.where(r.random(n) < 0.5, 0, r.uniform(300, 900, n)).round(1),
    "on or off": lambda r, n: np.where(r.random(n) < 0.3, 0, r.uniform(1200, 1500, n)).round(),
    "clipped": lambda r, n: r.lognormal(6, 1, n).clip(0, 1000).round(1),
    "humidity": lambda r, n: r.normal(85, 15, n).clip(0, 99).round(),
    "flag": lambda r, n: 1.0 * (r.random(n) < 0.05),
    "two settings": lambda r, n: r.choice([1, 500], n),
    "rare level": lambda r, n: r.choice([1, 2, 3, 10], n, p=[0.5, 0.3, 0.18, 0.02]),
    "levels by factors": lambda r, n: 10.0 ** r.integers(-3, 7, n),
    "return periods": lambda r, n: r.choice([1, 2, 5, 10, 25, 50, 100, 500], n),
    "counts": lambda r, n: r.poisson(2, n),
    "signed counts": lambda r, n: r.poisson(3, n) - 1,
    "grid": lambda r, n: np.sort(3 + np.arange(n) % 23),
    "lognormal": lambda r, n: r.lognormal(0, 2.5, n),
    "rounded lognormal": lambda r, n: r.lognormal(2, 1.5, n).round(),
    "Cauchy": lambda r, n: r.standard_cauchy(n).round(2),
    "sticky chain": lambda r, n: np.repeat(r.lognormal(0, 2, n), r.geometric(0.3, n))[:n],
    "rain": lambda r, n: (r.gamma(0.3, 8, n) * (r.random(n) < 0.3)).round(1),
    "constant": lambda r, n: np.full(n, -7999),
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_columns_hold_no_codes(kind):
    rng = np.random.default_rng(2)
    columns = [ORDINARY[kind](rng, n).astype(float) for n in [30, 300, 5000] * 60]
    assert sum(bool(likely_codes(column)) for column in columns) <= 1


@pytest.mark.parametrize("copies", [2, 40])
@pytest.mark.parametrize("codes", [[-7777], [8888], [-500.5], [1e20], [-8888, -7777, 6999]])
@pytest.mark.parametrize("kind", ["humidity", "counts", "grid", "rain", "rare level", "flag"])
def test_any_far_value_that_repeats_is_a_code(kind, codes, copies):
    for count in (200, 9000):
        values = ORDINARY[kind](np.random.default_rng(3), count)
        assert likely_codes(np.append(values, codes * copies)) == codes


@pytest.mark.parametrize(
    ("low", "high", "code", "copies"),
    [(0, 25, -1, 9), (0, 160_000, -9900, 9), (990, 1030, 0, 9), (0, 5, 99, 1), (0, 90, 32767, 1),
     (0, 90, -999.25, 1), (0, 90, 9.96921e36, 1), (20, 85, 99, 50)],
)  # fmt: skip
def test_near_and_single_codes(low, high, code, copies):
    values = np.random.default_rng(4).uniform(low, high, 1000)
    assert likely_codes(np.append(values, [code] * copies)) == [code]


def test_the_offered_options_give_the_right_means(cli):
    path = FILES / "odd_codes.csv"
    found = means(cli, path, *pasted(cli("rule", path, "-k", 3)[2], "If they mean"))
    assert_allclose(found[["sight", "probe"]], [14_000, 15.63], atol=0.005)
    assert means(cli, path, *pasted(cli("rule", path, "-k", 3)[2], "If they are"))["probe"] < 0

    path = FILES / "weight_column.txt"
    message = cli("rule", path, "-k", 3)[2]
    assert means(cli, path, *pasted(message, "If so"))["a"] == pytest.approx(0.70, abs=0.005)
    assert means(cli, path, *pasted(message, "If it is"))["a"] == pytest.approx(3.04, abs=0.005)

    path = FILES / "mm_code.txt"
    assert len(means(cli, path, *pasted(cli("rule", path, "-k", 3)[2], "If they mean"))) == 4


def test_one_message_settles_every_doubt(cli):
    frame = BASE.assign(probability=RNG.random(N), spare=BASE["b"].where(BASE["a"] > 5.5))
    frame["wind speed"] = RNG.random(N).astype(object)
    frame.loc[[3, 9], "b"], frame.loc[[4, 7], "wind speed"] = -4444, ["err", "no data"]
    frame.to_csv("t.csv", index=False)
    status, _, message = cli("rule", "t.csv", "-k", 3)
    found = means(cli, "t.csv", *pasted(message, "If they mean", "If so", "To keep"))
    kept = frame.drop([3, 4, 7, 9])
    assert (status, list(found.index)) == (2, ["a", "b", "wind speed"])
    assert found["a"] == pytest.approx(np.average(kept["a"], weights=kept["probability"]), 1e-3)


def test_gaps_that_move_a_mean_are_refused_and_even_ones_dropped(cli):
    frame = BASE.assign(even=BASE["b"].where(RNG.random(N) < 0.5) ** 0.5)
    frame.to_csv("even.csv", index=False)
    assert means(cli, "even.csv")["a"] == pytest.approx(frame.dropna()["a"].mean(), 1e-3)
    frame["spare"] = BASE["b"].where(BASE["a"] > 5.5)
    frame.to_csv("t.csv", index=False)
    message = cli("rule", "t.csv", "-k", 3)[2]
    assert pasted(message, "To keep") == ["--exclude", "spare"]
    found = means(cli, "t.csv", *pasted(message, "To accept"))
    assert found["a"] == pytest.approx(frame.dropna()["a"].mean(), 1e-3)


SHARES = RNG.dirichlet(np.ones(N))
STEPS = np.arange(N)


@pytest.mark.parametrize(
    "column",
    [
        {"Weight": RNG.random(N)},
        {"sample_weight": RNG.integers(1, 4, N)},
        {"Probability (%)": RNG.random(N)},
        {"occurrences": RNG.geometric(0.01, N)},
        {"p": SHARES},
        {"share": (100 * SHARES).round(2)},
    ],
    ids=lambda column: next(iter(column)),
)
def test_weights_are_not_taken_for_an_input(tmp_path, column):
    with pytest.raises(InputError, match=f"--weights '?{re.escape(*column)}"):
        inputs_of(tmp_path, BASE.assign(**column))


@pytest.mark.parametrize(
    "columns",
    [
        {"weight": RNG.normal(75, 14, N).round(1)},
        {"weight (kg)": RNG.lognormal(1, 1, N), "body_weight": RNG.lognormal(1, 1, N)},
        {"frequency": RNG.uniform(0.1, 3, N)},
        dict(zip(("CH4", "O2", "N2"), RNG.dirichlet([1, 1, 1], N).T.round(4), strict=True)),
        {"flag": STEPS < 100, "once": 1 * (STEPS == 5), "third": 1 * (STEPS < 100)},
        {"wind": 3 + STEPS, "angle": STEPS},
        {"Reynolds number": 1000 * (1 + STEPS), "refractive index": 1 + RNG.random(N)},
        {"blade no": 1 + STEPS % 3, "step": RNG.random(N), "energy": RNG.random(N)},
        {"Y": RNG.integers(0, 3, N), "Mo": RNG.integers(1, 5, N), "Mn": RNG.integers(1, 9, N)},
        {"day": RNG.integers(1, 366, N), "hour": RNG.integers(0, 24, N)},
        {"d": 1 + STEPS // 20, "h": STEPS % 20},
        {"log_pressure": RNG.random(N), "log_density": RNG.random(N), "logP": RNG.random(N)},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_ordinary_columns_are_inputs(tmp_path, columns):
    frame = pd.DataFrame(columns).astype(float).join(BASE)
    inputs = inputs_of(tmp_path, frame)
    assert inputs.names == tuple(frame)
    assert_array_equal(inputs.points, frame)


HOURS = pd.date_range("2019-12-25", periods=N, freq="h")
STAMP = pd.DataFrame({"Year": HOURS.year, "Month": HOURS.month, "Day": HOURS.day, "Hr": HOURS.hour})


@pytest.mark.parametrize(
    "columns",
    [
        {"": RNG.permutation(N)},
        {"": STEPS % 100},
        {"Unnamed: 0": 3 * STEPS},
        {"SampleID": RNG.permutation(N) + 1000},
        {"Run": STEPS + 1},
        {"case_no": RNG.permutation(N) + 101},
        {"chain": STEPS // 100, "draw": STEPS % 100, "lp": -RNG.random(N), "energy": RNG.random(N)},
        {".chain": 1, ".iteration": STEPS + 1, ".draw": STEPS + 1},
        {"log_prob": -RNG.random(N)},
        {"minuslogpost": RNG.random(N), "chi2": RNG.random(N), "chi2__lensing": RNG.random(N)},
        {"MESS_DATUM": HOURS.strftime("%Y%m%d%H")},
        {"StdOrder": STEPS + 1, "RunOrder": RNG.permutation(N) + 1},
        STAMP,
        STAMP[::-1].reset_index(drop=True),
        STAMP.sample(frac=1, random_state=0, ignore_index=True),
        STAMP[["Month", "Day", "Hr"]],
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_other_columns_are_left_out_unless_listed(tmp_path, columns):
    frame = pd.DataFrame(columns).join(BASE)
    inputs = inputs_of(tmp_path, frame)
    assert inputs.names == ("a", "b")
    assert "list them in --columns" in inputs.summary[1]
    name = frame.columns[0] or "x0"
    assert inputs_of(tmp_path, frame, columns=[name, "a"]).names == (name, "a")


@pytest.mark.parametrize("name", ["leftover_index.parquet", "binary_column.parquet"])
def test_parquet_files_with_other_columns(name):
    inputs = select_inputs(read_table(FILES / name), Choices())
    assert_array_equal(inputs.points, pd.read_parquet(FILES / name)[["hs", "tp"]])


def test_periods_and_spans_are_not_numbers(cli):
    others = {
        "month": HOURS.to_period("M"),
        "span": HOURS - HOURS[0],
        "bin": pd.interval_range(0, N),
    }
    BASE.assign(**others, level=pd.Categorical(STEPS % 3)).to_parquet("t.parquet")
    assert list(means(cli, "t.parquet").index) == ["a", "b", "level"]


def test_logarithms_of_weights_are_neither_input_nor_weights(tmp_path):
    with pytest.raises(InputError, match="'logwt' may hold the logarithms of weights"):
        inputs_of(tmp_path, BASE.assign(logwt=-BASE["b"]))


def test_a_dropped_unit_is_named(cli):
    assert "R: the unit 'k' was dropped" in cli("rule", FILES / "suffix.csv", "-k", 3)[2]


def test_only_directions_are_offered_as_angles(cli):
    names = ["WindDir", "wind_dir_sd", "DirSpread", "direct_normal", "Heading (deg)"]
    Path("t.csv").write_text(pd.DataFrame(90 * RNG.random((50, 5)), columns=names).to_csv())
    offered = re.findall("--angle (.*)", cli("rule", "t.csv", "-k", 3)[2])
    assert offered == ["WindDir", "'Heading (deg)'"]
