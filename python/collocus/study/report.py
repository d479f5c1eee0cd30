"""A finished study's figures, as plain data for JSON and for the report."""

from __future__ import annotations

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from collocus.report.page import DETAILED, write_page
from collocus.rules import Estimate
from collocus.study.goals import stored_goals
from collocus.study.store import Store

VERSION = 1
_MOST_REWEIGHED = 1_000
_LEVELS = (0.05, 0.5, 0.95, 0.99)


def plain(value: Any) -> Any:
    """As JSON can hold it: lists and floats, with None for what is not finite."""
    array = np.asarray(value, dtype=float)
    return np.where(np.isfinite(array), array, None).tolist()  # type: ignore[call-overload]


def _with_fewer_runs(estimate: Estimate) -> list[Estimate]:
    """Estimates from the first quarter, half and three quarters of each stratum's nodes."""
    rule, partial = estimate.rule, []
    strata = np.zeros(len(rule), dtype=int) if rule.strata is None else rule.strata
    groups = [np.flatnonzero(strata == s) for s in np.unique(strata)]
    for share in (0.25, 0.5, 0.75) if 8 <= len(rule) <= _MOST_REWEIGHED else ():
        kept = np.concatenate([group[: max(2, int(share * len(group)))] for group in groups])
        fewer = Estimate.fit(
            rule.subset(kept), estimate.source, estimate.outputs[kept], estimate.layout, None
        )
        partial.append(replace(fewer, powers=estimate.powers))
    return partial


def _details(estimate: Estimate, partial: list[Estimate]) -> dict[str, Any]:
    values, supported = estimate.quantile_with_support(_LEVELS)
    names = [*estimate.source.names, "(stratum)"]
    return {
        "quantiles": [
            {"level": q, "value": v, "supported": bool(s)}
            for q, v, s in zip(_LEVELS, plain(values), supported, strict=True)
        ],
        "importance": dict(zip(names, plain(estimate.importance()), strict=False)),
        "convergence": [
            {"runs": len(e.rule), "mean": plain(e.mean), "error": plain(e.error)}
            for e in (*partial, estimate)
        ],
    }


def summary(estimate: Estimate, store: Store) -> dict[str, Any]:
    rule, parts, partial = estimate.rule, estimate.by_output(), _with_fewer_runs(estimate)
    outputs = {}
    for number, (name, part) in enumerate(parts.items()):
        figures = {key: plain(getattr(part, key)) for key in ("mean", "error", "std", "quality")}
        figures["table_error"] = None if part.table_error is None else plain(part.table_error)
        figures["power"] = store.power(name)
        if not part.shape and number < DETAILED:
            figures |= _details(part, [e[name] if e.output_names else e for e in partial])
        outputs[name] = figures
    nodes, program = {node.id: node for node in store.nodes()}, store.get("program")
    active = sorted(
        (node for node in nodes.values() if node.position is not None),
        key=lambda n: n.position or 0,
    )
    return {
        "version": VERSION,
        "outputs": outputs,
        "goals": {
            str(goal): {
                key: plain(getattr(estimate.of(goal), key)) for key in ("value", "low", "high")
            }
            for goal in stored_goals(store)
        },
        "rounds": store.get("rounds") or [len(rule)],
        "notes": list(estimate.notes),
        "inputs": list(rule.names),
        "nodes": [
            {"id": n.id, "weight": w, "point": n.point}
            for n, w in zip(active, rule.weights.tolist(), strict=True)
        ],
        "failures": [
            {
                "id": node,
                "replicate": replicate,
                "replaced": nodes[node].position is None,
                "point": nodes[node].point,
                "message": message,
            }
            for node, replicate, message in store.failures()
        ],
        "repeat": {
            "collocus": store.get("made_by"),
            "method": rule.method,
            "rows": len(np.asarray(rule.source.values)),
            "samples_fingerprint": f"{rule.fingerprint:016x}",
            **{key: store.get(key) for key in ("seed", "replicates", "retries")},
            "noise": rule.noise,
            "angles": {n: p for n, p in zip(rule.names, rule.source.periods, strict=True) if p},
            "row_weights": rule.source.weights is not None,
            "strata": list(rule.stratum_names),
            "command": program and shlex.join(program["command"]),
        },
        "templates": program["templates"] if program else {},
    }


def write_report(study: Any, path: Path, goals: Any, title: Any, units: Any) -> dict[str, Any]:
    estimate = study.estimate(warn=False)
    with study.reading() as store:
        return write_page(estimate, summary(estimate, store), path)
