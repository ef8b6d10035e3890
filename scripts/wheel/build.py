#!/usr/bin/env python3
"""Builds the wheel with `cali` and the Python package, and prints its path.

Cargo builds first, since the package needs the shared library as a file. maturin then checks and
packs those binaries. Its own call of Cargo would select other features, and so compile everything
again; it gets a stand-in that repeats the messages of the first build. Needs `scripts/setup wheel`.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

TREE = Path(__file__).resolve().parents[2]
PROGRAMS = ["cali", "cargo-cali", "cali-mpibench"]
RELEASE = ["--release", "--package=caliper-cli", "--features=mpi"]
AS_IN_TESTS = ["--workspace", "--features=caliper-cli/mpi", "--bins", "--examples"]
LIBRARY = "pycaliper/libcaliper.so"

CARGO_STAND_IN = """#!/bin/sh
while [ "$1" != --bin ]; do shift; done
exec cat "${0%/*}/$2.json"
"""


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=TREE, stdout=subprocess.PIPE, text=True, check=True).stdout


def build(selection: list[str]) -> dict[str, Any]:
    """Cargo's message on each target, by its name."""
    as_json = "--message-format=json-render-diagnostics"
    messages = map(
        json.loads, output_of("cargo", "build", "--locked", as_json, *selection).splitlines()
    )
    return {it["target"]["name"]: it for it in messages if it["reason"] == "compiler-artifact"}


def lay_out_project(folder: Path, built: dict[str, Any]) -> None:
    shutil.copy(TREE / "scripts/wheel/project.toml", folder / "pyproject.toml")
    for file in [TREE / "scripts/wheel/README.md", *TREE.glob("LICENSE-*")]:
        shutil.copy(file, folder)
    caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(TREE / "caliper-c/python/pycaliper", folder / "pycaliper", ignore=caches)
    (library,) = (file for file in built["caliper_c"]["filenames"] if file.endswith(".so"))
    shutil.copy(library, folder / LIBRARY)
    for name in PROGRAMS:
        copy = str(folder / name)
        output_of("strip", "--strip-debug", "-o", copy, built[name]["executable"])
        message = built[name] | {"filenames": [copy], "executable": copy}
        (folder / f"{name}.json").write_text(json.dumps(message))
    (folder / "cargo").write_text(CARGO_STAND_IN)
    (folder / "cargo").chmod(0o755)


def pack(folder: Path, flags: list[str]) -> Path:
    search = os.pathsep.join([str(TREE / ".tools/wheel/bin"), os.environ["PATH"]])
    maturin = shutil.which("maturin", path=search)
    if maturin is None:
        sys.exit("maturin is missing: run `scripts/setup wheel`")
    with (folder / "pyproject.toml").open("a") as project:
        project.write(f"manifest-path = {json.dumps(str(TREE / 'caliper-cli/Cargo.toml'))}\n")
    command = [maturin, "build", "--locked", "--auditwheel=check", "--out=out", *flags]
    variables = os.environ | {"CARGO": str(folder / "cargo")}
    subprocess.run(command, cwd=folder, env=variables, stdout=sys.stderr, check=True)
    (wheel,) = folder.glob("out/*.whl")
    return wheel


def check_glibc(wheel: Path, library: Path) -> None:
    """maturin takes the wheel's tag from the programs alone."""
    promised = re.search(r"manylinux_2_(\d+)", wheel.name)
    needed = max(map(int, re.findall(r"GLIBC_2\.(\d+)", output_of("readelf", "-V", library))))
    if promised is None or needed > int(promised[1]):
        sys.exit(f"the library needs glibc 2.{needed}, which {wheel.name} does not say")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--debug", action="store_true", help="pack the tests' build, uncompressed")
    parser.add_argument("--out", type=Path, default=TREE / "target/wheels", help="the folder")
    arguments = parser.parse_args()
    built = build(AS_IN_TESTS if arguments.debug else RELEASE)
    with tempfile.TemporaryDirectory(prefix="caliper-wheel-") as temporary:
        folder = Path(temporary)
        lay_out_project(folder, built)
        wheel = pack(folder, ["--compression-method=stored"] if arguments.debug else [])
        check_glibc(wheel, folder / LIBRARY)
        arguments.out.mkdir(parents=True, exist_ok=True)
        print(shutil.copy(wheel, arguments.out))


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(f"{failure.cmd[0]} failed")
