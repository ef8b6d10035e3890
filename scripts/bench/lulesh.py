#!/usr/bin/env python3
"""Compares lulesh with ready builds of the C++ code (-O3 -march=native), and with itself unprofiled.

The two programs of a row run by turns, so that a noisy machine slows both. Times are those that
the programs print for their cycle loops. Ours records its default profile unless the row says not.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe"]


@dataclass(frozen=True)
class Outcome:
    seconds: float
    mebibytes: float
    energy: str


@dataclass(frozen=True)
class Program:
    path: Path
    threads: int = 1
    ranks: int = 1
    config: str = ""
    flags: str = ""

    def run(self, arguments: str) -> Outcome:
        launcher = [*MPIRUN, "-np", str(self.ranks)] if self.ranks > 1 else []
        command = [*launcher, str(self.path.resolve()), *f"{arguments} {self.flags}".split()]
        environment = {**os.environ, "CALI_CONFIG": self.config}
        environment["OMP_NUM_THREADS"] = environment["RAYON_NUM_THREADS"] = str(self.threads)
        with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
            process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            log.seek(0)
            output = log.read()
        if process.returncode != 0:
            sys.exit(f"{' '.join(command)} failed:\n{output}")
        return Outcome(
            seconds=float(re.findall(r"\( *(\S+) overall\)", output)[0]),
            mebibytes=usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024),
            energy=re.findall(r"Final Origin Energy = +(\S+)", output)[0],
        )


def seconds(outcome: Outcome) -> float:
    return outcome.seconds


def mebibytes(outcome: Outcome) -> float:
    return outcome.mebibytes


@dataclass(frozen=True)
class Row:
    label: str
    arguments: str
    base: Program
    ours: Program
    target: str
    measure: Callable[[Outcome], float] = seconds
    # A difference of 1% shows only over many short runs.
    rounds_factor: int = 1

    def run(self, rounds: int) -> None:
        """Prints the medians, and the median and quartiles of the rounds' ratios."""
        bases, ours = [], []
        for number in range(rounds * self.rounds_factor):
            order = 1 if number % 2 else -1
            outcomes = [program.run(self.arguments) for program in [self.base, self.ours][::order]]
            base, our = outcomes[::order]
            if base.energy != our.energy:
                sys.exit(f"{self.label}: the energies differ, {base.energy} and {our.energy}")
            bases.append(self.measure(base))
            ours.append(self.measure(our))
        ratios = [base / our for base, our in zip(bases, ours, strict=True)]
        low, median, high = statistics.quantiles(ratios, method="inclusive")
        print(
            f"| {self.label} | `{self.arguments}` | {statistics.median(bases):.3f} "
            f"| {statistics.median(ours):.3f} | {median:.3f} | {low:.3f} to {high:.3f} "
            f"| {self.target} |",
            flush=True,
        )


def rows(options: argparse.Namespace) -> list[Row]:
    ours = Program(options.lulesh)
    table = []
    for arguments in ["-s 30 -i 100", "-s 37 -i 50", "-s 45 -i 30"]:
        if options.serial:
            table.append(Row("One core, s", arguments, Program(options.serial), ours, "4.5"))
        if options.serial_avx2:
            narrow = Program(options.serial_avx2), replace(ours, flags="--no-avx512")
            table.append(Row("One core with AVX2, s", arguments, *narrow, "4.5"))
        if options.openmp:
            base = Program(options.openmp, threads=2)
            table.append(Row("Two threads, s", arguments, base, replace(ours, threads=2), "2"))
    if options.mpi:
        base = Program(options.mpi)
        eight = replace(base, ranks=8), replace(ours, ranks=8)
        table.append(Row("8 ranks, s", "-s 30 -i 20", *eight, "3.5"))
        for arguments in ["-s 30 -i 5", "-s 45 -i 5"]:
            table.append(Row("Peak memory, MiB", arguments, base, ours, "1", mebibytes))
    off = replace(ours, config="off")
    table.append(Row("Recording off, s", "-s 30 -i 30", off, ours, "0.99", rounds_factor=8))
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lulesh", type=Path, default=REPOSITORY / "target/release/lulesh")
    parser.add_argument("--serial", type=Path, help="the C++ code without OpenMP or MPI")
    parser.add_argument("--serial-avx2", type=Path, help="the same, built without AVX-512")
    parser.add_argument("--openmp", type=Path, help="the C++ code with OpenMP")
    parser.add_argument("--mpi", type=Path, help="the C++ code with MPI; also the base for memory")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each program in a row")
    parser.add_argument("--only", default="", help="run just the rows whose label has this text")
    options = parser.parse_args()
    if options.rounds < 2:
        parser.error("--rounds must be at least 2")
    for path in [options.lulesh, options.serial, options.serial_avx2, options.openmp, options.mpi]:
        if path and not path.is_file():
            parser.error(f"{path} is missing: build it in release mode first")
    print("| Comparison | Arguments | Base | Ours | Base / ours | Quartiles | Target, at least |")
    print("|---|---|---|---|---|---|---|")
    for row in rows(options):
        if options.only.lower() in row.label.lower():
            row.run(options.rounds)


if __name__ == "__main__":
    main()
