"""The study designs of `error_rates.py`. Each module here lists its own as `DESIGNS`."""

import importlib
import pkgutil


def families():
    """{module: its designs}."""
    names = [each.name for each in pkgutil.iter_modules(__path__)]
    modules = {name: importlib.import_module(f"{__name__}.{name}") for name in names}
    return {name: module.DESIGNS for name, module in modules.items() if hasattr(module, "DESIGNS")}


def all_designs():
    return {design.name: design for designs in families().values() for design in designs}
