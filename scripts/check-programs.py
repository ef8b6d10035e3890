#!/usr/bin/env python3
"""Runs real programs with and without `cali record`, and checks that recording changes nothing.

Each must give the same result and exit status at the default rate and at 1,000 samples a second,
and leave a profile. The programs are Debian's, and are installed if they are missing.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
TIME_LIMIT = 300
MPIRUN = "mpirun --allow-run-as-root --oversubscribe -np 2"
NUMBERS = "seq 1 1500000 | awk '{ print $1 * 7919 % 100003 }' >numbers"
WATER = """
printf '#include "oplsaa.ff/forcefield.itp"\\n#include "oplsaa.ff/spc.itp"\\n' >topol.top
printf '[ system ]\\nwater\\n[ molecules ]\\n' >>topol.top
printf 'nsteps=400\\ndt=0.001\\ncoulombtype=PME\\nrcoulomb=0.9\\nrvdw=0.9\\n' >run.mdp
gmx solvate -cs spc216 -box 2.5 -o conf.gro -p topol.top && gmx grompp -f run.mdp -maxwarn 9
"""
CHAIN = (
    "(echo 30; echo; seq 0 29 | "
    "awk '{ print \"C\", 1.25 * $1, 0.4 * ($1 % 2), 0.02 * ($1 % 3) }') >chain.xyz"
)
LINPACK = "sed 's/^2  *\\(Ps\\)/1 \\1/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt"
ALLREDUCE = """
import numpy, mpi4py.MPI as mpi
a = numpy.arange(250_000.0).reshape(500, 500) % 7
total = sum(mpi.COMM_WORLD.allreduce((a @ a).sum() + numpy.sort(a.ravel())[9]) for _ in range(9))
mpi.COMM_WORLD.rank or print(total)
"""
JAVA = """class Sum { public static void main(String[] a) {
    System.out.println(java.util.stream.LongStream.range(0, 30_000_000).parallel()
        .mapToObj(Long::toString).mapToInt(String::length).sum()); } }"""
COUNT = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000000) "


@dataclass
class Program:
    package: str
    command: str
    prepare: str = ""
    # Its output counts as the result, or this file, or only what matches this expression.
    file: str = ""
    result: str = r"(?s).+"


PROGRAMS = [
    Program(
        "lammps lammps-examples",
        f"{MPIRUN} lmp -in /usr/share/lammps/examples/melt/in.melt",
        result=r"(?m)^ +\d+(?: +-?[\d.]+){5} *$",
    ),
    Program("gromacs", "gmx mdrun -reprod -ntmpi 1 -ntomp 2", WATER, "confout.gro"),
    Program("hpcc", f"{MPIRUN} hpcc", LINPACK, "hpccoutf.txt", r"Success=1|HPL_RnormI=\S+"),
    Program("xtb", "xtb chain.xyz -P 2", CHAIN, result=r"TOTAL ENERGY +-\d+\.\d{6}"),
    Program("python3-numpy python3-mpi4py", f"{MPIRUN} /usr/bin/python3 -c '{ALLREDUCE}'"),
    Program("xz-utils", "xz -T2 --block-size=1MiB -3 -c numbers", NUMBERS),
    Program("zstd", "zstd -T2 -15 -c numbers", NUMBERS),
    Program("coreutils", "sort -n --parallel=2 numbers", NUMBERS),
    Program("sqlite3", f"sqlite3 :memory: '{COUNT} SELECT count(DISTINCT i * i % 9973) FROM n'"),
    Program("git", f"git -C {shlex.quote(str(REPOSITORY))} log -n 60 --stat"),
    Program("perl", "perl -ne '$seen{$_}++; END { print scalar keys %seen; exit 3 }' numbers", NUMBERS),
    Program("ruby", "ruby -e 'p 2.times.map { Thread.new { (1..3000000).sum(&:bit_length) } }.map(&:value)'"),
    Program("nodejs", "node -e 'setTimeout(() => console.log(Array.from({ length: 2e6 }, (_, i) => String(i * 7919 % 100003)).sort()[999]), 50)'"),
    Program("default-jdk-headless", "java Sum.java", f"echo '{JAVA}' >Sum.java"),
    Program("jq", "jq -s 'unique | length' numbers", NUMBERS),
    Program("graphviz", "dot -Tplain graph", "(echo 'digraph {'; seq 1 250 | awk '{ print $1 % 83 \"->\" $1 * 7 % 89 }'; echo '}') >graph"),
    Program("g++", "g++ -O2 -S -o - regex.cpp", "printf '#include <regex>\\nstd::regex a(\"a\");' >regex.cpp"),
]  # fmt: skip


def install(programs: list[Program]) -> None:
    def is_missing(package: str) -> bool:
        return (
            subprocess.run(["dpkg", "-s", package], capture_output=True, check=False).returncode
            != 0
        )

    missing = [name for it in programs for name in it.package.split() if is_missing(name)]
    if missing:
        print("Installing with apt-get:", *missing)
        root = [] if os.geteuid() == 0 else ["sudo"]
        command = ["apt-get", "install", "-y", "-qq", "--no-install-recommends", *missing]
        subprocess.run(root + command, stdout=subprocess.DEVNULL, check=True)


def outcome(program: Program, recorder: list[str], folder: Path) -> tuple[int, list[str]]:
    """The exit status and the result."""
    if program.file:
        (folder / program.file).unlink(missing_ok=True)
    command = recorder + shlex.split(program.command)
    run = subprocess.run(command, cwd=folder, capture_output=True, timeout=TIME_LIMIT, check=False)
    output = (folder / program.file).read_bytes() if program.file else run.stdout
    result = re.findall(program.result, output.decode("latin-1"))
    if not result:
        sys.exit(f"{shlex.join(command)} gave no result:\n{run.stderr.decode()}")
    return run.returncode, result


def check(program: Program, cali: Path) -> bool:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(program.prepare, shell=True, cwd=folder, capture_output=True, check=True)
        plain = outcome(program, [], folder)
        is_same = all(
            outcome(program, [str(cali), "record", *flags.split(), "--"], folder) == plain
            for flags in ["-o slow.json", "--frequency 1000 -o fast.json"]
        )
        top = [str(cali), "top", "fast.json", "--flat", "-n", "1", "--format", "json"]
        hottest = json.loads(subprocess.check_output(top, cwd=folder, stderr=subprocess.DEVNULL))[0]
    verdict = "the same" if is_same else "DIFFERENT"
    print(
        f"| {program.package} | {verdict} | {hottest['name']}, {hottest['share']:.0%} |", flush=True
    )
    return is_same


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", nargs="*", help="only the programs of these")
    parser.add_argument("--cali", type=Path, default=REPOSITORY / "target/release/cali")
    options = parser.parse_args()
    wanted = set(options.packages)
    programs = [it for it in PROGRAMS if not wanted or wanted & set(it.package.split())]
    install(programs)
    print("| Package | Result and status | Hottest function |\n|---|---|---|")
    failures = [it for it in programs if not check(it, options.cali.resolve())]
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
