"""Runs the `sh` and `python` blocks of each page in order, in a scratch folder that holds tumours.csv.

A page's Python blocks share their variables. A block right after `<!-- not run: reason -->` is left out. A
`text` block right after another is part of what that one prints, where `...` skips any text. A tutorial makes
the pictures that it shows; with CI=true they replace those beside it.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import kofn
from reference import DATA, needs_data

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("plugins/*/README.md")])
BLOCK = re.compile(
    r"(<!-- not run: .+ -->\s+)?^```(sh|python)\n((?s:.*?))^```(?:\s+```text\n((?s:.*?))^```)?", re.MULTILINE
)
# These depend on the cache and on the machine's speed.
PASSING_REMARKS = re.compile(r"^(Compiling kofn's kernels.*|.* \(\d+ s\))$", re.MULTILINE)
RUNNER = """
import json, subprocess, sys
variables = {"__name__": "__main__"}
for kind, code in json.loads(sys.argv[1]):
    exec(code, variables) if kind == "python" else subprocess.run(["bash", "-ec", code], check=True)
    print("\\0", flush=True)
"""


def examples(page):
    return [block for left_out, *block in BLOCK.findall(page.read_text("utf-8")) if not left_out]


def page_name(page):
    return str(page.relative_to(ROOT))


def case(page):
    reads_real_data = any("KOFN_DATA" in code for _, code, _ in examples(page))
    return pytest.param(page, marks=[needs_data] * reads_real_data, id=page_name(page))


@pytest.mark.parametrize("page", [case(page) for page in PAGES if examples(page)])
def test_examples_run_and_print_what_the_page_shows(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    needs_table = "tumours.csv" in page.read_text("utf-8")
    blocks = [("sh", "python examples/tumours.py tumours.csv" if needs_table else "", ""), *examples(page)]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    environment["KOFN_DATA"] = str(DATA.resolve())
    done = subprocess.run(
        [sys.executable, "-uc", RUNNER, json.dumps([block[:2] for block in blocks])],
        cwd=tmp_path,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    for (_, _, shown), printed in zip(blocks, PASSING_REMARKS.sub("", done.stdout).split("\0"), strict=False):
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("..."))
        assert re.search(pattern, " ".join(printed.split())), (
            f"The page shows:\n{shown}\nIt printed:\n{printed}"
        )
    if page.parent.name == "tutorials":
        for picture in re.findall(r"!\[.*\]\((.+)\)", page.read_text("utf-8")):
            assert (tmp_path / picture).is_file()
            if os.environ.get("CI") == "true":
                shutil.copyfile(tmp_path / picture, page.parent / picture)


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert [name for name in kofn.__all__ if f"`{name}`" not in reference] == []
