"""Rounding, and units in names."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collocus.plot.labels import split_unit
from collocus.report.headings import labels_for
from collocus.report.numbers import interval_text, number, rounded, span


def read(text):
    return float(text.replace(",", "").replace("\N{MINUS SIGN}", "-"))


@pytest.mark.parametrize(
    ("figures", "texts"),
    [
        ((1523.4, 1410.2, 1671.9), ("1,520", "1,410", "1,680")),
        ((19.1734, 18.921, 19.42), ("19.17", "18.92", "19.42")),
        ((0.0021, 0.00034, 0.61), ("0.002", "0.0003", "0.7")),
        ((2.5e12, 2.1e12, 2.9e12), ("2.5e12", "2.1e12", "2.9e12")),
        ((0.3, 0.3, 0.1 + 0.2), ("0.3", "0.3", "0.3")),
        ((0, 0, 0), ("0", "0", "0")),
        ((3.14159, 1.2345, None), ("3.14", "1.23", None)),
    ],
)
def test_figures_keep_the_digits_that_their_interval_supports(figures, texts):
    assert rounded(dict(zip(("value", "low", "high"), figures, strict=True))) == texts


@given(st.floats(-1e3, 1e3), st.floats(1e-3, 1e3), st.floats(0, 1e3), st.integers(-250, 250))
def test_rounding_never_narrows_an_interval(value, above, below, power):
    low, value, high = (x * 10.0**power for x in (value - below, value, value + above))
    texts = rounded({"value": value, "low": low, "high": high})
    shown, first, last = map(read, texts)
    slack, width = 1e-13 * max(abs(low), abs(high)), high - low
    assert first - slack <= low <= first + width / 6 + slack
    assert last + slack >= high >= last - width / 6 - slack
    assert first <= shown <= last
    assert abs(shown - value) <= width / 12 + slack
    assert len(re.sub(r"e.*|\D", "", texts[0]).strip("0")) <= 8


def test_ranges_in_words():
    assert (
        interval_text({"value": 1, "low": None, "high": 2.5}) == "at most 2.50, with no lower bound"
    )
    assert span([0.12345, 0.98765], outward=True) == "0.123 to 0.988"
    assert span([0.12399, 0.98701], outward=True) == "0.123 to 0.988"
    assert span([None, 38]) == "at most 38"
    assert [number(x) for x in (1234567.8, 0.000012346, 45.0)] == [
        "1,234,568",
        "1.235e\N{MINUS SIGN}5",
        "45",
    ]


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("wind speed (m/s)", "m/s"),
        ("Moment(kN-m)", "kN-m"),
        ("moment (MN m)", "MN m"),
        ("GHI (W/m^2)", "W/m^2"),
        ("T [°C]", "°C"),
        ("yield [bushels/acre]", "bushels/acre"),
        ("Hs(m)", "m"),
        ("load (port side)", ""),
        ("load(t)", ""),
        ("f(s)", ""),
        ("theta[3]", ""),
        ("sigma [1,2]", ""),
        ("speed (80)", ""),
        ("(m)", ""),
    ],
)
def test_units_are_found_in_names(name, unit):
    assert split_unit(name)[1] == unit


def test_names_that_differ_only_in_their_units_stay_apart():
    labels = labels_for(["P (kW)", "P (bar)", "T (K)"], {})
    assert [labels.name(name) for name in ("P (kW)", "P (bar)", "T (K)")] == [
        "P (kW)",
        "P (bar)",
        "T",
    ]
