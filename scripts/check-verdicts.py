#!/usr/bin/env python3
"""Checks that `cali summary` names the planted cause of small real programs, and invents none.

It needs a quiet machine with two cores or more. On a busy one, the right verdict is shared cores.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parents[1]
MPIRUN = ["mpirun", "--allow-run-as-root"]
BUILD = "cargo build --release -p caliper-cli -p caliper-tests --bin cali --bin planted"


class Case(NamedTuple):
    """A case of tests/src/bin/planted.rs, and its `limit` in a trace and in a profile."""

    name: str
    launcher: list[str]
    threads: int
    of_trace: str
    of_profile: str


def cases() -> list[Case]:
    cores = len(os.sched_getaffinity(0))
    pair = [*MPIRUN, "-np", "2"]
    crowd = [*MPIRUN, "--oversubscribe", "-np", str(4 * cores)]
    return [
        Case("one-thread", [], 1, "computation", "computation"),
        Case("even-threads", [], 2, "computation", "computation"),
        Case("even-ranks", pair, 1, "computation", "computation"),
        Case("fixed-imbalance", pair, 1, "load_imbalance", "load_imbalance"),
        Case("rotating-imbalance", pair, 1, "rotating_imbalance", "mpi"),
        Case("serial-rank", pair, 1, "serial_part", "serial_part"),
        Case("late-sender", pair, 1, "late_sender", "mpi"),
        Case("large-messages", pair, 1, "large_messages", "mpi"),
        Case("small-messages", pair, 1, "small_messages", "mpi"),
        Case("serial-thread", [], 2, "serial_part", "serial_part"),
        Case("uneven-threads", [], 2, "uneven_threads", "uneven_threads"),
        Case("tiny-jobs", [], 2, "tiny_jobs", "tiny_jobs"),
        Case("even-ranks", crowd, 1, "shared_cores ranks", "shared_cores ranks"),
        Case("even-threads", [], 4 * cores, "shared_cores threads", "shared_cores threads"),
        Case(
            "even-threads", [*MPIRUN, "-np", "1"], 4, "shared_cores binding", "shared_cores binding"
        ),
    ]


def run(command: list[str], environment: dict[str, str]) -> str:
    done = subprocess.run(
        command,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        check=False,
        timeout=600,
    )
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout


def check(case: Case, binaries: Path, seconds: str) -> bool:
    """Runs one case and prints its verdicts."""
    is_right = True
    with tempfile.TemporaryDirectory() as folder:
        trace, profile = f"{folder}/trace", f"{folder}/run.json"
        config = f"event-trace(output={trace}),hatchet-region-profile(output={profile}),profile.mpi"
        environment = {"CALI_CONFIG": config, "RAYON_NUM_THREADS": str(case.threads)}
        run([*case.launcher, str(binaries / "planted"), case.name, seconds], environment)
        for kind, file, expected in [
            ("trace", trace, case.of_trace),
            ("profile", profile, case.of_profile),
        ]:
            summary = json.loads(
                run([str(binaries / "cali"), "summary", file, "--format", "json"], {})
            )
            found = summary["limit"]
            if summary["shared_cores"]:
                found += " " + summary["shared_cores"]["cause"]
            verdict = "ok" if found == expected else f"FAILED: expected {expected}"
            print(f"{case.name:<19} {kind:<8} {found:<28} {verdict}", flush=True)
            if found != expected:
                is_right = False
                print("\n".join(f"    {line}" for line in summary["findings"][0]["lines"]))
    return is_right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Build first: {BUILD}")
    parser.add_argument("names", nargs="*", help="the cases to run [default: all]")
    parser.add_argument("--binaries", type=Path, default=REPOSITORY / "target/release")
    parser.add_argument("--seconds", default="1", help="the length of each run")
    arguments = parser.parse_args()
    if not all((arguments.binaries / name).exists() for name in ["cali", "planted"]):
        parser.error(f"{arguments.binaries} lacks cali or planted; run {BUILD}")
    chosen = [case for case in cases() if not arguments.names or case.name in arguments.names]
    if not chosen:
        parser.error("there is no such case")
    results = [check(case, arguments.binaries, arguments.seconds) for case in chosen]
    sys.exit(0 if all(results) else f"{results.count(False)} of {len(results)} cases failed")


if __name__ == "__main__":
    main()
