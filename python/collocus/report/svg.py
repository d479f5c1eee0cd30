"""Pictures as SVG, each in an image of its own, where no text can act on the page."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ticker import MaxNLocator

WIDTH, HEIGHT = 4.0, 2.75
"""In inches. Three fit across a screen, and one across a telephone."""
_LINE = 0.15
"""The height of a line of text, in inches."""
_MOST_ROWS = 34
_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "collocus",
    "font.size": 8.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#55626f",
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 7),
}


class Picture(NamedTuple):
    source: str
    caption: str


@contextmanager
def styled() -> Iterator[None]:
    """The report's look, whatever the user's Matplotlib settings."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # The text stays text, and the browser finds a font for it.
        warnings.filterwarnings(
            "ignore", r"Glyph .* missing from|Matplotlib currently does not support"
        )
        yield


def axes(rows: int = 0) -> Axes:
    """Axes of the usual size, or taller if they are to have many labelled ``rows``."""
    ax = Figure((WIDTH, max(HEIGHT, 0.6 + 0.17 * rows))).add_axes((0, 0, 1, 1))
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=(1, 2, 2.5, 5, 10)))
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=(1, 2, 2.5, 5, 10)))
    return ax


def in_parts(names: Sequence[str]) -> list[list[str]]:
    """Names in nearly equal parts, each few enough for a picture that fits on a printed page."""
    count = -(-len(names) // _MOST_ROWS)
    return [
        list(names[len(names) * i // count : len(names) * (i + 1) // count]) for i in range(count)
    ]


def _lines(text: str) -> int:
    return len(text.splitlines())


@lru_cache(1_000)
def _width(text: str) -> float:
    """In inches. A character that the font lacks is taken to be square, as Chinese ones are."""
    font, size = get_font(findfont(FontProperties())), _STYLE["font.size"]
    font.set_size(size, 72)
    known = [ord(c) for c in text if font.get_char_index(ord(c))]
    points = sum(font.load_char(code).linearHoriAdvance for code in known) / 65536
    return float(points + size * (len(text) - len(known))) / 72


def _widest_tick(axis: Any) -> float:
    labels = axis.get_major_formatter().format_ticks(axis.get_majorticklocs())
    return max(map(_width, labels), default=0)


def _set_margins(ax: Any) -> None:
    """From the labels' lengths. Matplotlib's own layout would double the time of a report."""
    width, height = ax.figure.get_size_inches()
    left = 0.2 + _widest_tick(ax.yaxis) + _LINE * _lines(ax.get_ylabel())
    bottom, right = (
        0.32 + _LINE * _lines(ax.get_xlabel()),
        0.08 + _widest_tick(ax.xaxis) / 2,
    )
    top = 0.22 + _LINE * _lines(ax.get_title())
    ax.set_position(
        (left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height)
    )
    # Left alone, each label would be placed by measuring every tick. One that is wider than the
    # axes is centred on the whole picture.
    is_wide = max(map(_width, ax.get_xlabel().split("\n"))) > width - left - right
    middle = 0.5 if is_wide else (left + width - right) / 2 / width
    ax.xaxis.set_label_coords(middle, (bottom - 0.27) / height, ax.figure.transFigure)
    ax.yaxis.set_label_coords(
        (0.02 + _LINE * _lines(ax.get_ylabel())) / width,
        (bottom + height - top) / 2 / height,
        ax.figure.transFigure,
    )
    ax.set_title(ax.get_title(), y=1, fontsize="medium")


def picture(ax: Any, caption: str) -> Picture:
    _set_margins(ax)
    image = io.BytesIO()
    ax.figure.savefig(
        image, format="svg", dpi=150, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return Picture(
        "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode(), caption
    )
