"""What a panel costs, what other budgets would buy, what can stand in, and the table to order from."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from kofn.errors import InputError
from kofn.evaluation.results import Evaluation
from kofn.evaluation.sweep import BudgetStep
from kofn.panel.panel import Panel
from kofn.panel.training import Training
from kofn.report.effects import marker_effects
from kofn.report.text import without_empty_columns
from kofn.runtime.sections import BLUE, Figure, Paragraph, Section, Table
from kofn.runtime.wording import counted, joined, listed, option
from kofn.targets.scorer import METRICS

_MOST_NAMED = 5


def cost_sections(training: Training, evaluation: Evaluation | None) -> list[Section]:
    sections = [_cost_section(training)]
    if evaluation and len(evaluation.sweep.budgets) > 1:
        sections += _budget_sections(evaluation.sweep.budgets, training.selector.budget)
    return sections + _alternatives_sections(training)


def order_table(panel: Panel) -> pd.DataFrame:
    """The panel as a laboratory orders it: a row for each feature, and then for each reference.

    An assay's `setup` stands in its first row only, so `cost` and `setup` add up to the panel's cost.
    `coefficient` is for one unit of the preprocessed value, and for the class in `direction`. With over
    two classes, each has its own column. With competing events, it is for the event's own hazard.

    Args:
        panel: One that was fitted in this process.

    Raises:
        InputError: The panel was loaded from a file.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> panel = kofn.fit_panel(X, y == 0, costs=dict.fromkeys(X, 5), budget=10)
        >>> kofn.order_table(panel)["cost"].tolist()
        [5.0, 5.0]
    """
    training = panel.training
    if training is None:
        raise InputError("A saved panel does not hold its samples. Write the order table where it is fitted.")
    prices = _prices(training)
    if not panel.features:
        raise InputError("No feature was chosen, so there is nothing to order.")
    effects = pd.DataFrame(map(asdict, marker_effects(training, panel.predictor.positive)))
    effects = effects.set_index("feature").reindex(prices.index)
    is_category = effects.index.isin(panel.stored.preprocessing.encoding.categories)
    effects.loc[is_category, "direction"] += " (" + effects["step"] + ")"
    table = pd.DataFrame(
        {
            "symbol": [training.dataset.symbol_of(name) or "" for name in prices.index],
            "assay": prices["assay"],
            "cost": prices["cost"],
            "setup": prices["setup"].mask(prices["assay"].duplicated(), 0),
            "direction": effects["direction"].fillna("reference"),
            "fold change": effects["fold_change"].astype(float),
            "difference": effects["difference"].astype(float),
        }
    )
    return table.join(_coefficients(panel)).rename_axis("feature").reset_index()


def _prices(training: Training) -> pd.DataFrame:
    search = training.search
    return search.prices.of_panel(search.X.columns.get_indexer(training.selection.names).tolist())


def _coefficients(panel: Panel) -> pd.DataFrame:
    """A category has one for each level, and an SVC has none."""
    predictor, encoding = panel.predictor, panel.stored.preprocessing.encoding
    if predictor.kind == "svc":
        return pd.DataFrame({"coefficient": np.nan}, panel.features)
    owners = np.array(encoding.owners, object)
    weights = predictor.weights[:, : len(owners)] / encoding.scale
    if not panel.classes:  # A second row is the model of the competing events.
        weights = weights[:1]
    if panel.stored.classifier.target == "classes" and len(panel.classes) == 2:
        # The class that the directions speak of: the positive one, or else the rarer.
        sizes = [panel.stored.input.classes[str(label)] for label in panel.classes]
        is_first = (
            sizes[0] <= sizes[1] if predictor.positive is None else predictor.positive == panel.classes[0]
        )
        weights = -weights if is_first else weights

    def of_feature(row: np.ndarray, name: str) -> float | str:
        own = row[owners == name].tolist()
        if name not in encoding.categories:
            return own[0]
        return "; ".join(map("{}: {:.4g}".format, encoding.categories[name], own))

    titles = ["coefficient"] if len(weights) == 1 else [f"coefficient {name}" for name in panel.classes]
    return pd.DataFrame(
        [[of_feature(row, name) for row in weights] for name in panel.features], panel.features, titles
    )


def _cost_section(training: Training) -> Section:
    selection, selector = training.selection, training.selector
    data = {
        "cost": selection.cost,
        "budget": selector.budget,
        "false_discovery_rate": selection.false_discovery_rate,
    }
    sentences = [training.search.scope.note] if training.search.scope.note else []
    if selection.cost is not None:
        sentences += _cost_sentences(training, selection.cost)
    return Section("", [Paragraph(" ".join(sentences))] if sentences else [], data, is_brief=True)


def _cost_sentences(training: Training, cost: float) -> list[str]:
    selector, names = training.selector, training.selection.names
    prices = _prices(training)
    words = f"The panel costs {_money(cost)}"
    if selector.budget is not None:
        words += f" of a budget of {_money(selector.budget)}"
    setups = prices[prices["setup"] > 0].drop_duplicates("assay")
    parts = []
    if len(setups):
        parts.append(f"{_money(setups['setup'].sum())} to set up {listed(setups['assay'].tolist())}")
    if len(prices) > len(names):
        parts.append(f"{_money(prices['cost'].iloc[len(names) :].sum())} for its references")
    sentences = [f"{words}, including {joined(parts)}." if parts else f"{words}."]
    if selector.budget is not None and len(names) == selector.k and cost < selector.budget:
        sentences.append(f"It has k = {selector.k} features, the most that it may have.")
    parts_of_scale = selector.normaliser_.state(names).parts if selector.normaliser_ else []
    if unpriced := {name for part in parts_of_scale for name in part.reference}.difference(prices.index):
        sentences.append(
            f"Scoring also needs {counted(len(unpriced), 'feature')} for each sample's depth, which this "
            f"leaves out. {option('references', 3)} uses a few priced ones in their place."
        )
    return sentences


def _budget_sections(steps: dict[float, BudgetStep], budget: Any) -> list[Section]:
    own = steps[budget]
    metrics = own.scores.compared
    rows = []
    before: list[str] = []
    for amount, step in steps.items():
        scores = [step.scores.metrics[name].written() for name in metrics]
        rows.append([_money(amount), _money(step.cost), *scores, _change(before, step.features)])
        before = step.features
    header = ["budget", "cost", *(METRICS[name] for name in metrics), "against the row above"]
    caption = (
        "Each fold chose its own panel within each budget. The cost and the features are those of the panel "
        "from all the samples."
    )
    table = Table(header, rows, ">" * (len(header) - 1) + "<", caption, list(steps).index(budget))
    picture = Figure(
        "Score against cost",
        "With 95% intervals. The ring marks this panel.",
        partial(draw_costs, steps, budget, metrics[-1]),
        (6, 4),
    )
    return [
        Section("", [Paragraph(_next_step(steps, budget, metrics[-1]))], is_brief=True),
        Section("What other budgets buy", [picture, table]),
    ]


def _next_step(steps: dict[float, BudgetStep], budget: float, metric: str) -> str:
    """The next dearer panel, and the first that is clearly better if that is another."""
    own = steps[budget]
    dearer = [amount for amount, step in steps.items() if amount > budget and step.cost > own.cost]
    if not dearer:
        return "No larger budget that was tried buys a dearer panel."
    clear = [amount for amount in dearer if steps[amount].scores.lead[metric].high < 0]
    sentences: list[str] = []
    for amount in dict.fromkeys([dearer[0], *clear[:1]]):
        step = steps[amount]
        lead = step.scores.lead[metric]
        opening = "The first clear gain is at" if sentences else "The next step up is"
        sentences.append(
            f"{opening} a budget of {_money(amount)}: for {_money(step.cost - own.cost)} more, "
            f"{METRICS[metric]} changes by {-lead.value:+z.3f} ({-lead.high:+z.3f} to {-lead.low:+z.3f}). "
            f"That panel {_change(own.features, step.features)}."
        )
    if not clear:
        sentences.append(f"No budget that was tried, up to {_money(max(steps))}, is clearly better.")
    return " ".join(sentences)


def draw_costs(steps: dict[float, BudgetStep], budget: float, metric: str, figure: Any) -> None:
    costs = [step.cost for step in steps.values()]
    scores = [step.scores.metrics[metric] for step in steps.values()]
    axes = figure.subplots()
    axes.vlines(costs, [score.low for score in scores], [score.high for score in scores], BLUE, alpha=0.4)
    axes.plot(costs, [score.value for score in scores], "o-", color=BLUE, linewidth=2, markersize=4)
    own = steps[budget]
    axes.plot(own.cost, own.scores.metrics[metric].value, "o", mfc="none", mec=BLUE, markersize=12)
    axes.set(xlabel="cost of the panel", ylabel=f"held-out {METRICS[metric]}")
    axes.grid(axis="y", alpha=0.3)


def _alternatives_sections(training: Training) -> list[Section]:
    selection = training.selection
    data = {
        "alternatives": [asdict(panel) for panel in selection.alternatives],
        "replacements": [asdict(each) for each in selection.replacements],
    }
    if not training.selector.alternatives:
        return [Section("", data=data)]
    rows = [
        [_change(selection.names, list(panel.features)), _share(panel.lost), _money(panel.cost)]
        for panel in selection.alternatives
    ]
    panels = Table(*without_empty_columns(["the next best panel", "lost", "cost"], rows, "<>>"))
    blocks: list[Table | Paragraph] = [panels if rows else Paragraph("No other panel keeps the limits.")]
    rows = [
        [
            each.feature,
            each.stand_in or "nothing",
            _share(each.lost),
            _share(each.lost_without),
            _money(each.cost),
        ]
        for each in selection.replacements
    ]
    if rows:
        header = ["if this fails", "use", "lost", "lost with nothing", "cost"]
        caption = "Lost is the share of the panel's separation of the outcomes, in the samples that chose it."
        blocks.append(Table(*without_empty_columns(header, rows, "<<>>>"), caption))
    return [Section("Alternatives", blocks, data, is_brief=True)]


def _change(before: list[str], after: list[str]) -> str:
    changes = {
        "adds": [name for name in after if name not in before],
        "drops": [name for name in before if name not in after],
    }
    return (
        "; ".join(f"{verb} {listed(names, _MOST_NAMED)}" for verb, names in changes.items() if names)
        or "the same"
    )


def _money(amount: float | None) -> str:
    if amount is None:
        return ""
    return f"{amount:.3g}" if 0 < amount < 0.1 else f"{amount:,.2f}"


def _share(lost: float | None) -> str:
    return "" if lost is None else f"{lost:z.1%}"
