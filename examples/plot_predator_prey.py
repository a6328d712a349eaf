"""Plots a sweep of predator_prey.py over `sight` and `regrowth`. It needs matplotlib.

python examples/plot_predator_prey.py results.csv results.png
"""

import argparse
import csv
from collections import defaultdict
from statistics import mean

from matplotlib.figure import Figure

PANELS = {
    "mean_wolves": "Wolves, mean over a run",
    "survived": "Runs that end with wolves alive, %",
}


def read(path: str) -> dict[int, dict[float, list[dict[str, float]]]]:
    """Return the figures of each run that ended well, by regrowth and then by sight."""
    runs = defaultdict(lambda: defaultdict(list))
    with open(path, newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if not row["error"]:
                figures = {
                    "mean_wolves": float(row["mean_wolves"]),
                    "survived": 100.0 * (int(row["wolves_left"]) > 0),
                }
                runs[int(row["regrowth"])][float(row["sight"])].append(figures)
    return runs


def plot(runs: dict[int, dict[float, list[dict[str, float]]]]) -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = dict(zip(PANELS, figure.subplots(1, 2), strict=True))
    for colour, (regrowth, by_sight) in enumerate(sorted(runs.items())):
        sights = sorted(by_sight)
        for name, axes in panels.items():
            means = [mean(run[name] for run in by_sight[sight]) for sight in sights]
            axes.plot(sights, means, "o-", color=f"C{colour}", label=f"{regrowth} steps")
        seeds = [(sight, run["mean_wolves"]) for sight in sights for run in by_sight[sight]]
        panels["mean_wolves"].scatter(*zip(*seeds, strict=True), 10, f"C{colour}", alpha=0.35)
    for name, axes in panels.items():
        axes.set_title(PANELS[name], loc="left")
        axes.set_xlabel("How far a wolf sees")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
    panels["mean_wolves"].set_ylim(bottom=0)
    panels["mean_wolves"].legend(title="Grass grows back in", frameon=False)
    panels["survived"].set_ylim(-4, 104)
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", help="the CSV file that covey sweep wrote")
    parser.add_argument("picture", help="the file to draw in")
    options = parser.parse_args()
    plot(read(options.results)).savefig(options.picture, dpi=100)
