"""LP, OPB, .qs and G-set files. The Gurobi and D-Wave plugins' tests exchange such files with the vendors."""

import bz2
import gzip
import lzma

import numpy as np
import pytest

import kofn
from instances import DATA
from reference import all_bits, needs_data, random_terms

LP = """\\ Choose two.
Maximize
 gain: 3 a - 1.5e0 b + c#1 + 2 held + 0.25
   + [ 4 a * b - 2 c#1 ^2 + 6 held * b ] / 2
Subject To
 two: 2 a + 2 b + 2 c#1 + held = 7
Bounds
 0 <= c#1 <= 1
 held = 3
Binary
 a b
General
 c#1
End
"""
OPB = """* #variable= 4 #constraint= 3
min: +3 x2 -2 x1 ~x3 +5 x1 x2 x3 +7 x4 ;
+1 x4 >= 1 ;
+1 x1 +1 x2 +1 x3 >= 2 ;
+1 ~x1 +1 ~x2 +1 ~x3 >= 1 ;
"""
QS = "# ObjectiveOffset 10\n# Vars Non-zeros\n3 3\n1 1 -1\n1 3 2.5\n2 2 4\n"
GSET = "3 3 \n1 2 1\n2 3 -2\n3 1 5\n"
A, B, C = all_bits(3).T
# Each text, with the value of every setting in the file's own sense, its k, and whether it is a maximum.
FILES = {
    "lp": (LP, 3 * A - 1.5 * B + C + 6.25 + 2 * A * B - C + 9 * B, 2, True),
    "opb": (OPB, 3 * B - 2 * A * (1 - C) + 5 * A * B * C + 7, 2, False),
    "qs": (QS, 10 - A + 5 * A * C + 4 * B, None, False),
    "gset": (GSET, (A ^ B) - 2 * (B ^ C) + 5 * (A ^ C), None, True),
}


def load(folder, format, old="", new=""):
    assert old in FILES[format][0]
    (folder / "instance").write_bytes(FILES[format][0].replace(old, new).encode())
    return kofn.load_problem(folder / "instance", format=format)


def check(problem, format):
    _, values, k, maximise = FILES[format]
    assert (problem.n, problem.k, problem.maximise) == (3, k, maximise)
    assert problem.hamiltonian.energy(all_bits(3)) == pytest.approx(-values if maximise else values)


@pytest.mark.parametrize("format", FILES)
@pytest.mark.parametrize(
    ("ending", "pack"), [("", bytes), (".gz", gzip.compress), (".xz", lzma.compress), (".BZ2", bz2.compress)]
)
def test_a_file_is_read_by_its_ending(tmp_path, format, ending, pack):
    (path := tmp_path / f"a.{format}{ending}").write_bytes(pack(FILES[format][0].encode()))
    check(kofn.load_problem(path), format)


@pytest.mark.parametrize("format", FILES)
@pytest.mark.parametrize(("old", "new"), [("\n", "\r\n\r\n"), ("\n", " \r"), (" ", " \t")])
def test_white_space_changes_nothing(tmp_path, format, old, new):
    check(load(tmp_path, format, old, new), format)


@pytest.mark.parametrize(
    ("format", "old", "new"),
    [
        ("lp", "Maximize\n gain:", "MAX"),
        ("lp", "Subject To\n two:", "s.t.\n bound :"),
        ("lp", "3 a - 1.5e0 b", "3a + -1.5b"),
        ("lp", "+ [ 4 a * b - 2 c#1 ^2 + 6 held * b ] / 2", "-[-2 a*b+c#1*c#1-3 held*b]"),
        ("lp", "c#1", "c[1,2]"),
        ("lp", " 0 <= c#1 <= 1", " 1.5 >= c#1\n c#1 > -0.5"),
        ("lp", "= 7", "<= 7\n 2 a + 2 b + 2 c#1 >= 3\n a + b + c#1 <= 3"),
        ("lp", "End\n", "Semi\n"),
        ("opb", "+1 x4 >= 1 ;", "-2 x4 = -2;"),
        ("opb", "* #variable= 4 #constraint= 3\n", ""),
        ("opb", "+3 x2 ", "3 x2\n"),
        ("qs", "1 3 2.5", "3 1 25e-1"),
    ],
)
def test_other_spellings_read_the_same(tmp_path, format, old, new):
    check(load(tmp_path, format, old, new), format)


@pytest.mark.parametrize(
    ("format", "old", "new", "message"),
    [
        ("lp", "= 7", "= 7\n q: [ a * b ] = 0", "constraint 'q' has a product"),
        ("lp", "= 7", "= 7\n if: a = 1 -> b = 0", "constraint 'if' is an indicator"),
        ("lp", "End", "SOS\n s1: S1 :: a:1 b:2\nEnd", "constraint 's1' is in the section 'SOS'"),
        ("lp", "c#1 <= 1", "c#1 <= 2", "these are not: 'c#1'"),
        ("lp", "General\n c#1\n", "", "these are not: 'c#1'"),
        ("lp", "held = 3", "held = 3\n a >= 2", "No value of the variable 'a'"),
        ("lp", "1.5e0", "1,5", "Line 3 must go on with a signed term"),
        ("lp", "a * b", "a * b * a", "Line 4 must go on with a signed term of order 2 at most"),
        ("lp", "Maximize", "Maximal", "Line 2 must go on with Minimize or Maximize"),
        ("opb", "+1 x4 >= 1 ;\n", "", "promises 3 constraint"),
        ("opb", "+7 x4 ;", "+7 x4", "Line 3 must go on with a term"),
        ("qs", "2 2 4\n", "", "promises 3 entries, but it has 2"),
        ("qs", "2 2 4", "3 1 2.5", r"Lines 5 and 6 both give the weight of \(1, 3\)"),
        ("qs", "Offset 10", "Offset 1,5", "Line 1 must be '# ObjectiveOffset NUMBER'"),
        ("gset", "3 1 5", "3 0 5", "Line 4 must be two variables from 1 to 3"),
        ("gset", "3 1 5", "3 1", "Line 4 must be two variables"),
        ("gset", "3 3 ", "9000000000 3", "1,000,000"),
    ],
)
def test_what_a_problem_cannot_hold_is_refused_by_name_or_line(tmp_path, format, old, new, message):
    with pytest.raises(kofn.InputError, match=f"instance as {format}.*{message}"):
        load(tmp_path, format, old, new)


def test_a_file_of_no_known_format_or_cut_short_is_refused(tmp_path):
    (tmp_path / "G1.txt").write_text(GSET)
    with pytest.raises(kofn.InputError, match="format='gset'"):
        kofn.load_problem(tmp_path / "G1.txt")
    (tmp_path / "a.qs.xz").write_bytes(lzma.compress(QS.encode())[:-20])
    with pytest.raises(kofn.InputError, match="Cannot read .*a.qs.xz"):
        kofn.load_problem(tmp_path / "a.qs.xz")


def test_json_under_another_ending_still_opens(tmp_path):
    kofn.save_problem(kofn.Problem(kofn.Hamiltonian(3), 2), tmp_path / "a.qubo", format="json")
    assert kofn.load_problem(tmp_path / "a.qubo").k == 2


@pytest.mark.parametrize(
    "names", [None, ["TP53", "a", "b", "c", "d", "z"], ["MAX", "HLA-A", "E2F1", "x1", "β\nEnd", "x1"]]
)
@pytest.mark.parametrize(("k", "maximise", "scale"), [(None, False, 1e-9), (2, True, 1e9)])
@pytest.mark.parametrize(("file", "order"), [("a.lp", 2), ("a.lp.gz", 0), ("a.opb", 4), ("a.opb.xz", 0)])
def test_a_written_file_comes_back(tmp_path, rng, file, order, k, maximise, scale, names):
    energy = scale * kofn.Hamiltonian.from_binary(random_terms(rng, 5, order), 6)
    kofn.save_problem(kofn.Problem(energy, k, names, maximise=maximise), tmp_path / file)
    back = kofn.load_problem(tmp_path / file)
    assert (back.n, back.k, back.maximise) == (6, k, maximise)
    assert list(back.names) == (names or [f"x{i}" for i in range(1, 7)])
    wanted = energy.binary_terms()
    assert back.hamiltonian.binary_terms() == (
        wanted if ".lp" in file else pytest.approx(wanted, abs=1e-14 * scale)
    )


def test_a_format_that_cannot_hold_the_problem_leaves_the_old_file(tmp_path):
    (tmp_path / "a.lp").write_text("old")
    cubic = kofn.Problem(kofn.Hamiltonian.from_binary({(0, 1, 2): 1.0}))
    with pytest.raises(kofn.InputError, match="order 3. Write an .opb"):
        kofn.save_problem(cubic, tmp_path / "a.lp")
    with pytest.raises(kofn.InputError, match="writes only"):
        kofn.save_problem(cubic, tmp_path / "a.qs")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_command_gives_the_value_in_the_files_own_sense(cli, tmp_path):
    (tmp_path / "G.txt").write_text(GSET)
    solved = cli("solve", tmp_path / "G.txt", "--format", "gset", "--json").json
    assert (solved["value"], solved["energy"], solved["sense"]) == (6, -6, "max")
    assert solved["features"] in (["1"], ["2", "3"])
    assert "Value 6, maximised" in cli("solve", tmp_path / "G.txt", "--format", "gset").out


@needs_data
@pytest.mark.parametrize("name", ["karate", "ms_03_050_002"])
def test_a_publishers_two_formats_agree(name):
    lp, qs = (kofn.load_problem(DATA / "benchmarks" / "outside" / f"{name}.{end}.xz") for end in ("lp", "qs"))
    assert lp.hamiltonian.binary_terms() == qs.hamiltonian.binary_terms()
    assert np.array_equal(lp.names, [f"x#{number}" for number in qs.names])
