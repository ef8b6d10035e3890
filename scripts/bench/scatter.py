#!/usr/bin/env python3
"""Times scatter against its original, and two threads against one.

Every ratio compares whole processes that ran by turns, so that a noisy machine slows both.
Profiling is on, as it is by default.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
LARGE = ["-nx", "512", "-ny", "512"]
# The original sums in single precision.
CHECKSUM_TOLERANCE = 1e-5


@dataclass
class Program:
    command: list[str]
    folder: Path
    threads: int

    def run(self) -> tuple[float, float]:
        """The elapsed seconds and the checksum."""
        environment = {key: value for key, value in os.environ.items() if key != "CALI_CONFIG"}
        environment["OMP_NUM_THREADS"] = environment["RAYON_NUM_THREADS"] = str(self.threads)
        command = [*self.command, "-checksum"]
        start = time.perf_counter()
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, check=False
        )
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
        return seconds, float(done.stdout.partition("|amplitudes|^2:")[2].split()[0])


def compare(label: str, base: Program, other: Program, rounds: int) -> None:
    """Prints the median times, and the median and range of the rounds' ratios."""
    base_times, other_times = [], []
    for _ in range(rounds):
        (base_time, expected), (other_time, checksum) = base.run(), other.run()
        if not math.isclose(checksum, expected, rel_tol=CHECKSUM_TOLERANCE):
            sys.exit(f"{label}: the checksums differ, {expected} and {checksum}")
        base_times.append(base_time)
        other_times.append(other_time)
    ratios = [a / b for a, b in zip(base_times, other_times, strict=True)]
    print(
        f"| {label} | {statistics.median(base_times):.4f} | {statistics.median(other_times):.4f} "
        f"| {statistics.median(ratios):.2f} | {min(ratios):.2f} to {max(ratios):.2f} |",
        flush=True,
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "original",
        type=Path,
        nargs="?",
        help="the original's openmp folder, already built; without it, only threads are compared",
    )
    parser.add_argument(
        "--python", default=sys.executable, help="runs the original; needs NumPy and SciPy"
    )
    parser.add_argument("--scatter", type=Path, default=REPOSITORY / "target/release/scatter")
    parser.add_argument("--rounds", type=int, default=5, help="runs of the original per row")
    arguments = parser.parse_args()
    if not arguments.scatter.is_file():
        parser.error(f"{arguments.scatter} is missing: run `cargo build --release -p scatter-rs`")
    if arguments.original and not (arguments.original / "scatter.py").is_file():
        parser.error(f"{arguments.original} holds no scatter.py")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    rounds = arguments.rounds
    # The original runs in its own folder, where a relative path would point elsewhere.
    python = os.path.abspath(arguments.python) if os.sep in arguments.python else arguments.python
    with tempfile.TemporaryDirectory() as scratch:

        def port(threads: int, *flags: str) -> Program:
            return Program([str(arguments.scatter.resolve()), *flags], Path(scratch), threads)

        print("| A / B | A (s) | B (s) | Ratio | Range |\n|---|---|---|---|---|")
        if arguments.original:
            for threads, label in [(1, "one thread"), (2, "two threads")]:
                original = Program([python, "scatter.py"], arguments.original, threads)
                compare(f"original / scatter, {label}", original, port(threads), rounds)
        label = "one thread / two, 512 x 512"
        compare(f"{label}, rows", port(1, *LARGE), port(2, *LARGE), 5 * rounds)
        segments = [*LARGE, "--parallel", "segments"]
        compare(f"{label}, segments", port(1, *segments), port(2, *segments), rounds)


if __name__ == "__main__":
    main()
