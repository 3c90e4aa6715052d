"""Every command of docs/papers.md, at its small size."""

import re
import runpy
import sys
from pathlib import Path

import pytest

import kofn
from reference import needs_data

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "benchmarks" / "papers"
LISTED = sorted(set(re.findall(r"`((?:q4bio|nau)_\w+)`", (ROOT / "docs" / "papers.md").read_text("utf-8"))))


def test_the_page_lists_every_script():
    scripts = [path.stem for path in FOLDER.glob("[a-z]*_*.py")]
    assert [script for script in scripts if not script.startswith(tuple(LISTED))] == []


@needs_data
@pytest.mark.parametrize("name", LISTED)
def test_a_command_runs_and_draws_what_the_page_shows(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["papers", name, "--small"])
    monkeypatch.setattr(sys, "path", sys.path.copy())
    runpy.run_path(str(FOLDER))
    assert re.search(r"\d", capsys.readouterr().out)
    for picture in tmp_path.glob("build/papers/*.png"):
        assert (ROOT / "docs" / "images" / picture.name).is_file()
    for table in tmp_path.glob("build/papers/*.jsonl"):
        assert set(kofn.bench.read_rows(table)["status"]) <= {"optimal", "feasible"}
