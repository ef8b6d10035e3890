#!/usr/bin/env python3
"""Runs every row of lulesh-rs/reference.csv, which holds the results of the C++ code."""

import argparse
import csv
import math
import os
import re
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe"]
ENERGY_TOLERANCE = 1e-9


def check(lulesh: Path, row: dict[str, str]) -> bool:
    """Runs one row and prints its verdict."""
    command = [*MPIRUN, "-np", row["ranks"], str(lulesh), "-p", *row["args"].split()]
    environment = {**os.environ, "CALI_CONFIG": "off"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    last_cycle = re.findall(r"cycle = (\S+), time = (\S+), dt=(\S+)", done.stdout)[-1]
    energy = float(re.findall(r"Unrounded energy += +(\S+)", done.stdout)[0])
    expected = float(row["origin_energy"])
    same_clock = last_cycle == (row["cycles"], row["final_time"], row["last_dt"])
    matches = same_clock and math.isclose(energy, expected, rel_tol=ENERGY_TOLERANCE)
    print(
        f"{row['ranks']:>5}  {row['args']:<22} {last_cycle[0]:>6}  {energy:.6e}"
        f"  {abs(energy / expected - 1):8.1e}  {'ok' if matches else f'FAILED: expected {row}'}",
        flush=True,
    )
    return matches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lulesh", type=Path, default=REPOSITORY / "target/release/lulesh")
    lulesh = parser.parse_args().lulesh.resolve()
    if not lulesh.is_file():
        sys.exit(f"{lulesh} is missing: run `cargo build --release -p lulesh-rs`")
    print(f"ranks  {'arguments':<22} cycles  {'energy':<12}  {'error':>8}")
    with (REPOSITORY / "lulesh-rs/reference.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    # The default problem must come out the same when it is split over eight ranks.
    rows += [{**row, "ranks": "8", "args": "-s 15"} for row in rows if row["args"] == "-s 30"]
    failures = sum(not check(lulesh, row) for row in rows)
    if failures:
        sys.exit(f"{failures} rows differ from the reference")


if __name__ == "__main__":
    main()
