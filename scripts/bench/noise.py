#!/usr/bin/env python3
"""How often `cali diff --fail-above 5%` fails a real program, unchanged and with a slower region."""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
METRICS = ["time", "cpu time"]
# The folders of A and B.
CASES = {
    "unchanged, single runs": ("a/repeat-1.json", "same/repeat-1.json"),
    "unchanged": ("a", "same"),
    "one region 20% slower": ("a", "slower"),
}


def build(cali: Path, folder: Path) -> Path:
    program, library = folder / "steady", folder / "lib"
    subprocess.run([cali, "install", folder], check=True, capture_output=True)
    source = REPOSITORY / "tests/programs/annotated/steady.c"
    flags = [f"-I{folder}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-lcaliper"]
    subprocess.run(["cc", "-O1", source, *flags, "-o", program], check=True)
    return program


def fails(cali: Path, folder: Path, sides: tuple[str, str], metric: str) -> bool:
    command = [str(cali), "diff", *sides, "--fail-above=5%", f"--metric={metric}"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode > 1:
        sys.exit(done.stderr)
    return done.returncode == 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cali", type=Path, default=REPOSITORY / "target/debug/cali")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--repeat", type=int, default=10)
    arguments = parser.parse_args()
    cali = arguments.cali.resolve()
    failures: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as root:
        program = build(cali, Path(root))
        for trial in range(arguments.trials):
            folder = Path(root, str(trial))
            for side, percent in [("same", "100"), ("a", "100"), ("slower", "120")]:
                flags = [f"--repeat={arguments.repeat}", "--config=cpu.time", f"-o{folder / side}"]
                command = [cali, "record", *flags, "--", program, percent]
                subprocess.run(command, check=True, capture_output=True)
            for case, sides in CASES.items():
                for metric in METRICS:
                    failures[metric, case] += fails(cali, folder, sides, metric)
    for (metric, case), count in sorted(failures.items()):
        print(f"{metric:9} {case:23} fails {count} of {arguments.trials}")
    if any(20 * failures[metric, "unchanged"] > arguments.trials for metric in METRICS):
        sys.exit("an unchanged program must pass 19 times in 20")


if __name__ == "__main__":
    main()
