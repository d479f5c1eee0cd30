"""The one grammar of numbers, for tables and solver output. Python and Arrow both run it."""

import re

_GROUPING = " '\u00a0\u202f\u2009\u2019"  # All are used between thousands.


def pattern(decimal: str = ".", grouped: bool = False) -> str:
    """The regular expression of a number, which if ``grouped`` may have thousands marks and %."""
    marks = _GROUPING + ("," if decimal == "." else ".")
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{marks}][0-9]{{3}})+)" if grouped else "[0-9]+"
    fraction = f"[{decimal}][0-9]+"
    usual = f"(?:{whole}(?:[{decimal}][0-9]*)?|{fraction})(?:[eEdD][+-]?[0-9]+)?"
    fortran = f"[0-9]?{fraction}[+-][1-3][0-9][0-9]"  # A third digit takes the place of the E.
    return f"[+\u2212-]?(?:{fortran}|{usual}{'%?' if grouped else ''}|(?i:nan|inf(?:inity)?))"


def rewrites(decimal: str = ".") -> list[tuple[str, str]]:
    """The substitutions that turn a number of this grammar into one that C would read."""
    marks = [(",", "")] if decimal == "." else [("[.]", ""), (",", ".")]
    signs = [("\u2212", "-"), ("[dD]", "e"), ("([0-9])([+-])", r"\1e\2")]
    return [(f"[{_GROUPING}%]", ""), *marks, *signs]


def to_float(text: str, decimal: str = ".") -> float:
    """The value of text that matches ``pattern``."""
    scale = 100 if text.endswith("%") else 1
    for old, new in rewrites(decimal):
        text = re.sub(old, new, text)
    return float(text) / scale
