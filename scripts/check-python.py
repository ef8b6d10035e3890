#!/usr/bin/env python3
"""Runs the tests of Python's frames on every version that the sampler knows.

The interpreters come from conda-forge, through micromamba.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
# Those that end in t are free-threaded.
VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t"]
CARGO_FLAGS = ["--workspace", "--features", "caliper-cli/mpi"]


def installed(version: str, folder: Path) -> Path:
    python = folder / version / "bin/python"
    if not python.exists():
        package = "python-freethreading" if version.endswith("t") else "python"
        create = ["micromamba", "create", "-q", "-y", "-c", "conda-forge", "-p"]
        subprocess.run([*create, folder / version, f"{package}={version.rstrip('t')}"], check=True)
    return python


def passes(python: Path) -> bool:
    test = ["cargo", "test", "-q", *CARGO_FLAGS, "--test", "any_program", "python::any_version"]
    environment = os.environ | {"CALI_TEST_PYTHON": str(python)}
    run = subprocess.run(
        test, cwd=REPOSITORY, env=environment, capture_output=True, text=True, check=False
    )
    has_passed = run.returncode == 0 and " 0 passed" not in run.stdout
    print("ok    " if has_passed else f"{run.stdout}{run.stderr}FAILED", python, flush=True)
    return has_passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="*", type=Path, help="check these interpreters instead")
    parser.add_argument(
        "--folder", type=Path, default=REPOSITORY / "target/pythons", help="where to install"
    )
    options = parser.parse_args()
    subprocess.run(["cargo", "build", *CARGO_FLAGS, "--bin", "cali"], cwd=REPOSITORY, check=True)
    pythons = options.pythons or [installed(it, options.folder.absolute()) for it in VERSIONS]
    failed = [python for python in pythons if not passes(python.absolute())]
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
