"""Becomes the build of the compiled core that suits this processor. Types are in ``_core.pyi``."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec


def _variant() -> str:
    usable = ["baseline"]
    if find_spec("collocus._cpu") and import_module("collocus._cpu").has_avx2:
        usable.append("avx2")
    wanted = os.environ.get("COLLOCUS_ISA") or usable[-1]
    if wanted not in usable:
        raise ImportError(f"COLLOCUS_ISA is {wanted!r}, but this machine can run only {usable}")
    return wanted


sys.modules[__name__] = import_module(f"collocus._core_{_variant()}")
