"""Constraints in every format, MPS and MDPLIB files, and files at the limits."""

import gzip
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import kofn
from constrained import allowed, random_problem
from instances import DATA
from kofn.model import problem_file
from reference import all_bits, needs_data

VERSION_3 = Path(__file__).parents[1] / "stored" / "problem-v3.json"
MPS = """* A comment.
NAME          toy model
OBJSENSE
    MAX
ROWS
 N  gain
 L  cost
 E  quota
 N  unused
COLUMNS
    M1        'MARKER'                 'INTORG'
    a         gain      3.0   cost      2.5
    b         gain     -1.5   cost      1
    b         quota     1     unused    9
    M2        'MARKER'                 'INTEND'
    c         cost      1     quota     1
    held      gain      2     cost      1
RHS
    RHS       gain     -0.25  cost      6.5
    RHS       quota     2
RANGES
    RNG       quota    -1
BOUNDS
 UP BND       a         1
 BV BND       c
 FX BND       held      3
QUADOBJ
    a         b         2
    c         c        -2
ENDATA
"""


def load(folder, name, text, **options):
    (folder / name).write_text(text)
    return kofn.load_problem(folder / name, **options)


def test_version_3_opens_whole_and_is_written_as_stored(tmp_path):
    problem = kofn.load_problem(VERSION_3)
    assert problem.constraints == (
        kofn.Linear({0: 3, 1: 1.5, 2: 0.1}, upper=4, name="budget"),
        kofn.Linear({1: 1, 2: 1}, 1, 2),
    )
    assert (problem.k, problem.maximise) == (2, True)
    kofn.save_problem(problem, tmp_path / "p.json")
    assert (tmp_path / "p.json").read_text() == VERSION_3.read_text()


@pytest.mark.parametrize("file", ["a.json", "a.lp", "a.mps.gz", "a.opb"])
def test_a_written_file_allows_the_same_selections(tmp_path, file):
    for seed in range(100):
        problem, feasible = random_problem(seed, most=6, order=2)
        rows = [
            replace(row, name=f"row β {i}" if seed % 2 else None) for i, row in enumerate(problem.constraints)
        ]
        kofn.save_problem(replace(problem, constraints=rows, maximise=seed % 3 == 0), tmp_path / file)
        back = kofn.load_problem(tmp_path / file)
        assert (back.n, back.k, back.maximise) == (problem.n, problem.k, seed % 3 == 0), seed
        assert {one: back.hamiltonian.energy_of(one) for one in allowed(back)} == pytest.approx(feasible), (
            seed
        )
        assert {row.name for row in back.constraints} <= {row.name for row in rows}
        if file == "a.json":
            assert back.constraints == tuple(rows)


def test_opb_keeps_the_selections_under_weights_of_any_digits(tmp_path, rng):
    weights = rng.random(8)
    problem = kofn.Problem(
        kofn.Hamiltonian(8), constraints=[kofn.Linear(dict(enumerate(weights)), 1, weights[:5].sum())]
    )
    kofn.save_problem(problem, tmp_path / "a.opb")
    back = kofn.load_problem(tmp_path / "a.opb")
    assert (allowed(back), len(back.constraints)) == (allowed(problem), 1)


def test_a_qubo_file_holds_constraints_as_penalties(tmp_path):
    problem = kofn.load_problem(VERSION_3)
    kofn.save_problem(problem, tmp_path / "a.qubo")
    result = kofn.solve(kofn.load_problem(tmp_path / "a.qubo"))
    assert ([i for i in result.selected if i < 3], result.energy) == ([0, 2], pytest.approx(-2))


def test_other_programs_constraints_keep_their_names(tmp_path):
    text = "min\n a + b\nst\n cost: 2 a + 3 b <= 4\n a + b + c >= 1\n a + b + c <= 2\nbinary\n a b c\nend"
    problem = load(tmp_path, "a.lp", text)
    wanted = kofn.Linear({0: 2, 1: 3}, upper=4, name="cost"), kofn.Linear({0: 1, 1: 1, 2: 1}, 1, 2)
    assert (problem.k, problem.constraints) == (None, wanted)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("OBJSENSE\n    MAX", "OBJSENSE MAXIMIZE"),
        ("    RHS       ", " "),
        ("    RHS  ", "RHS  "),
        (" BV BND       c", " BV c"),
        ("QUADOBJ\n", "QMATRIX\n b a 2\n"),
        ("QUADOBJ", "QSECTION gain"),
        ("\n", " \r\n\r\n"),
    ],
)
def test_mps_is_read_in_its_usual_spellings(tmp_path, old, new):
    problem = load(tmp_path, "a.mps", MPS.replace(old, new))
    a, b, c = all_bits(3).T
    assert -problem.hamiltonian.energy(all_bits(3)) == pytest.approx(3 * a - 1.5 * b + 6.25 + 2 * a * b - c)
    assert (problem.names, problem.maximise) == (("a", "b", "c"), True)
    assert problem.constraints == (
        kofn.Linear({0: 2.5, 1: 1, 2: 1}, upper=3.5, name="cost"),
        kofn.Linear({1: 1, 2: 1}, 1, 2, name="quota"),
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ENDATA\n", "", "cut short"),
        ("2.5", "2,5", "Line 12 must be a variable"),
        ("quota     2", "quotas    2", "Line 20 must be one or two rows"),
        (" BV BND       c\n", "", "these are not: 'c'"),
        (" BV BND       c", " BV BND       d", "Line 25 must be a bound"),
        ("QUADOBJ\n", "QUADOBJ\n b a 2\n", "given twice"),
        ("QUADOBJ", "QCMATRIX cost", "'cost' has a product"),
        ("QUADOBJ", "SOS", "section SOS"),
    ],
)
def test_a_faulty_mps_file_is_refused_by_line_or_name(tmp_path, old, new, message):
    with pytest.raises(kofn.InputError, match=message):
        load(tmp_path, "a.mps", MPS.replace(old, new))


def test_mdplib_maximises_the_distances_and_needs_them_all(tmp_path):
    text = "3 2\n0 1 1.5\n0 2 4\n1 2 0\n"
    assert kofn.solve(load(tmp_path, "a.txt", text, format="mdplib")).value == 4
    with pytest.raises(kofn.InputError, match="3 pairs"):
        load(tmp_path, "a.txt", text[:-6], format="mdplib")
    with pytest.raises(kofn.LimitError):
        load(tmp_path, "a.txt", "900000 2\n", format="mdplib")


@needs_data
def test_a_published_mdplib_file_reaches_its_value():
    problem = kofn.load_problem(DATA / "benchmarks/mdplib/SOM-b_1_n100_m10.txt.gz", format="mdplib")
    assert kofn.solve(problem, "tabu").value == 333


@pytest.mark.parametrize(("sign", "value"), [(1, 3.25), (-1, 6.75)])
def test_scips_scale_and_offset_are_undone(tmp_path, sign, value):
    objective = " ".join(f"{sign * weight:+} x{i}" for i, weight in enumerate((150, 225, -50, 75), 1))
    header = f"*   Obj. scale       : {sign * 0.01}\n*   Obj. offset      : {sign * 300}\n"
    problem = load(tmp_path, "a.opb", f"{header}min: {objective};\n+1 x1 +1 x2 +1 x3 +1 x4 = +2;\n")
    assert kofn.solve(problem).value == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"min: +{2**53 + 1} x1 +{2**53} x2 ;", r"2\^53"),
        (f"min: +{2**52} x1 +{2**52} x1 +1 x1 ;", r"2\^53"),
        ("min: " + " ".join(f"+{2**52 + i} x{i}" for i in range(1, 9)) + " ;", r"2\^53"),
        (f"min: +1 x1 ;\n+{2**52} x1 +{2**52 + 1} x2 >= 1 ;", r"2\^53"),
        ("min: +1 " + " ".join(f"x{i}" for i in range(1, 66)) + " ;", "limit is 64"),
        ("min: +1 " + " ".join(f"~x{i}" for i in range(1, 41)) + " ;", "limit of 2,000,000"),
        (f"* #variable= {'9' * 5000} #constraint= 0\nmin: +1 x1 ;", "limit is 1,000,000"),
    ],
    ids=range(7),
)
def test_an_opb_file_past_a_limit_is_refused(tmp_path, text, message):
    with pytest.raises(kofn.LimitError, match=message):
        load(tmp_path, "a.opb", text)


def test_opb_takes_any_index_and_kofns_own_large_numbers(tmp_path):
    assert load(tmp_path, "a.opb", f"min: -1 x{'9' * 5000} +2 x10 +3 x9 ;").names[:2] == ("x9", "x10")
    energy = kofn.Hamiltonian.from_binary({(0,): 1e20, (1,): np.pi})
    kofn.save_problem(kofn.Problem(energy), tmp_path / "b.opb")
    assert kofn.load_problem(tmp_path / "b.opb").hamiltonian.energy([1, 0]) == 1e20


def test_an_lp_name_that_reads_as_arithmetic_is_refused(tmp_path):
    with pytest.raises(kofn.InputError, match="'NKX2-1' cannot be a variable's name"):
        load(tmp_path, "a.lp", "Minimize\n 2 NKX2 - 4 NKX2-1 - 1 TP53\nBinary\n NKX2 NKX2-1 TP53\nEnd")


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(problem_file, "MAX_LINES", 1000)
    (tmp_path / "a.qs.gz").write_bytes(gzip.compress(b"\n" * 1001))
    with pytest.raises(kofn.LimitError, match="1,000 lines"):
        kofn.load_problem(tmp_path / "a.qs.gz")
