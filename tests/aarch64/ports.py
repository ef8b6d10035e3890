"""Runs both ports in an emulator: `ports.py EMULATOR... FOLDER`. Part of scripts/check-aarch64."""

import csv
import json
import math
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
*EMULATOR, BUILT = sys.argv[1:]


def reference(port: str, arguments: str) -> dict[str, str]:
    with (REPOSITORY / f"{port}-rs/reference.csv").open(newline="") as file:
        return next(row for row in csv.DictReader(file) if row["args"] == arguments)


def run(port: str, arguments: str) -> tuple[str, dict[str, Any]]:
    """What it printed, and its profile."""
    command = [*EMULATOR, f"{BUILT}/{port}", *shlex.split(arguments)]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            command,
            cwd=folder,
            env={"PATH": "/usr/bin", "RAYON_NUM_THREADS": "2"},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        (profile,) = Path(folder).glob("*.json")
        return done.stdout, json.loads(profile.read_text())


def check_lulesh() -> None:
    expected, energies = reference("lulesh", "-s 5"), set()
    for flag, simd in [("", "neon"), ("--portable", "portable")]:
        output, profile = run("lulesh", f"-s 5 {flag}")
        energy = float(re.findall(r"Unrounded energy += +(\S+)", output)[0])
        print(f"lulesh -s 5, {profile['simd']}: energy {energy}, {len(profile['nodes'])} regions")
        assert math.isclose(energy, float(expected["origin_energy"]), rel_tol=1e-9)
        assert (profile["simd"], profile["cycles"]) == (simd, int(expected["cycles"]))
        assert len(profile["nodes"]) == 24
        energies.add(energy)
    assert len(energies) == 1


def check_scatter() -> None:
    for arguments in ["-nx 32 -ny 16 -nc 64", "-lambda 3 -nx 48 -ny 48 -nc 32"]:
        output, profile = run("scatter", f"{arguments} -checksum")
        checksum = float(output.split()[-1])
        print(f"scatter {arguments}, {profile['simd']}: checksum {checksum}")
        assert math.isclose(
            checksum, float(reference("scatter", arguments)["checksum"]), rel_tol=1e-9
        )
        assert profile["simd"] == "neon"
        assert "sum_segments" in [node["label"] for node in profile["nodes"]]


check_lulesh()
check_scatter()
