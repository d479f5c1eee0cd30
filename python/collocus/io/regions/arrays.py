"""A polytope from named arrays, as MATLAB's linprog, the COBRA Toolbox and others name them.

Every array is either used, or shown to be no constraint, or refused by name.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from collocus._types import Floats, as_floats
from collocus.errors import InputError, listing
from collocus.io.regions.senses import AT_MOST, EQUAL, EXPECTED, Rows, as_arguments, sense_of

_NO_BOUND = 1e20  # Linear programming files write infinity as this, or as 1e30.
_SPELLINGS = {
    "A": ("a", "aineq", "aub"),
    "b": ("b", "bineq", "bub", "rhs"),
    "csense": ("csense", "sense", "senses"),
    "Aeq": ("aeq",),
    "beq": ("beq",),
    "S": ("s",),
    "dsense": ("dsense",),
    "lb": ("lb", "lower"),
    "ub": ("ub", "upper"),
    "bounds": ("bounds",),
    "names": ("names", "rxns", "varnames"),
}
"""These match in any case, and with underscores. Other roles, such as C beside c, match exactly."""
_DESCRIPTIVE = (  # Vectors and settings. Of matrices, only a network's annotations are harmless.
    r"[cf]|d+f|x0?|rev|(obj|osense|cost|cent(er|re)|start|rxn|met|gene|comp|ctr|model)\w*"
)
_LIMITING = (
    r"(x|v|r|b|row|col|var|evar)?(l|u|lb|ub|lo|hi|low|high|lower|upper|min|max|lhs|rhs)"
    r"|b[lu][cx]|dxdt|[ab](in)?eq\w*|\w*(bounds?|senses?)"
)
_NOT_LINEAR = r"intcon|integrality|v(ar)?type|nonlcon|quadcon|qc|cones?|sos|gencon\w*"


def _plain(name: str) -> str:
    return name.rpartition(".")[2].lower().replace("_", "")


def _shape(value: Any) -> tuple[int, ...]:
    return (len(value),) if isinstance(value, list) else tuple(getattr(value, "shape", ()))


def _size(value: Any) -> int:
    return len(value) if isinstance(value, str) else int(np.prod(_shape(value)))


def _is_numeric(value: Any) -> bool:
    return isinstance(value, int | float) or getattr(value, "dtype", np.dtype("O")).kind in "biuf"


def _words(value: Any) -> list[str]:
    items = np.ravel(np.array(value, dtype=object))
    return [(item.decode() if isinstance(item, bytes) else str(item)).strip() for item in items]


def defining_size(arrays: Mapping[str, Any]) -> int:
    """The size of the largest of these arrays that a polytope could be built on."""
    keys = {key for role in ("A", "Aeq", "S", "lb", "ub", "bounds") for key in _SPELLINGS[role]}
    sizes = [
        _size(value)
        for name, value in arrays.items()
        if (_plain(name) in keys or name == "G") and _is_numeric(value)
    ]
    return max(sizes, default=0)


class _Arrays:
    """Finds arrays by their role, and remembers which were used."""

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self.given = {name: value for name, value in arrays.items() if _size(value)}
        self.used: set[str] = set()

    def name(self, role: str) -> str | None:
        if role in self.given:
            return role
        keys = _SPELLINGS.get(role, ())
        return next((n for key in keys for n in sorted(self.given) if _plain(n) == key), None)

    def take(self, role: str) -> Any:
        name = self.name(role)
        if name is None:
            raise InputError(f"it holds no {role}, which its other arrays need: {list(self.given)}")
        if self.given[name] is None:
            raise InputError(f"{name} cannot be read; save it as numbers or as a char array")
        self.used.add(name)
        return self.given[name]

    def vector(self, role: str) -> Floats:
        value = self.take(role)
        values = as_floats(value.toarray() if hasattr(value, "toarray") else value, role)
        if np.squeeze(values).ndim > 1:
            raise InputError(f"{self.name(role)}: expected a vector, got shape {values.shape}")
        return values.ravel()

    def matrix(self, role: str, rows: int | None = None) -> Any:
        """A vector is one row, unless there are known to be more. MATLAB's reader drops axes."""
        value = self.take(role)
        if hasattr(value, "tocsr"):
            return value.tocsr().astype(float)
        values = as_floats(value, role)
        if values.ndim > 2:
            raise InputError(f"{self.name(role)}: expected a matrix, got shape {values.shape}")
        return values[:, None] if values.shape == (rows,) else np.atleast_2d(values)

    def senses(self, role: str, count: int) -> Any:
        words = _words(self.take(role))
        if len(words) == 1 and (len(words[0]) == count > 1 or sense_of(words[0]) is None):
            words = list(words[0])  # A char array, with one letter for each row.
        if bad := [word for word in words if sense_of(word) is None]:
            raise InputError(f"{self.name(role)}: expected {EXPECTED}, got {bad[0]!r}")
        if len(words) not in (1, count):
            raise InputError(f"{self.name(role)} has {len(words)} senses for {count} rows")
        return np.broadcast_to(np.array([sense_of(word) for word in words]), count)

    def rows(self, matrix: str, right: str | None, senses: str | int) -> Rows:
        """``senses`` is a role, or else one sense for all. With no right side, that is zero."""
        b = None if right is None else self.vector(right)
        a = self.matrix(matrix, None if b is None else len(b))
        count = a.shape[0]
        if b is not None and len(b) != count:
            raise InputError(f"{self.name(matrix)} has {count} rows, but {right} has {len(b)}")
        signs = self.senses(senses, count) if isinstance(senses, str) else np.full(count, senses)
        return Rows(a, np.zeros(count) if b is None else b, signs)


def _main_rows(arrays: _Arrays) -> dict[str, Rows]:
    """The rows of A, Aeq and S. In a metabolic model, rows with no sense are equalities."""
    has, found = arrays.name, {}
    equalities = "Aeq" if has("Aeq") else "S" if has("S") and has("beq") else None
    if equalities:
        found[equalities] = arrays.rows(equalities, "beq", EQUAL)
    balances = bool(has("S")) and equalities != "S"
    if has("A") or balances:
        main = "A" if has("A") else "S"
        metabolic = balances or (not equalities and bool({"mets", "rxns"} & arrays.given.keys()))
        found[main] = arrays.rows(
            main,
            "b" if has("b") or not metabolic else None,
            "csense" if has("csense") else EQUAL if metabolic else AT_MOST,
        )
    if has("A") and balances:  # The toolbox's A is S, with any coupling rows below it.
        a, s = found["A"].matrix, arrays.matrix("S")
        top = a[: s.shape[0], : s.shape[1]]
        if top.shape != s.shape or abs(top - s).sum() != 0:
            raise InputError(
                f"{has('A')} and {has('S')} differ, and b could belong to either. Name the right "
                "side of S beq, or remove one of them"
            )
    return found


def _blocks(arrays: _Arrays) -> dict[str, Rows]:
    has, found = arrays.name, _main_rows(arrays)
    if has("C") and (has("dsense") or has("ctrs")):
        found["C"] = arrays.rows("C", "d", "dsense")
    if has("G") and has("h"):
        if "A" in found and not has("csense") and not has("beq"):
            raise InputError(
                "beside G and h, A and b could be equalities, as in CVXOPT, or inequalities. Name "
                "them Aeq and beq, or join them to G and h"
            )
        found["G"] = arrays.rows("G", "h", AT_MOST)
    return found


def _bounds(arrays: _Arrays, low: str, high: str, count: int | None) -> Floats:
    """A (low, high) for each of ``count`` variables, or for as many as the arrays give."""
    sides = [
        arrays.vector(role) if arrays.name(role) else np.array([far])
        for role, far in ((low, -np.inf), (high, np.inf))
    ]
    count = count or max(map(len, sides))
    for role, side in zip((low, high), sides, strict=True):
        if len(side) not in (1, count):
            raise InputError(f"{role} has {len(side)} values for {count} variables")
    bounds = np.column_stack([np.broadcast_to(side, count) for side in sides])
    return np.where(np.abs(bounds) >= _NO_BOUND, np.copysign(np.inf, bounds), bounds)


def _with_extra_variables(arrays: _Arrays, blocks: dict[str, Rows], count: int) -> dict[str, Rows]:
    """The COBRA Toolbox's variables that are no fluxes: E stands beside S, and D beside C."""
    from scipy import sparse

    widened = {}
    for role, rows in blocks.items():
        beside, shape = {"S": "E", "C": "D"}.get(role, ""), (len(rows.right), count)
        extra = arrays.matrix(beside, shape[0]) if arrays.name(beside) else sparse.csr_array(shape)
        if extra.shape != shape:
            raise InputError(f"{beside}: expected shape {shape}, got {extra.shape}")
        parts = [sparse.csr_array(rows.matrix), sparse.csr_array(extra)]
        widened[role] = rows._replace(matrix=sparse.hstack(parts))
    return widened


def _could_constrain(name: str, value: Any, variables: int, spare_lengths: list[int]) -> bool:
    """``spare_lengths`` are those of the other unused vectors, which could be its right side."""
    plain, shape = _plain(name), _shape(value)
    if re.fullmatch(_NOT_LINEAR, plain):
        return not set("".join(_words(value))) <= set("Cc0.")  # These mean continuous.
    rows = _size(value) // variables
    if name != "C" and re.fullmatch(_DESCRIPTIVE, plain) and (rows < 2 or plain.startswith("rxn")):
        return False
    if re.fullmatch(_LIMITING, plain) and ("." not in name or _size(value) > 1):
        return True
    if not _is_numeric(value) or shape[-1:] != (variables,):
        return False
    is_matrix = rows > 1 or hasattr(value, "toarray")
    return rows in spare_lengths or (is_matrix and plain != "a")


def _refuse_unused(arrays: _Arrays, others: _Arrays, variables: int) -> None:
    unused = {name: value for name, value in arrays.given.items() if name not in arrays.used}
    # A network has many vectors that describe its fluxes, so none is taken for a single row.
    is_network = arrays.name("S") is not None
    spare = {
        name: _size(value)
        for name, value in unused.items()
        if _is_numeric(value)
        and _size(value) == max(_shape(value), default=1) > int(is_network)
        and not re.fullmatch(_DESCRIPTIVE, _plain(name))
    }
    doubtful = [
        name
        for name, value in sorted((others.given | unused).items())
        if (is_network and name in ("D", "E") and name in unused)
        or _could_constrain(name, value, variables, [n for k, n in spare.items() if k != name])
    ]
    if doubtful:
        raise InputError(
            f"{listing(doubtful)} could constrain the variables, in a way that is not known. Give "
            "constraints as A and b, Aeq and beq, C with d and dsense, or lb and ub, and remove "
            "whatever is none"
        )


def from_arrays(
    given: Mapping[str, Any], others: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """The arguments of ``Polytope``.

    Args:
        given: The arrays that define it, and any that were saved with them.
        others: Arrays from elsewhere in the file, which must hold no constraint.
    """
    arrays = _Arrays(given)
    if not defining_size(arrays.given):
        raise InputError(
            f"expected arrays A and b, Aeq and beq, or lb and ub, but it holds {list(given)}"
        )
    blocks = _blocks(arrays)
    widths = {arrays.name(role): rows.matrix.shape[1] for role, rows in blocks.items()}
    if len(set(widths.values())) > 1:
        raise InputError(f"the matrices differ in their numbers of columns: {widths}")
    count = next(iter(widths.values()), None)
    if arrays.name("bounds") and not (arrays.name("lb") or arrays.name("ub")):
        bounds = arrays.matrix("bounds")
    else:
        bounds = _bounds(arrays, "lb", "ub", count)
    count = count or len(bounds)
    names = _words(arrays.take("names")) if arrays.name("names") else None
    if "S" in blocks and arrays.name("evarlb") and arrays.name("evarub"):
        extra = _bounds(arrays, "evarlb", "evarub", None)
        blocks = _with_extra_variables(arrays, blocks, len(extra))
        bounds = np.vstack([np.broadcast_to(bounds, (count, 2)), extra])
        names = names + _words(arrays.take("evars")) if names else None
    _refuse_unused(arrays, _Arrays(others or {}), count)
    return (as_arguments(blocks.values()) if blocks else {}) | {"bounds": bounds, "names": names}
