"""Reading what a solver wrote, and a driver's work for each run: python benchmarks/outputs.py"""

import tempfile
import time
import tracemalloc
from pathlib import Path

import collocus as co
from collocus import datasets
from collocus.io.outputs import read_outputs
from common import duration, heading, row

SIZE, RUNS = 200_000_000, 1_000
STEP = "Time = {0:g}\nGAMG:  Solving for p, Initial residual = {1:g}, No Iterations {2}\n\n"
WANTED = {
    "every name": [],
    "a name on its last line": ["load"],
    "a name on its first line": ["mass"],
    "a pattern on its first line": [r"mass=pattern:mass = (\S+)"],
}
FORMS = {
    "json": '{"y": {{x0}}}',
    "log": "starting\ny = {{x0}}\n",
    "csv": "time,y\n0,{{x0}}\n1,{{x0}}\n",
}


def cpu_time(task, *arguments):
    start = time.process_time()
    task(*arguments)
    return time.process_time() - start


def long_log(log):
    steps = "".join(STEP.format(i / 100, 1 / i, i % 17) for i in range(1, 20_000))
    with log.open("w") as file:
        file.writelines(["mass = 2\n", *[steps] * (SIZE // len(steps) + 1), "load = 3.5\n"])
    heading("from a 200 MB log", "processor time", "memory")
    for name, wanted in WANTED.items():
        seconds = cpu_time(read_outputs, log, wanted)
        tracemalloc.start()
        read_outputs(log, wanted)
        row(name, duration(seconds), f"{tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB")
        tracemalloc.stop()


def overhead(root):
    heading("the result is", "the driver's processor time for a run")
    for form, text in FORMS.items():
        (template := root / f"in.{form}.tpl").write_text(text)
        program = co.Program.of(f"cp in.{form} out.{form}", [template], result=f"out.{form}")
        samples = datasets.normal(50_000, 2, rng=0)
        study = co.Study.create(root / form, samples, RUNS, method="random", program=program)
        row(form, duration(cpu_time(study.run) / RUNS))


with tempfile.TemporaryDirectory() as scratch:
    long_log(Path(scratch, "stdout.log"))
    overhead(Path(scratch))
