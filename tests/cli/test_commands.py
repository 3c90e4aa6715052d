import numpy as np
import pandas as pd
import pytest

import kofn
from instances import DATA
from kofn.cli.output import show
from reference import needs_data


@pytest.fixture
def table(tmp_path, rng):
    frame = pd.DataFrame(rng.normal(size=(200, 8)).round(3)).add_prefix("g")
    frame = frame.assign(
        label=np.where(frame.g2 + frame.g5 > 0, "ill", "well"), flat=0, site=np.arange(200) % 4
    )
    frame.to_csv(tmp_path / "table.csv", index_label="sample")
    return tmp_path / "table.csv"


def test_select_prints_one_json_object(cli, table):
    result = cli("select", table, "--target", "label", "--group", "site", "-k", 2, "--json").json
    assert sorted(result["features"]) == ["g2", "g5"]
    assert (result["status"], result["n_samples"], result["n_features"]) == ("optimal", 200, 9)
    assert result["classes"] == pd.read_csv(table).label.value_counts().to_dict()


def test_select_shows_names_as_plain_text_and_explains_a_continuous_target(cli, table):
    table.write_text(table.read_text().replace("g2", "[bold]g2\x1b[2J"))
    assert r"[bold]g2\x1b[2J" in cli("select", table, "--target", "label", "-k", 2).out
    assert "The target is continuous" in cli("select", table, "--target", "g0", "-k", 2).err


@pytest.mark.parametrize("extra", [[], ["--include", "g0", "-o", "objective.alpha=0.2,0.3,0.5"]], ids=str)
def test_build_then_solve_equals_select(cli, table, tmp_path, extra):
    arguments = [table, "--target", "label", "-k", 4, "--json", *extra]
    selected = cli("select", *arguments).json
    assert cli("build", *arguments, "--output", tmp_path / "p.json").json["k"] == 4 - bool(extra)
    solved = cli("solve", tmp_path / "p.json", "--solver", "tabu", "-o", "walks=3", "--json").json
    assert set(solved["features"]) == set(selected["features"]) - set(extra)
    assert (solved["energy"], solved["details"]["walks"]) == (pytest.approx(selected["energy"]), 3)

    sparse = cli(
        "solve", tmp_path / "p.json", "--sparsifier", "truncate", "-o", "sparsifier.keep=2", "--json"
    ).json
    assert sparse["energy"] == kofn.load_problem(tmp_path / "p.json").hamiltonian.energy_of(
        sparse["selected"]
    )
    assert sparse["sparsified_energy"] != pytest.approx(sparse["energy"])


def test_build_never_writes_over_its_input(cli, table):
    before = table.read_bytes()
    assert cli("build", table, "--target", "label", "-k", 2, "--output", table).code == 2
    assert table.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "lable"], "'label'"),
        (["--target", "sample"], "sample ids"),
        (["--target", "label", "-k", 99], "k = 99"),
        (["--target", "label", "--solver", "magic"], "tabu"),
        (["--target", "label", "-o", "depth"], "KEY=VALUE"),
        (["--target", "label", "-o", "work=lots"], "work"),
        (["--target", "label", "-k", "ten"], "-k"),
    ],
)
def test_a_mistake_exits_with_2_and_a_message(cli, table, arguments, message):
    ran = cli("select", table, *arguments)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err


@needs_data
def test_ten_genes_are_proved_on_real_cancer_data(cli):
    path = DATA / "tables" / "tcga_3tissue_rna.csv.gz"
    result = cli("select", path, "--target", "label", "--group", "site", "-k", 10, "--json").json
    assert len(set(result["features"]) & set(pd.read_csv(path, nrows=0).columns[3:])) == 10
    assert (result["status"], result["n_samples"], result["n_features"]) == ("optimal", 1013, 1577)


def test_json_holds_no_nan(capsys):
    show("", {"details": {"gap": float("nan"), "bounds": np.array([1.5, np.inf])}}, as_json=True)
    assert capsys.readouterr().out == '{"details": {"gap": null, "bounds": [1.5, null]}}\n'
