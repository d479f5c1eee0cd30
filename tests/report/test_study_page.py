"""A study's figures against brute force over every row, and what its page says of them."""

import base64
import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import collocus as co
from collocus.report import study as report_of_study

OLD, NEW = "old [kN]", "new [kN]"


def holds(answer, truth):
    return answer["low"] <= truth <= answer["high"]


def picture_texts(page):
    images = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page)
    trees = [ElementTree.fromstring(base64.b64decode(image)) for image in images]
    return {node.text for tree in trees for node in tree.iter() if node.tag.endswith("}text")}


@pytest.fixture
def quick(monkeypatch, tmp_path):
    """Reports a function of a table, with no section for any output that no goal names."""
    monkeypatch.setattr(report_of_study, "DETAILED", 0)

    def report(model, table, k, goal=None, **options):
        study = co.Study.create(None, table, k, **options)
        study.run(model)
        return study.report(tmp_path / "r.html", goal=goal)

    return report


def test_goals_that_are_new_are_answered_in_sentences(designs):
    old, new = designs.truth[OLD], designs.truth[NEW]
    difference, quantile, chance = designs.figures["answers"]
    assert holds(difference, (new - old).mean())
    assert holds(quantile, np.quantile(old, 0.9, method="inverted_cdf"))
    assert holds(chance, (old > 50).mean())
    assert re.match(r"The mean of new minus old is .2\.\d+\skN, ", difference["sentence"])
    assert difference["ranking"] == "On average, old is higher than new."
    assert re.match(r"The probability that old is above 50\skN is \d\.\d+%", chance["sentence"])
    assert designs.study.goals == ()


def test_an_output_s_figures_match_every_row(designs):
    found, y, table = designs.figures["outputs"][OLD], designs.truth[OLD], designs.table
    curve = found["exceedance"]
    true = (y.to_numpy() > np.array(curve["thresholds"])[:, None]).mean(axis=1)
    assert_allclose(curve["value"], true, atol=0.005)
    assert sum(curve["bin_shares"]) == pytest.approx(1, abs=0.002)
    assert found["importances"]["names"][:2] == ["speed (m/s)", "(stratum)"]
    speed = found["effects"][0]
    assert_allclose(speed["value"], 11.5 + np.square(speed["at"]) / 4, rtol=0.06)
    assert_allclose(found["leave_one_out"]["predicted"], found["leave_one_out"]["actual"], rtol=0.1)
    worst = found["worst"][0]["rows"][:3]
    assert [row["carried"]["time"] for row in worst] == [
        str(time) for time in table["time"][y.nlargest(3).index]
    ]
    assert worst[0]["carried"]["time"] in designs.text
    for group in found["groups"][0]["groups"]:
        rows = table["mode"] == group["label"]
        assert group["share"] == pytest.approx(rows.mean())
        assert group["answers"][0]["value"] == pytest.approx(y[rows].mean(), rel=0.003)
        assert group["answers"][2]["value"] == pytest.approx((y[rows] > 50).mean(), abs=0.005)
    assert sum(group["runs"] for group in found["groups"][0]["groups"]) == 26
    assert [step["runs"] for step in found["convergence"]] == [20, 26]


def test_two_designs_stand_side_by_side(designs):
    (found,), truth = designs.figures["comparisons"], designs.truth
    assert found["outputs"] == [NEW, OLD]
    for side, y in zip(
        found["sides"], (truth[NEW], truth[OLD], truth[NEW] - truth[OLD]), strict=True
    ):
        assert side["mean"]["value"] == pytest.approx(y.mean(), rel=0.002)
        assert side["quantiles"][1]["value"] == pytest.approx(y.median(), rel=0.01)


def test_a_series_has_its_own_axis_and_bands(series):
    found = series.figures["outputs"]["sway (m)"]
    assert_allclose(found["series"]["at"], series.time)
    true = np.quantile(series.truth, found["series"]["levels"], axis=0, method="inverted_cdf")
    assert_allclose(found["series"]["quantiles"], true, atol=0.01)
    (answer,) = series.figures["answers"]
    assert re.match(r"The mean of sway, at t = 1\ss, where it peaks, is 0\.7", answer["sentence"])
    assert {"t (s)", "sway (m)", "clay", "sand"} <= picture_texts(series.text)
    groups = found["focus"]["groups"][0]["groups"]
    means = pd.Series(series.truth[:, 4]).groupby(series.table["soil"], observed=True).mean()
    assert_allclose([group["answers"][0]["value"] for group in groups], means, rtol=0.01)


def test_the_json_keeps_version_one_s_keys(designs):
    found = json.loads(designs.page.with_suffix(".json").read_text())
    assert found == designs.figures
    output, estimate = found["outputs"][OLD], designs.study.estimate()[OLD]
    assert {"version", "notes", "inputs", "templates"} <= set(found)
    assert {"std", "quality", "table_error", "power"} <= set(output)
    assert (output["mean"], output["error"]) == (estimate.mean, estimate.error)
    assert [q["level"] for q in output["quantiles"] if "supported" in q] == [0.05, 0.5, 0.95, 0.99]
    assert list(output["importance"]) == [*found["inputs"], "(stratum)"]
    assert {"runs": 26, "mean": estimate.mean}.items() <= output["convergence"][-1].items()
    assert output["convergence"][-1]["error"] == pytest.approx(estimate.error)
    assert [node["point"] for node in found["nodes"]] == designs.study.rule.nodes.tolist()
    assert sum(node["weight"] for node in found["nodes"]) == pytest.approx(1)
    assert {"id", "replicate", "replaced", "point", "message"} <= set(found["failures"][0])
    repeat = "collocus method rows samples_fingerprint seed replicates retries noise angles"
    assert {*repeat.split(), "row_weights", "strata", "command"} <= set(found["repeat"])


def test_every_text_stays_text(designs):
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(designs.text)
    assert not tags & {"script", "b", "i", "link", "svg"}
    assert {"<b>parked</b>", "depth (<i>m)", designs.hostile} <= set(texts)
    assert any(f"</pre>{designs.hostile}" in text for text in texts)
    assert "running, <b>parked</b>" in texts or "<b>parked</b>, running" in texts
    assert {"<b>parked</b>", "old (kN)", "speed (m/s)"} <= picture_texts(designs.text)


def test_an_unfinished_study_says_what_is_missing(unfinished):
    assert unfinished.figures["pending"] == [1, 2, 3, 5]
    assert unfinished.figures["answers"] == []
    assert "missing for 4 of its 6 runs: ids 1, 2, 3, 5." in unfinished.text
    assert "It will answer q99" in unfinished.text
    assert sum(text.startswith("a_rate") for text in picture_texts(unfinished.text)) >= 40


def test_an_infinite_interval_is_put_in_words(quick):
    x = np.random.default_rng(0).normal(size=(400, 2))
    (answer,) = quick(lambda _: 3.0, x, 8)["answers"]
    assert answer["sentence"].endswith("is 3.00, but the runs cannot bound it on either side.")
    assert (answer["low"], answer["high"], answer["limited_by"]) == (None, None, "runs")
    (answer,) = quick(lambda _: 3.0, x, 8, limits=(0, None))["answers"]
    assert re.search("at least [0-2].*, with no upper bound", answer["sentence"])


def test_it_says_what_limits_an_answer(quick):
    x = np.random.default_rng(0).uniform(size=(4_000, 2))

    def noisy(point, seed):
        return point[0] + 0.2 * np.random.default_rng(seed).normal()

    def fragile(point):
        return point[1] if point[0] < 0.6 else np.nan

    mean, chance = quick(lambda p: p.sum(), x, 10, ["mean", ">1"])["answers"]
    assert mean["limited_by"] == "data"
    assert mean["data_half_width"] == pytest.approx(1.96 * np.sqrt(1 / 6 / 4_000), rel=0.3)
    assert chance["data_half_width"] == pytest.approx(1.96 * np.sqrt(1 / 4 / 4_000), rel=0.3)
    (rough,) = quick(lambda p: np.sin(7 * p[0]) * np.cos(5 * p[1]), x, 24)["answers"]
    assert rough["limited_by"] == "runs"
    (found,) = quick(noisy, x, 30, method=co.Kernel(noise=0.5))["answers"]
    assert found["limited_by"] == "noise"
    assert found["half_width_with_twice_the_runs"] == pytest.approx(found["half_width"] / 2**0.5)
    failed = quick(fragile, x, 16)
    assert failed["answers"][0]["limited_by"] == "failures"
    assert (failed["failed_ranges"][0]["input"], failed["failed_ranges"][0]["low"] > 0.6) == (
        "x0",
        True,
    )


def test_no_output_is_dropped_among_many(quick, tmp_path):
    x = np.random.default_rng(0).normal(size=(200, 1))
    found = quick(lambda p: {f"g{j}": j + p[0] for j in range(30)}, x, 6, ["max", "min(g29)"])
    assert_allclose([a["value"] for a in found["answers"][:30]], x.max() + np.arange(30), atol=0.3)
    assert found["detailed"] == ["g29"]
    worst = [side["rows"][0]["row"] for side in found["outputs"]["g29"]["worst"]]
    assert worst == [x.argmax(), x.argmin()]
    page = (tmp_path / "r.html").read_text("utf-8")
    assert all(f"The largest value of g{j}" in page for j in range(30))
    assert "29 of these outputs have no section" in page


def test_titles_and_units_are_given_once(tmp_path):
    table = pd.DataFrame({"speed (knots)": np.arange(50.0)})
    study, page = co.Study.create(tmp_path / "s", table, 4), tmp_path / "r.html"
    study.report(page, title="Tower", units={"load": "kN"})
    study.report(page, units={"speed": "m/s"})
    study.run(lambda _: {"load": 1.0})
    found = co.Study.open(tmp_path / "s").report(page)
    assert (found["title"], found["units"]) == ("Tower", {"speed (knots)": "m/s", "load": "kN"})
    assert {"quantiles", "importance", "convergence"} <= set(found["outputs"]["load"])
    before = study.about
    for bad, cause in (
        ({"units": {"lode": "kN"}, "title": "Lost"}, "nothing named 'lode'"),
        ({"units": {"load": 3}}, "units: expected"),
        ({"title": 3}, "title: expected"),
        ({"goal": "q99(lode)", "title": "Lost"}, "no output 'lode'"),
    ):
        with pytest.raises(co.InputError, match=cause):
            study.report(page, **bad)
    with pytest.raises(co.InputError, match=r"ends in \.html"):
        study.report(tmp_path / "r.pdf")
    assert study.about == before
