"""Runs that are chosen from the results so far, and the stop at a tolerance."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import collocus as co
from collocus import goals

X = np.random.default_rng(0).normal(size=(10_000, 2))


def load(x):
    a, b = np.transpose(x)
    return np.exp(0.4 * a) * (3 + np.sin(1.5 * b + a))


Y = load(X)
FIRST = co.build_rule(X, 15)
ESTIMATE = FIRST.estimate(load(FIRST.nodes))


def test_the_old_nodes_stay_and_the_new_ones_are_fresh_rows_with_sound_weights():
    rule = ESTIMATE.refine(12)
    assert_array_equal(rule.nodes[:15], FIRST.nodes)
    assert_array_equal(X[rule.rows], rule.nodes)
    assert len(set(rule.rows)) == 27
    assert rule.weights.min() >= 0
    assert rule.weights @ np.c_[np.ones(27), rule.nodes] == pytest.approx([1, *X.mean(axis=0)])


@pytest.mark.parametrize("goal", ["q99", ">2.4", "max"])
def test_steering_for_a_tail_beats_a_fixed_design(goal):
    def kinked(x):
        return max(x[0] + 0.3 * np.sin(3 * x[1]), 0.8 * x[1], -0.5 * x[0])

    fixed = co.propagate(kinked, X, 36, rounds=1).of(goal)
    assert co.propagate(kinked, X, 36, goal).of(goal).error < fixed.error / 2


def test_the_worst_row_is_run():
    assert co.propagate(load, X, 30, goals.Maximum()).outputs.max() == pytest.approx(Y.max())


def test_one_round_is_the_default_rule():
    assert_array_equal(co.propagate(load, X, 15, rounds=1).rule.nodes, FIRST.nodes)


def test_runs_leave_the_night_for_the_day(data):
    table = pd.read_parquet(data / "simulators/solar.parquet").astype(float)
    x, y = table.filter(regex="^(?!out_)").to_numpy(), table.out_a.to_numpy()
    known = {point.tobytes(): value for point, value in zip(x, y, strict=True)}
    estimate = co.propagate(lambda point: known[point.tobytes()], x, 60, periods={6: 360})
    assert np.sum(estimate.outputs[30:] == 0) <= 8
    assert abs(estimate.mean - y.mean()) < estimate.error < 0.02 * y.mean()


def test_a_small_probability_stops_early_and_holds():
    rounds, threshold = [], np.quantile(Y, 0.997)
    goal = goals.Exceedance(threshold)
    estimate = co.propagate(load, X, 200, goal, 0.05, watch=rounds.append)
    found = estimate.of(goal)
    assert found.low <= np.mean(threshold < Y) <= found.high
    assert found.error <= 0.05 * found.value
    assert len(estimate.rule) < 50
    assert "more runs may meet the tolerance" in str(rounds[-2])
    assert str(rounds[-1]).endswith("The tolerance is met.")


def test_intervals_hold_after_steering_and_stopping():
    held = []
    for seed in range(9):
        rng = np.random.default_rng(seed)
        x, slopes = rng.normal(size=(2_000, 3)), rng.normal(size=(2, 3)) / 2

        def model(point, slopes=slopes):
            return 5 + np.hypot(1, point @ slopes[0]) + np.tanh(point @ slopes[1])

        goal, truth = [("mean", np.mean), ("max", np.max), ("std", np.std)][seed % 3]
        found = co.propagate(model, x, 30, goal, 0.01).of(goal)
        held.append(found.low - 1e-12 <= truth(model(x)) <= found.high + 1e-12)
    assert sum(held) >= 8


def test_a_hopeless_tolerance_is_foretold():
    rounds, rng = [], np.random.default_rng(0)
    estimate = co.propagate(lambda x: 5 + rng.normal(), X, 16, None, 1e-3, watch=rounds.append)
    assert "budget of 16 does not allow" in str(rounds[0]) or "Nothing yet" in str(rounds[0])
    assert "not met within 16 runs" in estimate.notes[-1]


def test_an_unreachable_threshold_gives_zero_and_a_bound():
    estimate = co.propagate(load, X, 20, ">1000", 0.05)
    found = estimate.of(">1000")
    assert (found.low, found.value, len(estimate.rule)) == (0, 0, 20)
    assert 0 < found.high < 0.05


def test_a_bad_goal_costs_no_more_than_one_run():
    calls = []

    def model(x):
        calls.append(x)
        return {"load": load(x)}

    with pytest.raises(co.InputError, match=r"like mean\(load\)"):
        co.propagate(model, X, 20, "worst load")
    assert not calls
    with pytest.raises(co.InputError, match="'lode'"):
        co.propagate(model, X, 20, "max(lode)")
    assert len(calls) == 1


def test_each_round_fills_the_workers():
    rounds = []
    with ThreadPoolExecutor(8) as executor:
        co.propagate(load, X, 32, "max", executor=executor, watch=rounds.append)
    assert [found.nodes for found in rounds] == [16, 24, 32]


def test_the_stratum_that_varies_gets_the_runs():
    parked = X[:, 0] < 0
    rule = co.build_rule(X, 20, strata=parked)
    finer = rule.estimate(np.where(parked, 1 + X[:, 1], Y)[rule.rows]).refine(15)
    assert parked[finer.rows[20:]].sum() <= 4


def test_several_goals_share_a_batch():
    rule = ESTIMATE.refine(10, ["max", "min"])
    new = Y[rule.rows[15:]]
    assert new.max() > np.quantile(Y, 0.999)
    assert new.min() < np.quantile(Y, 0.01)


def test_runs_avoid_the_part_that_fails():
    rule = co.build_rule(X, 30)
    for _ in range(4):
        if (failed := np.flatnonzero(rule.nodes[:, 0] > 1.5)).size:
            rule = rule.replace(failed)
    with pytest.warns(co.UnsupportedWarning, match="Failures cluster"):
        estimate = rule.estimate(load(rule.nodes))
    finer = estimate.refine(10, "max")
    assert np.sum(finer.nodes[30:, 0] > 2.5) <= 1


def test_a_noisy_simulator_can_have_a_row_again():
    x = np.linspace(0, 1, 6)
    rule = co.build_rule(x, 6, method=co.Kernel(noise=0.3))
    y = rule.nodes[:, 0] + 0.1 * np.random.default_rng(0).normal(size=6)
    assert len(rule.estimate(y).refine(5)) == 11
    exact = co.build_rule(x, 6)
    assert len(exact.estimate(y).refine(5)) == 6


def test_a_study_that_is_stopped_resumes_to_the_same_nodes(tmp_path):
    whole, stopped = (co.Study.create(tmp_path / name, X, 24) for name in ("whole", "stopped"))
    whole.run(load, goal="q99")
    calls = []

    def interrupted(x):
        calls.append(x)
        if len(calls) in (5, 16):
            raise KeyboardInterrupt
        return load(x)

    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            co.Study.open(stopped.folder).run(interrupted, goal="q99")
    co.Study.open(stopped.folder).run(interrupted)
    assert_array_equal(stopped.rule.nodes, whole.rule.nodes)
    assert stopped.estimate().of("q99") == whole.estimate().of("q99")
