"""More brute-force tables from real simulators, at sites and layouts that were not tuned on."""

from functools import cache
from pathlib import Path

import numpy as np

from published import Case

ROTOR = 126.0  # Metres, of FLORIS' default turbine.
LAYOUTS = {
    "row of five": (np.arange(5) * 5.0, np.zeros(5)),
    "staggered twelve": (
        np.tile(np.arange(4) * 6.0, 3) + np.repeat([0, 3, 0], 4),
        np.repeat([0, 5.0, 10], 4),
    ),
}


@cache
def wind(layout):
    """A farm's power in MW, under a rose with a strong westerly lobe and a weak north-easterly."""
    from floris import FlorisModel

    rng, n = np.random.default_rng(len(layout)), 4_000
    westerly = rng.random(n) < 0.65
    direction = np.degrees(rng.vonmises(np.radians(np.where(westerly, 255, 50)), 3)) % 360
    speed = rng.weibull(2.1, n) * np.where(westerly, 10.5, 7.5) + 0.1
    farm = FlorisModel("defaults")
    x, y = LAYOUTS[layout]
    farm.set(
        layout_x=ROTOR * x,
        layout_y=ROTOR * y,
        wind_speeds=speed,
        wind_directions=direction,
        turbulence_intensities=np.full(n, 0.06),
    )
    farm.run()
    power = farm.get_farm_power() / 1e6
    return Case(f"wind, {layout}", np.c_[speed, direction], power, {"periods": {1: 360.0}})


@cache
def solar():
    """A plant's power in kW, clipped by its inverter, in NREL's typical year for Sand Point."""
    import pvlib

    file = Path(pvlib.__file__).parent / "data" / "703165TY.csv"
    weather, site = pvlib.iotools.read_tmy3(file, map_variables=True)
    sun = pvlib.solarposition.get_solarposition(weather.index, site["latitude"], site["longitude"])
    light = pvlib.irradiance.get_total_irradiance(
        45, 180, sun.zenith, sun.azimuth, weather.dni, weather.ghi, weather.dhi
    ).poa_global
    cell = pvlib.temperature.faiman(light, weather.temp_air, weather.wind_speed)
    power = np.clip(pvlib.pvsystem.pvwatts_dc(light, cell, 1_500, -0.004), 0, 1_000)
    x = np.c_[weather[["ghi", "dni", "dhi", "temp_air", "wind_speed"]], sun.zenith, sun.azimuth]
    return Case("solar, Sand Point", x, power.to_numpy(), {"periods": {6: 360.0}})


@cache
def ignition():
    """Hydrogen's ignition delay in microseconds at 1,200 K and 8 atm, under uncertain rates."""
    import cantera

    gas = cantera.Solution("h2o2.yaml")
    x = np.exp(np.random.default_rng(8).normal(size=(2_048, gas.n_reactions)) * np.log(2) / 2)

    def delay(multipliers):
        for reaction, multiplier in enumerate(multipliers):
            gas.set_multiplier(multiplier, reaction)
        gas.TPX = 1_200, 8 * cantera.one_atm, "H2:2, O2:1, N2:3.76"
        reactor = cantera.IdealGasConstPressureReactor(gas, clone=False)
        network, history = cantera.ReactorNet([reactor]), [(gas.T, 0.0)]
        while history[-1][0] < 1_600:
            time = network.step()
            history.append((reactor.T, time))
        return 1e6 * np.interp(1_600, *np.transpose(history[-2:]))

    return Case("ignition, 8 atm", x, np.array([delay(multipliers) for multipliers in x]))


def further_tables():
    return [*map(wind, LAYOUTS), solar(), ignition()]
