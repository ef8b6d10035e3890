#!/usr/bin/env python3
"""Measures what sampling at the default rate costs LULESH and scatter.

Runs by turns cannot resolve 2% on a shared host. So a sampled run and one with recording off
share one core, where any change of speed hits both, and their processor times are compared. These
include the sampler's thread, resolving symbols and writing the profile. Each run has the core half
of the time, so half the default rate gives it the default number of samples.

With --unchanged, it does the same for a serial program under `cali record`, and adds what that costs
in memory, and what it adds to a program that does nothing.

With --accuracy, it compares sampled shares with those that a test program measures of itself. That
needs a machine with nothing else to do. It then counts, over many short runs at each of three
frequencies, how often the stated margin covers the true share.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

RELEASE = Path(__file__).resolve().parents[2] / "target/release"
# Reading the debug information takes the same time however long the run is.
WORKLOADS = [
    "lulesh -q -s 30 -i 300",
    "lulesh -q -s 45 -i 500",
    "scatter -nx 512 -ny 512 -nc 1536",
    "scatter -nx 1152 -ny 1152 -nc 1536",
]
DEFAULT_FREQUENCY = 50
FREQUENCIES = [100, 1000, 5000]


def processor_seconds(commands: list[list[str]], folder: str) -> list[float]:
    """One figure for each of the commands, which run at once."""
    environment = {**os.environ, "RAYON_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    children = [
        subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        for command in commands
    ]
    endings = [os.wait4(child.pid, 0) for child in children]
    if any(status != 0 for _, status, _ in endings):
        sys.exit(f"{' '.join(commands[-1])} failed")
    return [usage.ru_utime + usage.ru_stime for _, _, usage in endings]


def print_cost(title: str, commands: list[list[str]], rounds: int) -> None:
    """The first command runs plainly, and the second is sampled."""
    with tempfile.TemporaryDirectory() as folder:
        times = [processor_seconds(commands, folder) for _ in range(rounds)]
    ratios = [sampled / off for off, sampled in times]
    print(
        f"| `{title}` | {statistics.median(off for off, _ in times):.1f} "
        f"| {statistics.median(ratios):.3f} | {min(ratios):.3f} to {max(ratios):.3f} |",
        flush=True,
    )


def print_fixed_costs(cali: Path, command: list[str]) -> None:
    """GNU time, which is not recorded itself, tells the peak memory of the program alone."""
    recorder = [str(cali), "record", "--"]
    with tempfile.TemporaryDirectory() as folder:

        def seconds(words: list[str]) -> float:
            start = time.perf_counter()
            subprocess.run(words, cwd=folder, capture_output=True, check=True)
            return time.perf_counter() - start

        def megabytes(words: list[str]) -> float:
            seconds([*words, "/usr/bin/time", "-f", "%M", "-o", "peak", *command])
            return float(Path(folder, "peak").read_text()) * 1024 / 1e6

        idle = [seconds([*recorder, "true"]) - seconds(["true"]) for _ in range(21)]
        print(f"\nAdded to `true`: {statistics.median(idle) * 1e3:.1f} ms (target 30)")
        print(f"Added to the peak memory: {megabytes(recorder) - megabytes([]):.1f} MB (target 30)")


def run(program: Path, arguments: str, folder: str, **variables: str) -> Any:
    command = [str(program), *arguments.split()]
    environment = {**os.environ, **variables}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed: {done.stderr.decode()}")
    return json.loads(done.stdout)


def record(programs: Path, case: str, frequency: int, folder: str) -> tuple[Any, Any]:
    """What a case of the program `sampled` prints, and the activity of its profile `run.json`."""
    config = f"hatchet-sample-profile(output=run.json),sample.frequency={frequency}"
    truth = run(programs / "sampled", case, folder, CALI_CONFIG=config, RAYON_NUM_THREADS="2")
    return truth, run(programs / "cali", "activity run.json --format json", folder)


def sampled_shares(programs: Path, case: str, frequency: int) -> tuple[Any, Any, Any]:
    """What a case prints, and its shares by activity and by line."""
    with tempfile.TemporaryDirectory() as folder:
        truth, activity = record(programs, case, frequency, folder)
        lines = run(programs / "cali", "lines run.json -n 0 --format json", folder)
        return truth, activity["shares"], lines


def print_coverage(programs: Path, runs: int, seconds: float) -> None:
    """The serial share of steps of 0.3 ms and of 7 ms, by turns. The target is 90% covered."""
    print("\n| Frequency | Covered | Missed, crowding named | Mean points off | Mean margin |")
    print("|---|---|---|---|---|")
    for frequency in FREQUENCIES:
        offs, margins, covered, named = [], [], 0, 0
        for number in range(runs):
            case = ["alternating", "napping"][number % 2]
            with tempfile.TemporaryDirectory() as folder:
                truth, activity = record(programs, f"{case} {seconds}", frequency, folder)
            offs.append(100 * (activity["shares"]["serial"] - truth))
            margins.append(100 * activity["margins"]["serial"])
            if abs(offs[-1]) <= margins[-1]:
                covered += 1
            elif activity["shared_cores"]:
                named += 1
        print(
            f"| {frequency} | {covered} of {runs} | {named} | {statistics.mean(offs):+.1f} "
            f"| {statistics.mean(margins):.1f} |",
            flush=True,
        )


def print_accuracy(programs: Path) -> None:
    truth, shares, lines = sampled_shares(programs, "phases 3", 250)
    kinds = ["io", "serial", "parallel", "idle"]
    total = sum(truth[kind] for kind in kinds)
    rows = [(f"Phase: {kind}", truth[kind] / total, shares[kind]) for kind in kinds]
    hot = sum(row["share"] for row in lines if row["line"] == truth["line"])
    rows.append(("Hot line", truth["hot"] / total, hot))
    for title, case in [("Serial steps of 0.3 ms", "alternating"), ("Of 7 ms", "napping")]:
        truth, shares, _ = sampled_shares(programs, case, 1000)
        rows.append((title, truth, shares["serial"]))
    truth, shares, _ = sampled_shares(programs, "resting", 250)
    rows.append(("Sleep after a parallel loop", truth, shares["idle"]))
    print("| Share | True | Sampled | Points off |\n|---|---|---|---|")
    for title, true, found in rows:
        print(f"| {title} | {true:.1%} | {found:.1%} | {100 * (found - true):+.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, help="the folder of the binaries")
    parser.add_argument("--accuracy", action="store_true", help="measure that, and not the cost")
    parser.add_argument("--unchanged", metavar="COMMAND", help="with an absolute path")
    parser.add_argument("--frequency", type=int, default=DEFAULT_FREQUENCY, help="for the cost")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--runs", type=int, default=100, help="for each frequency, with --accuracy")
    parser.add_argument("--seconds", type=float, default=0.15, help="the length of each of those")
    arguments = parser.parse_args()
    if arguments.accuracy:
        programs = (arguments.programs or RELEASE.with_name("debug")).resolve()
        if not all((programs / name).is_file() for name in ["cali", "sampled"]):
            parser.error("cali or sampled is missing: run `cargo build --workspace --bins`")
        print_accuracy(programs)
        if arguments.runs > 0:
            print_coverage(programs, arguments.runs, arguments.seconds)
        return
    arguments.programs = arguments.programs or RELEASE
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    names = ["cali"] if arguments.unchanged else ["lulesh", "scatter"]
    programs = {name: (arguments.programs / name).resolve() for name in names}
    if not all(program.is_file() for program in programs.values()):
        parser.error(f"it needs {' and '.join(names)}: run `cargo build --release`")
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    rate = arguments.frequency // 2

    print("| Run | Off (s) | Sampled over off | Range |\n|---|---|---|---|")
    if arguments.unchanged:
        command = arguments.unchanged.split()
        recorded = [str(programs["cali"]), "record", f"--frequency={rate}", "--", *command]
        print_cost(arguments.unchanged, [command, recorded], arguments.rounds)
        print_fixed_costs(programs["cali"], command)
        return
    configs = ["off", f"hatchet-sample-profile,sample.frequency={rate}"]
    for workload in WORKLOADS:
        name, *flags = workload.split()
        commands = [["env", f"CALI_CONFIG={it}", str(programs[name]), *flags] for it in configs]
        print_cost(workload, commands, arguments.rounds)


if __name__ == "__main__":
    main()
