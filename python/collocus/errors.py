"""The errors that collocus raises."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any


class InputError(ValueError):
    """An argument or a file is at fault. The message names the cause."""

    column: int | None = None


class EmptyRegionError(InputError):
    """No point satisfies the constraints. The message names some that conflict."""


class UnboundedRegionError(InputError):
    """The region has no uniform law. The message names a variable that can grow."""


class ConvergenceError(RuntimeError):
    """A method gave up. Any ``draws`` that it made are not uniform, and are kept for diagnosis."""

    def __init__(self, message: str, draws: Any = None) -> None:
        super().__init__(message)
        self.draws = draws


class RunError(RuntimeError):
    """A study has stopped. Every finished result is kept, and running again resumes.

    Attributes:
        study: The ``Study``, also if ``propagate`` made it in memory. Its ``results()`` are the
            finished runs, and its ``run(model)`` goes on from them.
    """

    study: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args  # A database cannot pass to another process.


class UnsupportedWarning(UserWarning):
    """A figure rests on more than the runs can show."""


def listing(items: list[str], most: int = 8) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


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
