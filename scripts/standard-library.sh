# shellcheck shell=bash
# find_standard_library FOLDER WHO: makes the source that -Zbuild-std needs known to Cargo.
find_standard_library() {
    local library=lib/rustlib/src/rust/library version
    [ ! -d "$(rustc --print sysroot)/$library" ] || return 0
    version=$(rustc --version | cut -d' ' -f2)
    local prefix=$1/rust-src-$version
    if [ ! -d "$prefix/$library" ] &&
        ! micromamba create --quiet --yes --no-deps --prefix "$prefix" --channel conda-forge "rust-src=$version"; then
        echo "$2 needs the source of Rust $version's standard library." >&2
        echo "Run 'rustup component add rust-src', or install micromamba, and run this again." >&2
        exit 1
    fi
    # Cargo's only setting for a source outside the toolchain.
    export __CARGO_TESTS_ONLY_SRC_ROOT=$prefix/$library
}
