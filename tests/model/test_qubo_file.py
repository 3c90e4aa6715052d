from pathlib import Path

import numpy as np
import pytest

import kofn
from reference import minimum, random_terms

STORED = Path(__file__).parents[1] / "stored" / "problem-v1.qubo"
TERMS = {(): 0.5, (0,): -1.0, (1,): 2.5, (3,): 0.25, (0, 1): -2.0, (1, 3): 1e-9}


def read_changed(folder, old, new):
    (folder / "a.qubo").write_bytes(STORED.read_text().replace(old, new).encode())
    return kofn.load_problem(folder / "a.qubo")


def test_the_stored_sample_opens():
    problem = kofn.load_problem(STORED)
    assert (problem.n, problem.k, problem.hamiltonian.binary_terms()) == (4, None, TERMS)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n\r\n"),
        (" ", " \t "),
        ("c kofn", "\ufeffc kofn"),
        ("p qubo 0", "c------\nP QUBO unconstrained"),
        ("0 1 -2.0", "C a remark\n 1 0 -2"),
    ],
)
def test_a_file_as_people_type_it_reads_the_same(tmp_path, old, new):
    assert read_changed(tmp_path, old, new).hamiltonian.binary_terms() == TERMS


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("p qubo 0 4 3 2\n", "", "Line 2 must be the program line"),
        ("1 3 1e-09\n", "", "promises 3 nodes and 2 couplers, but it has 3 and 1"),
        ("1 3 1e-09", "1 0 1", r"Lines 6 and 7 both give the weight of \(0, 1\)"),
        ("3 3", "4 4", "Line 5 must be two variables from 0 to 3"),
        ("2.5", "2,5", "Line 4 .* got '1 1 2,5'"),
        ("2.5", "nan", "Line 4 .* a finite weight"),
        ("0 4 3 2", "0 4000000000000 3 2", "1,000,000|1000000"),
        ("kofn-qubo 1", "kofn-qubo 2", "Line 1 must be 'c kofn-qubo 1"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(tmp_path, old, new, message):
    with pytest.raises(kofn.KofnError, match=message):
        read_changed(tmp_path, old, new)


@pytest.mark.parametrize(("order", "k"), [(0, None), (2, None), (2, 2), (3, 3)])
def test_a_written_file_keeps_the_minimum(tmp_path, order, k):
    terms = random_terms(np.random.default_rng(0), 5, order)
    kofn.save_problem(kofn.Problem(kofn.Hamiltonian.from_binary(terms, 5), k), tmp_path / "a.qubo")
    back = kofn.load_problem(tmp_path / "a.qubo").hamiltonian
    assert minimum(back.binary_terms(), back.n) == pytest.approx(minimum(terms, 5, k))
    assert k or back.binary_terms() == terms
