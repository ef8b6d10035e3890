#!/usr/bin/env python3
"""Compares the shares of a program's ten hottest functions with those that perf finds.

    scripts/bench/against_perf.py --perf /usr/bin/perf -- ./lulesh-serial -q -s 30 -i 300

Both sample the same run, which should have one thread and last about 10 s on a quiet machine. perf
counts inlined code under the function that holds it, so our inlined functions are added to theirs.
We count the kernel's time, as for a page fault, under the code that it interrupted, so perf's is
moved there. Libraries are one row, since perf names their inner functions and we the one that the
program called. It fails if a share is more than 2 points off.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

RELEASE = Path(__file__).resolve().parents[2] / "target/release"
LIBRARIES = "(libraries)"
TARGET_POINTS = 2.0
FRAME = re.compile(r"\s*[0-9a-f]+ (?P<symbol>.*) \((?P<file>[^()]*)\)")

Shares = dict[str, float]


def output(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed: {done.stderr}")
    return done.stdout


def plain(name: str) -> str:
    """Without the parts that the two write differently."""
    name, brackets = name.replace("(anonymous namespace)::", ""), 1
    while brackets:
        name, brackets = re.subn(r"<[^<>]*>|\([^()]*\)", "", name)
    name = re.sub(r"^__(\w+)_MOD_", r"\1::", re.split(r"[.@]| \[", name)[0])
    return name.removesuffix(" const").removesuffix("_")


def in_percent(amounts: Shares) -> Shares:
    total = sum(amounts.values())
    if total == 0:
        sys.exit("the program has no samples; give the executable itself, not a script")
    return {name: 100 * amount / total for name, amount in amounts.items()}


def shares_of_perf(perf: str, data: Path, program: Path) -> Shares:
    script = output([perf, "script", "-i", str(data), "--no-inline", "-F", "pid,tid,ip,sym,dso"])
    threads: dict[str, Shares] = defaultdict(lambda: defaultdict(float))
    for sample in script.strip().split("\n\n"):
        thread, *lines = sample.splitlines()
        frames = filter(None, map(FRAME.fullmatch, lines))
        frame = next((it for it in frames if not it["file"].startswith("[kernel")), None)
        if frame:
            is_own = Path(frame["file"]) == program and not frame["symbol"].startswith("std::")
            is_own = is_own and not frame["symbol"].endswith("@plt")
            threads[thread.strip()][plain(frame["symbol"]) if is_own else LIBRARIES] += 1
    # The others are those of `cali` and of the sampler.
    own = max(threads.values(), key=lambda it: sum(it.values()) - it.get(LIBRARIES, 0), default={})
    return in_percent(own)


def shares_of_cali(profile: Path, program: Path, compiled: Shares) -> Shares:
    imports = output(["nm", "-DCu", "--format=just-symbols", str(program)])
    imported = {plain(name) for name in imports.splitlines()}
    file = json.loads(profile.read_text())
    nodes, columns = file["nodes"], file["columns"]
    seconds: Shares = defaultdict(float)
    for row in file["data"]:
        node = nodes[row[columns.index("path")]]
        name = plain(node["label"])
        if name in imported or node["label"].startswith(("std::", "[", "<")):
            name = LIBRARIES
        while name != LIBRARIES and name not in compiled and "parent" in node:
            node = nodes[node["parent"]]
            name = plain(node["label"])
        seconds[name] += row[columns.index("time")]
    return in_percent(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--perf", default="perf")
    parser.add_argument("--cali", default=str(RELEASE / "cali"))
    parser.add_argument("--frequency", default="250", help="of cali; perf takes 4 times as many")
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    program = Path(options.command[0]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        data, profile = Path(folder, "perf.data"), Path(folder, "run.json")
        rate = str(4 * int(options.frequency) - 3)
        perf = [options.perf, "record", "-N", "-g", "-e", "cpu-clock", "-F", rate, "-o", str(data)]
        cali = [options.cali, "record", "--sample", "--frequency", options.frequency]
        command = [*perf, "--", *cali, "-o", str(profile), "--", str(program), *options.command[1:]]
        if subprocess.run(command, check=False).returncode != 0 or not profile.exists():
            sys.exit(f"{' '.join(command)} left no profile")
        theirs = shares_of_perf(options.perf, data, program)
        ours = shares_of_cali(profile, program, theirs)
    names = sorted(theirs | ours, key=lambda it: -max(theirs.get(it, 0), ours.get(it, 0)))
    rows = [(theirs.get(name, 0), ours.get(name, 0), name) for name in names[:10]]
    print(" perf   cali   Function")
    for their_share, our_share, name in rows:
        print(f"{their_share:4.1f}%  {our_share:4.1f}%   {name}")
    worst = max(abs(their_share - our_share) for their_share, our_share, _ in rows)
    print(f"They differ by at most {worst:.1f} points; the target is {TARGET_POINTS:.0f}.")
    sys.exit(worst > TARGET_POINTS)


if __name__ == "__main__":
    main()
