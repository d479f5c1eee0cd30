"""The ways to choose nodes, each with its settings."""

from __future__ import annotations

from dataclasses import dataclass, field

from collocus._options import Options


@dataclass(frozen=True)
class Method(Options):
    """A way to choose nodes."""


@dataclass(frozen=True)
class Kernel(Method):
    """Real rows with positive weights that minimise a kernel discrepancy. The default."""

    name = "kernel"
    noise: float = 0.0
    """For a noisy simulator, its noise as a share of the output's standard deviation, such as 0.1.
    The weights become more even, so that the noise averages out."""
    roughness: float = field(default=0.0, kw_only=True)
    """The share of that standard deviation which is too fine for the runs to resolve, such as
    narrow wakes. The nodes spread by probability as they do for noise, but a run stays exact."""


@dataclass(frozen=True)
class _Clustering(Method):
    nearest_weights: bool = field(default=False, kw_only=True)
    """Weigh each centre by the rows nearest to it (the paper's section 3.4), not by its own
    cluster. Linear functions are then no longer exact."""


@dataclass(frozen=True)
class PCA(_Clustering):
    """Splits the widest cluster across its principal axis, again and again. Deterministic."""

    name = "pca"
    alpha: float = 0.0
    """Stop before k once no cluster's variance is above this share of the total variance."""


@dataclass(frozen=True)
class KMeans(_Clustering):
    """k-means++, keeping the best of several starts."""

    name = "kmeans"
    restarts: int = 25
    tolerance: float = 1e-5
    """Stop once an iteration gains less than this share of the sum of squares. With 0, and always
    up to 5,000 distinct rows, go on until no row changes cluster."""
    iterations: int = 1000


@dataclass(frozen=True)
class RSC(_Clustering):
    """Random split and combine: splits as PCA does, and undoes some splits by merging."""

    name = "rsc"
    steps: int | None = None
    """The paper's M, above 2 k + 2. By default the larger of 500 and 5 k."""


@dataclass(frozen=True)
class Random(Method):
    """Random rows of equal weight: the paper's partial Monte Carlo."""

    name = "random"


METHODS: tuple[type[Method], ...] = (Kernel, PCA, KMeans, RSC, Random)
