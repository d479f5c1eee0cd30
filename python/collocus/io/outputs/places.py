"""Where the user says that an output is, and how a series of it is reduced to one number."""

from __future__ import annotations

import re
from dataclasses import dataclass

from collocus.errors import InputError

_STATED = re.compile(
    r"(?P<name>[^=]+)=\s*(?:(?P<reduction>first|last|mean|max|min):)?"
    r"(?:(?P<kind>name|column|json|pattern):)?(?P<where>.+?)(?:(?<!\\)@(?P<file>[\w./*+-]+))?",
    re.DOTALL,
)


@dataclass(frozen=True)
class Place:
    """One output, from the text ``NAME`` or ``NAME=[REDUCTION:][KIND:]WHERE[@FILE]``.

    Attributes:
        name: What the study calls it.
        where: Its name in the file, or its column, JSON path or regular expression.
        kind: ``column``, ``json`` or ``pattern``. With None, which is written ``name`` or
            left out, the file's content decides.
        reduction: ``first``, ``last``, ``mean``, ``max`` or ``min``, if it has one.
        file: The file that holds it, if that is not the program's result.
    """

    name: str
    where: str
    kind: str | None = None
    reduction: str | None = None
    file: str | None = None

    @classmethod
    def parse(cls, text: str) -> Place:
        """Reads the text. One with no reduction, kind or file is a name, whatever it holds."""
        found = _STATED.fullmatch(text)
        if not found or not (found["reduction"] or found["kind"] or found["file"]):
            return cls(text.strip(), text.strip())
        kind = None if found["kind"] == "name" else found["kind"]
        place = cls(found["name"].strip(), found["where"], kind, *found.group("reduction", "file"))
        if place.kind == "pattern":
            try:
                groups = re.compile(place.where).groups
            except re.error as error:
                raise InputError(f"the pattern for {place.name} is not valid: {error}") from None
            if groups > 1:
                raise InputError(
                    f"the pattern for {place.name} has {groups} groups; put only the number in "
                    "( ), and write the others as (?: )"
                )
        return place
