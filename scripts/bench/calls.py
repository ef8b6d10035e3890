#!/usr/bin/env python3
"""Measures what `cali record --heap`, `--io` and `--locks` add to each call of a C program.

The program does little else. Times are processor times of all processes, the least of three, and
include `cali` itself. If heaptrack is given, it runs the same allocations.
"""

import argparse
import resource
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
CALLS = {"heap": 20_000_000, "io": 2_000_000, "locks": 50_000_000}
SHARE_OF_HEAPTRACK = 0.2


def seconds(command: list[str], folder: str, rounds: int = 3) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def once() -> float:
        before = used()
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        return used() - before

    return min(once() for _ in range(rounds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("heaptrack", type=Path, nargs="?", help="the path of that program")
    parser.add_argument("--cali", type=Path, default=HERE.parents[1] / "target/release/cali")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/calls"
        subprocess.run(["gcc", "-g", "-O2", str(HERE / "calls.c"), "-o", program], check=True)
        for kind, calls in CALLS.items():
            command = [program, kind, str(calls)]
            plain = seconds(command, folder)
            recorder = [str(arguments.cali.resolve()), "record", f"--{kind}", "--"]
            added = seconds(recorder + command, folder) - plain
            print(
                f"--{kind}: {plain / calls * 1e9:.1f} ns a call, and {added / calls * 1e9:.1f} more"
            )
            if kind == "heap" and arguments.heaptrack:
                theirs = seconds([str(arguments.heaptrack.resolve()), *command], folder, 1) - plain
                print(
                    f"  heaptrack adds {theirs / calls * 1e9:.0f} ns; ours is {added / theirs:.3f} "
                    f"of that (target {SHARE_OF_HEAPTRACK})"
                )


if __name__ == "__main__":
    main()
