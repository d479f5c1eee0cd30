"""A cheap model beside the dear one."""

import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import collocus as co

X = pd.DataFrame(np.random.default_rng(0).uniform(size=(400, 2)), columns=["a", "b"])


def rough(x):
    x = np.asarray(x, dtype=float)
    return np.sin(7 * x[..., 0]) * np.cos(5 * x[..., 1])


def dear(x):
    return 2 * rough(x) + np.asarray(x)[..., 0] + 3


def noise(x):
    return np.random.default_rng(zlib.crc32(x.tobytes())).normal()


def logged(model, calls):
    return lambda x: calls.append(tuple(x)) or model(x)


def miss(estimate):
    return np.sqrt(np.mean((np.ravel(estimate.predict(X)) - dear(X)) ** 2))


def test_cheap_runs_cover_the_dear_ones_and_lower_the_error():
    dears, cheaps = [], []
    both = co.propagate(logged(dear, dears), X, 12, cheap=logged(rough, cheaps), cheap_runs=45)
    assert (len(dears), len(cheaps), len(set(cheaps))) == (12, 45, 45)
    assert set(dears) < set(cheaps)
    assert miss(both) < miss(co.propagate(dear, X, 17)) / 5
    assert abs(both.mean - dear(X).mean()) < both.error


def test_one_budget_is_split_by_what_the_cheap_model_is_worth():
    spent = {}
    for model in (rough, noise):
        dears, cheaps = [], []
        co.propagate(logged(dear, dears), X, 26, cheap=logged(model, cheaps), cheap_cost=0.2)
        assert 24.8 <= len(dears) + 0.2 * len(cheaps) <= 26 + 1e-9
        spent[model] = len(cheaps)
    assert spent[noise] < spent[rough]


def test_pure_noise_is_left_out_with_a_note():
    found = co.propagate(dear, X, 10, cheap=noise, cheap_runs=40)
    assert found.mean == co.propagate(dear, X, 10).mean
    assert "do not predict each other" in found.notes[-1]


def test_the_budget_also_pays_for_running_old_points_cheaply():
    dears, cheaps, old = [], [], X[:20].to_numpy()
    options = {"cheap": logged(rough, cheaps), "cheap_cost": 0.2, "old_runs": (old, dear(old))}
    co.propagate(logged(dear, dears), X, 8, **options)
    assert 6.8 <= len(dears) + 0.2 * len(cheaps) <= 8 + 1e-9
    assert set(map(tuple, old)) < set(cheaps)


def test_a_study_resumes_with_its_cheap_function_and_moves_with_it(tmp_path):
    study, calls = co.Study.create(tmp_path / "s", X, 6, cheap=rough, cheap_runs=18), []

    def interrupted(x):
        calls.append(tuple(x))
        if len(calls) == 8:
            raise KeyboardInterrupt
        return rough(x)

    study.use_cheap(interrupted)
    with pytest.raises(KeyboardInterrupt):
        study.run(dear)
    study = co.Study.open(study.folder)
    with pytest.raises(co.InputError, match="use_cheap"):
        study.run(dear)
    study.use_cheap(interrupted)
    study.run(dear)
    assert (len(calls), len(set(calls))) == (19, 18)
    study.move_to(X * 0.9)
    assert not any("runs to make" in note for note in study.estimate().notes)
    study.refine(1)
    study.run(dear)
    assert study.cheap.status().finished == 21
    assert study.cheap.rule.fingerprint == study.rule.fingerprint


def test_a_row_where_the_cheap_model_fails_is_not_tried_for_ever():
    study = co.Study.create(None, X, 5, cheap_runs=10)
    first, calls = study.rule.nodes[0], []
    study.use_cheap(logged(lambda x: np.nan if (x == first).all() else rough(x), calls))
    study.run(dear)
    study.run(dear)
    assert (calls.count(tuple(first)), study.cheap.status().finished) == (2, 10)


def test_a_lone_output_needs_no_name_to_match():
    found = co.propagate(lambda x: {"load": dear(x)}, X, 4, "max(load)", cheap=sum, cheap_runs=14)
    assert len(found.surrogates.cheap.rule) == 14


def test_a_cheap_model_with_other_outputs_is_named_and_changes_nothing(tmp_path):
    study, calls = co.Study.create(tmp_path / "s", X, 5), []
    study.run(lambda x: {"load": dear(x), "peak": x[0]})
    before = study.estimate()
    study.use_cheap(logged(lambda x: {"load": rough(x), "other": 1}, calls))
    with pytest.raises(co.InputError, match=r"cheap: its outputs are .*'other'.*'peak'"):
        study.run(dear)
    after = co.Study.open(study.folder).estimate()
    assert (len(calls), study.cheap, after.notes) == (1, None, ())
    assert (after.mean == before.mean).all()
    study.use_cheap(lambda x: {"peak": x[0], "more": 1, "load": rough(x)}, runs=10)
    study.run(dear)
    assert study.estimate()["peak"].mean == pytest.approx(X["a"].mean())


def test_other_outputs_cost_one_dear_run_at_most():
    calls = []
    with pytest.raises(co.InputError, match=r"cheap: its outputs are of shape \(2,\)"):
        co.propagate(logged(dear, calls), X, 5, cheap=lambda x: x, cheap_runs=6)
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cheap": rough, "cheap_runs": 4}, "too few"),
        ({"cheap": rough, "cheap_cost": 3}, "share of a dear run"),
        ({"cheap": rough, "cheap_runs": 9, "cheap_cost": 0.1}, "give it or the cost"),
        ({"cheap_runs": 9}, "no cheap model"),
        ({"cheap": 3}, "expected a function"),
    ],
)
def test_bad_options_are_named_before_any_run(options, message):
    with pytest.raises(co.InputError, match=message):
        co.propagate(pytest.fail, X, 5, **options)


def test_a_second_program(cli):
    X.to_csv("t.csv", index=False)
    Path("c.sh.tpl").write_text("#!/bin/sh\necho {{a}}\n")
    options = ["--cheap-command", "./c.sh", "--cheap-template", "c.sh.tpl", "--cheap-cost", 0.25]
    assert cli("init", "s", "t.csv", "-k", 12, "--command", "echo {{a}}", *options)[0] == 0
    assert cli("run", "s")[0] == cli("report", "s")[0] == 0
    study = co.Study.open("s")
    spent = study.status().finished + 0.25 * study.cheap.status().finished
    assert 10.75 <= spent <= 12
    cli("run", "s")
    assert study.status().finished + 0.25 * study.cheap.status().finished == spent
    assert study.estimate().mean == pytest.approx(X["a"].mean())


def test_a_cheap_program_is_added_corrected_and_dropped(cli):
    X.to_csv("t.csv", index=False)
    cli("init", "s", "t.csv", "-k", 5, "--command", "echo {{a}}")
    cli("run", "s")
    assert "not used until" in cli("cheap", "s", "--command", "false", "--runs", 8)[1]
    assert "the cheap model: the first" in cli("run", "s")[2]
    cli("cheap", "s", "--command", "echo {{b}}")
    assert "The cheap model: 8 of 8" in cli("run", "s")[1]
    assert "would be mixed" in cli("cheap", "s", "--command", "echo 2")[2]
    assert "cheap" not in cli("cheap", "s", "--drop")[1]
