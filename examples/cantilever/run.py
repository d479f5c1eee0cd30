"""The deflection and first frequency of a steel beam, by CalculiX from a case folder.

python examples/cantilever/run.py PROJECT_FOLDER

It needs the program ccx, which Debian has as calculix-ccx and conda-forge as calculix.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import collocus as co

LENGTH, WIDTH = 1.0, 0.05  # In metres, as in the case.
FIRST_MODE = 1.875104  # The first root of cos(x) cosh(x) = -1.

project = Path(sys.argv[1])
shutil.copytree(Path(__file__).with_name("case"), project / "case")


def collocus(*arguments: object) -> None:
    command = [sys.executable, "-m", "collocus", *map(str, arguments)]
    subprocess.run(command, check=True, cwd=project)


# Made-up beams, in which stiffer steel is denser, and heavier loads go with deeper sections.
correlation = np.array([[1, 0.6, 0, 0], [0.6, 1, 0, 0], [0, 0, 1, 0.7], [0, 0, 0.7, 1]])
scatter = np.random.default_rng(0).multivariate_normal(np.zeros(4), correlation, 5_000)
beams = np.array([2.1e11, 7850, 0.02, 100]) * np.exp(scatter * [0.04, 0.01, 0.1, 0.3])
names = {
    "E": "elastic modulus (Pa)",
    "rho": "density (kg/m3)",
    "h": "section depth (m)",
    "F": "tip load (N)",
}
pd.DataFrame(beams, columns=list(names.values())).to_csv(project / "beams.csv", index=False)

collocus(
    *("init", "study", "beams.csv", "-k", 25, "--template", "case", "--command", "ccx -i beam"),
    *(word for short, name in names.items() for word in ("--alias", f"{short}={name}")),
    *("--result", "beam.dat", "--clear", "*.frd", "--timeout", 600),
    # The last of node 21's three displacements, and the third of mode 1's four columns.
    *("--read", r"deflection=pattern:^ +21 +\S+ +\S+ +(\S+)"),
    *("--read", r"frequency=pattern:^ +1 +\S+ +\S+ +(\S+) +\S+$"),
)
collocus("trial", "study")
collocus("run", "study", "--jobs", 2)

# Euler-Bernoulli theory, over every row. CalculiX's solid beam is slightly stiffer at its root.
modulus, density, depth, load = beams.T
stiffness = modulus * WIDTH * depth**3 / 12
theory = {
    "deflection": load * LENGTH**3 / (3 * stiffness),
    "frequency": FIRST_MODE**2
    / (2 * np.pi * LENGTH**2)
    * np.sqrt(stiffness / (density * WIDTH * depth)),
}
estimate = co.Study.open(project / "study").estimate()
for name, values in theory.items():
    print(f"Mean {name} over that of beam theory: {estimate[name].mean / values.mean():.4f}")
