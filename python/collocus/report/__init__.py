"""Reports: one HTML page that needs nothing else, and its figures as JSON.

The figures are worked out first, as plain data, and the page is made from them.
"""

from collections.abc import Callable
from typing import Any

__all__ = ["feasible_set"]


def __getattr__(name: str) -> Callable[..., Any]:
    """Loads Matplotlib on first use only, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from collocus.report.feasible import feasible_set

    return feasible_set
