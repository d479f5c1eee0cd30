"""Results given by id, and the estimate from all of them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from collocus._types import Floats, as_count
from collocus.errors import InputError
from collocus.rules import Estimate
from collocus.rules.outputs import Layout
from collocus.study.failures import clustering
from collocus.study.goals import stored_limits
from collocus.study.runs import NotFiniteError, as_outputs
from collocus.study.store import Store


def add_given(store: Store, key: Any, value: object) -> bool:
    node, replicate = (
        as_count(n, "id", least=0) for n in (key if isinstance(key, tuple) else (key, 0))
    )
    try:
        outputs = as_outputs(value)
    except NotFiniteError as error:
        return store.declare_failed(node, replicate, str(error))
    return store.add_result(node, replicate, outputs)


def estimate_from(store: Store, samples: Floats, cheap: Estimate | None = None) -> Estimate:
    with store.transaction():  # One view, even while a driver writes.
        if waiting := sorted({run.node for run, _ in store.unfinished()}):
            shown = ", ".join(map(str, waiting[:10])) + (", ..." if len(waiting) > 10 else "")
            raise InputError(
                f"{len(waiting)} node(s) have no result yet (ids {shown}), and leaving them "
                "out would bias the estimate. Run or collect them first"
            )
        rule, values, layout = store.rule(samples), store.outputs(), store.layout()
        declared, approximation = store.get("powers"), store.get("approximation")
        limits = stored_limits(store)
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
        notes.append(f"{len(rule.failed)} node(s) failed and were replaced.")
    if warning := clustering(rule):
        notes.append(warning)
    estimate = Estimate.fit(rule, rule.source, y, Layout.of_named(layout), limits, cheap)
    return replace(estimate, powers=powers if declared else None, notes=(*notes, *estimate.notes))
