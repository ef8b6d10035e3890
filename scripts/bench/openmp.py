#!/usr/bin/env python3
"""Measures what `cali record` adds to OpenMP programs, on GCC's runtime and on LLVM's.

It times empty constructs with and without recording, by turns. Given a build of LLNL's C++ LULESH
with OpenMP, it does the same with that, by the time that LULESH reports for its main loop. It needs
a release build of `cali`, and a machine with nothing else to do.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
CALI = HERE.parents[1] / "target/release/cali"
MODES: dict[str, list[str]] = {"sampled": [], "traced": ["--trace"]}
TASK_TARGET = 150
LULESH_TARGET = 0.03


def run(command: list[str], threads: int, flags: list[str] | None) -> str:
    """The command's output. With flags, under `cali record`."""
    recorder = [] if flags is None else [str(CALI), "record", *flags, "--"]
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads)}
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(
            recorder + command,
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            check=True,
        ).stdout


def least_costs(outputs: list[str]) -> dict[str, float]:
    costs: dict[str, list[float]] = {}
    for line in "".join(outputs).splitlines():
        name, nanoseconds = line.split(": ")
        costs.setdefault(name, []).append(float(nanoseconds))
    return {name: min(values) for name, values in costs.items()}


def print_constructs(threads: int, rounds: int) -> None:
    print(f"Nanoseconds on {threads} thread(s); a traced task should add under {TASK_TARGET}.\n")
    print("| Compiler | Construct | Plain | Added, sampled | Added, traced |")
    print("|---|---|---|---|---|")
    for compiler in ["gcc", "clang"]:
        with tempfile.TemporaryDirectory() as folder:
            program = f"{folder}/costs"
            source = str(HERE / "openmp_costs.c")
            subprocess.run([compiler, "-g", "-O2", "-fopenmp", source, "-o", program], check=True)
            cases = [None, *MODES.values()]
            turns = [[run([program], threads, flags) for flags in cases] for _ in range(rounds)]
        plain, *recorded = (least_costs(list(outputs)) for outputs in zip(*turns, strict=True))
        for name, cost in plain.items():
            added = " | ".join(f"{costs[name] - cost:.0f}" for costs in recorded)
            print(f"| {compiler} | {name} | {cost:.0f} | {added} |")


def lulesh_time(output: str) -> float:
    """Microseconds for each zone and cycle, which has more digits than the elapsed time."""
    found = re.search(r"Grind time \(us/z/c\)\s*=\s*([0-9.e+-]+)", output)
    if found is None:
        raise SystemExit("the program printed no grind time; is it LULESH?")
    return float(found[1])


def print_lulesh(program: Path, threads: int, rounds: int) -> None:
    print(f"\nLULESH on {threads} thread(s); sampling should add under {LULESH_TARGET:.0%}.\n")
    print("| Arguments | Recording | Added (middle half of the rounds) |")
    print("|---|---|---|")
    for arguments in ["-s 30 -i 100", "-s 45 -i 40"]:
        command = [str(program.resolve()), *arguments.split()]
        added: dict[str, list[float]] = {mode: [] for mode in MODES}
        for _ in range(rounds):
            for mode, flags in MODES.items():
                cases = [None, flags, flags, None]
                a, b, c, d = (lulesh_time(run(command, threads, case)) for case in cases)
                added[mode].append((b + c) / (a + d) - 1)
        for mode, shares in added.items():
            low, median, high = statistics.quantiles(shares, method="inclusive")
            print(f"| {arguments} | {mode} | {median:.1%} ({low:.1%} to {high:.1%}) |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lulesh", type=Path, nargs="?", help="C++ LULESH, built with OpenMP")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5, choices=range(2, 100), metavar="N")
    arguments = parser.parse_args()
    print_constructs(arguments.threads, arguments.rounds)
    if arguments.lulesh:
        print_lulesh(arguments.lulesh, arguments.threads, arguments.rounds)


if __name__ == "__main__":
    main()
