"""``FeasibleSet``: the parameters that the prior allows and every experiment agrees with."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from collocus._points import as_points, checked_names
from collocus._types import Flags, Floats, PathLike, Seed, as_count, as_floats, as_list
from collocus.errors import InputError
from collocus.regions import prediction, reaching
from collocus.regions.consistency import Consistency, consistency
from collocus.regions.models import BlackBox, Constraint, Linear, Polynomial, Prior, checked_prior
from collocus.regions.polytope import Polytope
from collocus.regions.prediction import Prediction
from collocus.regions.problem import Problem, scaled_form
from collocus.regions.relaxation import ROUNDS
from collocus.regions.scaled import Cube, sides_of
from collocus.regions.volume import Volume, volume

MAX_VARIABLES = 1_000

Target: TypeAlias = str | Polynomial | Mapping[str, float] | Iterable[float]


def _linear_constraints(linear: tuple[object, object], names: tuple[str, ...]) -> list[Constraint]:
    rows = Polytope(*linear, names=names)
    return [
        Constraint(f"linear {i}", Linear([names[j] for j in np.flatnonzero(a)], a[a != 0]), None, b)
        for i, (a, b) in enumerate(zip(rows.A, rows.b, strict=True))
    ]


@dataclass(frozen=True, eq=False, repr=False, init=False)
class FeasibleSet:
    """A prior box, cut down by experiments.

    Args:
        prior: Each variable's (low, high), in any units.
        constraints: The experiments. A plain function as a model is given every variable.
        linear: ``(A, b)`` for extra constraints ``A @ x <= b``, which consistency holds fixed.
        models: Named models that no experiment bounds, kept for ``predict``.
    """

    prior: dict[str, tuple[float, float]]
    constraints: tuple[Constraint, ...]
    models: dict[str, Polynomial]
    problem: Problem
    """The set without its black boxes, in the solvers' terms."""

    def __init__(
        self,
        prior: Prior,
        constraints: Iterable[Constraint] = (),
        *,
        linear: tuple[object, object] | None = None,
        models: Mapping[str, Polynomial] | None = None,
    ) -> None:
        box = checked_prior(prior)
        if not 1 <= len(box) <= MAX_VARIABLES:
            raise InputError(f"prior: expected from 1 to {MAX_VARIABLES} variables, got {len(box)}")
        cube, listed, sides = Cube.of(box), [], []
        for c in (
            *as_list(constraints),
            *(_linear_constraints(linear, tuple(box)) if linear else ()),
        ):
            if not isinstance(c, Constraint):
                raise InputError(f"constraints: expected Constraint objects, got {c!r}")
            if isinstance(c.model, Polynomial):
                form = scaled_form(c.model, cube, f"experiment {c.name!r}")
                sides += sides_of(c.name, form, c.bounds, c.observed)
            elif not isinstance(c.model, BlackBox):
                c = replace(c, model=BlackBox(cube.names, c.model))
            elif unknown := set(c.model.variables) - set(box):
                raise InputError(
                    f"experiment {c.name!r}: its model uses {min(unknown)!r}, which has no prior"
                )
            listed.append(c)
        names = [c.name for c in listed] + list(models or ())
        checked_names(names, len(names), "experiment names")
        vars(self).update(
            prior=box,
            constraints=tuple(listed),
            models=dict(models or {}),
            problem=Problem(cube, sides),
        )

    def __repr__(self) -> str:
        return f"FeasibleSet({len(self.names)} variables, {len(self.constraints)} constraints)"

    @classmethod
    def from_b2bdc(cls, models_path: PathLike, observations_path: PathLike) -> FeasibleSet:
        """Reads the model file (``.mat``) and the observations table of the B2BDC toolbox."""
        from collocus.regions import toolbox

        return cls(**toolbox.load_b2bdc(models_path, observations_path))

    @classmethod
    def load(cls, path: PathLike) -> FeasibleSet:
        """Reads a feasible-set file, which is TOML."""
        from collocus.regions import storage

        return cls(**storage.load(path))

    def save(self, path: PathLike) -> None:
        from collocus.regions import storage

        storage.save(self.prior, self.constraints, self.models, path)

    @property
    def names(self) -> tuple[str, ...]:
        return self.problem.cube.names

    @property
    def black_boxes(self) -> list[Constraint]:
        return [c for c in self.constraints if isinstance(c.model, BlackBox)]

    def _values(self, c: Constraint, points: Floats) -> Floats:
        own = points.T[[self.problem.cube.positions[v] for v in c.model.variables]].T
        try:
            return np.asarray(c.model(own))
        except InputError as error:
            raise InputError(f"experiment {c.name!r}: {error}") from None

    def excess(self, points: Floats, constraints: Iterable[Constraint]) -> Floats:
        """For rows of points, how far each constraint is broken; 0 or less where it is met."""
        columns = [np.empty((len(points), 0))]
        for c in constraints:
            values = self._values(c, points)
            columns.append(
                np.maximum(np.maximum(c.bounds[0] - values, values - c.bounds[1]), -1e100)[:, None]
            )
        return np.hstack(columns)

    def contains(self, points: object) -> Flags:
        x = as_points(points, self.names)
        parts = np.array_split(np.atleast_2d(x), 1 + x.size // 200_000)  # Each stays in cache.
        return np.concatenate([self._inside(part) for part in parts]).reshape(x.shape[:-1])

    def _inside(self, rows: Floats) -> Flags:
        cube, columns = self.problem.cube, np.ascontiguousarray(rows.T)
        at = np.arange(len(rows))
        passed = np.asarray(((rows >= cube.low) & (rows <= cube.high)).all(axis=1))
        for c in sorted(self.constraints, key=lambda c: isinstance(c.model, BlackBox)):
            # A black box sees only points that pass the rest; a formula is cheaper than a copy.
            if isinstance(c.model, BlackBox) or np.count_nonzero(passed) < 0.8 * len(at):
                at, columns, passed = at[passed], columns.compress(passed, 1), passed[passed]
            if len(at):
                values, (lower, upper) = self._values(c, columns.T), c.bounds
                passed &= (values >= lower) & (values <= upper)
        return np.bincount(at[passed], minlength=len(rows)) > 0

    def without(self, *experiments: str | Iterable[str]) -> FeasibleSet:
        """The set with these experiments left out. Their models stay available to ``predict``."""
        names = [name for given in experiments for name in as_list(given)]
        known = {c.name: c.model for c in self.constraints}
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"there is no experiment named {unknown[0]!r}")
        freed = {name: model for name in names if isinstance(model := known[name], Polynomial)}
        return FeasibleSet(
            self.prior,
            [c for c in self.constraints if c.name not in names],
            models=self.models | freed,
        )

    def _refuse_black_boxes(self) -> None:
        if self.black_boxes:
            raise InputError(
                f"experiment {self.black_boxes[0].name!r} is a black box, which serves only "
                "for sampling; fit a model to it with fit_function"
            )

    def consistency(self, *, cuts: int = ROUNDS) -> Consistency:
        """Whether the experiments agree. ``cuts`` is the most rounds that tighten the outer
        bound."""
        self._refuse_black_boxes()
        found = consistency(self.problem, as_count(cuts, "cuts", least=0))
        if found.verdict == "undecided":
            reaching.refuse_equalities(self)
        return found

    def model(self, target: Any) -> Polynomial:
        """A model from a name (of a variable, experiment or kept model), a direction or a model."""
        if isinstance(target, str):
            known = self.models | {c.name: c.model for c in self.constraints}
            if target not in self.prior and target not in known:
                raise InputError(f"there is no variable or model named {target!r}")
            target = {target: 1.0} if target in self.prior else known[target]
        if isinstance(target, Polynomial):
            return target
        if callable(target):
            raise InputError("a black box has no bounds; fit a model to it with fit_function")
        if isinstance(target, Mapping):
            return Linear(list(target), list(target.values()))
        return Linear(self.names, as_floats(target, "direction"))

    def predict(
        self, target: Target, *, prior: Prior | None = None, widen: bool = True, cuts: int = ROUNDS
    ) -> Prediction:
        """Bounds on a variable, a linear direction or a model, over the whole set.

        Args:
            target: A name, a model, coefficients for every variable, or a dict of some.
            prior: Ranges of the model's variables that the set lacks, if the model has none.
            widen: Whether the outer bounds allow for the model's error.
            cuts: The most rounds that tighten the outer bounds; 0 is the plain relaxation.
        """
        return self.predict_many([target], prior=prior, widen=widen, cuts=cuts)[0]

    def predict_many(
        self,
        targets: Iterable[Target],
        *,
        prior: Prior | None = None,
        widen: bool = True,
        cuts: int = ROUNDS,
    ) -> list[Prediction]:
        """``predict`` for each target, or each row of directions, in parallel."""
        self._refuse_black_boxes()
        models, rounds = [self.model(target) for target in targets], as_count(cuts, "cuts", least=0)
        given = checked_prior(prior or {})
        # Two targets may give different ranges to one variable, so each range has its own problem.
        groups: dict[tuple[Any, ...], list[int]] = {}
        for i, model in enumerate(models):
            ranges = (model.prior | given).items()
            extra = [r for r in ranges if r[0] in model.variables and r[0] not in self.prior]
            groups.setdefault(tuple(sorted(extra)), []).append(i)
        found: dict[int, Prediction] = {}
        for key, at in groups.items():
            results = self._predict([models[i] for i in at], dict(key), widen, rounds)
            found.update(zip(at, results, strict=True))
        return [found[i] for i in range(len(models))]

    def _predict(
        self, models: list[Polynomial], extra: Prior, widen: bool, rounds: int
    ) -> list[Prediction]:
        problem = (
            Problem(Cube.of({**self.prior, **extra}), self.problem.sides) if extra else self.problem
        )
        forms = [scaled_form(model, problem.cube, "the prediction") for model in models]
        if (
            not len(problem.centres)
            and (found := consistency(self.problem, ROUNDS)).verdict == "inconsistent"
        ):
            raise found.error()
        return prediction.predict(problem, forms, [m.error * widen for m in models], rounds)

    def volume(self, *, points: int | None = None, rng: Seed = None) -> Volume:
        """The volume, with its standard error, which falls as the root of ``points``."""
        return volume(self, points, rng)
