import json
import subprocess
import sys
from pathlib import Path

import pytest

import kofn


class Plates(kofn.Reader):
    """A plate reader's export."""

    name = "plates"

    def recognises(self, source):
        return source.first_line.startswith("PLATES")

    def read(self, source):
        wells = json.loads(list(source.lines())[1][1])
        facts = {"dx": ["ill", "well"], "plate": ["01", "02"]}
        return kofn.Table.from_matrix(
            list(wells.values()), list(wells), ["IL6", "CRP"], sample_facts=facts, measurement="as-is"
        )


@pytest.fixture
def export(tmp_path):
    (path := tmp_path / "run.csv").write_text('PLATES\n{"a": [1.5, 2], "b": [3, 4]}\n')
    return path


def test_a_plugin_reads_its_own_format_before_the_core_is_asked(register, cli, export):
    register(readers=[Plates])
    dataset = kofn.load_dataset(export, target="dx")
    assert dataset.X.to_dict("list") == {"IL6": [1.5, 3], "CRP": [2, 4]}
    assert dataset.sample_facts.to_dict("list") == {"plate": ["01", "02"]}
    assert dataset.feature_facts["measurement"].tolist() == ["as-is"] * 2
    listed = {reader["name"]: reader["plugin"] for reader in cli("plugins", "--json").json["readers"]}
    assert (listed["plates"], listed["gct"]) == ("throwaway", "kofn")


def test_a_reader_that_breaks_its_contract_is_named(register, export):
    class Careless(Plates):
        def read(self, source):
            return [1, 2]

    register(readers=[Careless])
    with pytest.raises(kofn.PluginError, match="'plates' must return a kofn.Table"):
        kofn.load_dataset(export, target="dx")


def test_reading_a_file_imports_no_solver(tmp_path):
    Path(tmp_path / "t.csv").write_text("sample,TP53\na,1.5\n")
    probe = (
        "import sys, kofn; kofn.data.load_samples('t.csv', features=['TP53']); "
        "print([m for m in ('numba', 'sklearn', 'kofn.solvers', 'openpyxl') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", probe], text=True, cwd=tmp_path).strip() == "[]"
