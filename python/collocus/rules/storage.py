"""The rule file: an ``.npz`` archive of plain arrays, and a JSON header that holds its version."""

from __future__ import annotations

import json
from typing import Any, BinaryIO

import numpy as np

from collocus._kinds import Kinds
from collocus._types import PathLike
from collocus.errors import InputError
from collocus.io.files import reading, replacing
from collocus.rules.samples import SampleSet

FORMAT = "collocus rule"
VERSION = 2

_ARRAYS = ("nodes", "weights", "rows", "strata", "labels", "failed", "failed_strata", "some_rows")
_SCALARS = ("method", "sum_of_squares", "exact", "fingerprint", "noise")
_SOURCE_LISTS = ("names", "periods", "stratum_names")


def save(rule: dict[str, Any], path: PathLike | BinaryIO) -> None:
    source = rule["source"]
    header = {"format": FORMAT, "version": VERSION}
    header |= {key: rule[key] for key in _SCALARS}
    header |= {key: getattr(source, key) for key in _SOURCE_LISTS}
    header |= {
        "categories": dict(source.kinds.categories),
        "whole": source.kinds.whole,
        "carried": list(source.carried),
        "blocks": source.blocks,
    }
    arrays = {key: rule[key] for key in _ARRAYS}
    arrays |= {
        "row_weights": source.weights,
        "row_strata": source.strata,
        "row_lines": source.lines,
    }
    arrays |= {f"carried_{j}": values for j, values in enumerate(source.carried.values())}
    present = {key: array for key, array in arrays.items() if array is not None}
    with replacing(path) as file:
        np.savez(file, header=json.dumps(header), **present)


def _check(rule: dict[str, Any]) -> None:
    source, k = rule["source"], len(rule["weights"])
    expected = {"nodes": (k, len(source.names)), "weights": (k,), "rows": (k,), "strata": (k,)}
    for key, shape in expected.items():
        if key in rule and rule[key].shape != shape:
            raise ValueError(f"{key} has shape {rule[key].shape}, not {shape}")
    if not (np.isfinite(rule["nodes"]).all() and abs(rule["weights"].sum() - 1) < 1e-6):
        raise ValueError("its nodes are not finite, or its weights do not sum to 1")
    if "strata" in rule and not np.isin(rule["strata"], range(len(source.stratum_names))).all():
        raise ValueError("a node's stratum has no name")


def load(path: PathLike | BinaryIO) -> dict[str, Any]:
    with reading(path, "a rule file") as file, np.lib.npyio.NpzFile(file) as archive:
        header = json.loads(archive["header"].item())
        if header["format"] != FORMAT:
            raise ValueError(f"it holds {header['format']!r}")
        if header["version"] > VERSION:
            raise InputError(
                f"it has format version {header['version']}, and this collocus reads up to "
                f"{VERSION}: upgrade collocus"
            )
        rule = {key: header[key] for key in _SCALARS}
        rule |= {key: archive[key] for key in _ARRAYS if key in archive}
        rule["source"] = SampleSet(
            None,
            weights=archive.get("row_weights"),
            strata=archive.get("row_strata"),
            # Version 1 had none of these, and its columns were all real or angles.
            kinds=Kinds(
                {name: tuple(labels) for name, labels in header.get("categories", {}).items()},
                tuple(header.get("whole", ())),
            ),
            carried={
                name: archive[f"carried_{j}"] for j, name in enumerate(header.get("carried", ()))
            },
            lines=archive.get("row_lines"),
            blocks=header.get("blocks", 0),
            **{key: tuple(header[key]) for key in _SOURCE_LISTS},
        )
        _check(rule)
        return rule
