"""Time and peak memory of every feature, at three sizes: python benchmarks/everything.py [WORD]

Each case runs in a new process, on inputs that nothing was tuned on. The usual size is 100,000
rows of 6 inputs with 60 nodes, or 20,000 draws. With WORD, only cases that contain it run.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import collocus as co
from features import COMMANDS, PYTHON

SCALES = (0.01, 1, 10)


def measure(command, folder=None):
    """The output, the seconds, and the peak megabytes."""
    start, path = (
        time.perf_counter(),
        f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    )
    with subprocess.Popen(
        command,
        cwd=folder,
        stdout=subprocess.PIPE,
        env=os.environ | {"PATH": path, "COLLOCUS_PROGRESS": "0"},
    ) as child:
        output, (_, status, usage) = child.stdout.read(), os.wait4(child.pid, 0)
    assert status == 0, command
    return output.decode(), time.perf_counter() - start, usage.ru_maxrss / 1024


def in_python(scale, set_up, statement):
    script = f"""import time, warnings, numpy as np, collocus as co
warnings.simplefilter('ignore'); rng, n = np.random.default_rng(0), {int(1e5 * scale)}
x = rng.lognormal(0, 0.5, (n, 6))
{set_up}
time.sleep(0.15)  # Until the BLAS threads that the imports started have stopped spinning.
start = time.perf_counter(); {statement}; print(time.perf_counter() - start)"""
    with tempfile.TemporaryDirectory() as folder:
        output, _, peak = measure([sys.executable, "-c", script], folder)
    return float(output.split()[-1]), peak


def cell(ours, peer=None):
    return f"{ours[0]:.3g} s, {ours[1]:.0f} MB" + (f", {peer[0] / ours[0]:.1f}x" if peer else "")


def commands(scale, word):
    from collocus.regions.generated import generated_set

    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(f"{folder}/t.csv", rng.lognormal(0, 0.5, (int(1e5 * scale), 6)), "%.6f", ",")
        np.savez(f"{folder}/p.npz", A=rng.normal(size=(120, 20)), b=np.ones(120))
        generated_set(12, 40, rng=5).save(f"{folder}/f.toml")
        return {
            f"collocus {name}": cell(
                *(
                    measure(shlex.split(line.format(draws=int(2e4 * scale))), folder)[1:]
                    for line in lines
                )
            )
            for name, lines in COMMANDS.items()
            if word in f"collocus {name}"
        }


def in_cpp():
    with tempfile.TemporaryDirectory() as folder:
        flags = [
            "-std=c++17",
            "-O3",
            "-DNDEBUG",
            "-march=x86-64-v3",
            "-fopenmp",
            "-DEIGEN_DONT_PARALLELIZE",
        ]
        subprocess.run(
            [
                "c++",
                *flags,
                f"-I{co.get_include()}",
                Path(__file__).with_name("core.cpp"),
                "-o",
                f"{folder}/core",
            ],
            check=True,
        )
        runs = [measure([f"{folder}/core", str(scale)]) for scale in SCALES]
    return [
        {
            f"C++ {name}": cell((float(seconds), peak))
            for name, seconds in (line.split("|") for line in output.splitlines())
        }
        for output, _, peak in runs
    ]


def start_up():
    least = [
        min(measure([sys.executable, *arguments])[1] for _ in range(9))
        for arguments in (
            ["-c", "import numpy"],
            ["-c", "import collocus"],
            ["-m", "collocus", "--help"],
        )
    ]
    print(
        f"\nimport collocus adds {1e3 * (least[1] - least[0]):.0f} ms; --help takes "
        f"{least[2]:.2f} s"
    )


def ten_million():
    print("\n| 8 inputs, 50 nodes | 1 million rows | 10 million rows, 610 MB |\n|---|---|---|")
    for method in ("kernel", "pca", "kmeans", "rsc", "random"):
        found = [
            in_python(
                0,
                f"x = rng.random(({n}, 8)); x[:, 1] += x[:, 0]",
                f"co.build_rule(x, 50, method='{method}')",
            )
            for n in (10**6, 10**7)
        ]
        print(f"| {method} | {' | '.join(map(cell, found))} |", flush=True)


def main(word=""):
    print("| feature | a hundredth | usual | ten times |\n|---|---|---|---|")
    for name, case in PYTHON.items():
        if word in name:
            cells = [
                cell(*(in_python(s, *case[i : i + 2]) for i in range(0, len(case), 2)))
                for s in SCALES
            ]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
    for columns in (
        [commands(scale, word) for scale in SCALES],
        in_cpp() if word in "C++" else [{}],
    ):
        for name in columns[0]:
            print(f"| {name} | {' | '.join(column[name] for column in columns)} |", flush=True)
    for extra in (start_up, ten_million):
        if word in extra.__name__:
            extra()


if __name__ == "__main__":
    main(*sys.argv[1:])
