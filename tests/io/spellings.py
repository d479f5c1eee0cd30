"""Writes known values as solvers do, to check the reader: python tests/io/spellings.py FILES"""

import json
import random
import sys
import tempfile
from decimal import Decimal
from pathlib import Path

import numpy as np

from collocus import InputError
from collocus.io.outputs import read_outputs

NAMES = ["load", "Cd", "max stress", "u1", "tip_speed", "\u0394p"]
PREFIXES = [
    *[""] * 6,
    "  ",
    "\t",
    "[info] ",
    "step 2: ",
    "Iteration 17 ",
    "INFO:solver:",
    "12:30:01 ",
    "2027-01-04T12:30:01Z ",
    "2027-01-04 12:30:01,250 - solver - INFO - ",
    "[rank 0] ",
    "0: ",
    ">> ",
    "* ",
    "| ",
    "--> ",
    "Result: ",
    "Final ",
    "final ",
    "converged, ",
    "t = 0.5, ",
    "t=0.5 ",
    "solver: ",
    "Computed ",
    "(pid 41) ",
]
MARKS = [
    *[" = "] * 4,
    "=",
    ": ",
    ":",
    " : ",
    "   =   ",
    "\t=\t",
    " ....... = ",
    " (kN) = ",
    " [m]: ",
]
MARKS += [" := ", " == ", " => ", " -> ", " is ", " ", "\t", " ..... "]
SUFFIXES = [*[""] * 8, " kN", " m/s", " [Pa]", " (ok)", ";", ",", ".", "  ", " other = 7", ", n=7"]
SUFFIXES += [" +- 0.1", " at node 12", "kN"]
CHATTER = ["Solving...", "", "-----", "step 3 of 10", "elapsed: 00:01:02", "12 iterations", "Done."]
CHATTER += ["reading mesh.dat", "version = 2.1.0", "preload = 9", "load factor = 9", "1 2 3"]


def value(rng):
    """A decimal of six digits, which every spelling writes in full."""
    power = rng.choice([0, 0, 1, 2, 3, 3, 5, -1, -4, 12, -120, 150])
    return Decimal(rng.choice([1, 1, -1]) * rng.randrange(100_000, 1_000_000)).scaleb(power - 5)


def spelt(x, rng, style=None, in_a_list=False):
    """In the given style, or any. Where a list may stand, a space would make two numbers."""
    mantissa, power = f"{x:.5e}".split("e")
    fortran = f"{Decimal(mantissa) / 10:.6f}"
    whole = f"{x:f}" if abs(int(power)) < 15 else f"{x:e}"
    grouped = f"{x:,f}" if abs(int(power)) < 15 else whole
    usual = [
        whole,
        repr(float(x)),
        f"{mantissa}E{int(power):+03d}",
        f"{mantissa}e{int(power):+04d}",
        f"{fortran}D{int(power) + 1:+03d}",
        f"{fortran}{'E' * (abs(int(power)) < 99)}{int(power) + 1:+03d}".replace("0.", ".", 1),
        whole if x < 0 else "+" + whole,
        whole.replace("-", "\u2212", x < 0),
    ]
    odd = [
        f"{mantissa} E{int(power):+03d}",
        f"{mantissa}E {int(power)}",
        f"{mantissa} x 10^{int(power)}",
        f"{mantissa}*10**{int(power)}",
        f"{mantissa}\u00d710^{int(power)}",
        grouped,
        grouped if in_a_list else grouped.replace(",", " "),
        grouped.replace(",", "'"),
        grouped.replace(",", "_"),
        whole.replace(".", ","),
        whole.replace("-", "- ", x < 0),
    ]
    if style is not None:
        return (usual + odd)[style % len(usual + odd)]
    return rng.choice(usual if rng.random() < 0.8 else odd)


def log(name, x, rng):
    lines = [f"{name} = {value(rng)}" for _ in range(rng.randrange(3))]
    lines += rng.choices(CHATTER, k=rng.randrange(3))
    line = rng.choice(PREFIXES) + name + rng.choice(MARKS) + spelt(x, rng) + rng.choice(SUFFIXES)
    lines.append(f"\x1b[32m{line}\x1b[0m" if rng.random() < 0.1 else line)
    return "\n".join(lines + rng.choices(CHATTER, k=rng.randrange(3))), name


def pattern(name, x, rng):
    group = rng.choice([r" +(\S+)", "", r" +([-\d.]+)", r".*?([\d.eE+-]+)"])
    return (
        f"{name} is 1\n{name} is {spelt(x, rng)}{rng.choice(SUFFIXES)}",
        f"{name}=pattern:is{group}",
    )


def table(name, x, rng):
    mark = rng.choice(["\t", ";", ",", " ", "   ", " | "])
    name = name.replace(" ", "_") if mark.isspace() else name
    style = rng.randrange(100)
    cells = [spelt(y, rng, style) for y in (value(rng), value(rng), x)]
    rows = [mark.join([str(t), cell, "7"]) for t, cell in enumerate(cells)]
    top = rng.choices(CHATTER[:4], k=rng.randrange(3))
    top.append(rng.choice(["", "# "]) + mark.join(["Time", name, "other"]))
    top += [mark.join(["(s)", "(kN)", "(-)"])] * rng.randrange(2)
    return "\n".join(
        top + rows + rng.choices(CHATTER[:3], k=rng.randrange(2))
    ), f"{name}=last:{name}"


def as_json(name, x, rng):
    content = {"status": rng.choice([None, "ok"]), name: rng.choice([float(x), spelt(x, rng)])}
    text = json.dumps(content, indent=rng.choice([None, 1]), ensure_ascii=rng.random() < 0.5)
    return "\n".join([*rng.choices(CHATTER, k=rng.randrange(2)), text]), name


def bare(name, x, rng):
    name = name.replace(" ", "_")
    shown = rng.choice(
        [
            spelt(x, rng, in_a_list=True),
            f"{spelt(x, rng)} {name}",
            f"{name} =\n\n   {spelt(x, rng, in_a_list=True)}\n",
            f"{name} =\n\n   1.0e+03 *\n\n   {x / 1000:f}\n",
        ]
    )
    return "\n".join([*rng.choices(CHATTER[:5], k=rng.randrange(2)), shown]), name


def misreadings(folder, files, seed=0):
    """The files that gave another value than was written, and the share of files that were read."""
    rng, wrong, read = random.Random(seed), [], 0
    for _ in range(files):
        x, writer = value(rng), rng.choice([log, log, log, pattern, table, as_json, bare])
        text, wanted = writer(rng.choice(NAMES), x, rng)
        text = (text + "\n" * rng.randrange(3)).replace("\n", rng.choice(["\n", "\n", "\r\n"]))
        path = folder / rng.choice(["stdout.log", "case.out", "results.txt", "r.dat"])
        path.write_bytes(text.encode(rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"])))
        name, is_asked = wanted.partition("=")[0], writer is not log or rng.random() < 0.5
        try:
            found = read_outputs(path, [wanted] * is_asked)
        except InputError:
            continue
        # Unasked, a name that the reader does not see is no misreading: the study lacks it.
        if isinstance(found, dict) and name in found:
            read += 1
            if np.shape(found[name]) or found[name] != float(x):
                wrong.append((path.name, text, wanted * is_asked, found[name], float(x)))
    return wrong, read / files


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        wrong, share = misreadings(Path(scratch), int(sys.argv[1]), seed=1)
    print(*wrong[:40], f"{len(wrong)} misread, and {share:.1%} read", sep="\n")
