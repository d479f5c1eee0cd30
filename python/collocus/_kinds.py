"""The kinds of a table's columns, which rules, surrogates, templates and files all go by.

A column is real, whole, an angle or categorical, or else it is only carried along. The core sees
numbers alone, so a category that is text stands there as its place among the column's labels.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from collocus._points import is_frame
from collocus._types import Floats
from collocus.errors import InputError, listing


@dataclass(frozen=True)
class Kinds:
    """What is known of the inputs by name, beyond their being numbers or angles."""

    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each categorical input's labels, or none if its categories are numbers."""
    whole: tuple[str, ...] = ()

    @classmethod
    def of(cls, frame: Any) -> Kinds:
        """From a DataFrame's dtypes."""
        categories, whole = {}, []
        for name, dtype in frame.dtypes.items():
            plain = dtype.categories.dtype if dtype.name == "category" else dtype
            if dtype.name == "category":
                categories[str(name)] = (
                    () if plain.kind in "biuf" else tuple(map(str, dtype.categories))
                )
            if plain.kind in "iu":
                whole.append(str(name))
        return cls(categories, tuple(whole))

    def encoded(self, points: Any, what: str) -> Any:
        """Named points with numbers in place of their categories. Others are left as they are."""
        if hasattr(points, "iloc") and not is_frame(points):
            if any(name in points for name in self.categories):
                points = points.to_dict()  # One row of a frame.
        elif not is_frame(points) and getattr(points, "kinds", self) != self:
            # A file's reader has numbered the labels in its own way.
            decoded = map(points.kinds.decoded, points.names, points.points.T)
            points = dict(zip(points.names, decoded, strict=True))
        if not self.categories or not (is_frame(points) or isinstance(points, Mapping)):
            return points
        points = points.copy() if is_frame(points) else dict(points)
        for key in list(points):
            if str(key) in self.categories:
                points[key] = self._numbers(str(key), points[key], what)
        return points

    def _numbers(self, name: str, values: Any, what: str) -> Any:
        import pandas as pd

        labels = self.categories[name]
        if not labels:
            return np.asarray(values)
        codes, found = pd.factorize(
            values if hasattr(values, "iloc") else np.ravel(np.array(values, dtype=object))
        )
        # Some systems save an accent apart from its letter.
        places = {unicodedata.normalize("NFC", label): i for i, label in enumerate(labels)}
        places |= {label: i for i, label in enumerate(labels)}
        given = [x if x in places else unicodedata.normalize("NFC", x) for x in map(str, found)]
        if unknown := [repr(label) for label in given if label not in places]:
            raise InputError(
                f"{what}: no run has seen {name} = {listing(unknown)}; its categories are "
                f"{listing(list(labels))}"
            )
        # A gap has the code -1, and so becomes NaN, which is refused with its row.
        numbers = np.array([*(places[label] for label in given), np.nan])
        return numbers[codes].reshape(np.shape(values))

    def decoded(self, name: str, values: Floats) -> Any:
        """An input's values as the user knows them: labels, whole numbers or real ones."""
        if labels := self.categories.get(name):
            return [labels[int(code)] for code in values]
        # The centres of clusters lie between whole numbers.
        is_whole = name in self.whole and (values % 1 == 0).all() and (np.abs(values) < 2**53).all()
        return values.astype(np.int64) if is_whole else values
