"""Studies whose true answers are known, each reported once for all the tests that look at it."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import collocus as co

HOSTILE = "<script>alert(1)</script>$\\x{$"


def written(folder, write, **known):
    page = folder / "report.html"
    figures = write(page)
    return SimpleNamespace(page=page, figures=figures, text=page.read_text("utf-8"), **known)


def loads(speed, depth, is_parked):
    old = 10 + speed**2 / 4 + depth / 10 - 5 * is_parked
    return {"old [kN]": old, "new [kN]": 0.9 * old + 0.5}


@pytest.fixture(scope="session")
def designs(tmp_path_factory):
    """Two designs, with strata, time stamps, rounds, a failed run, and markup in every text."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "speed (m/s)": 8 * rng.weibull(2, 1500),
            "depth": rng.uniform(20, 40, 1500),
            HOSTILE: rng.normal(size=1500),
            "mode": rng.choice(["running", "<b>parked</b>"], 1500, p=(0.7, 0.3)),
            "time": pd.date_range("2020-01-01", periods=1500, freq="h"),
        }
    )
    folder = tmp_path_factory.mktemp("designs")
    study = co.Study.create(folder / "study", table, 20, strata="mode")
    doomed = study.rule.nodes[3, 0]

    def model(x, stratum):
        if x[0] == doomed:
            raise RuntimeError(f"</pre>{HOSTILE} {'w' * 300}")
        return loads(x[0], x[1], stratum != "running")

    study.run(model)
    study.refine(6)
    study.run(model)
    goals = ["mean(new [kN]-old [kN])", "q90(old [kN])", "old [kN]>50"]
    truth = pd.DataFrame(loads(table["speed (m/s)"], table["depth"], table["mode"] != "running"))
    return written(
        folder,
        lambda page: study.report(
            page, goal=goals, title=f"{HOSTILE} 荷重", units={"depth": "<i>m"}
        ),
        study=study,
        table=table,
        truth=truth,
        hostile=HOSTILE,
    )


@pytest.fixture(scope="session")
def series(tmp_path_factory):
    """A series along its own time axis, beside a category."""
    rng, time = np.random.default_rng(1), np.linspace(0, 3, 13)
    soil = pd.Categorical(rng.choice(["clay", "sand"], 600))
    table = pd.DataFrame({"gain": rng.uniform(1, 2, 600), "soil": soil})
    study = co.Study.create(None, table, 12)
    study.run(
        lambda x: {"t (s)": time, "sway (m)": (x[0] + (x[1] == "sand")) * time * np.exp(-time)}
    )
    truth = np.outer(table["gain"] + soil.codes, time * np.exp(-time))
    folder = tmp_path_factory.mktemp("series")
    return written(folder, study.report, study=study, table=table, time=time, truth=truth)


@pytest.fixture(scope="session")
def unfinished(tmp_path_factory):
    """Forty inputs with long names, and only two results."""
    names = [f"a_rate_multiplier_with_a_very_long_name_{j}" for j in range(40)]
    table = pd.DataFrame(np.random.default_rng(2).normal(size=(300, 40)), columns=names)
    study = co.Study.create(None, table, 6, method="pca")
    study.collect({0: 1.0, 4: 2.0})
    folder = tmp_path_factory.mktemp("unfinished")
    return written(folder, lambda page: study.report(page, goal="q99"), study=study)


@pytest.fixture(scope="session")
def triangle(tmp_path_factory):
    """The half of the unit square below its diagonal, beside a variable that nothing bounds."""
    total = co.Linear(["a", "b"], [1, 1])
    region = co.FeasibleSet(
        {"a": (0, 1), "b": (0, 1), HOSTILE: (10, 20)},
        [co.Constraint("total", total, -1, 1)],
        models={"double": co.Linear(["a", "b"], [2, 2])},
    )
    return written(
        tmp_path_factory.mktemp("triangle"),
        lambda page: co.report.feasible_set(region, page, units={"double": "kg"}, draws=4000),
        region=region,
    )
