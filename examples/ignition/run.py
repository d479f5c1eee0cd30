"""The mean ignition delay of hydrogen in air, under correlated conditions. It needs Cantera.

python examples/ignition/run.py
"""

import cantera as ct
import numpy as np
import pandas as pd

import collocus as co

GAS = ct.Solution("h2o2.yaml")


def ignition_delay(conditions: np.ndarray) -> float:
    """Microseconds until the mixture has warmed by 400 K, at constant volume."""
    temperature, pressure, richness = conditions
    GAS.TP = temperature, pressure * ct.one_atm
    GAS.set_equivalence_ratio(richness, "H2", "O2:1, N2:3.76")
    reactor = ct.IdealGasReactor(GAS, clone=False)
    network = ct.ReactorNet([reactor])
    network.rtol = 1e-7
    times, temperatures = [0.0], [temperature]
    while temperatures[-1] < temperature + 400:
        times.append(network.step())
        temperatures.append(reactor.T)
    return 1e6 * np.interp(temperature + 400, temperatures[-2:], times[-2:])


# A generated record of shock-tube shots: a stronger shock raises temperature and pressure together.
shock, tube, mixture = np.random.default_rng(0).normal(size=(3, 2000))
shots = pd.DataFrame(
    {
        "temperature (K)": 1250 + 45 * shock,
        "pressure (atm)": 2 * np.exp(0.1 * shock + 0.06 * tube),
        "equivalence ratio": np.exp(0.15 * mixture - 0.05 * shock),
    }
)

estimate = co.propagate(ignition_delay, shots, 50)
print(f"Mean delay: {estimate.answer} microseconds")
print(
    "Shares of the variance:",
    dict(zip(shots, estimate.importance().round(3).tolist(), strict=True)),
)

delays = np.array([ignition_delay(shot) for shot in shots.to_numpy()])
random = np.random.default_rng(0).choice(delays, (1000, 50)).mean(axis=1)
print(f"Brute force, {len(delays)} runs: {delays.mean():.6f}")
print(f"Error with 50 runs: {abs(estimate.mean / delays.mean() - 1):.2e}")
print(f"Error with 50 random rows, typically: {np.median(np.abs(random / delays.mean() - 1)):.2e}")
