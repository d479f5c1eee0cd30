"""Every constraint in a polytope file is obeyed, or refused by name."""

import gzip
import json
from pathlib import Path

import libsbml
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import savemat

import collocus as co
from laws import has_moments
from regions.matlab_files import save_v73

FILES = Path(__file__).parent / "files"


def drawn(path):
    polytope = co.Polytope.read(path)
    points = co.sample(polytope, 4000, rng=0).points
    assert polytope.contains(points).all()
    return points


MEANS = {
    "degenerate_collapses.csv": [0.5, 0.5, 0.5, 0, 0.5, 1, 0],
    "degenerate_called_empty.csv": [0, 0, 1, 0, 1, 0, 0, 0, 1, 0, 0, 1],
    "letter_senses.csv": [2 / 3, 1 / 6, 1 / 6],
    "A_with_csense.mat": [20 / 3, 10 / 3, 10 / 3],
    "both_A_and_S.mat": [20 / 3, 10 / 3, 10 / 3],
    "coupled.mat": [299 / 57, 28 / 57, 271 / 57],
    "v73.mat": [0.5, 1],
    "linearity_same_line.ine": [1 / 3, 1 / 3, 1 / 3],
    "linearity_twice.ine": [0, 0.5, 0.5],
    "unknown_row_count.ine": [0, 0],
}


@pytest.mark.parametrize("name", MEANS)
def test_each_file_has_its_mean(name):
    points = drawn(FILES / name)
    assert (np.abs(points.mean(axis=0) - MEANS[name]) <= 0.1 * points.std(axis=0) + 1e-12).all()


@pytest.mark.parametrize("name", [name for name in MEANS if not name.endswith(".mat")])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_as_windows_saves_them(tmp_path, name, encoding):
    text = (FILES / name).read_text().replace("\n", "\r\n")
    if name.endswith(".csv"):
        text = text.replace(",", ";").replace(".", ",").replace(";=;", ";'=;")
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert_array_equal(drawn(tmp_path / name), drawn(FILES / name))


def test_senses_in_a_workbook(tmp_path):
    pd.read_csv(FILES / "letter_senses.csv").to_excel(tmp_path / "p.xlsx", index=False)
    assert_array_equal(drawn(tmp_path / "p.xlsx"), drawn(FILES / "letter_senses.csv"))


# x + y + z = 1 and x >= 0.5, with no variable negative.
S, C = np.ones((1, 3)), np.array([[1.0, 0, 0]])
LOW = {"lb": np.zeros(3)}
COUPLED = LOW | {
    "S": sparse.csc_array(S),
    "b": 1.0,
    "C": sparse.csc_array(C),
    "d": 0.5,
    "dsense": "G",
}
STACKED = LOW | {"A": np.r_[S, C], "b": [1, 0.5], "csense": "EG"}
PLAIN = LOW | {"Aeq": S, "beq": 1.0, "A": -C, "b": -0.5}
FORMS = {
    "coupled": COUPLED
    | {"c": np.ones(3), "osense": -1, "scores": np.ones(3), "version": 2, "rxnGeneMat": np.eye(3)},
    "senses": STACKED,
    "senses on S": LOW | {"S": np.r_[S, C], "b": [1, 0.5], "csense": ["E", "G"]},
    "A below S": STACKED | {"S": S},
    "Gurobi": LOW | {"A": np.r_[S, C], "rhs": [1, 0.5], "sense": "=>", "vtype": "C", "obj": S},
    "G and h": LOW | {"A_eq": S, "b_eq": 1.0, "G": -C, "h": -0.5},
    "a beside A": PLAIN | {"a": 7.0},
    "a matrix a beside A": {"a": np.ones((2, 3))} | PLAIN,
    "a point beside A": PLAIN | {"centre": np.ones(3)},
    "extra variable": COUPLED
    | {"S": S[:, :2], "C": C[:, :2], "lb": [0, 0], "E": 1.0, "D": 0.0, "evarlb": 0, "evarub": 9},
}


def is_the_corner(points):
    return has_moments(points, [2 / 3, 1 / 6, 1 / 6], 1 / 72)


def saved(folder, arrays):
    """The arrays in each container."""
    savemat(folder / "loose.mat", arrays | {"options": {"b": 2.0, "a": 1.0, "steps": 10}})
    savemat(folder / "struct.mat", {"model": arrays, "seed": 1})
    save_v73(folder / "v73.mat", {"model": arrays})
    dense = {k: a.toarray() if sparse.issparse(a) else a for k, a in arrays.items()}
    np.savez(folder / "arrays.npz", **dense)
    return sorted(folder.iterdir())


@pytest.mark.parametrize("form", FORMS)
def test_named_arrays_are_obeyed(tmp_path, form):
    for path in saved(tmp_path, FORMS[form]):
        assert is_the_corner(drawn(path)), path.name


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (LOW | {"A": S, "b": 1, "G": -C, "h": -0.5}, "G and h"),
        (PLAIN | {"M": np.eye(3)}, "M could"),
        (PLAIN | {"F": np.eye(3), "g": np.ones(3)}, "F could"),
        (COUPLED | {"E": 1.0}, "E could"),
        (PLAIN | {"w": np.ones(3), "cap": 2.0}, "w could"),
        (PLAIN | {"xmax": np.ones(3)}, "xmax could"),
        (PLAIN | {"lhs": -9.0}, "lhs could"),
        (PLAIN | {"Aineq": C, "bineq": 0.9}, "Aineq, bineq could"),
        (PLAIN | {"intcon": [1, 2]}, "intcon could"),
        (PLAIN | {"C": C, "d": 0.5}, "C could"),
        (STACKED | {"csense": "EN"}, "csense.*'N'"),
        (STACKED | {"csense": "EGL"}, "3 senses for 2 rows"),
        (STACKED | {"S": 2 * S}, "A and S differ"),
    ],
)
def test_doubtful_arrays_are_refused_by_name(tmp_path, arrays, message):
    for path in saved(tmp_path, arrays):
        with pytest.raises(co.InputError, match=message):
            co.Polytope.read(path)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"one": PLAIN, "two": PLAIN}, "one and two each"),
        ({"model": COUPLED, "A": C, "b": 0.9}, "loose variables and model"),
        ({"Problem": {"A": S, "b": 1, "aux": {"lo": np.zeros(3)}}}, "Problem.aux.lo"),
        ({"model": PLAIN | {"quadcon": {"rhs": 1.0}}}, "quadcon"),
    ],
)
def test_constraints_elsewhere_in_the_file_are_refused(tmp_path, variables, message):
    savemat(tmp_path / "p.mat", variables)
    with pytest.raises(co.InputError, match=message):
        co.Polytope.read(tmp_path / "p.mat")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.ine", (FILES / "hull.ine").read_text(), "vertices"),
        ("a.ine", 2 * (FILES / "linearity_twice.ine").read_text(), "second 'begin'"),
        ("a.csv", "x,y,kind,b\n1,0,at least,0\n0,1,at least,0\n1,1,at most,1\n", "'kind'"),
        ("a.csv", "x,y,sense,b\n1,0,-1,0\n0,1,-1,0\n1,1,1,1\n", "'sense'"),
        ("a.csv", "x,y,s,b\n1,0,G,0\n0,1,G,0\n1,1,N,1\n", "line 4"),
        ("a.csv", "x,y,lower,upper\n1,0,0,1\n0,1,0,1\n1,1,0.5,1\n", "'lower'"),
        ("a.csv", "x,y,s,cap,used\n1,0,G,0,1\n0,1,G,0,1\n1,1,L,1,2\n", "'cap', 'used'"),
        ("a.json", '{"A": [[1]]}', "COBRA model"),
        ("a.xml", "<sbml><model>", "line"),
    ],
)
def test_doubtful_text_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(co.InputError, match=message):
        co.Polytope.read(tmp_path / name)


def test_row_labels_may_include_the_letters_of_senses(tmp_path):
    rows = zip("ABCDE", ["-1,0,0", "0,-1,0", "1,0,1", "0,1,1", "1,1,5"], strict=True)
    (tmp_path / "p.csv").write_text("label,x,y,b\n" + "\n".join(map(",".join, rows)))
    assert has_moments(drawn(tmp_path / "p.csv"), 0.5, 1 / 12)


def cobra_model():
    """Fluxes x, y and z share an uptake of 1, and the second row is a coupling."""
    reactions = [
        {"id": name, "metabolites": uses, "lower_bound": low, "upper_bound": high}
        for name, uses, low, high in (
            ("x", {"m": -1, "floor": 1}, 0, 1000),
            ("y", {"m": -1}, 0, "inf"),
            ("z", {"m": -1}, 0, 1000),
            ("uptake", {"m": 0.5}, 2, 2),
        )
    ]
    floor = {"id": "floor", "_bound": 0.5, "_constraint_sense": "G"}
    return {"id": "toy", "genes": [], "metabolites": [{"id": "m"}, floor], "reactions": reactions}


def test_cobra_json(cli):
    Path("m.json.gz").write_bytes(gzip.compress(json.dumps(cobra_model()).encode()))
    assert cli("sample", "m.json.gz", "-n", 4000, "-o", "d.csv")[0] == 0
    assert is_the_corner(pd.read_csv("d.csv")[["x", "y", "z"]].to_numpy())
    assert cli("init", "study", "m.json.gz", "-k", 4, "--draws", 500)[0] == 0
    Path("m.json").write_text(json.dumps(cobra_model() | {"user_constraints": [{"ub": 1}]}))
    assert "'user_constraints'" in cli("sample", "m.json")[2]


def sbml_model(package):
    """The same network. In version 3 of the flux package, x >= 0.5 is a constraint of its own."""
    document = libsbml.SBMLDocument(
        libsbml.SBMLNamespaces(3, 1, "fbc", package) if package else libsbml.SBMLNamespaces(2, 4)
    )
    model = document.createModel()

    def parameter(owner, name, value):
        made = owner.createParameter()
        made.setId(name)
        made.setValue(value)
        return name

    for name, outside in (("m", False), ("waste", True)):
        species = model.createSpecies()
        species.setId(name)
        species.setBoundaryCondition(outside)
    least_x = 0 if package == 3 else 0.5
    for name, low, high in (("x", least_x, 9), ("y", 0, np.inf), ("z__45__1", 0, 9), ("in", 2, 2)):
        reaction = model.createReaction()
        reaction.setId(f"R_{name}")
        reaction.setReversible(True)
        sides = ("waste", "m") if name == "in" else ("m", "waste")
        for use, species in zip(
            (reaction.createReactant(), reaction.createProduct()), sides, strict=True
        ):
            use.setSpecies(species)
            use.setStoichiometry(0.5 if name == "in" else 1)
        if package == 0:
            law = reaction.createKineticLaw()
            parameter(law, "LOWER_BOUND", low)
            parameter(law, "UPPER_BOUND", high)
        elif package == 1:
            for operation, value in (("greaterEqual", low), ("lessEqual", high)):
                bound = model.getPlugin("fbc").createFluxBound()
                bound.setReaction(reaction.getId())
                bound.setOperation(operation)
                bound.setValue(value)
        else:
            reaction.getPlugin("fbc").setLowerFluxBound(parameter(model, f"low_{name}", low))
            reaction.getPlugin("fbc").setUpperFluxBound(parameter(model, f"high_{name}", high))
    if package == 3:
        constraint = model.getPlugin("fbc").createUserDefinedConstraint()
        constraint.setLowerBound(parameter(model, "one", 1))
        constraint.setUpperBound("high_y")
        part = constraint.createUserDefinedConstraintComponent()
        part.setVariable("R_x")
        part.setVariableType("linear")
        part.setCoefficient("low_in")
    return document


@pytest.mark.parametrize("package", [0, 1, 2, 3])
def test_sbml(tmp_path, package):
    path, document = tmp_path / "m.xml.gz", sbml_model(package)
    libsbml.writeSBMLToFile(document, str(path))
    assert co.Polytope.read(path).names == ("x", "y", "z-1", "in")
    assert is_the_corner(drawn(path)[:, :3])
    document.getModel().createConstraint().setMath(libsbml.parseL3Formula("R_y < R_x"))
    libsbml.writeSBMLToFile(document, str(path))
    with pytest.raises(co.InputError, match="constraint on line"):
        co.Polytope.read(path)
