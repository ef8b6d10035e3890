#!/usr/bin/env python3
"""Times `cali top` beside Hatchet on one large profile, and at ten times the size.

Usage: scripts/bench/cali.py [--cali PATH] [--python PATH]

Both tools start cold, read the same file and must name the same ten regions. Times are
CPU seconds (user and system) of the whole process. Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RANKS = 1024
PATHS = 500
GROWTH = 10
REPEATS = 5
TARGET_SPEEDUP = 50
# Linear growth, with room for caches and noise.
TARGET_GROWTH = 1.3 * GROWTH
# Of the large file's size.
TARGET_MEMORY = 0.38

# The columns of every recorded profile.
COLUMNS = [
    "time",
    "time (inc)",
    "wall (inc)",
    "wait",
    "count",
    "visit min (inc)",
    "visit max (inc)",
    "threads (inc)",
    "busy min (inc)",
    "busy mean (inc)",
    "busy max (inc)",
]

HATCHET_TOP = """
import json, sys, hatchet
frame = hatchet.GraphFrame.from_caliper(sys.argv[1])
frame.drop_index_levels()
top = frame.dataframe.sort_values("time", ascending=False).head(10)
print(json.dumps([{"name": name} for name in top["name"]]))
"""


@dataclass
class Measurement:
    seconds: float
    megabytes: float
    names: list[str]


def row_templates(parents: list[int], generator: random.Random) -> list[str]:
    """One rank's rows, with RANK in place of its number."""
    times = [(1 + path) * generator.uniform(0.9e-3, 1.1e-3) for path in range(PATHS)]
    sums = times.copy()
    for path in range(PATHS - 1, 0, -1):
        sums[parents[path]] += sums[path]
    rows = []
    for path, (time, total) in enumerate(zip(times, sums)):
        inclusive, visit = f"{total:.9f}", f"{total / 100:.9f}"
        values = [f"{time:.9f}", inclusive, inclusive, "0.0", "100", visit, visit, "1"]
        rows.append(f"[{path},RANK,{','.join(values + [inclusive] * 3)},{path}]")
    return rows


def write_profile(file: Path, ranks: int) -> None:
    """A json-split file in the recorder's layout, with a random tree."""
    generator = random.Random(1)
    parents = [0] + [generator.randrange(path) for path in range(1, PATHS)]
    nodes = [
        {"label": f"region_{path}", "column": "path"} | ({"parent": parents[path]} if path else {})
        for path in range(PATHS)
    ]
    is_value = [False] + [True] * (1 + len(COLUMNS)) + [False]
    tail = {
        "columns": ["Node order", "mpi.rank", *COLUMNS, "path"],
        "column_metadata": [{"is_value": flag} for flag in is_value],
        "nodes": nodes,
        "mpi.world.size": ranks,
    }
    blocks = [",\n".join(row_templates(parents, generator)) for _ in range(61)]
    with file.open("w") as out:
        out.write('{"caliper-rs.format": 1, "data": [\n')
        for rank in range(ranks):
            out.write(generator.choice(blocks).replace("RANK", str(rank)))
            out.write(",\n" if rank + 1 < ranks else "\n],\n")
        out.write(json.dumps(tail)[1:])


def measure(command: list[str | Path]) -> Measurement:
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            sys.exit(f"{command[0]} failed with code {process.returncode}")
        output.seek(0)
        names = [row["name"] for row in json.load(output)]
    return Measurement(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3, names)


def median(runs: list[Measurement]) -> Measurement:
    return Measurement(
        statistics.median(run.seconds for run in runs),
        statistics.median(run.megabytes for run in runs),
        runs[0].names,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cali", type=Path, default=ROOT / "target/release/cali")
    parser.add_argument(
        "--python",
        type=Path,
        default=ROOT / ".tools/hatchet/bin/python",
        help="an interpreter that has Hatchet",
    )
    arguments = parser.parse_args()
    if not arguments.cali.exists():
        sys.exit(f"{arguments.cali} is missing: cargo build --release -p caliper-cli")

    def top(file: Path) -> Measurement:
        return measure([arguments.cali, "top", file, "-n", "10", "--format", "json"])

    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "base.json"), Path(folder, "large.json")]
        write_profile(files[0], RANKS)
        write_profile(files[1], RANKS * GROWTH)
        sizes = [file.stat().st_size / 1e6 for file in files]
        rounds = [[top(file) for file in files] for _ in range(REPEATS)]
        base, large = (median(list(runs)) for runs in zip(*rounds))
        hatchet = measure([arguments.python, "-c", HATCHET_TOP, files[0]])
    if hatchet.names != base.names:
        sys.exit(f"the answers differ:\n{hatchet.names}\n{base.names}")

    print(f"{'':8}{'ranks':>7}{'paths':>7}{'file MB':>9}{'CPU s':>9}{'peak MB':>9}")
    for tool, ranks, size, result in [
        ("Hatchet", RANKS, sizes[0], hatchet),
        ("cali", RANKS, sizes[0], base),
        ("cali", RANKS * GROWTH, sizes[1], large),
    ]:
        figures = f"{size:9.0f}{result.seconds:9.3f}{result.megabytes:9.0f}"
        print(f"{tool:8}{ranks:7}{PATHS:7}{figures}")
    speedup = hatchet.seconds / base.seconds
    time_growth = large.seconds / base.seconds
    memory_growth = large.megabytes / base.megabytes
    print(f"\ncali is {speedup:.0f} times as fast (target: {TARGET_SPEEDUP}).")
    print(
        f"At {GROWTH} times the size it takes {time_growth:.1f} times the time and "
        f"{memory_growth:.1f} times the memory (target: at most {TARGET_GROWTH:.0f})."
    )
    memory = large.megabytes / sizes[1]
    print(f"Its memory is then {memory:.2f} of the file's size (target: {TARGET_MEMORY}).")
    is_linear = max(time_growth, memory_growth) <= TARGET_GROWTH
    return 0 if speedup >= TARGET_SPEEDUP and is_linear and memory <= TARGET_MEMORY else 1


if __name__ == "__main__":
    sys.exit(main())
