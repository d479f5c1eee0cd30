"""The report's time and size, and how well it forecasts what more runs would gain.

python benchmarks/report.py [cost] [forecast]
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import collocus as co
from collocus.cli.demo import bending_moment, sea_states
from common import heading, row
from published import simulated

TABLES = ("wind", "solar", "ignition", "fatigue")


def studies():
    """Each case's name, samples, runs, model, goal and options."""
    rng, seas = np.random.default_rng(0), sea_states(100_000, 0)
    yield "100,000 rows of 3 inputs, 50 runs", seas, 50, bending_moment, None, {}
    for name in TABLES:
        case = simulated(name)
        yield f"{name}, 60 runs", case.x, 60, case, None, case.options
    first, second = simulated("solar"), simulated("solar", 1)
    name = "solar, two designs compared, 60 runs in rounds"
    yield name, first.x, 60, lambda x: {"a": first(x), "b": second(x)}, "mean(a-b)", first.options
    mixing = rng.normal(size=(4, 200)) / 3

    def gauges(x):
        return {f"gauge {j}": y for j, y in enumerate(np.tanh(x @ mixing))}

    def decaying(x):
        return np.tanh(x @ 0.8 ** np.arange(100) / 3)

    yield "200 outputs, 40 runs", rng.normal(size=(5_000, 4)), 40, gauges, None, {}
    yield "100 inputs, 150 runs", rng.normal(size=(5_000, 100)), 150, decaying, None, {}


def timed(folder):
    """The seconds that the whole command takes, by the clock and of processor time."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-m", "collocus", "report", folder]
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, sum(after[:2]) - sum(before[:2])


def cost():
    heading("study", "time", "processor time", "page")
    for name, samples, k, model, goal, options in studies():
        with tempfile.TemporaryDirectory() as folder:
            co.Study.create(folder, samples, k, **options).run(model, goal=goal)
            times = [timed(folder)]
            times += [timed(folder) for _ in range(2 if times[0][0] < 10 else 0)]
            clock, processor = np.min(times, axis=0)
            size = Path(folder, "report.html").stat().st_size
        row(name, f"{clock:.1f} s", f"{processor:.1f} s", f"{size / 1e6:.2f} MB")


def forecast_ratio(case, k, goal, seed, page):
    """The half-width after twice the runs, over what the report forecast for it."""
    study = co.Study.create(None, case.x, k, rng=seed, **case.options)
    study.run(case, goal=goal)
    forecast = study.report(page)["answers"][0]["half_width_with_twice_the_runs"]
    study.refine(k)
    study.run(case)
    found = study.estimate().of(goal)
    return (found.high - found.low) / 2 / forecast


def forecast():
    heading("table", "goal", "true half-width over the forecast, at 30 to 80 runs: median", "range")
    with tempfile.TemporaryDirectory() as folder:
        for name in TABLES:
            for goal in ("mean", "q80"):
                case, page = simulated(name), Path(folder, "report.html")
                ratios = [forecast_ratio(case, k, goal, k, page) for k in (30, 40, 60, 80)]
                row(
                    name,
                    goal,
                    f"{np.median(ratios):.2f}",
                    f"{min(ratios):.2f} to {max(ratios):.2f}",
                )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("cost", "forecast"):
        {"cost": cost, "forecast": forecast}[part]()
