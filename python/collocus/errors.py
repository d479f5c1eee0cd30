"""The errors that collocus raises."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class InputError(ValueError):
    """An argument or a file is at fault. The message names the cause."""

    column: int | None = None


class UnsupportedWarning(UserWarning):
    """A figure rests on more than the runs can show."""


@contextmanager
def naming_columns(names: Sequence[str]) -> Iterator[None]:
    """Adds the column's name to errors from the core, which knows only numbers."""
    try:
        yield
    except InputError as error:
        if error.column is not None:
            cited = f"column {error.column}"
            error.args = (str(error).replace(cited, f"{cited} ({names[error.column]!r})"),)
        raise
