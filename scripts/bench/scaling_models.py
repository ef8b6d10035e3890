#!/usr/bin/env python3
"""Compares the formulas of `cali scaling --predict` with Extra-P's, on made-up costs with noise.

Each case is a region whose true formula is known. Both tools get the same numbers, each in a format
that it reads, and both run with their defaults. The true formulas of the comparison lie in both
tools' search spaces. Further studies leave those spaces, to see how the intervals hold.
"""

import argparse
import itertools
import json
import math
import random
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
# The standard deviation of a run, as a share of its true cost.
NOISE = 0.05
NAMES = ["p", "n"]
VALUES = [[4, 8, 16, 32, 64], [10, 20, 30, 40, 50]]
TARGET = (256, 100)
TIMEOUT_SECONDS = 1800

Place = tuple[int, ...]
# The power of a parameter, and that of its logarithm.
Shape = tuple[float, int]
Term = tuple[Shape, Shape]
Formula = dict[Term, float]
Cost = Callable[[Place], float]

FLAT: Shape = (0.0, 0)
CONSTANT: Term = (FLAT, FLAT)


def shape(power: str, logs: int) -> Shape:
    return round(float(Fraction(power)), 4), logs


# By the highest power of the logarithm beside them, in Extra-P 4.2.
POWERS = ["4/5 5/3 7/4 9/4 7/3 8/3 11/4", "5/4 4/3 3", "0 1/4 1/3 1/2 2/3 3/4 1 3/2 2 5/2"]
ALL_SHAPES = [
    shape(power, logs)
    for most, powers in enumerate(POWERS)
    for power in powers.split()
    for logs in range(most + 1)
    if (power, logs) != ("0", 0)
]
COMMON_SHAPES = [shape("0", 1), shape("1", 1), *(shape(it, 0) for it in ["1/2", "1", "2", "3"])]


def value(formula: Formula, place: Place) -> float:
    def of_term(term: Term) -> float:
        factors = zip(term, place, strict=False)
        return math.prod(math.pow(x, power) * math.log2(x) ** logs for (power, logs), x in factors)

    return sum(coefficient * of_term(term) for term, coefficient in formula.items())


def leading(formula: Formula) -> set[Term]:
    """The terms that no other outgrows: both of a sum f(p) + g(n), and only the product of f + f g."""
    terms = set(formula) - {CONSTANT}
    return {a for a in terms if not any(b != a and b[0] >= a[0] and b[1] >= a[1] for b in terms)}


def parsed(text: str) -> Formula:
    """Reads a formula as either tool prints it."""
    formula: Formula = {}
    for part in text.replace(" - ", " + -").split(" + "):
        coefficient, *factors = re.split(r" (?=[*/] )", part.strip())
        powers, logs = [0.0, 0.0], [0, 0]
        for factor in factors:
            match = re.fullmatch(r"([*/]) (log2\()?([pn])\)?(?:\^\(?([-\d./]+)\)?)?", factor)
            if not match:
                sys.exit(f"cannot read {factor!r} in {text!r}")
            at, exponent = NAMES.index(match[3]), Fraction(match[4] or 1)
            if match[2]:
                logs[at] = int(exponent)
            else:
                powers[at] = round(float(-exponent if match[1] == "/" else exponent), 4)
        formula[(powers[0], logs[0]), (powers[1], logs[1])] = float(coefficient)
    return formula


@dataclass
class Case:
    cost: Cost
    # None if the cost is no formula of the search spaces.
    leading: set[Term] | None = None


def coefficient(rng: random.Random) -> float:
    return math.pow(100, rng.random())


def normal_form(rng: random.Random, shapes: list[Shape], parameters: int) -> Case:
    """A constant and a term; with two parameters, one of the four combinations that Extra-P tries."""
    first, second = rng.choice(shapes), rng.choice(shapes)
    f, g, both = (first, FLAT), (FLAT, second), (first, second)
    terms = [f] if parameters == 1 else rng.choice([[both], [f, g], [f, both], [g, both]])
    formula = {term: coefficient(rng) for term in [CONSTANT, *terms]}
    return Case(lambda place: value(formula, place), leading(formula))


def strong_scaling(rng: random.Random) -> Case:
    serial, parallel, exchange = coefficient(rng), 100 * coefficient(rng), coefficient(rng) / 3
    return Case(lambda at: serial + parallel / at[0] + exchange * math.log2(at[0]))


def any_power(rng: random.Random) -> Case:
    constant, factor, power = coefficient(rng), coefficient(rng), rng.uniform(0, 3)
    return Case(lambda at: constant + factor * math.pow(at[0], power))


def cache_step(rng: random.Random) -> Case:
    """Half as slow again, from somewhere among the runs on."""
    smooth, full = normal_form(rng, ALL_SHAPES, 1).cost, 8 * math.pow(8, rng.random())
    return Case(lambda at: smooth(at) * (1 + 0.5 / (1 + (full / at[0]) ** 3)))


@dataclass
class Study:
    title: str
    parameters: int
    draw: Callable[[random.Random], Case]


STUDIES = [
    Study("One parameter, 42 shapes", 1, lambda rng: normal_form(rng, ALL_SHAPES, 1)),
    Study("One parameter, 6 common shapes", 1, lambda rng: normal_form(rng, COMMON_SHAPES, 1)),
    Study("Two parameters, 42 shapes", 2, lambda rng: normal_form(rng, ALL_SHAPES, 2)),
    Study("Two parameters, 6 common shapes", 2, lambda rng: normal_form(rng, COMMON_SHAPES, 2)),
    Study("a + b / p + c log p", 1, strong_scaling),
    Study("Any power from 0 to 3", 1, any_power),
    Study("A step of 50% among the runs", 1, cache_step),
]

# The place of each run, and the cost of each case in it.
Runs = list[tuple[Place, list[float]]]


def run(command: list[str | Path]) -> str:
    done = subprocess.run(
        command, capture_output=True, text=True, check=False, timeout=TIMEOUT_SECONDS
    )
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout


def ours(cali: Path, runs: Runs, folder: Path) -> list[tuple[Formula, float, float]]:
    """Each case's formula, and the ends of its interval."""
    files = [folder / f"{number}.json" for number in range(len(runs))]
    for file, (place, costs) in zip(files, runs, strict=True):
        profile = {
            "data": [[cost, case] for case, cost in enumerate(costs)],
            "columns": ["time", "path"],
            "column_metadata": [{"is_value": True}, {"is_value": False}],
            "nodes": [{"label": f"r{case}", "column": "path"} for case in range(len(costs))],
        }
        file.write_text(json.dumps(profile | dict(zip(NAMES, place, strict=False))))
    target = ",".join(f"{NAMES[at]}={TARGET[at]}" for at in range(len(runs[0][0])))
    flags = ["--predict", target, "--metric", "time", "--threshold", "0%", "--format", "json"]
    rows = {row["path"]: row for row in json.loads(run([cali, "scaling", *files, *flags]))}
    in_order = (rows[f"r{case}"] for case in range(len(runs[0][1])))
    return [(parsed(row["formula"]), row["low"], row["high"]) for row in in_order]


def theirs(extrap: Path, runs: Runs, folder: Path) -> list[Formula]:
    file = folder / "runs.jsonl"
    with file.open("w") as out:
        for place, costs in runs:
            params = dict(zip(NAMES, place, strict=False))
            for case, cost in enumerate(costs):
                line = {"params": params, "callpath": f"r{case}", "metric": "time", "value": cost}
                print(json.dumps(line), file=out)
    printed = run([extrap, "--json", file, "--disable-progress", "--print", "{callpath};{model}"])
    models = dict(line.strip().split(";") for line in printed.splitlines() if ";" in line)
    return [parsed(models[f"r{case}"]) for case in range(len(runs[0][1]))]


def measure(study: Study, repeats: int, arguments: argparse.Namespace) -> bool:
    """Prints a row, and tells whether we find the leading term at least as often."""
    rng = random.Random(f"{arguments.seed} {study.title} {repeats}")
    cases = [study.draw(rng) for _ in range(arguments.cases // study.parameters**2)]

    def noisy(place: Place) -> list[float]:
        return [case.cost(place) * rng.gauss(1, NOISE) for case in cases]

    places = itertools.product(*VALUES[: study.parameters])
    runs = [(place, noisy(place)) for place in places for _ in range(repeats)]
    target = TARGET[: study.parameters]
    is_compared = cases[0].leading is not None
    with tempfile.TemporaryDirectory() as folder:
        fits = ours(arguments.cali, runs, Path(folder))
        tools = [[formula for formula, _, _ in fits]]
        if is_compared:
            tools.append(theirs(arguments.extrap, runs, Path(folder)))

    def found(formulas: list[Formula]) -> float:
        pairs = zip(formulas, cases, strict=True)
        return statistics.mean(leading(formula) == case.leading for formula, case in pairs)

    def error(formulas: list[Formula]) -> float:
        pairs = zip(formulas, cases, strict=True)
        return statistics.median(
            abs(value(it, target) / case.cost(target) - 1) for it, case in pairs
        )

    held = [low <= new <= high for (_, low, high), new in zip(fits, noisy(target), strict=True)]
    width = statistics.median(high / low if low else math.inf for _, low, high in fits)
    cells = [
        study.title,
        str(repeats),
        str(len(cases)),
        " / ".join(f"{found(tool):.0%}" for tool in tools if is_compared),
        " / ".join(f"{error(tool):.1%}" for tool in tools),
        f"{statistics.mean(held):.0%}",
        f"{width:.1f}",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return found(tools[0]) >= found(tools[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extrap", type=Path, help="the program `extrap`, from PyPI")
    parser.add_argument("--cali", type=Path, default=REPOSITORY / "target/release/cali")
    parser.add_argument("--cases", type=int, default=200, help="a quarter with two parameters")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print(f"Pairs of figures are ours / those of {run([arguments.extrap, '--version']).strip()}.\n")
    print("| True cost | Repeats | Cases | Leading term found | Median error | Held | High / low |")
    print("|---|---|---|---|---|---|---|")
    met = [measure(study, repeats, arguments) for study in STUDIES for repeats in [1, 5]]
    if not all(met):
        sys.exit("Extra-P found the leading term more often in some row")


if __name__ == "__main__":
    main()
