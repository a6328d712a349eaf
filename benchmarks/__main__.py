"""Runs the benchmarks and prints a Markdown table.

A group is a module in `benchmarks/groups/`. Each of its functions named `bench_*` takes the scale
and yields `Result` rows, having checked that both sides computed the same thing.
"""

import argparse
import importlib
import pkgutil

from benchmarks import groups
from benchmarks.measure import Result, Skip, in_fresh_process


def seconds(value: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if value >= size:
            return f"{digits(value / size)} {unit}"
    return f"{digits(value * 1e9)} ns"


def digits(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def cells(result: Result) -> list[str]:
    suffix = {"time": "x the time", "faster": "x faster", "size": f" {result.unit}"}[result.goal]
    times = ["", ""] if result.goal == "size" else [seconds(result.ours), seconds(result.theirs)]
    target = ""
    if result.target is not None:
        bound = "≥" if result.goal == "faster" else "≤"
        target = f"{bound} {result.target:g}" + ("" if result.met else " **missed**")
    return [result.work, result.against, *times, digits(result.figure) + suffix, target]


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(groups.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(names))
    parser.add_argument("--only", default="", help="run the functions whose name holds this text")
    parser.add_argument("--scale", type=int, default=1, help="multiply every size by this")
    options = parser.parse_args()
    if unknown := sorted(set(options.groups) - set(names)):
        parser.error(f"no group {unknown[0]!r}; there are {', '.join(names)}")

    print("| Work | Against | Covey | Peer | Result | Target |\n|---|---|---|---|---|---|")
    for name in options.groups or names:
        print(f"| **{name.capitalize()}** | | | | | |", flush=True)
        module = importlib.import_module(f"{groups.__name__}.{name}")
        for label, bench in vars(module).items():
            if label.startswith("bench_") and options.only in label:
                try:
                    for result in in_fresh_process(bench, options.scale):
                        print("| " + " | ".join(cells(result)) + " |", flush=True)
                except Skip as reason:
                    print(f"| {label} | skipped: {reason} | | | | |", flush=True)


if __name__ == "__main__":
    main()
