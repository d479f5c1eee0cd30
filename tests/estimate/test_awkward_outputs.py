"""Outputs that mislead a surrogate: skewed, clipped, constant, noisy, or different in rare rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.signal import lfilter

import collocus as co


def simulated(data, name, output="out_a"):
    table = pd.read_parquet(data / f"simulators/{name}.parquet").astype(float)
    return table.filter(regex="^(?!out_)"), table[output].to_numpy()


def holds(answer, truth):
    return answer.low <= truth <= answer.high


def test_ignition_delays_are_positive_and_inert_reactions_do_not_matter(data):
    x, y = simulated(data, "ignition")
    rule = co.build_rule(x, 90)
    estimate = rule.estimate(y[rule.rows])
    assert estimate.of("q2.5").value == pytest.approx(79, rel=0.1)
    assert estimate.predict(x).min() > 0
    slopes = np.linalg.lstsq(np.c_[np.ones(len(x)), np.log(x)], np.log(y))[0][1:]
    assert estimate.importance()[np.abs(slopes) < 0.01].max() < 0.02


def test_solar_power_stays_within_its_plateaus(data):
    x, y = simulated(data, "solar")
    rule = co.build_rule(x, 90, periods={"azimuth": 360})
    predicted = rule.estimate(y[rule.rows]).predict(x)
    assert (predicted.min(), predicted.max()) == (0, pytest.approx(1_000, abs=10))


def test_declared_noise_does_not_stall_the_fatigue_load(data):
    x, load = simulated(data, "fatigue", "out_load0")
    errors = []
    for k in (50, 400):
        rule = co.build_rule(x, k, method=co.Kernel(noise=0.15))
        found = rule.estimate(load[rule.rows]).of("power4")
        assert holds(found, np.mean(load**4) ** 0.25)
        errors.append(found.error)
    assert errors[1] < 0.6 * errors[0]


@pytest.mark.xfail(strict=True, reason="a known fault: the interval holds in only 5 of these 8")
def test_a_noisy_peak_keeps_its_tail(data):
    held = []
    for seed in range(8):
        x, peak = simulated(data, "fatigue", f"out_peak{seed % 4}")
        rule = co.build_rule(x, 120, method=co.Kernel(noise=0.15), rng=seed)
        found = rule.estimate(peak[rule.rows]).of(f">{np.quantile(peak, 0.99)}")
        assert found.value > 0
        held.append(holds(found, 0.01))
    assert sum(held) >= 6


def test_idle_inputs_get_no_importance():
    rule = co.build_rule(np.random.default_rng(0).normal(size=(5_000, 20)), 60)
    shares = rule.estimate(np.sin(rule.nodes[:, 0]) + rule.nodes[:, 1] ** 2).importance()
    assert shares[2:].sum() < 0.05


def test_the_cube_of_a_lognormal():
    held = []
    for seed in range(10):
        x = np.random.default_rng(seed).lognormal(size=(3_000, 2))
        rule, y = co.build_rule(x, 20), x[:, 0] ** 3 + np.sqrt(x[:, 1])
        estimate = rule.estimate(y[rule.rows])
        median = np.quantile(y, 0.5, method="inverted_cdf")
        held += [holds(estimate.of("mean"), y.mean()), holds(estimate.of("median"), median)]
    assert sum(held) >= 18


@pytest.mark.parametrize("shares", [(0.99, 0.01), (0.6, 0.39, 0.01)])
def test_a_rare_level_gets_runs_and_a_bar_that_holds(shares):
    held = 0
    for seed in range(20):
        rng = np.random.default_rng(100 + seed)
        x = np.c_[rng.normal(size=(4000, 3)), rng.choice(len(shares), 4000, p=shares)]
        rare = x[:, 3] == len(shares) - 1
        rule, y = co.build_rule(x, 30), x[:, 1] + 50 * rare * x[:, 0] ** 2
        assert rare[rule.rows].sum() >= 4
        assert rule.weights.min() > 0
        held += holds(rule.estimate(y[rule.rows]).of("mean"), y.mean())
    assert held >= 18


def test_a_trend_that_passes_through_a_level_is_not_believed():
    rng = np.random.default_rng(100)
    x = np.c_[rng.normal(size=(4000, 3)), rng.choice(3, 4000, p=[0.6, 0.39, 0.01])]
    rule, y = co.build_rule(x, 60), x[:, 1] + 30 * (x[:, 3] == 2) * np.abs(x[:, 2])
    assert rule.estimate(y[rule.rows]).error > 1e-3


X = np.random.default_rng(5).normal(size=(4_000, 3))
RULE = co.build_rule(X, 30)


def test_equal_runs_prove_nothing():
    flags = RULE.estimate(np.zeros(30))
    assert flags.error == np.inf
    failing = flags.of(">0.5")
    assert (failing.low, failing.value, failing.high) == (0, 0, pytest.approx(3 / 30, rel=0.1))
    study = co.Study.create(None, X, 10)
    assert not study.refine_until(0.1, 16, lambda x: 0.0)
    assert len(study.rule) == 16


def test_a_constant_beside_other_outputs_is_believed_unless_it_is_named():
    estimate = RULE.estimate({"time": np.full(30, 2.0), "y": RULE.nodes[:, 0]})
    assert estimate.error[0] == 0
    assert estimate.of("mean(time)").error == np.inf


def test_an_output_that_is_constant_up_to_rounding():
    y = (0.1 + RULE.nodes[:, 0]) / 3 - RULE.nodes[:, 0] / 3 + 1
    assert np.ptp(y) > 0
    assert_array_equal(RULE.estimate(y).importance(), 0)


def test_two_runs_say_that_they_know_nothing():
    rule = co.build_rule(X, 2)
    found = rule.estimate(rule.nodes[:, 0]).of("mean")
    assert (found.low, found.high, found.supported) == (-np.inf, np.inf, False)


def test_an_output_does_not_depend_on_its_company():
    y = np.c_[np.abs(RULE.nodes[:, 0]), np.exp(RULE.nodes[:, 1:])]
    assert RULE.estimate(y).error[0] == RULE.estimate(y[:, 0]).error


@pytest.mark.parametrize("cycles", [0, 3, 365])
def test_cycles_are_not_chance_and_drifts_are(cycles):
    n, ratios = 8_760, []
    for seed in range(5):
        white, slow = np.random.default_rng(seed).normal(size=(2, n))
        x = white + 3 * np.sin(2 * np.pi * cycles * np.arange(n) / n)
        drift = 0 if cycles else 0.02
        x += drift * lfilter([1], [1, -0.995], slow)
        rule = co.build_rule(x, 8)
        truth = np.hypot(1, drift / 0.005) / np.sqrt(n)
        ratios.append(rule.estimate(rule.nodes[:, 0]).table_error / truth)
    assert 0.5 < np.median(ratios) < 2
