"""Runs a search of minorminer's in a process of its own, since neither a thread nor Ctrl-C can stop one."""

import pickle
import sys
from typing import Any


def find_minor(source: list[list[int]], target: list[tuple[int, int]]) -> dict[int, list[int]]:
    import minorminer

    return minorminer.find_embedding(
        source, target, timeout=1e6, random_seed=0, tries=1, inner_rounds=30, chainlength_patience=4
    )


def find_clique(size: int, graph: Any) -> list[list[int]]:
    from minorminer import busclique

    # On Zephyr, minorminer's shortcut for 5 to 8 variables allocates until the memory runs out.
    wanted = max(size, 9) if graph.graph["family"] == "zephyr" else size
    # Its cache would write to the user's disk.
    chains = busclique.find_clique_embedding(wanted, graph, seed=0, use_cache=False)
    return [list(chains[variable]) for variable in sorted(chains)[:size]]


if __name__ == "__main__":
    name, arguments = pickle.load(sys.stdin.buffer)
    pickle.dump(globals()[name](*arguments), sys.stdout.buffer)
