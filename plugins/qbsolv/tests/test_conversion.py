from pathlib import Path

import pytest
from kofn_qbsolv import read_qubo
from kofn_qbsolv.__main__ import main

import kofn

STORED = Path(__file__).parents[3] / "tests" / "stored" / "problem-v1.qubo"


def test_the_command_converts_both_ways_and_refuses_plainly(tmp_path, capsys):
    main([str(STORED), str(tmp_path / "a.json")])
    main([str(tmp_path / "a.json"), str(tmp_path / "b.qubo")])
    back = read_qubo(tmp_path / "b.qubo", k=2)
    assert (back.k, back.hamiltonian.binary_terms()) == (
        2,
        kofn.load_problem(STORED).hamiltonian.binary_terms(),
    )
    with pytest.raises(SystemExit, match="2"):
        main([str(tmp_path / "absent.qubo"), str(tmp_path / "a.json")])
    assert "Cannot read" in capsys.readouterr().err
