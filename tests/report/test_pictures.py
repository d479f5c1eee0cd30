"""Each of the report's pictures as a function, and that none hides an input."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import collocus as co
from collocus import plot

OLD, NEW = "old [kN]", "new [kN]"


def ticks(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_pictures_of_an_estimate(designs):
    estimate, y = designs.study.estimate(), designs.truth[OLD]
    ax = plot.exceedance(estimate, output=[OLD, NEW], ax=plot.new_axes())
    for line, name in zip(ax.lines, (OLD, NEW), strict=True):
        t, chance = line.get_data()
        assert_allclose(
            chance, (designs.truth[name].to_numpy() > t[:, None]).mean(axis=1), atol=0.005
        )
    assert ax.get_yscale() == "log"
    ax = plot.effects(
        estimate, output=OLD, columns=["depth"], units={"depth": "m"}, ax=plot.new_axes()
    )
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("depth (m)", "old (kN)")
    ax = plot.leave_one_out(estimate, output=OLD, ax=plot.new_axes())
    assert_allclose(ax.lines[1].get_xdata(), y[estimate.rule.rows])
    ax = plot.rounds(estimate, f"mean({NEW}-{OLD})", sizes=[20], ax=plot.new_axes())
    assert_allclose(
        ax.lines[0].get_xydata(),
        [[n, (designs.truth[NEW] - y).mean()] for n in (20, 26)],
        rtol=0.01,
    )
    ax = plot.groups(estimate, output=OLD, ax=plot.new_axes())
    assert_allclose(
        ax.lines[0].get_xdata(), y.groupby(designs.table["mode"]).mean()[ticks(ax)], rtol=0.003
    )
    for call, cause in (
        (lambda: plot.distribution(estimate), "several outputs"),
        (lambda: plot.series(estimate, output=OLD), "not a series"),
        (lambda: plot.groups(estimate, "depth", output=OLD), "categorical"),
        (lambda: plot.rounds(estimate, f"max({OLD})", sizes=[99]), "above the 26 runs"),
    ):
        with pytest.raises(co.InputError, match=cause):
            call()


def test_the_picture_of_a_series(series):
    ax = plot.series(series.study.estimate(), output="sway (m)", ax=plot.new_axes())
    assert ax.get_xlabel() == "t (s)"
    assert_allclose(
        ax.lines[-1].get_xydata(), np.c_[series.time, series.truth.mean(axis=0)], atol=1e-3
    )


def test_pictures_of_a_difference_a_series_goal_and_experiments(designs, series, triangle):
    output, gap = co.goals.Difference(NEW, OLD), designs.truth[NEW] - designs.truth[OLD]
    ax = plot.distribution(designs.study.estimate(), output=output, ax=plot.new_axes())
    assert ax.get_xlabel() == "new minus old (kN)"
    assert ax.lines[0].get_xdata()[0] == pytest.approx(gap.mean(), rel=0.002)
    ax = plot.series(series.study.estimate(), "max(sway (m))", ax=plot.new_axes())
    assert_allclose(ax.lines[0].get_ydata(), series.truth.max(axis=0), atol=0.01)
    ax = plot.experiments(
        triangle.region, co.sample(triangle.region, 2000, rng=0), ax=plot.new_axes()
    )
    assert ax.lines[0].get_xdata() == pytest.approx((1 + 0.5**0.5) / 2, abs=0.02)


def test_no_picture_silently_omits_an_input():
    x = np.random.default_rng(0).normal(size=(300, 14))
    rule = co.build_rule(x, 20, method="pca")
    draws, estimate = co.Draws(x, rule.names), rule.estimate(rule.nodes.sum(axis=1))
    for drawn, omitted in (
        (plot.nodes(rule, ax=plot.new_axes()), 8),
        (plot.partition(rule, ax=plot.new_axes()), 12),
        (plot.marginals(draws, ax=plot.new_axes()), 2),
        (plot.projections(draws, ax=plot.new_axes()), 8),
        (plot.effects(estimate, ax=plot.new_axes()), 8),
    ):
        assert f"Not shown, {omitted} of 14" in np.ravel(drawn)[0].get_title("left")
    ax = plot.importance(estimate, most=5, ax=plot.new_axes())
    assert ticks(ax)[-1] == "9 others"
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(1)
    assert ticks(plot.coverage(rule, ax=plot.new_axes())) == list(rule.names)
    ax = plot.narrowing(draws, dict.fromkeys(rule.names, (-5, 5)), ax=plot.new_axes())
    assert_allclose(ax.lines[0].get_xdata(), (np.median(x, axis=0) + 5) / 10)
