#!/usr/bin/env python3
"""Compares the ping-pong of cali-mpibench with NetPIPE's, on two ranks.

The tools run by turns, each first in every other round, and a ratio compares the two runs of one
round, so that a noisy machine slows both. Both bounce one page-aligned buffer and report half the
round trip.
"""

import argparse
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
SIZES = [1, 64, 1 << 10, 1 << 14, 1 << 18, 1 << 22]
TOLERANCE = 0.15
# NetPIPE reports the best of three trials, and is given trials of about this length.
TRIAL_SECONDS = 0.01
TIMEOUT_SECONDS = 300

Times = dict[int, float]


def run(command: list[str]) -> str:
    done = subprocess.run(
        command, capture_output=True, text=True, check=False, timeout=TIMEOUT_SECONDS
    )
    if done.returncode != 0:
        sys.exit(f"{shlex.join(command)} failed:\n{done.stderr}")
    return done.stdout


def ours(command: list[str]) -> Times:
    flags = ["--operations", "ping-pong", "--sweeps", "2", "--format", "json"]
    points = json.loads(run([*command, *flags]))["series"][0]["points"]
    return {point["bytes"]: point["median"] for point in points}


def netpipe(command: list[str], expected: Times) -> Times:
    """One job for each size, since a job has one repeat count."""
    times = {}
    with tempfile.NamedTemporaryFile("r") as output:
        for size in SIZES:
            repeats = max(round(TRIAL_SECONDS / (2 * expected[size])), 3)
            bounds = ["-l", str(size), "-u", str(size), "-p", "0"]
            run([*command, *bounds, "-n", str(repeats), "-o", output.name])
            measured, rate, _ = Path(output.name).read_text().split()[:3]
            # Its time column has too few digits, and its megabit is 2^20 bits.
            times[int(measured)] = 8 * size / (float(rate) * 2**20)
    return times


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("netpipe", type=Path, help="NetPIPE for the same MPI, such as NPopenmpi")
    parser.add_argument(
        "--mpibench", type=Path, default=REPOSITORY / "target/release/cali-mpibench"
    )
    parser.add_argument("--launcher", default="mpirun -np 2", help="starts two ranks")
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    if not arguments.netpipe.is_file():
        parser.error(f"{arguments.netpipe} is missing")
    if not arguments.mpibench.is_file():
        parser.error(
            f"{arguments.mpibench} is missing: run "
            "`cargo build --release -p caliper-cli --features mpi`"
        )
    if arguments.rounds < 2:
        parser.error("--rounds must be at least 2")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    launcher = shlex.split(arguments.launcher)
    mpibench = [*launcher, str(arguments.mpibench.resolve())]
    peer = [*launcher, str(arguments.netpipe.resolve())]
    expected = ours(mpibench)
    rounds: list[tuple[Times, Times]] = []
    for number in range(arguments.rounds):
        if number % 2 == 0:
            theirs = netpipe(peer, expected)
            rounds.append((ours(mpibench), theirs))
        else:
            rounds.append((ours(mpibench), netpipe(peer, expected)))

    print("| Bytes | cali-mpibench (µs) | NetPIPE (µs) | Ratio | Middle half |")
    print("|---|---|---|---|---|")
    missed = []
    for size in SIZES:
        own, other = (1e6 * statistics.median(each[at][size] for each in rounds) for at in (0, 1))
        low, ratio, high = statistics.quantiles(a[size] / b[size] for a, b in rounds)
        print(f"| {size} | {own:.3f} | {other:.3f} | {ratio:.2f} | {low:.2f} to {high:.2f} |")
        if abs(ratio - 1) > TOLERANCE:
            missed.append(size)
    if missed:
        sys.exit(f"more than {TOLERANCE:.0%} apart at {missed} bytes")


if __name__ == "__main__":
    main()
