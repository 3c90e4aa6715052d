"""Every public name has an example, and every example runs, in a scratch folder with kofn, np and pd."""

import doctest
import importlib
import inspect
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kofn

ROOT = Path(__file__).parents[1]
PACKAGES = [ROOT / "core" / "kofn", *sorted(ROOT.glob("plugins/*/kofn_*"))]
WITH_EXAMPLES = [
    ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")
    for package in PACKAGES
    for path in sorted(package.rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]
PUBLIC = [kofn, *(value for name in kofn.__all__ if inspect.ismodule(value := getattr(kofn, name)))]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_examples_give_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = doctest.testmod(
        importlib.import_module(name),
        globs={"kofn": kofn, "np": np, "pd": pd} | vars(importlib.import_module(name)),
        optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE,
    )
    assert (found.failed, found.attempted > 0) == (0, True)


@pytest.mark.parametrize("module", PUBLIC, ids=lambda module: module.__name__)
def test_every_public_name_has_an_example(module):
    named = {name: getattr(module, name) for name in module.__all__}
    documented = {
        name: value for name, value in named.items() if inspect.isclass(value) or inspect.isfunction(value)
    }
    assert [name for name, value in documented.items() if ">>> " not in (value.__doc__ or "")] == []
