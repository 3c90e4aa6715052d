import pickle
from pathlib import Path

import pytest

import kofn
from reference import random_terms

VERSION_1 = Path(__file__).parents[1] / "stored" / "problem-v1.json"


def test_version_1_opens_whole():
    problem = kofn.load_problem(VERSION_1)
    assert problem.hamiltonian.binary_terms() == {(): 0.5, (0,): -1.0, (0, 1, 2): 2.0}
    assert (problem.k, problem.names, problem.hints) == (2, ("a", "b", "c"), {"device": "x"})


def test_version_2_opens_whole_and_is_written_only_for_a_maximum(tmp_path):
    problem = kofn.load_problem(VERSION_1.with_name("problem-v2.json"))
    assert (problem.maximise, problem.hamiltonian.spin_terms()) == (True, {(): -0.5, (0, 1): 0.5})
    for version, saved in enumerate([kofn.load_problem(VERSION_1), problem], 1):
        kofn.save_problem(saved, tmp_path / "p.json")
        assert f'"version":{version}' in (tmp_path / "p.json").read_text()
        assert kofn.load_problem(tmp_path / "p.json").maximise == saved.maximise


@pytest.mark.parametrize("k", [None, 2])
def test_a_problem_comes_back_bit_for_bit(rng, tmp_path, k):
    terms = random_terms(rng, 6, 4)
    problem = kofn.Problem(kofn.Hamiltonian.from_spin(terms, 8), k, list("abcdefgβ"), {"layout": [1, 2]})
    kofn.save_problem(problem, tmp_path / "p.json")
    loaded = kofn.load_problem(tmp_path / "p.json")
    assert loaded.hamiltonian.spin_terms() == terms
    assert (loaded.n, loaded.k, loaded.names, loaded.hints) == (8, k, problem.names, problem.hints)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":99', "version 99.*Upgrade"),
        ("kofn-problem", "kofn-other", "not a 'kofn-problem'"),
        ("[0,1,2]", "[0,1]", "need 3 variables"),
        ("[0,1,2]", "[0,1,7]", "0 to 2"),
        ("[0,1,2]", "[0,1,1.5]", "variables"),
        ('"k":2', '"k":4', "k = 4"),
        ("2.0", "NaN", "finite"),
        ("}]}", "", "Invalid JSON"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, old, new, message):
    path = tmp_path / "damaged.json"
    path.write_text(VERSION_1.read_text().replace(old, new))
    with pytest.raises(kofn.InputError, match=f"damaged.json.*{message}"):
        kofn.load_problem(path)


def test_a_pickle_is_refused(tmp_path):
    (tmp_path / "p.pkl").write_bytes(pickle.dumps({"n": 3}))
    with pytest.raises(kofn.InputError, match="not a kofn-problem file"):
        kofn.load_problem(tmp_path / "p.pkl")


def test_a_failed_save_keeps_the_old_file(tmp_path):
    path = tmp_path / "p.json"
    path.write_text("old")
    with pytest.raises(kofn.InputError, match="JSON"):
        kofn.save_problem(kofn.Problem(kofn.Hamiltonian(2), hints={"x": object()}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
