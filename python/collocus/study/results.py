"""Results given by id, and the estimate from all of them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from collocus._types import Floats, as_count
from collocus.errors import InputError
from collocus.rules import Estimate
from collocus.rules.outputs import Layout
from collocus.study.goals import stored_goals, stored_limits
from collocus.study.runs import NotFiniteError, as_outputs
from collocus.study.series import is_mark
from collocus.study.store import Store


class UnevenError(InputError):
    """Every run has its result, but the outputs that are asked for cannot be lined up."""


def add_given(store: Store, key: Any, value: object) -> bool:
    node, replicate = (
        as_count(n, "id", least=0) for n in (key if isinstance(key, tuple) else (key, 0))
    )
    try:
        outputs = as_outputs(value)
    except NotFiniteError as error:
        if store.get("layout") and node in store.aligned().short:
            store.discard(node)
            return store.declare_failed(node, replicate, "its series stopped short")
        return store.declare_failed(node, replicate, str(error))
    return store.add_result(node, replicate, outputs)


def finished_rows(store: Store) -> list[dict[str, Any]]:
    """Each finished run of the rule, by column. An output that shares a name gets ``_output``."""
    names, rows = store.rule().names, []
    values = {
        (node, replicate): flat for node, replicate, _, flat in store.slots() if flat is not None
    }
    for run in sorted(store.controls(limit=-1), key=lambda run: run[:2]):
        row: dict[str, Any] = {"id": run.node, "replicate": run.replicate}
        row |= dict(zip(names, run.point, strict=True)) | dict(run.labels)
        for name, value in store.unflattened(values[run[:2]]).items():
            if not is_mark(name):
                row[name + "_output" * (name in row)] = value[()]
        rows.append(row)
    return rows


def estimate_from(store: Store, samples: Floats, cheap: Estimate | None = None) -> Estimate:
    with store.transaction():  # One view, even while a driver writes.
        if waiting := sorted({run.node for run, _ in store.unfinished()}):
            shown = ", ".join(map(str, waiting[:10])) + (", ..." if len(waiting) > 10 else "")
            raise InputError(
                f"{len(waiting)} node(s) have no result yet (ids {shown}), and leaving them "
                "out would bias the estimate. Run or collect them first"
            )
        rule, results = store.rule(samples), store.aligned()
        asked = {name for g in stored_goals(store) for name in (g.output, getattr(g, "b", None))}
        if not results.columns or asked & set(results.left_out):
            raise UnevenError(" ".join(results.notes))
        values, layout = results.by_node(store.get("replicates")), results.shapes
        declared, approximation = store.get("powers"), store.get("approximation")
        limits = {n: pair for n, pair in stored_limits(store).items() if n not in results.left_out}
    powers = np.concatenate(
        [np.full(int(np.prod(shape)), store.power(name) or 1.0) for name, shape in layout.items()]
    )
    y = values[:, 0]
    if values.shape[1] > 1:
        scale = np.abs(values).max(axis=1, keepdims=True) + 1e-300
        y = scale[:, 0] * ((values / scale) ** powers).mean(axis=1) ** (1 / powers)
    notes = [f"The draws are approximate: {approximation}."] * bool(approximation)
    if len(y) > 2 and not np.ptp(y, axis=0).any():
        notes.append("Every run gave the same outputs. Check that the simulator gets its inputs.")
    if rule.failed is not None:
        notes.append(
            "1 node failed and was replaced."
            if len(rule.failed) == 1
            else f"{len(rule.failed)} nodes failed and were replaced."
        )
    notes += results.notes
    estimate = Estimate.fit(rule, rule.source, y, Layout.of_named(layout), limits, cheap)
    return replace(estimate, powers=powers if declared else None, notes=(*notes, *estimate.notes))
