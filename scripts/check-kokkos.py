#!/usr/bin/env python3
"""Records a program on a real Kokkos, by default that of Debian's libtrilinos-kokkos-dev."""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
DEBIAN_FLAGS = "-I/usr/include/trilinos -ltrilinos_kokkoscore"
VISITS = {"solve": 1, "solve/axpy": 3, "solve/dot": 3, "offsets": 1}


def column(cali: Path, profile: Path, name: str) -> dict[str, float]:
    """A column's value for each path."""
    output = subprocess.check_output([cali, "tree", profile, "--metric", name, "--format=json"])
    return {row["path"]: row["value"] for row in json.loads(output)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cali", type=Path, default=REPOSITORY / "target/debug/cali")
    parser.add_argument("--flags", default=DEBIAN_FLAGS, help="what g++ needs for Kokkos")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program, profile = Path(folder, "kernels"), Path(folder, "run.json")
        source = REPOSITORY / "tests/programs/annotated/kernels.cpp"
        flags = shlex.split(arguments.flags)
        subprocess.run(["g++", "-g", "-O1", source, *flags, "-o", program], check=True)
        subprocess.run([arguments.cali, "record", "-o", profile, "--", program], check=True)
        subprocess.run([arguments.cali, "tree", profile], check=True)
        visits = column(arguments.cali, profile, "count")
    found = {path: visits.get(path) for path in VISITS}
    if found != VISITS:
        sys.exit(f"expected the visits {VISITS}, but found {found}")
    if not any(path.startswith("solve/axpy/") and path.endswith("heavy") for path in visits):
        sys.exit("the function heavy was not sampled under the kernel axpy")
    print("Kokkos's regions and kernels have their visits, and sampled functions below them.")


if __name__ == "__main__":
    main()
