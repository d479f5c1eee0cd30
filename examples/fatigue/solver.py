"""A stand-alone solver: the fatigue load on a monopile in one sea state.

python solver.py sea.json    prints the damage-equivalent bending moment, in MN m, as JSON
"""

import json
import math
import sys
from pathlib import Path

WOEHLER = 4
NATURAL_FREQUENCY, DAMPING = 0.28, 0.04  # Hz, and the share of critical damping.
MOMENT_PER_METRE = 9.0  # MN m for each metre of a long wave's amplitude.
STEP = 0.004
FREQUENCIES = [STEP * i for i in range(8, 200)]


def equivalent_load(height: float, period: float) -> float:
    """A Pierson-Moskowitz sea through one vibration mode, with narrow-band Rayleigh cycles."""
    m0 = m2 = 0.0
    for f in FREQUENCIES:
        shape = 1 / (math.pi * (period * f) ** 4)
        waves = height**2 / (4 * f) * shape * math.exp(-shape)
        ratio = f / NATURAL_FREQUENCY
        response = waves * MOMENT_PER_METRE**2 / ((1 - ratio**2) ** 2 + (2 * DAMPING * ratio) ** 2)
        m0, m2 = m0 + response * STEP, m2 + response * f**2 * STEP
    cycles_a_second = math.sqrt(m2 / m0)
    return math.sqrt(8 * m0) * (cycles_a_second * math.gamma(1 + WOEHLER / 2)) ** (1 / WOEHLER)


if __name__ == "__main__":
    sea = json.loads(Path(sys.argv[1]).read_text())
    print(json.dumps({"load": equivalent_load(sea["height"], sea["period"])}))
