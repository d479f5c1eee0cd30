"""The results of Li, Hegde, Oreluk, Packard and Frenklach, with exact draws beside theirs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from collocus import plot
from collocus._progress import progress
from collocus._types import Floats
from collocus.draws import Draws
from collocus.plot.canvas import ACCENT
from collocus.regions import (
    Billiard,
    BoxRejection,
    FeasibleSet,
    HitAndRun,
    PolytopeRejection,
    RejectionCheck,
    check_rejection,
    compare_draws,
    sample,
)
from collocus.regions.enclosures import enclose
from collocus.regions.generated import generated_set
from collocus.regions.methods import Rejection
from collocus.reproduce.sheets import Sheet, one_legend, sheet, write_all

_SLIDES_EFFICIENCY = {"outer": 0.00095, "inner": 0.208, "sample": 0.277}
_REACTIONS = (
    "A(H2+CO(+M)<=>CH2O(+M))",
    "A(O+CH2O<=>OH+HCO)",
    "A(H+CH3(+M)<=>CH4(+M))",
    "A(H+HCO(+M)<=>CH2O(+M))",
)


@dataclass(frozen=True)
class Settings:
    """The defaults are the slides', but for fewer subspaces and fewer candidates in polytopes."""

    toy_facets: int = 1_000
    walk_draws: int = 10_000_000
    subspaces: tuple[int, ...] = (10, 25, 45, 65)
    facets: int = 10_000
    box_candidates: int = 10_000_000
    polytope_candidates: int = 100_000
    large_draws: int = 1_000_000
    seed: int = 0


QUICK = Settings(200, 10_000, (10, 45), 200, 100_000, 10_000, 10_000)
FULL = Settings(subspaces=tuple(range(10, 70, 5)), polytope_candidates=10_000_000)


@dataclass(frozen=True)
class Toy:
    """A generated set of the toy example's size: 5 parameters and 30 constraints."""

    run: Settings
    region = generated_set(5, 30)

    @cached_property
    def exact(self) -> Draws:
        return sample(self.region, 20_000, "box", self.run.seed)

    @cached_property
    def checks(self) -> dict[str, RejectionCheck]:
        pilot = sample(self.region, 1_000, "hit-and-run", self.run.seed)
        methods = {b: PolytopeRejection(self.run.toy_facets, bounds=b) for b in _SLIDES_EFFICIENCY}
        return {
            b: check_rejection(self.region, m, draws=pilot, rng=self.run.seed)
            for b, m in methods.items()
        }

    def table(self) -> Sheet:
        grid, rows = sheet("A generated toy set: marginals of 1,000 draws", 1, 5, (2.6, 2.8)), []
        for ax, values, name in zip(grid.flat, self.exact.points.T, self.region.names, strict=True):
            ax.hist(values, 20, density=True, color="#d5dde5", label="exact")
            ax.set(xlabel=name, yticks=[])
        for bounds, check in self.checks.items():
            draws = check.sample(1_000)
            for ax, values in zip(grid.flat, draws.points.T, strict=True):
                ax.hist(values, 12, density=True, histtype="step", label=f"{bounds} bounds")
            rows.append(
                {
                    "bounds": bounds,
                    "efficiency": check.efficiency(self.run.polytope_candidates * 10),
                    "slides_efficiency": _SLIDES_EFFICIENCY[bounds],
                    "posterior_density": check.posterior_density(self.exact),
                    "truncated_mass": check.truncated_mass(self.exact),
                    "bias_bound_x0": check.bias_bound(self.exact, "x0"),
                    "least_ks_p_value": compare_draws(draws, self.exact)["p_value"].min(),
                }
            )
        one_legend(grid)
        return grid, pd.DataFrame(rows)

    def density(self) -> Sheet:
        grid, tables = (
            sheet("Efficiency density along the first principal axis", 1, 1, (5.5, 3.6)),
            [],
        )
        for bounds, check in self.checks.items():
            s, density = check.efficiency_density(candidates=self.run.polytope_candidates * 4)
            grid[0, 0].plot(s, density, marker=".", label=f"{bounds} bounds")
            tables.append(pd.DataFrame({"bounds": bounds, "s": s, "density": density}))
        grid[0, 0].set(xlabel="s", ylabel="E(s)")
        one_legend(grid)
        return grid, pd.concat(tables)


def _projections(title: str, draws: Draws, columns: list[int]) -> Sheet:
    grid = plot.projections(
        draws, columns=columns, ax=sheet(title, len(columns), len(columns), (2.3, 2.1))
    )
    for (i, j), ax in np.ndenumerate(grid):
        ax.set(xlim=(-1, 1), ylim=(-1, 1) if i > j else None)
    names = [draws.names[j] for j in columns]
    correlation = np.atleast_2d(np.corrcoef(draws.points[:, columns].T))
    return grid, pd.DataFrame(correlation, columns=names).assign(
        variable=names, ess=draws.ess[columns]
    )


def _most_correlated(draws: Draws) -> list[int]:
    strength = np.abs(np.triu(np.corrcoef(draws.points[:100_000].T), 1))
    pairs = np.unravel_index(np.argsort(-strength, axis=None)[:9], strength.shape)
    return list(dict.fromkeys(np.column_stack(pairs).ravel().tolist()))[:4]


@dataclass(frozen=True)
class GriMech:
    run: Settings
    region: FeasibleSet

    @cached_property
    def exact(self) -> Draws:
        return sample(self.region, min(self.run.walk_draws, 50_000), rng=self.run.seed)

    @cached_property
    def walk(self) -> Floats:
        """Single precision holds 10^7 draws in 4 GB. The prior is already [-1, 1]."""
        draws = np.empty((self.run.walk_draws, len(self.region.names)), dtype=np.float32)
        parts = np.array_split(draws, 1 + len(draws) // 250_000)
        with progress() as report:
            for done, part in enumerate(parts):
                report("walking", done / len(parts))
                part[:] = sample(
                    self.region, len(part), Billiard(thin=1), self.run.seed + done
                ).points
        return draws  # type: ignore[return-value]

    @cached_property
    def checks(self) -> dict[tuple[str, str, int], RejectionCheck]:
        checks = {}
        for subspace in self.run.subspaces:
            for bounds in ("inner", "sample"):
                methods: list[Rejection] = [
                    BoxRejection(bounds=bounds, subspace=subspace),
                    PolytopeRejection(self.run.facets, bounds=bounds, subspace=subspace),
                ]
                for method in methods:
                    enclosure = enclose(
                        self.region.problem, method, lambda: self.walk, self.run.seed
                    )
                    checks[method.name, bounds, subspace] = RejectionCheck(
                        self.region, method, enclosure, self.run.seed
                    )
        return checks

    def efficiency(self) -> Sheet:
        candidates = {"box": self.run.box_candidates, "polytope": self.run.polytope_candidates}
        rows = [
            (*key, candidates[key[0]], c.efficiency(candidates[key[0]]))
            for key, c in self.checks.items()
        ]
        table = pd.DataFrame(
            rows, columns=["enclosure", "bounds", "subspace", "candidates", "efficiency"]
        )
        grid = sheet("GRI-Mech: efficiency (hollow: none passed)", 1, 1, (7, 4))
        for (enclosure, bounds), group in table.groupby(["enclosure", "bounds"]):
            shown, none = (
                np.maximum(group["efficiency"], 1 / group["candidates"]),
                group["efficiency"] == 0,
            )
            (line,) = grid[0, 0].plot(
                group["subspace"], shown, "o-", label=f"{enclosure}, {bounds}"
            )
            grid[0, 0].plot(
                group["subspace"][none],
                shown[none],
                "o",
                color=line.get_color(),
                markerfacecolor="white",
            )
        grid[0, 0].set(yscale="log", xlabel="dimensions of the subspace", ylabel="efficiency")
        one_legend(grid)
        return grid, table

    def marginals(self) -> Sheet:
        sliced = self.checks["polytope", "sample", 45].sample(1_000)
        names = [name for name in _REACTIONS if name in self.region.names] or list(
            self.region.names[:4]
        )
        bounds = dict(zip(names, self.region.predict_many(names, cuts=1), strict=True))
        grid = sheet(
            "GRI-Mech: exact marginals (filled), and a 45-dimensional slice (line)",
            2,
            2,
            (4.2, 2.8),
        )
        plot.marginals(self.exact, columns=names, bounds=bounds, ax=grid)
        for ax, name in zip(grid.flat, names, strict=False):
            ax.hist(
                sliced.points[:, sliced.names.index(name)],
                20,
                density=True,
                histtype="step",
                color=ACCENT,
            )
        one_legend(grid)
        table = compare_draws(sliced, self.exact).rename_axis("variable").reset_index()
        return grid, table.assign(
            deviation_ratio=sliced.points.std(axis=0) / self.exact.points.std(axis=0)
        )

    def projections(self) -> Sheet:
        return _projections(
            "GRI-Mech: exact draws, within the prior", self.exact, _most_correlated(self.exact)
        )


def large_walk(run: Settings) -> Sheet:
    draws = sample(generated_set(55, 244), run.large_draws, HitAndRun(thin=1), run.seed)
    return _projections(
        "A generated set of 55 parameters and 244 constraints", draws, _most_correlated(draws)
    )


def reproduce(folder: Path, gri_mech: Path | None, run: Settings) -> None:
    toy = Toy(run)
    makers: dict[str, Callable[[], Sheet]] = {
        "settings": lambda: (
            None,
            pd.DataFrame([{key: str(value) for key, value in asdict(run).items()}]),
        ),
        "toy": toy.table,
        "toy_density": toy.density,
        "generated_55": lambda: large_walk(run),
    }
    if gri_mech is None:
        print("The GRI-Mech part is left out; give its folder with --gri-mech.")
    else:
        whole = FeasibleSet.from_b2bdc(
            gri_mech / "GRIMech_modeldata.mat", gri_mech / "GRIMech_expdata.xls"
        )
        gri = GriMech(run, whole.without("f5"))
        makers |= {
            "gri_efficiency": gri.efficiency,
            "gri_marginals": gri.marginals,
            "gri_projections": gri.projections,
        }
    write_all(makers, folder)
