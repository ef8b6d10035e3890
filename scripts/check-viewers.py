#!/usr/bin/env python3
"""Opens what `cali convert` writes with each format's own reader, and compares the figures.

It needs pprof, or Go for `go tool pprof`, and a folder in which this was run:
  npm install speedscope ajv @firefox-devtools/profiler-cli
"""

import argparse
import csv
import json
import math
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
PROFILES = [
    "format-1/run.json",
    "format-1/sampled.json",
    "caliper/odd-names.json",
    "foreign/go-heap.pprof",
]
SESSION = "check"
VALIDATE = """
const [Ajv, schema] = ["ajv", "speedscope/dist/release/file-format-schema.json"].map(require);
const validate = new Ajv().compile(schema);
if (!validate(require(process.argv[1]))) throw new Error(JSON.stringify(validate.errors));
"""

# Each name's own value on one rank.
Own = dict[str, float]


def attempt(*command: str | Path, folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=600, check=False
    )


def output(*command: str | Path, folder: Path | None = None) -> str:
    done = attempt(*command, folder=folder)
    if done.returncode != 0:
        sys.exit(f"{shlex.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def added_up(pairs: list[tuple[str, float]]) -> Own:
    own: Own = defaultdict(float)
    for name, value in pairs:
        own[name] += value
    return own


def compare(reader: str, found: Own, expected: Own) -> None:
    for name in found.keys() | expected.keys():
        theirs, ours = found.get(name, 0), expected.get(name, 0)
        if not math.isclose(theirs, ours, rel_tol=1e-6, abs_tol=1e-8):
            sys.exit(f"{reader} has {theirs} for {name!r}, and cali has {ours}")


def from_pprof(pprof: list[str], file: Path, rank: int, is_time: bool, names: Own) -> Own:
    unit = "ns" if is_time else "B"
    flags = ["-top", "-nodefraction=0", f"-unit={unit}", f"-tagfocus=rank={rank}"]
    table = output(*pprof, *flags, file)
    rows = [line.split() for line in table.splitlines()]
    values = {}
    for name in names:
        # pprof prints a name as it is, so one with a newline goes on in the next line.
        words = name.split("\n")[0].split() or ["<unknown>"]
        own = (row[0] for row in rows if row[5:] == words and row[1:2] and row[1].endswith("%"))
        values[name] = float(next(own, "0").removesuffix(unit)) / (1e9 if is_time else 1)
    return values


def from_speedscope(file: Path, rank: int) -> Own:
    content = json.loads(file.read_text())
    frames = content["shared"]["frames"]
    (profile,) = (it for it in content["profiles"] if it["name"].endswith(f"rank {rank}"))
    samples = zip(profile["samples"], profile["weights"], strict=True)
    return added_up([(frames[stack[-1]]["name"], weight) for stack, weight in samples])


def load(profiler: Path, file: Path) -> None:
    """`load` waits only half a second for its daemon, which a busy machine may miss."""
    session = f"--session={SESSION}"
    done = attempt(profiler, "load", file, session)
    deadline = time.monotonic() + 60
    while attempt(profiler, "status", session).returncode != 0:
        if time.monotonic() > deadline:
            sys.exit(f"The Firefox Profiler cannot load {file}:\n{done.stderr}")
        time.sleep(1)


def from_firefox(profiler: Path, thread: int, is_time: bool) -> Own:
    flags = [f"--session={SESSION}", f"--thread=t-{thread}", "--json"]
    rows = json.loads(output(profiler, "thread", "functions", *flags))["functions"]
    return added_up([(row["name"], row["selfSamples"] / (1e3 if is_time else 1)) for row in rows])


def check(arguments: argparse.Namespace, profile: Path, folder: Path) -> None:
    cali, npm = arguments.cali, arguments.npm.resolve()
    pprof, speedscope, firefox = (
        folder / name for name in ("run.pprof", "run.speedscope.json", "run.firefox.json")
    )
    for file in (pprof, speedscope, firefox):
        output(cali, "convert", profile, "-o", file)
    output("node", "-e", VALIDATE, speedscope, folder=npm)
    table = list(csv.DictReader(output(cali, "convert", profile, "--to=csv").splitlines(True)))
    is_time = "time" in table[0]
    profiler = npm / "node_modules/.bin/profiler-cli"
    load(profiler, firefox)
    try:
        for thread, rank in enumerate(sorted({int(row["rank"]) for row in table})):
            rows = json.loads(output(cali, "top", profile, "-n0", f"-r{rank}", "--format=json"))
            own = added_up([(row["name"], row["value"]) for row in rows])
            command = shlex.split(arguments.pprof)
            compare("pprof", from_pprof(command, pprof, rank, is_time, own), own)
            compare("The speedscope file", from_speedscope(speedscope, rank), own)
            compare("The Firefox Profiler", from_firefox(profiler, thread, is_time), own)
            print(f"{profile.name}, rank {rank}: all agree on {len(own)} names")
    finally:
        output(profiler, "stop", SESSION)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("npm", type=Path, help="the folder that holds node_modules")
    parser.add_argument("--cali", type=Path, default=REPOSITORY / "target/debug/cali")
    parser.add_argument("--pprof", default="go tool pprof", help="the command")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PROFILER_CLI_SESSION_DIR"] = folder
        for profile in PROFILES:
            check(arguments, REPOSITORY / "tests/data" / profile, Path(folder))


if __name__ == "__main__":
    main()
