"""The base of the options objects that ``method=`` accepts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import ClassVar, TypeVar

from collocus._types import as_count, as_number
from collocus.errors import InputError


@dataclass(frozen=True)
class Options:
    """Checks the type of each setting. The core checks the values."""

    name: ClassVar[str]

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            kinds = str(field.type).split(" | ")
            if value is None and "None" in kinds:
                continue
            if kinds[0] == "int":
                object.__setattr__(
                    self, field.name, as_count(value, field.name, field.metadata.get("least", 1))
                )
            elif kinds[0] == "float":
                object.__setattr__(self, field.name, as_number(value, field.name))
            elif kinds[0] == "bool":
                object.__setattr__(self, field.name, bool(value))


_Options = TypeVar("_Options", bound=Options)


def choose(method: object, kinds: Iterable[type[_Options]]) -> _Options:
    """The options object that ``method`` is or names."""
    by_name = {kind.name: kind for kind in kinds}
    for name, kind in by_name.items():
        if isinstance(method, kind):
            return method
        if isinstance(method, str) and method.lower() == name:
            return kind()
    raise InputError(
        f"method: expected one of {', '.join(by_name)}, or an options object, got {method!r}"
    )
