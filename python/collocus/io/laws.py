"""The laws file: marginal laws and their correlations, in TOML."""

from __future__ import annotations

import tomllib
from typing import Any, cast

from collocus._types import PathLike, as_count, as_number
from collocus.errors import InputError
from collocus.io.files import decode, reading
from collocus.laws import Joint, joint

VERSION = 1
_KEYS = ("version", "laws", "kind", "correlations")


def _law(name: str, entry: Any) -> Any:
    from scipy import stats

    if not isinstance(entry, dict) or "law" not in entry:
        raise InputError(f'{name}: expected a table such as {{ law = "norm", loc = 0, scale = 1 }}')
    family = getattr(stats, str(entry["law"]).lower(), None)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise InputError(f"{name}: scipy.stats has no law named {entry['law']!r}")
    shapes = family.shapes.replace(",", " ").split() if family.shapes else []
    known = [*shapes, "loc", *(["scale"] if isinstance(family, stats.rv_continuous) else [])]
    given = {key: as_number(value, f"{name}.{key}") for key, value in entry.items() if key != "law"}
    if not set(shapes) <= set(given) <= set(known):
        raise InputError(
            f"{name}: {entry['law']} takes {', '.join(known)}, of which only loc and scale can be "
            f"left out; got {list(given)}"
        )
    return family(**given)


def _pairs(entries: Any) -> dict[tuple[str, str], Any]:
    pairs = {}
    for entry in entries if isinstance(entries, list) else [entries]:
        if not (isinstance(entry, list) and len(entry) == 3):
            raise InputError(
                f'correlations: expected entries such as ["a", "b", 0.5], got {entry!r}'
            )
        if (pair := (str(entry[0]), str(entry[1]))) in pairs:
            raise InputError(f"correlations: {pair!r} is given twice")
        pairs[pair] = entry[2]
    return pairs


def read_laws(path: PathLike) -> Joint | None:
    """The sampler that a TOML file describes, or None if the file has no table named ``laws``."""
    with reading(path, "a TOML file") as file:
        content = {key.lower(): value for key, value in tomllib.loads(decode(file.read())).items()}
        if "laws" not in content:
            return None
        if unknown := set(content) - set(_KEYS):
            raise InputError(
                f"it has the unknown key {min(unknown)!r}; the keys are {', '.join(_KEYS)}"
            )
        if (version := as_count(content.get("version", VERSION), "version")) > VERSION:
            raise InputError(
                f"it has format version {version}, and this collocus reads up to {VERSION}: "
                "upgrade collocus"
            )
        if not isinstance(content["laws"], dict):
            raise InputError("laws: expected a table with an entry for each input")
        laws = {name: _law(name, entry) for name, entry in content["laws"].items()}
        return joint(
            laws,
            _pairs(content.get("correlations", [])),
            kind=cast("Any", str(content.get("kind", "rank")).lower()),
        )
