"""Drawing staleness against budget."""

from collections.abc import Sequence
from io import BytesIO

from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter

from freshcrawl.freshness.simulation.comparison import TrialResult


def draw(results: Sequence[TrialResult], image_format: str) -> bytes:
    """Return an image with a line for each policy."""
    curves: dict[str, list[tuple[float, float]]] = {}
    baseline: dict[float, float] = {}
    for result in sorted(results, key=lambda result: result.trial.budget):
        policy, budget = result.trial
        curves.setdefault(policy, []).append((budget, result.score.staleness))
        baseline.setdefault(budget, result.score.round_robin)
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    for number, (name, curve) in enumerate(curves.items()):
        colour = colormaps["tab20"]((2 * number + number // 10) % 20)
        width = 3 if name == "default" else 1.5
        axes.plot(*zip(*curve, strict=True), "o-", label=name, color=colour, linewidth=width)
    budgets = list(baseline)
    axes.plot(budgets, list(baseline.values()), "k--", label="round-robin")
    axes.set_xscale("log")
    axes.set_xticks(budgets, [f"{b:,.0f}" if b >= 100 else f"{b:.3g}" for b in budgets])
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1.0))
    axes.set_ylim(bottom=0)
    axes.set(xlabel="budget (revisits a day)", ylabel="weighted staleness (lower is better)")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper")
    image = BytesIO()
    figure.savefig(image, format=image_format, dpi=120)
    return image.getvalue()
