from collections.abc import Callable
from typing import Any

from collocus._progress import Report
from collocus._types import Flags, Floats, Integers

def thread_count() -> int: ...
def mean(weights: Floats, y: Floats, /) -> Floats: ...
def deviation(weights: Floats, y: Floats, /) -> Floats: ...
def moment(weights: Floats, y: Floats, order: float, central: bool, /) -> Floats: ...
def pca_rule(
    samples: object, method: object, k: int, seed: int, report: Report, /
) -> dict[str, Any]: ...
def kmeans_rule(
    samples: object, method: object, k: int, seed: int, report: Report, /
) -> dict[str, Any]: ...
def rsc_rule(
    samples: object, method: object, k: int, seed: int, report: Report, /
) -> dict[str, Any]: ...
def random_rule(
    samples: object, method: object, k: int, seed: int, report: Report, /
) -> dict[str, Any]: ...
def reweight(samples: object, nodes: Floats, report: Report, /) -> dict[str, Any]: ...
def kernel_rule(
    samples: object, method: object, k: int, seed: int, report: Report, /
) -> dict[str, Any]: ...
def refine(
    samples: object, rule: object, extra: int, noise: float, report: Report, /
) -> dict[str, Any]: ...
def replace(
    samples: object, rule: object, failed: list[int], noise: float, report: Report, /
) -> dict[str, Any]: ...
def subset(
    samples: object, rule: object, kept: list[int], noise: float, report: Report, /
) -> dict[str, Any]: ...
def with_runs(
    samples: object, rule: object, points: Floats, strata: Integers, noise: float, report: Report, /
) -> dict[str, Any]: ...
def source_rows(samples: object, rule: object, /) -> Integers: ...
def preview(
    samples: object, rule: object, report: Report, /
) -> tuple[float, float, float, float]: ...

class Fit:
    noise: Floats
    quality: Floats
    def __init__(
        self,
        samples: object,
        rule: object,
        y: Floats,
        limits: Floats,
        widths: list[int],
        cheap: Fit | None,
        state: Floats | None,
        report: Report,
        /,
    ) -> None: ...
    def varies(self) -> Flags: ...
    def state(self) -> Floats: ...
    def left_out(self, outputs: list[int], /) -> Floats: ...
    def predict_range(
        self, x: Floats, strata: Integers, output: int, report: Report, /
    ) -> Floats: ...
    def answers(
        self, samples: object, other: bool, goals: Floats, trust_constants: bool, report: Report, /
    ) -> Floats: ...
    def refine(
        self, samples: object, other: bool, extra: int, goals: Floats, report: Report, /
    ) -> dict[str, Any]: ...
    def table_error(
        self, samples: object, other: bool, outputs: list[int], orders: Floats, report: Report, /
    ) -> Floats: ...
    def importances(
        self,
        samples: object,
        other: bool,
        groups: Integers,
        outputs: list[int],
        intervals: bool,
        report: Report,
        /,
    ) -> tuple[Floats, ...]: ...
    def predict(
        self, x: Floats, strata: Integers, outputs: list[int], report: Report, /
    ) -> Floats: ...

def series_error(values: Floats, blocks: int, /) -> float: ...
def check_polytope(a: Any, b: Floats, a_eq: Any, b_eq: Floats, /) -> None: ...
def diagnose(points: Floats, chains: int, report: Report, /) -> tuple[Floats, Floats]: ...

class Interior:
    origin: Floats
    basis: Floats
    a: Floats
    b: Floats
    units: Floats
    def __init__(self, a: Any, b: Floats, a_eq: Any, b_eq: Floats, report: Report, /) -> None: ...

class PolytopeSampler:
    def __init__(
        self, region: Interior, method: object, scales: Floats, n: int, report: Report, /
    ) -> None: ...
    def draw(self, method: object, n: int, seed: int, report: Report, /) -> dict[str, Any]: ...

def check_covariance(covariance: Floats, k: int, /) -> None: ...
def sample_gaussian(
    region: Interior | tuple[Floats, ...],
    mean: Floats,
    covariance: Floats,
    columns: list[int],
    method: object,
    n: int,
    seed: int,
    report: Report,
    /,
) -> dict[str, Any]: ...
def sample_log_density(
    region: Interior | tuple[Floats, ...],
    function: Callable[[Floats], float],
    with_gradient: Callable[[Floats], tuple[float, Floats]] | None,
    start: Floats,
    method: object,
    n: int,
    seed: int,
    report: Report,
    /,
) -> dict[str, Any]: ...
def polytope_volume(
    region: Interior, error: float, seed: int, report: Report, /
) -> tuple[float, float, int]: ...

class Model:
    def __init__(self, variables: Integers, numerator: Floats, denominator: Floats, /) -> None: ...
    def evaluate(self, points: Floats, with_gradient: bool, /) -> Floats: ...

class Constraint:
    def __init__(
        self, model: Model, lower: float, upper: float, lower_width: float, upper_width: float, /
    ) -> None: ...

class FeasibleSet:
    def __init__(self, dimensions: int, constraints: list[Constraint], /) -> None: ...
    def maximise_margin(
        self, starts: Floats, settle: bool, report: Report, /
    ) -> tuple[Floats, Floats]: ...
    def maximise(
        self, models: list[Model], starts: Floats, axes: Floats, report: Report, /
    ) -> tuple[Floats, Floats]: ...
    def least_violation(self, start: Floats, report: Report, /) -> Floats: ...
    def sample(
        self,
        method: object,
        n: int,
        seed: int,
        start: Floats,
        oracle: Callable[[Floats], Floats] | None,
        report: Report,
        /,
    ) -> dict[str, Any]: ...
    def volume(
        self, size: int, seed: int, oracle: Callable[[Floats], Floats] | None, report: Report, /
    ) -> tuple[float, float]: ...

class Rejection:
    def __init__(
        self,
        region: FeasibleSet,
        origin: Floats,
        axes: Floats,
        polytope: Interior | None,
        method: object,
        scales: Floats,
        n: int,
        seed: int,
        report: Report,
        /,
    ) -> None: ...
    def measure(
        self, candidates: int, enough: int, most_work: float, /
    ) -> tuple[int, int, float]: ...
    def draw(self) -> dict[str, Any]: ...
