"""Small tables for a notebook to show."""

from __future__ import annotations

from collections.abc import Mapping
from html import escape
from typing import Any

MOST_ROWS, _MOST_COLUMNS = 10, 12


def _cell(value: object) -> str:
    return escape(f"{value:.6g}" if isinstance(value, float) else str(value))


def html_table(caption: str, columns: Mapping[str, Any]) -> str:
    """The first rows and columns, and how many more there are by the first column's length."""
    names, count = list(columns)[:_MOST_COLUMNS], len(next(iter(columns.values()), ()))
    rows = ["".join(f"<th>{escape(name)}</th>" for name in names)]
    rows += [
        "".join(f"<td>{_cell(columns[name][i])}</td>" for name in names)
        for i in range(min(count, MOST_ROWS))
    ]
    excess = {"rows": count - MOST_ROWS, "columns": len(columns) - _MOST_COLUMNS}
    hidden = " and ".join(f"{n:,} more {what}" for what, n in excess.items() if n > 0)
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    rest = f"<p>Not shown: {hidden}.</p>" if hidden else ""
    # Both classes keep a notebook from reading dollar signs as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(caption)}</p>'
        f"<table>{body}</table>{rest}</div>"
    )
