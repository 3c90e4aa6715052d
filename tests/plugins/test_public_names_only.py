"""The linter holds plugins' imports to kofn's public modules. It cannot see attributes, or a new plugin."""

import ast
import tomllib
from pathlib import Path
from types import ModuleType

import pytest

import kofn

ROOT = Path(__file__).parents[2]
PACKAGES = sorted([*ROOT.glob("plugins/*/kofn_*/"), *ROOT.glob("examples/*/kofn_*/")])


def private_names(source):
    dotted = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute):
            dotted.add(ast.unparse(node).partition("(")[0])
        elif isinstance(node, ast.ImportFrom):
            dotted.update(f"{node.module}.{alias.name}" for alias in node.names)
    return sorted(name for name in dotted if name.startswith("kofn.") and not is_public(name))


def is_public(dotted):
    owner = kofn
    for name in dotted.split(".")[1:]:
        if not isinstance(owner, ModuleType):
            return not name.startswith("_")
        if name not in owner.__all__:
            return False
        owner = getattr(owner, name)
    return True


def test_an_inner_name_is_noticed():
    source = "from kofn.testing import cases\nkofn.solvers.solving\nkofn.Hamiltonian.from_spin"
    assert private_names(source) == ["kofn.solvers", "kofn.solvers.solving", "kofn.testing.cases"]


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.name)
def test_a_plugin_uses_only_public_names_and_the_linter_covers_it(package):
    assert [name for file in package.rglob("*.py") for name in private_names(file.read_text("utf-8"))] == []
    linter = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]
    assert package.name in linter["root_packages"]
    assert any(package.name in contract.get("source_modules", []) for contract in linter["contracts"])
