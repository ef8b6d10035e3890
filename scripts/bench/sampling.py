#!/usr/bin/env python3
"""Measures what sampling at the default rate costs LULESH and scatter.

Each ratio is that of a sampled run to one with recording off, which ran by turns. The times are
of whole processes, so resolving symbols and writing the profile are in them.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

RELEASE = Path(__file__).resolve().parents[2] / "target/release"
WORKLOADS = {
    "lulesh": ["-q", "-s", "30", "-i", "500"],
    "scatter": ["-nx", "768", "-ny", "768", "-nc", "1536"],
}
CONFIGS = ["off", "hatchet-sample-profile"]


def seconds(command: list[str], config: str, threads: int, folder: str) -> float:
    environment = {**os.environ, "CALI_CONFIG": config, "RAYON_NUM_THREADS": str(threads)}
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=RELEASE, help="the folder of both")
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    if arguments.rounds < 2:
        parser.error("--rounds must be at least 2")
    for name in WORKLOADS:
        if not (arguments.programs / name).is_file():
            parser.error(f"{name} is missing: run `cargo build --release -p {name}-rs`")

    print("| Program | Off (s) | Sampled over off | Middle half | Best over best |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, flags in WORKLOADS.items():
            command = [str((arguments.programs / name).resolve()), *flags]
            times: dict[str, list[float]] = {config: [] for config in CONFIGS}
            for turn in range(arguments.rounds):
                # Each goes first equally often, so that a drift favours neither.
                for config in CONFIGS[:: -1 if turn % 2 else 1]:
                    times[config].append(seconds(command, config, arguments.threads, folder))
            off, sampled = times.values()
            ratios = [b / a for a, b in zip(off, sampled, strict=True)]
            low, median, high = statistics.quantiles(ratios)
            print(
                f"| {name} | {statistics.median(off):.2f} | {median:.3f} "
                f"| {low:.3f} to {high:.3f} | {min(sampled) / min(off):.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
