"""The options that say how to build and how to solve."""

import ast
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from kofn.errors import InputError

if TYPE_CHECKING:
    from kofn.selection.selecting import Selector

_WORDS = {"true": True, "false": False, "null": None}


@dataclass
class RunOptions:
    solver: Annotated[str, Option(help="What searches for the best panel; `kofn plugins` lists them.")] = (
        "auto"
    )
    sparsifier: Annotated[
        str | None, Option(help="Drop terms from the problem before it is solved; see `kofn plugins`.")
    ] = None
    option: Annotated[
        list[str] | None,
        Option(
            "--option",
            "-o",
            metavar="KEY=VALUE",
            help="An option for the solver. Write objective.KEY or sparsifier.KEY for those; repeatable.",
        ),
    ] = None
    time_limit: Annotated[float | None, Option(help="Seconds for each problem that is solved.")] = None
    seed: Annotated[int, Option(help="The same seed gives the same result.")] = 0
    jobs: Annotated[int | None, Option(help="Threads.", show_default="every core")] = None

    def options_by_part(self) -> dict[str, dict[str, Any]]:
        """{part: options} from the -o flags. Further dots nest, as in finish_options.walks=4."""
        parts: dict[str, dict[str, Any]] = {"solver": {}, "objective": {}, "sparsifier": {}}
        for flag in self.option or ():
            key, equals, text = flag.partition("=")
            path = key.strip().replace("-", "_").split(".")
            if not equals or not all(path):
                raise InputError(f"-o takes KEY=VALUE, such as -o objective.alpha=0,0.5,0.5; got {flag!r}.")
            options = parts[path.pop(0) if len(path) > 1 and path[0] in parts else "solver"]
            for name in path[:-1]:
                options = options.setdefault(name, {})
                if not isinstance(options, dict):
                    raise InputError(f"-o gives {name} both a value and options of its own.")
            options[path[-1]] = _value(text.strip())
        if "seed" in parts["solver"] or "seed" in parts["sparsifier"]:
            raise InputError("Set the seed with --seed, not with -o.")
        if self.time_limit is not None:
            parts["solver"]["time_limit"] = self.time_limit
        if parts["sparsifier"] and self.sparsifier is None:
            raise InputError("-o sparsifier.KEY needs a --sparsifier.")
        return parts


@dataclass
class PanelOptions:
    k: Annotated[
        str,
        Option("-k", metavar="N|auto", help="How many features to choose. With --budget, it is the maximum."),
    ] = "10"
    objective: Annotated[
        str | None,
        Option(help="What the panel is to optimise; `kofn plugins` lists them.", show_default="predictive"),
    ] = None
    include: Annotated[
        list[str] | None, Option(metavar="NAME", help="A feature that must be chosen; repeatable.")
    ] = None
    include_from: Annotated[
        Path | None, Option(metavar="FILE", help="A list of features that must be chosen, one a line.")
    ] = None
    exclude: Annotated[
        list[str] | None, Option(metavar="NAME", help="A feature that must not be chosen; repeatable.")
    ] = None
    only: Annotated[
        Path | None, Option(metavar="FILE", help="A list of the features to choose from, one a line.")
    ] = None
    costs: Annotated[
        Path | None,
        Option(metavar="FILE", help="Prices: the columns feature and cost, and optionally assay and setup."),
    ] = None
    budget: Annotated[float | None, Option(help="The most that the panel may cost.")] = None
    quota: Annotated[
        list[str] | None,
        Option(
            metavar="ASSAY=MIN:MAX", help="How many features come from an assay. MIN or MAX may be empty."
        ),
    ] = None
    alternatives: Annotated[
        int, Option(metavar="N", help="List the N next best panels, and a stand-in for each feature.")
    ] = 0
    references: Annotated[
        int,
        Option(
            metavar="N", help="Also pick N stable reference features, as for qPCR, and normalise to them."
        ),
    ] = 0
    estimator: Annotated[
        str | None,
        Option(
            help="How to estimate information: blend or binned. The objective then defaults to entropy-cubo."
        ),
    ] = None
    bins: Annotated[int, Option(help="Quantile bins for each feature.")] = 5
    target_type: Annotated[str, Option(help="auto, classes, continuous or ordinal.")] = "auto"
    strategy: Annotated[
        str,
        Option(
            help="For wide tables: solve one pool of screened features (pool), or several groups (groups)."
        ),
    ] = "pool"
    pool_size: Annotated[
        int | None,
        Option(
            help="The most features in one problem.", show_default="what the objective and solver ask for"
        ),
    ] = None
    scan_work: Annotated[
        float | None,
        Option(
            help="How much work to spend searching for interactions; 0 turns it off.",
            show_default="1e9; 0 with binned",
        ),
    ] = None

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.include_from, self.only, self.costs) if path]

    def selector(self, run: RunOptions) -> "Selector":
        """The lists are read here, once: a fold may run on a machine that does not have them."""
        from kofn.io.prices import read_names, read_prices
        from kofn.selection.selecting import Selector

        options: dict[str, Any] = {f"{part}_options": given for part, given in run.options_by_part().items()}
        options |= vars(self) | {"k": _size(self.k)}
        if listed := options.pop("include_from"):
            options["include"] = [*(self.include or ()), *read_names(listed)]
        if self.only:
            options["only"] = read_names(self.only)
        if self.costs:
            options["costs"] = read_prices(self.costs)
        return Selector(
            **options,
            solver=run.solver,
            sparsifier=run.sparsifier,
            n_jobs=run.jobs,
            random_state=run.seed,
        )


def _size(text: str) -> int | str:
    if text.strip().lower() == "auto":
        return "auto"
    try:
        return int(text)
    except ValueError:
        raise InputError(f"-k takes a whole number, or auto; got {text!r}.") from None


def _value(text: str) -> Any:
    """A number, a list or a Python literal where `text` is one; otherwise the text itself."""
    try:
        return _WORDS[text] if text in _WORDS else ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text
