import itertools
import json
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

import kofn
from kofn.bench.plan import plan
from kofn.bench.rows import open_table
from kofn.bench.spec import load_spec

STORED = Path(__file__).parents[1] / "stored" / "bench-v1.jsonl"


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def keys(spec):
    return {run.key for run in plan(load_spec(spec), spec.parent)[1]}


def test_the_whole_product_is_run_and_checked_against_brute_force(cli, write_spec, folder):
    stored = kofn.Problem(kofn.Hamiltonian.from_spin({(0, 1): 1.0, (1, 2, 3): -2.0, (2,): 0.5}))
    kofn.save_problem(stored, folder / "one.json")
    spec = write_spec(
        'solvers = ["exact", "tabu"]\nseeds = 2\nobjectives = ["entropy-cubo", {name = "mrmr", bins = 3}]\n'
        'sparsifiers = ["none", {name = "truncate", keep = 0.3}]',
        more='subsets = 1\nk = 3\n[[instances]]\nfiles = "*.json"',
    )
    assert cli("bench", spec, "--jobs", 2, "--json").json["statuses"] == {"optimal": 12, "feasible": 12}
    rows = pd.read_json("spec.jsonl", lines=True)
    assert not rows.duplicated(["instance", "objective", "sparsifier", "solver", "seed"]).any()
    X, y = plan(load_spec(spec), folder)[0][0].content
    assert "flat" not in X
    problems = {
        "none": stored,
        "entropy-cubo": kofn.build_problem(X, y, 3),
        "mrmr (bins=3)": kofn.build_problem(X, y, 3, "mrmr", bins=3),
    }
    for row in rows.itertuples():
        original = problems[row.objective]
        solved = original if row.sparsifier == "none" else kofn.sparsify(original, keep=0.3)
        counts = range(original.n + 1) if original.k is None else [original.k]
        subsets = [each for count in counts for each in itertools.combinations(range(original.n), count)]
        assert row.energy == pytest.approx(min(map(solved.hamiltonian.energy_of, subsets)))
        assert row.original_energy == pytest.approx(original.hamiltonian.energy_of(row.selected))
    assert (folder / "spec.html").read_text().count("<img") == 12


def test_published_files_run_to_their_best_known_values(cli, folder):
    (folder / "G5.txt").write_text("5 5\n1 2 1\n2 3 1\n3 4 1\n4 5 1\n5 1 1\n")
    (folder / "pair.opb").write_text("min: +3 x1 +2 x2 +4 x3;\n+1 x1 +1 x2 +1 x3 = 2;\n")
    (folder / "known.csv").write_text("File;sense;best_known\r\nG5;max;4\r\nother.lp;min;1\r\n")
    spec = folder / "spec.toml"
    section = '[[instances]]\nfiles = ["G*", "*.opb"]\nformat = "gset"\nbest_known = "known.csv"\n'
    spec.write_text(f'solvers = "tabu"\nstop_at_best = true\n{section}')
    by_instance = cli("bench", spec, "--json").json["by_instance"]
    assert [(row["best_value"], row["best_known"]) for row in by_instance] == [(4, 4), (5, None)]
    rows = kofn.bench.read_rows("spec.jsonl")
    assert rows[["energy", "value"]].to_numpy().tolist() == [[-4, 4], [5, 5]]
    assert [each.get("reached_target") for each in rows["details"]] == [True, None]

    # Without stop_at_best, no run depends on the value.
    inline = section.replace('"known.csv"', '{ "pair.opb" = 4 }').replace('"G*", ', "")
    spec.write_text(f'solvers = "tabu"\n{inline}name = "G*, *.opb"')
    again = kofn.bench.run_bench(spec)
    assert (again["finished"][0], again["best_known"][0]) == (rows["finished"][1], 4)


@pytest.mark.parametrize(
    ("known", "message"),
    [
        ("file,sense,best_known\na.qs,max,3", "is a max, but the file states a min"),
        ("file,best_known\na.qs,3,5", "Line 2 .* one number"),
        ("file,best_known\nb.qs,3", "names none of its section's files"),
        ("name,value\na.qs,3", "must start with the column names"),
        ("file,best_known\na.qs,3\na.qs,4", "second value"),
    ],
)
def test_faulty_best_known_values_stop_before_any_run(tmp_path, known, message):
    (tmp_path / "a.qs").write_text("1 1\n1 1 -1\n")
    (tmp_path / "known.csv").write_text(known)
    (tmp_path / "spec.toml").write_text('[[instances]]\nfiles = "a.qs"\nbest_known = "known.csv"')
    with pytest.raises(kofn.InputError, match=message):
        kofn.bench.run_bench(tmp_path / "spec.toml")


def test_every_fault_is_a_row_with_its_reason(cli, write_spec, folder, monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", "from-the-environment")
    expected = {
        "abort": ("crashed", "signal 9"),
        "exit": ("crashed", "exit code 7. noise"),
        "raise": ("crashed", "RuntimeError: denied for *** and ***"),
        "licence": ("failed", "No licence"),
        "hang": ("timeout", "time limit of 1 s"),
        "grow": ("memory", "0.5 GB"),
        "reserve": ("memory", "0.5 GB"),
    }
    acts = [f'{{name = "unruly", act = "{act}", label = "{act}"}}' for act in (*expected, "boast", "cheat")]
    acts[2] = acts[2].replace("}", ', token = "from-the-spec"}')
    spec = write_spec(
        f'solvers = [{", ".join(acts)}, "absent", "exact", "unruly"]\nobjectives = ["mrmr", "broken"]\n'
        "time_limit = 1\nmemory_limit = 0.5"
    )
    ran = cli("bench", spec)
    assert ran.code == 0
    everything = kofn.bench.summarise(kofn.bench.read_rows("spec.jsonl")).runs.set_index(
        ["objective", "solver"]
    )
    rows = everything.loc["mrmr"]
    for act, (status, reason) in (expected | {"absent": ("failed", "no solver 'absent'")}).items():
        assert rows.status[act] == status
        assert reason in rows.reason[act]
    assert everything.loc["broken"].reason.str.contains("exit code 3").all()
    assert all(map(has_ended, (folder / "pids").read_text().split()))

    assert rows.energy["cheat"] == rows.energy["boast"] == rows.energy["unruly"] > rows.energy["exact"]
    assert rows.index[rows.proved].tolist() == ["exact"]
    assert ran.out.count("false claim") == 3
    for said in (" 2 with a false claim", "boast, false claim", "cheat, false claim"):
        assert said in ran.out
    assert rows.details["unruly"]["warm"]
    assert rows.details["unruly"]["pid"] != rows.details["boast"]["pid"]
    assert rows.versions["unruly"]["kofn-unruly"] == "2.5"
    assert "scipy" in rows.versions["unruly"]
    page = (folder / "spec.html").read_text()
    assert "from-the-" not in ran.out + ran.err + page + (folder / "spec.jsonl").read_text()
    assert "&lt;b&gt;" in page


def test_after_kill_9_the_same_command_resumes(write_spec, folder):
    spec = write_spec(
        'solvers = [{name = "unruly", act = "gate"}, {name = "unruly", act = "licence"}]\nseeds = 4'
    )
    table = folder / "spec.jsonl"
    with subprocess.Popen([sys.executable, "-m", "kofn", "bench", spec]) as command:
        try:
            wait_for(lambda: (folder / "pids").exists() and table.read_bytes().count(b"\n") == 4)
            with pytest.raises(kofn.InputError, match="Another `kofn bench`"):
                kofn.bench.run_bench(spec)
        finally:
            command.kill()
    wait_for(lambda: all(map(has_ended, (folder / "pids").read_text().split())))
    before = table.read_bytes()
    table.write_bytes(before + before[:100])  # As a power cut might leave it.
    (folder / "open").touch()
    kofn.bench.run_bench(spec)
    assert table.read_bytes().startswith(before)
    rows = pd.read_json(table, lines=True)
    assert sorted(rows["seed"]) == [0, 0, 1, 1, 2, 2, 3, 3]
    assert rows["status"].value_counts().to_dict() == {"feasible": 4, "failed": 4}

    (folder / "licence").touch()
    assert (kofn.bench.run_bench(spec)["status"] == "failed").sum() == 4
    kofn.bench.run_bench(spec, retry=True)
    assert kofn.bench.read_rows(table)["status"].tolist() == ["feasible"] * 8
    assert len(table.read_text().splitlines()) == 8


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("spec.toml", 'act = "a"', 'act = "b"'),
        ("spec.toml", "time_limit = 5", "time_limit = 6"),
        ("spec.toml", "time_limit = 5", "time_limit = 5\nmemory_limit = 1"),
        ("spec.toml", "time_limit = 5", "time_limit = 5\nthreads = 2"),
        ("spec.toml", "time_limit = 5", 'time_limit = 5\nobjectives = {name = "entropy-cubo", bins = 3}'),
        ("spec.toml", "subsets = 1", "subsets = 1\nseed = 1"),
        ("spec.toml", "subsets = 1", "subsets = 1\nk = 3"),
        ("table.csv", ",a\n", ",b\n"),
        ("table.csv", "\n0.", "\n1."),
        ("site/kofn_unruly.py", "noise", "sound"),
        ("site/kofn_unruly-2.5.dist-info/METADATA", "2.5", "2.6"),
    ],
)
def test_a_change_makes_rows_stale(write_spec, folder, file, old, new):
    size = 14 if file == "table.csv" else 8
    spec = write_spec('solvers = {name = "unruly", act = "a", label = "mine"}\ntime_limit = 5', [size])
    spec.write_text(spec.read_text() + 'name = "fixed"')
    before = keys(spec)
    (folder / file).write_text((folder / file).read_text().replace(old, new, 1))
    assert not before & keys(spec)


def test_a_longer_spec_keeps_its_rows(write_spec):
    before = keys(write_spec('solvers = "tabu"'))
    assert before < keys(write_spec('# More.\nsolvers = ["exact", "tabu"]\nseeds = 2', [6, 8], "subsets = 2"))


def test_stale_rows_are_set_aside_and_come_back(tmp_path):
    table = tmp_path / "rows.jsonl"
    table.write_bytes(STORED.read_bytes())
    first, second = kofn.bench.read_rows(STORED)["key"]
    with open_table(table, {first: {}, "new": {}}, retry=False):
        assert kofn.bench.read_rows(table)["key"].tolist() == [first]
        assert kofn.bench.read_rows(tmp_path / "rows.earlier.jsonl")["key"].tolist() == [second]
    with open_table(table, {first: {}, second: {}}, retry=False):
        assert sorted(table.read_bytes().splitlines()) == sorted(STORED.read_bytes().splitlines())


@pytest.mark.parametrize(
    ("top", "more", "message"),
    [
        ("solver = 'tabu'", "", "no key 'solver'. Did you mean 'solvers'"),
        ("", "seeds = 3", "above the first"),
        ("solvers = [", "", "not a TOML file"),
        ("solvers = {name = 'tabu', wlaks = 2}", "", "no option 'wlaks'"),
        ("solvers = {name = 'tabu', time_limit = 2}", "", "its own time_limit"),
        ("solvers = ['tabu', 'tabu']", "", "'tabu' twice"),
        ("solvers = []", "", "solvers: .*at least 1"),
        ("time_limit = -1", "", "time_limit.*greater than 0"),
        ("seeds = 1000000", "", "the limit is 200,000"),
        ("", "k = 8", "below every size"),
        ("", "[[instances]]\nfiles = 'none/*.json'", "No problem file matches"),
        ("", "ignore = ['gene0', 'gene1', 'gene2', 'gene3', 'gene4', 'gene5', 'gene6']", "only 7 vary"),
    ],
)
def test_a_faulty_spec_stops_before_any_run(write_spec, folder, top, more, message):
    with pytest.raises(kofn.KofnError, match=message):
        kofn.bench.run_bench(write_spec(top, more=more))
    assert not (folder / "spec.jsonl").exists()


@pytest.mark.parametrize(
    ("flag", "file"),
    [("--out", "table.csv"), ("--report", "spec.toml"), ("--out", "notes.txt"), ("--out", "newer.jsonl")],
)
def test_other_files_are_never_overwritten(cli, write_spec, folder, flag, file):
    spec = write_spec("solvers = 'tabu'")
    (folder / "notes.txt").write_text("mine")
    (folder / "newer.jsonl").write_text(
        json.dumps(json.loads(STORED.read_text().split("\n")[0]) | {"version": 2})
    )
    before = (folder / file).read_bytes()
    ran = cli("bench", spec, flag, file)
    assert ran.code == 2
    assert file in ran.err
    assert (folder / file).read_bytes() == before
