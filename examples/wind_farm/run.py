"""A wind farm's yearly energy, and which of two layouts gives more. It needs FLORIS.

python examples/wind_farm/run.py
"""

import numpy as np
import pandas as pd
from floris import FlorisModel

import collocus as co

SPACING = 5 * 126.0  # Five rotor diameters, in metres.
GWH_A_YEAR = 8_760 / 1e9  # For each watt.


def farm(stagger: float) -> FlorisModel:
    """Nine turbines in a square, with the middle column moved north by a share of the spacing."""
    east, north = np.divmod(np.arange(9), 3)
    model = FlorisModel("defaults")
    model.set(layout_x=SPACING * east, layout_y=SPACING * (north + stagger * (east == 1)))
    return model


FARMS = {"square": farm(0), "staggered": farm(0.5)}


def energy(winds: np.ndarray) -> dict[str, np.ndarray]:
    """Each layout's yearly energy in GWh, if one wind blew all year. It takes one wind or many."""
    speed, direction = np.atleast_2d(winds).T
    found = {}
    for name, model in FARMS.items():
        model.set(
            wind_speeds=speed,
            wind_directions=direction,
            turbulence_intensities=np.full(len(speed), 0.06),
        )
        model.run()
        found[name] = np.squeeze(model.get_farm_power() * GWH_A_YEAR)
    return found


# A generated record, in which the strong winds come from the west.
rng = np.random.default_rng(0)
turn = rng.vonmises(0, 4, 4_000)
record = pd.DataFrame(
    {
        "speed": rng.weibull(2.2, 4_000) * (6 + 4 * np.cos(turn)) + 0.5,
        "direction": (270 + np.degrees(turn)) % 360,
    }
)

goals = ["mean(square)", "mean(staggered-square)"]
estimate = co.propagate(energy, record, 80, goals, periods={"direction": 360}, watch=print)
square, staggered = energy(record.to_numpy()).values()
print(f"Yearly energy of the square, in GWh: {estimate.of(goals[0])}")
print(f"Gain from staggering: {estimate.of(goals[1])}")
print(f"Brute force, {len(record)} runs: {square.mean():.2f} and {np.mean(staggered - square):.2f}")
