"""``{{name}}`` and ``{{name:.3f}}``, which stand for inputs in a command or a template."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from collocus.errors import InputError

_PLACEHOLDER = re.compile(r"\{\{\s*([^{}\n]+?)\s*\}\}")


def names_an_input(text: str) -> bool:
    """Whether text has a placeholder, and not just the braces of a list such as ``{{1, 2}}``."""
    return any(re.match(r"[^\W\d]", found[1]) for found in _PLACEHOLDER.finditer(text))


def _formatted(value: Any, style: str) -> str:
    if style.endswith("d") and value == int(value):
        return format(int(value), style)
    # A whole number takes no precision unless it is made real.
    is_real = isinstance(value, int) and re.search(r"\.\d+$", style)
    return format(float(value) if is_real else value, style)


def fill(text: str, values: Mapping[str, Any], where: str) -> str:
    """The text with each placeholder's value in its place. Errors say ``where`` the text is."""

    def value(match: re.Match[str]) -> str:
        name, style = (match[1], "") if match[1] in values else match[1].rpartition(":")[::2]
        if name not in values:
            raise InputError(
                f"{where} names {match[0]}, but there is no such input among {list(values)}"
            )
        try:
            return _formatted(values[name], style)
        except (ValueError, TypeError):
            raise InputError(f"{where}: {values[name]!r} cannot be written as {match[0]}") from None

    return _PLACEHOLDER.sub(value, text)
