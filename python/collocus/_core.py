"""Becomes the build of the compiled core that suits this processor. Types are in ``_core.pyi``."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


def _variant() -> str:
    usable = ["baseline"]
    if find_spec("collocus._cpu") and import_module("collocus._cpu").has_avx2:
        usable.append("avx2")
    wanted = os.environ.get("COLLOCUS_ISA") or usable[-1]
    if wanted not in usable:
        raise ImportError(f"COLLOCUS_ISA is {wanted!r}, but this machine can run only {usable}")
    return wanted


def _load() -> ModuleType:
    # By default an idle libgomp thread spins for milliseconds. When solvers hold the cores, each
    # short loop then waits out a time slice, and small rules take hundreds of times longer.
    # libgomp reads this once, as it loads; the solvers that we start must not inherit it.
    ours = not {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys()
    if ours:
        os.environ["GOMP_SPINCOUNT"] = "1000"
    try:
        return import_module(f"collocus._core_{_variant()}")
    finally:
        if ours:
            del os.environ["GOMP_SPINCOUNT"]


sys.modules[__name__] = _load()
