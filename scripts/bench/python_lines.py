#!/usr/bin/env python3
"""Compares the hot lines of examples/python/scatter.py with those that py-spy finds.

Both watch the same run. The target is that no line's share differs by more than 3 points.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
SCRIPT = REPOSITORY / "examples/python/scatter.py"
TARGET_POINTS = 3.0
LINES_SHOWN = 10
FREQUENCY = "250"
# Says which process to watch, and waits until py-spy has had time to attach.
STARTER = f"""
import os, runpy, sys, time
print(os.getpid(), flush=True)
time.sleep(1)
sys.argv[0] = {str(SCRIPT)!r}
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def shares(amounts: dict[int, float]) -> dict[int, float]:
    return {line: 100 * amount / sum(amounts.values()) for line, amount in amounts.items()}


def py_spys_lines(stacks: Path) -> dict[int, float]:
    """As in `cali lines`, a library's time goes to the script's line that called it."""
    samples: Counter[int] = Counter()
    for row in stacks.read_text().splitlines():
        if lines := re.findall(rf"{SCRIPT.name}:(\d+)", row):
            samples[int(lines[-1])] += int(row.rsplit(maxsplit=1)[1])
    return shares(dict(samples))


def our_lines(cali: Path, profile: Path) -> dict[int, float]:
    command = [str(cali), "lines", str(profile), "-n", "0", "--format", "json"]
    rows = json.loads(subprocess.check_output(command))
    return shares({row["line"]: row["value"] for row in rows if row["file"] == str(SCRIPT)})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("py_spy", type=Path, help="the py-spy program")
    parser.add_argument("--python", default="/usr/bin/python3", help="one that has NumPy")
    parser.add_argument("--cali", type=Path, default=REPOSITORY / "target/release/cali")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        profile, stacks = Path(folder, "run.json"), Path(folder, "stacks.txt")
        record = [options.cali, "record", "--sample", "--frequency", FREQUENCY, "-o", profile, "--"]
        script = [options.python, "-c", STARTER, "-nx", "256", "-ny", "256"]
        with subprocess.Popen([*record, *script], stdout=subprocess.PIPE, text=True) as run:
            assert run.stdout
            watch = ["record", "--nonblocking", "-r", FREQUENCY, "-f", "raw", "-o", str(stacks)]
            process = run.stdout.readline().strip()
            subprocess.run([options.py_spy, *watch, "-p", process], check=False)
            run.communicate()
        if run.returncode != 0 or not stacks.exists():
            sys.exit("the script or py-spy failed")
        ours, theirs = our_lines(options.cali, profile), py_spys_lines(stacks)
    both = {line: (ours.get(line, 0.0), theirs.get(line, 0.0)) for line in ours | theirs}
    print("Line    cali  py-spy")
    for line in sorted(both, key=lambda line: -max(both[line]))[:LINES_SHOWN]:
        print(f"{line:4}  {both[line][0]:5.1f}%  {both[line][1]:5.1f}%")
    worst = max(abs(a - b) for a, b in both.values())
    print(f"The largest difference is {worst:.1f} points; the target is {TARGET_POINTS:.0f}.")
    return 0 if worst <= TARGET_POINTS else 1


if __name__ == "__main__":
    sys.exit(main())
