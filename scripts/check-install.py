#!/usr/bin/env python3
"""Installs the working tree as users do, by git URL and from `cargo package`, and runs the result.

Everything happens in a temporary folder, with a Cargo home of its own. A folder of unpacked crates
stands in for the registry: the dependencies in Cargo.lock, and our archives. The sources are
deleted before any program runs. Needs `scripts/setup mpi`.
"""

import csv
import hashlib
import json
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TREE = Path(__file__).resolve().parent.parent
LIBRARIES = [
    "caliper-macros",
    "caliper-data",
    "caliper-rs",
    "caliper-c",
    "caliper-hooks",
    "caliper-analysis",
]
PACKAGES = [*LIBRARIES, "caliper-cli", "lulesh-rs", "scatter-rs"]
INSTALLS = [["caliper-cli", "--features=mpi"], ["lulesh-rs"], ["scatter-rs"]]
MPIRUN = ["timeout", "--kill-after=5", "180", "mpirun", "--allow-run-as-root", "--oversubscribe"]

CARGO_CONFIG = """
source.crates-io.replace-with = "unpacked"
source.unpacked.directory = "registry"
build.target-dir = "target"
"""
# Unoptimised builds are quick, and share their dependencies with build scripts.
QUICK_BUILDS = {"CARGO_PROFILE_RELEASE_OPT_LEVEL": "0", "CARGO_PROFILE_RELEASE_DEBUG": "false"}

EXAMPLE_MANIFEST = """
[package]
name = "example"
edition = "2024"

[dependencies]
caliper-rs = {source}
rayon = "1"
"""

PLAIN_PROGRAM = """
#[inline(never)]
fn grind() {
    for step in 0..2_000_000_000_u64 {
        std::hint::black_box(step);
    }
}

fn main() {
    grind();
}
"""


def require(holds: object, complaint: str) -> None:
    if not holds:
        sys.exit(f"check-install: {complaint}")


def run(folder: Path, *command: str | Path, **variables: str) -> str:
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    line = " ".join(map(str, command))
    require(done.returncode == 0, f"`{line}` failed in {folder}:\n{done.stdout}{done.stderr}")
    return done.stdout


def commit_tree(sources: Path) -> str:
    """Commits the files that are not ignored, as they are now, and returns the URL."""
    repository = sources / "caliper-rs.git"
    no_settings = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    git = ["git", f"--git-dir={repository}", f"--work-tree={TREE}"]
    author = ["-c", "user.name=check-install", "-c", "user.email="]
    run(sources, "git", "init", "--bare", repository, **no_settings)
    run(TREE, *git, "add", "--all", **no_settings)
    run(TREE, *git, *author, "commit", "--message=The working tree", **no_settings)
    return repository.as_uri()


def fill_registry(sources: Path, url: str) -> None:
    clone, registry = sources / "clone", sources / "registry"
    run(sources, "git", "clone", url, clone)
    run(clone, "cargo", "vendor", "--locked", "--respect-source-config", registry)
    selection = [f"--package={package}" for package in PACKAGES]
    run(clone, "cargo", "package", "--locked", "--no-verify", "--target-dir=target", *selection)
    for package in PACKAGES:
        (archive,) = clone.glob(f"target/package/{package}-*.crate")
        run(registry, "tar", "-xzf", archive)
        folder = registry / archive.stem
        check_archive(package, folder)
        checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
        (folder / ".cargo-checksum.json").write_text(json.dumps({"package": checksum, "files": {}}))
    shutil.rmtree(clone)


def check_archive(package: str, folder: Path) -> None:
    references = [path.name for path in (TREE / package).glob("*.csv")]
    for name in ["README.md", *references]:
        require((folder / name).is_file(), f"the archive of {package} lacks {name}")
    for name in ["LICENSE-APACHE", "LICENSE-MIT"]:
        copy = folder / name
        is_whole = copy.is_file() and copy.read_bytes() == (TREE / name).read_bytes()
        require(is_whole, f"the archive of {package} lacks the text of {name}")
    manifest = (folder / "Cargo.toml").read_text()
    for key in ["description", "license", "readme", "keywords", "categories", "rust-version"]:
        require(f"\n{key} = " in manifest, f"the manifest of {package} lacks {key}")


def first_example() -> str:
    blocks = re.findall(r"(?ms)^```rust.*?\n(.*?)^```", (TREE / "README.md").read_text())
    require(blocks, "README.md has no Rust example")
    return str(blocks[0])


def install(sources: Path, root: Path, dependency: str, flags: list[str]) -> None:
    """Puts the README's example and the programs into `root`/bin."""
    crate = sources / f"example-{root.name}"
    (crate / "src").mkdir(parents=True)
    (crate / "Cargo.toml").write_text(EXAMPLE_MANIFEST.format(source=dependency))
    (crate / "src/main.rs").write_text(first_example())
    home = {"CARGO_HOME": str(sources / "cargo"), **QUICK_BUILDS}
    for arguments in [["--path=."], *([*each, "--locked", *flags] for each in INSTALLS)]:
        run(crate, "cargo", "install", f"--root={root}", *arguments, **home)


def check_regions(root: Path, profile: str, expected: list[str]) -> None:
    rows = json.loads(run(root, "bin/cali", "tree", profile, "--format=json"))
    timed = {row["name"] for row in rows if row["value"] > 0}
    require(timed >= set(expected), f"{profile} has time in {timed}, not in all of {expected}")


def check_example(root: Path) -> None:
    run(root, "bin/example", CALI_CONFIG="hatchet-region-profile")
    marked = re.findall(r'#\[region\]\s+fn (\w+)|scope!\("([^"]+)"\)', first_example())
    require(marked, "the README's first example marks no region")
    check_regions(root, "region_profile.json", ["main", *map("".join, marked)])


def check_result(output: str, package: str, arguments: str, column: str) -> None:
    with (TREE / package / "reference.csv").open() as table:
        expected = next(float(r[column]) for r in csv.DictReader(table) if r["args"] == arguments)
    numbers = map(float, re.findall(r"\d+\.\d+(?:e[+-]?\d+)?", output))
    is_there = any(math.isclose(number, expected, rel_tol=1e-9) for number in numbers)
    require(is_there, f"{package} {arguments} did not print {expected}:\n{output}")


def check_lulesh(root: Path) -> None:
    output = run(root, *MPIRUN, "-np", "8", "bin/lulesh", "-s", "1")
    # Eight ranks of one element each solve the problem of one rank with eight.
    check_result(output, "lulesh-rs", "-s 2", "origin_energy")
    check_regions(root, "lulesh-8ranks.json", ["LagrangeLeapFrog", "MPI_Allreduce"])


def check_scatter(root: Path) -> None:
    arguments = "-nx 32 -ny 16 -nc 64"
    output = run(root, "bin/scatter", *arguments.split(), "-checksum", "--threads=2")
    check_result(output, "scatter-rs", arguments, "checksum")
    check_regions(root, "scatter-2threads.json", ["solve", "sum_segments"])


def check_annotations(root: Path) -> None:
    run(root, "bin/cali", "install", "prefix")
    search = str(root / "prefix/lib/pkgconfig")
    flags = run(root, "pkg-config", "--cflags", "--libs", "caliper", PKG_CONFIG_PATH=search)
    run(root, "cc", TREE / "tests/programs/annotated/cases.c", *flags.split(), "-o", "cases")
    run(root, "./cases", "names", CALI_CONFIG="hatchet-region-profile(output=cases.json)")
    check_regions(root, "cases.json", ["main", "second"])


def check_report(root: Path) -> None:
    sweep = ["--operations=allreduce", "--max-bytes=64", "--sweeps=1", "--format=json"]
    (root / "network.json").write_text(run(root, *MPIRUN, "-np", "2", "bin/cali-mpibench", *sweep))
    run(root, "bin/cali", "report", "lulesh-8ranks.json", "network.json", "-o", "report.html")
    page = (root / "report.html").read_text()
    viewer = TREE / "caliper-cli/viewer"
    modules = [f"viewer/{path.relative_to(viewer)}" for path in viewer.rglob("*.js")]
    for part in ["LagrangeLeapFrog", "allreduce", *modules]:
        require(part in page, f"the HTML report lacks {part}")


def check_cargo_cali(root: Path) -> None:
    crate = root / "plain"
    (crate / "src").mkdir(parents=True)
    (crate / "Cargo.toml").write_text('[package]\nname = "plain"\nedition = "2024"\n')
    (crate / "src/main.rs").write_text(PLAIN_PROGRAM)
    search = os.pathsep.join([str(root / "bin"), os.environ["PATH"]])
    # With `root` as its home, Cargo finds no other installation first.
    summary = run(crate, "cargo", "cali", "run", "--release", PATH=search, CARGO_HOME=str(root))
    require("grind" in summary, f"cargo cali run did not find the hot function:\n{summary}")
    shim, whole = ((root / "bin" / name).stat().st_size for name in ["cargo-cali", "cali"])
    require(shim < whole / 4, "cargo-cali is nearly a second copy of cali")


def main() -> None:
    # A git hook's variables would point git at the checkout's own index.
    for name in list(os.environ):
        if re.match("CALI_|GIT_(DIR|INDEX_FILE|WORK_TREE)|CARGO_(BUILD_)?TARGET_DIR", name):
            del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="caliper-install-") as temporary:
        sources, by_git, by_archive = (Path(temporary, n) for n in ["sources", "git", "archives"])
        (sources / "cargo").mkdir(parents=True)
        (sources / "cargo/config.toml").write_text(CARGO_CONFIG)
        url = commit_tree(sources)
        fill_registry(sources, url)
        install(sources, by_git, f'{{ git = "{url}" }}', [f"--git={url}"])
        install(sources, by_archive, '"*"', [])
        shutil.rmtree(sources)
        for root in [by_git, by_archive]:
            for check in [check_example, check_lulesh, check_scatter, check_report]:
                check(root)
            check_annotations(root)
            check_cargo_cali(root)
            print(
                f"Installed from {root.name}: the README's example, cali, lulesh and scatter work"
            )


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("check-install: stopped")
