"""Builds the C++ example with one -I from get_include(), and checks it against Python."""

import os
import subprocess
import tempfile
from pathlib import Path

os.environ["COLLOCUS_ISA"] = "baseline"  # The example is compiled with no instruction-set flag.

import collocus as co

SOURCE = Path(__file__).parents[1] / "examples/embed/main.cpp"

with tempfile.TemporaryDirectory() as folder:
    program = Path(folder, "embed")
    subprocess.run(
        [
            os.environ.get("CXX", "c++"),
            "-std=c++17",
            f"-I{co.get_include()}",
            SOURCE,
            "-o",
            program,
        ],
        check=True,
    )
    printed = subprocess.check_output([program], text=True)

draws = co.sample(co.Polytope([[-1, 0], [0, -1], [1, 1]], [0, 0, 1]), 20_000, rng=0)
assert printed.split("rows:")[1].split() == [
    str(row) for row in co.build_rule(draws, 20, rng=0).rows
]
print(printed, "Python picks the same rows.")
