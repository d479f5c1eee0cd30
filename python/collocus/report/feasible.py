"""The report of a feasible set."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from collocus import plot
from collocus._types import Floats, PathLike, Seed, as_count, as_list, as_seed
from collocus.draws import Draws
from collocus.errors import ConvergenceError, EmptyRegionError, InputError
from collocus.plot import charts
from collocus.plot.draws import LEVELS
from collocus.plot.labels import Labels
from collocus.regions import Consistency, FeasibleSet, Prediction, sample
from collocus.regions.relaxation import ROUNDS
from collocus.regions.summaries import values_on
from collocus.report import page, svg
from collocus.report.headings import checked_title, checked_units, labels_for
from collocus.report.verdicts import VERDICTS, prior_ranges
from collocus.summaries.plain import Data, plain

_MOST_HISTOGRAMS = 6


def _conflicts(found: Consistency | None) -> Data:
    if found is None:
        return {"consistency": None, "relaxations": [], "sensitivities": {}, "blamed": []}
    return {
        "consistency": {"inner": plain(found.inner), "outer": plain(found.outer)},
        "relaxations": [relaxed._asdict() for relaxed in found.relaxations],
        "sensitivities": {name: plain(pair) for name, pair in found.sensitivities.items()},
        "blamed": found.blamed,
    }


def _drawn(region: FeasibleSet, n: int, seed: int) -> tuple[Draws | None, str | None]:
    """The draws, or why there are none."""
    try:
        return sample(region, n, rng=seed), None
    except (ConvergenceError, EmptyRegionError) as error:
        return None, str(error)


def _quantiles(values: Floats | None) -> list[float] | None:
    return None if values is None else list(plain(np.quantile(values, LEVELS)))


def _variables(region: FeasibleSet, draws: Draws | None) -> dict[str, Data]:
    found = {}
    for j, (name, (low, high)) in enumerate(region.prior.items()):
        levels = _quantiles(None if draws is None else draws.points[:, j])
        kept = (
            levels
            and high > low
            and (levels[-1] - levels[0]) / (LEVELS[-1] - LEVELS[0]) / (high - low)
        )
        found[name] = {"prior": [low, high], "quantiles": levels, "width_kept": kept or None}
    return found


def _experiments(region: FeasibleSet, draws: Draws | None) -> dict[str, Data]:
    """A black box is not run again, since each call may be dear."""
    boxes = {c.name for c in region.black_boxes}
    return {
        c.name: {
            "bounds": plain(c.bounds),
            "observed": c.observed,
            "quantiles": _quantiles(
                None if draws is None or c.name in boxes else values_on(region, c.name, draws)
            ),
        }
        for c in region.constraints
    }


def _predictions(
    region: FeasibleSet, bounds: Mapping[str, Prediction | None], draws: Draws | None
) -> dict[str, Data]:
    priors = prior_ranges(region, list(bounds))
    return {
        name: {
            "prior": plain(priors[name]),
            "outer": found and plain(found.outer),
            "inner": found and plain(found.inner),
            "quantiles": _quantiles(None if draws is None else values_on(region, name, draws)),
        }
        for name, found in bounds.items()
    }


def _ranges(
    items: Mapping[str, Data], span: str, label: str, caption: str
) -> Iterator[svg.Picture]:
    names = [name for name, item in items.items() if item["quantiles"] and None not in item[span]]
    for part in svg.in_parts(names):
        levels, spans = (
            np.array([items[name][key] for name in part]) for key in ("quantiles", span)
        )
        charts.ranges(ax := svg.axes(len(part)), part, levels, spans, label)
        yield svg.picture(
            ax, f"{caption} The thin bar holds 95% of the draws, and the thick one half."
        )


def _histograms(
    region: FeasibleSet, draws: Draws, variables: Data, labels: Labels
) -> Iterator[svg.Picture]:
    ranked = sorted(variables, key=lambda name: variables[name]["width_kept"] or np.inf)
    for name in ranked[:_MOST_HISTOGRAMS]:
        plot.marginals(draws, columns=[name], prior=region.prior, ax=(ax := svg.axes()))
        charts.name_axes(ax, labels.axis(name), "density")
        yield svg.picture(
            ax, f"The feasible draws of {labels.name(name)}, and the outline of its prior."
        )


def _predicted(
    region: FeasibleSet, bounds: Mapping[str, Prediction | None], draws: Draws, labels: Labels
) -> Iterator[svg.Picture]:
    for name, found in list(bounds.items())[:_MOST_HISTOGRAMS]:
        if found is not None:
            plot.prediction(found, values_on(region, name, draws), ax=(ax := svg.axes()))
            charts.name_axes(ax, labels.axis(name), "density")
            yield svg.picture(
                ax, f"The prediction of {labels.name(name)}: its draws, within its bounds."
            )


def _sensitivities(found: Consistency | None) -> Iterator[svg.Picture]:
    if found is not None and found.blamed:
        plot.sensitivities(found, ax=(ax := svg.axes(12)))
        ax.set_title("")
        yield svg.picture(ax, "The bounds that hold the consistency down most.")


def feasible_set(
    region: FeasibleSet,
    path: PathLike,
    *,
    targets: Iterable[str] | None = None,
    title: str | None = None,
    units: Mapping[str, str] | None = None,
    draws: int = 2_000,
    cuts: int = ROUNDS,
    rng: Seed = 0,
    source: Data | None = None,
) -> Data:
    """Writes a page with a set's verdict, conflicts, draws beside the prior, and predictions.

    Args:
        region: The feasible set. One with a black box has draws, but no bounds.
        path: The page. The JSON goes beside it.
        targets: The names of the variables, experiments or models to predict. By default, the
            models that no experiment bounds.
        title: The page's title.
        units: Units by the name of a variable, experiment or model.
        draws: How many uniform draws to make, which may be 0.
        cuts: The most rounds that tighten each outer bound.
        rng: The seed of the draws.
        source: An account of the set's files, as the command line gives it.

    Returns:
        The figures, as the JSON has them.

    Raises:
        InputError: A target or a unit names nothing, or the page cannot be written. A set that is
            empty or cannot be sampled is no error: its page says so.
    """
    if not isinstance(region, FeasibleSet):
        raise InputError(f"region: expected a FeasibleSet, got {type(region).__name__}")
    page.check_page(Path(path))
    names = [*region.names, *(c.name for c in region.constraints), *region.models]
    labels, title = labels_for(names, checked_units(units, names)), checked_title(title)
    wanted: Sequence[str] = list(region.models) if targets is None else as_list(targets)
    if odd := [target for target in wanted if not isinstance(target, str)]:
        raise InputError(f"targets: expected names, got {odd[0]!r}")
    models, count, seed = (
        list(map(region.model, wanted)),
        as_count(draws, "draws", least=0),
        as_seed(rng),
    )

    found = None if region.black_boxes else region.consistency(cuts=cuts)
    is_empty = found is not None and found.verdict == "inconsistent"
    points, obstacle = (None, None) if is_empty or not count else _drawn(region, count, seed)
    verdict = (
        "consistent" if points is not None else "undecided" if found is None else found.verdict
    )
    bounds: dict[str, Prediction | None] = dict.fromkeys(() if is_empty else wanted)
    if found is not None and not is_empty:
        bounds |= zip(wanted, region.predict_many(models, cuts=cuts), strict=True)

    figures: Data = {
        "kind": "feasible set",
        "title": title or "What the experiments allow",
        "verdict": verdict,
        "sentence": VERDICTS[verdict],
        **_conflicts(found),
        "levels": LEVELS,
        "variables": _variables(region, points),
        "experiments": _experiments(region, points),
        "predictions": _predictions(region, bounds, points),
        "draws": None if points is None else {
            "count": len(points),
            "method": points.method,
            "least_ess": plain(points.ess.min()),
            "worst_rhat": plain(points.rhat.max()),
            "approximation": points.approximation,
        },
        "obstacle": obstacle,
        "units": {name: unit for name in names if (unit := labels.unit(name))},
        "source": source,
        "repeat": {"seed": seed, "cuts": cuts},
    }  # fmt: skip
    with svg.styled():
        pictures = {
            "conflicts": list(_sensitivities(found)),
            "variables": list(
                _ranges(
                    figures["variables"],
                    "prior",
                    "place within the prior range",
                    "Each variable's draws within its prior.",
                )
            ),
            "histograms": list(_histograms(region, points, figures["variables"], labels))
            if points
            else [],
            "experiments": list(
                _ranges(
                    figures["experiments"],
                    "bounds",
                    "place within the experiment's bounds",
                    "Each experiment's model at the draws, where it has two bounds.",
                )
            ),
            "predictions": list(_predicted(region, bounds, points, labels)) if points else [],
        }
    return page.write(Path(path), "feasible", figures, labels, pictures)
