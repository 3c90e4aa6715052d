"""Redo the papers' figures. See docs/papers.md.

Usage: python benchmarks/papers NAME... [--small]

A NAME is the start of a script's name here, such as q4bio_fig09 or nau. Pictures go to docs/images, or with
--small to build/papers.
"""

import argparse
import importlib
import sys
from pathlib import Path

from paper import Run

HERE = Path(__file__).parent
SCRIPTS = sorted(path.stem for paper in ("q4bio", "nau") for path in HERE.glob(f"{paper}_*.py"))


def main() -> None:
    parser = argparse.ArgumentParser(description="Redo the papers' figures.", epilog=", ".join(SCRIPTS))
    parser.add_argument("names", nargs="+", metavar="NAME", help="the start of a name below")
    parser.add_argument("--small", action="store_true", help="take seconds, only to show that it runs")
    arguments = parser.parse_args()
    sys.path.append(str(HERE.parent))
    for name in arguments.names:
        matches = [script for script in SCRIPTS if script.startswith(name)]
        if not matches:
            parser.error(f"no script starts with {name!r}. They are: {', '.join(SCRIPTS)}.")
        for script in matches:
            importlib.import_module(script).main(Run(arguments.small))


main()
