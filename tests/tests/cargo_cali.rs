//! `cargo cali` on a crate that knows nothing of us.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use caliper_tests::{Scratch, binary, cali, program};

/// Its release profile would leave samples with no names.
const MANIFEST: &str = r#"
[package]
name = "tiny"
edition = "2024"

[features]
loud = []

[profile.release]
strip = true

[profile.quick]
inherits = "release"
opt-level = 1

[workspace]
"#;

/// It spends processor time, so that it is sampled however crowded the machine is.
const WORK: &str = r#"
#[inline(never)]
fn grind() {
    unsafe extern "C" { safe fn clock() -> std::ffi::c_long; }
    let end = clock() + 200_000;
    while clock() < end {
        for step in 0..20_000_000 { std::hint::black_box(step); } // hot
    }
}
"#;

const MAIN: &str = r#"
fn main() {
    let unused = 0;
    grind();
    let words = Vec::from_iter(std::env::args().skip(1));
    println!("{words:?} loud={} flagged={}", cfg!(feature = "loud"), cfg!(flagged));
    std::process::exit(words.len() as i32 / 3 * 7);
}
#[test]
fn passes() { grind() }
#[test]
fn fails() { grind(); panic!("planted") }
"#;

fn write(scratch: &Scratch, name: &str, text: &str) {
    let path = scratch.path(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, text).unwrap();
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
}

fn tiny_crate() -> Scratch {
    let scratch = Scratch::default();
    write(&scratch, "Cargo.toml", MANIFEST);
    write(&scratch, "src/main.rs", &format!("{WORK}{MAIN}"));
    scratch
}

fn cargo(arguments: &str) -> Command {
    let others = std::env::var_os("PATH").unwrap();
    let ours = binary("cargo-cali").with_file_name("");
    let folders = [ours].into_iter().chain(std::env::split_paths(&others));
    let mut command = program(env!("CARGO"));
    command.env("PATH", std::env::join_paths(folders).unwrap());
    // Cargo looks for subcommands in its home first, where another `cali` may be installed.
    command.env("CARGO_HOME", binary("deps").join("cargo-home"));
    for variable in ["CARGO_TARGET_DIR", "RUSTFLAGS", "CARGO_TERM_COLOR"] {
        command.env_remove(variable);
    }
    command.args(arguments.split(' '));
    command
}

#[test]
fn a_run_has_lines_and_leaves_the_crate_and_its_builds_alone() {
    let scratch = tiny_crate();
    write(&scratch, "runner", "#!/bin/sh\necho by runner\nexec \"$@\"");
    write(&scratch, "browser", "#!/bin/sh\necho \"showing $1\"");
    let config = "[target.'cfg(unix)']\nrunner = './runner'\n[build]\nrustflags = '--cfg flagged'";
    write(&scratch, ".cargo/config.toml", config);
    // With no `rerun-if-changed`, any new file in the package would make it run again.
    write(&scratch, "build.rs", "fn main() {}");
    scratch.run(&mut cargo("build --release"));
    let own_build = || std::fs::read(scratch.path("target/release/tiny")).unwrap();
    let before = (scratch.files(), own_build());

    let mut command = cargo("cali run -p tiny --release --open --bin tiny -F loud -- --open -r");
    let run = scratch.run(command.env("BROWSER", scratch.path("browser")));
    let output = "by runner\n[\"--open\", \"-r\"] loud=true flagged=true\n\ntarget/cali/run.1.json";
    assert!(run.stdout.starts_with(output), "{run:?}");
    assert!(run.stdout.contains("grind"), "{run:?}");
    assert!(!run.stderr.contains("not optimised"), "{run:?}");
    for once in ["Compiling", "unused variable"] {
        assert_eq!(run.stderr.matches(once).count(), 1, "{run:?}");
    }
    let page = run.stdout.rsplit("showing ").next().unwrap().trim();
    assert!(std::fs::read_to_string(page).unwrap().contains("grind"));
    let lines = scratch.run(&mut cali("lines target/cali/run.1.json -n 1"));
    assert!(lines.stdout.contains("main.rs:7"), "{lines:?}");

    let run = scratch.attempt(&mut cargo("cali run -r -F loud a --open c"));
    assert_eq!(run.code, Some(7), "{run:?}");
    assert!(run.stdout.contains("target/cali/run.2.json"), "{run:?}");
    assert!(!run.stderr.contains("Compiling"), "{run:?}");

    assert!(before == (scratch.files(), own_build()));
    assert_eq!(scratch.read("Cargo.toml"), MANIFEST);
    let again = scratch.run(&mut cargo("build --release"));
    assert!(!again.stderr.contains("Compiling"), "{again:?}");
}

#[test]
fn tests_are_filtered_and_a_failure_keeps_its_code_and_its_profile() {
    let scratch = tiny_crate();
    write(&scratch, "tests/empty.rs", "");
    let run = scratch.run(&mut cargo("cali test passes -o chosen.json -- --exact"));
    assert_eq!(run.stdout.matches("Largest regions").count(), 1, "{run:?}");
    assert!(run.stdout.contains("1 passed") && run.stdout.contains("chosen.json"));
    assert!(run.stderr.contains("add --release"), "{run:?}");
    let tree = scratch.run(&mut cali("tree chosen.json")).stdout;
    assert!(tree.contains("passes") && tree.contains("grind"), "{tree}");

    let run = scratch.attempt(&mut cargo("cali test fails"));
    assert_eq!(run.code, Some(101), "{run:?}");
    assert!(run.stdout.contains("target/cali/test.1.json"), "{run:?}");
}

#[test]
fn examples_and_benchmarks_follow_the_chosen_profile_and_folder() {
    let scratch = tiny_crate();
    let bench = "[[bench]]\nname = 'speed'\nharness = false\n";
    write(&scratch, "Cargo.toml", &format!("{MANIFEST}{bench}"));
    for file in ["examples/demo.rs", "benches/speed.rs"] {
        write(&scratch, file, &format!("{WORK}fn main() {{ grind() }}"));
    }
    for (arguments, result) in [
        ("run --example demo --profile quick", "out/cali/run.1.json"),
        ("bench --bench=speed", "out/cali/bench.1.json"),
    ] {
        let run = scratch.run(&mut cargo(&format!("cali {arguments} --target-dir out")));
        assert!(run.stdout.contains(result), "{run:?}");
        assert!(run.stdout.contains("grind"), "{run:?}");
    }
    assert!(scratch.path("out/cali-quick/examples/demo").exists());
    assert!(!scratch.path("target").exists());
}

#[test]
fn mistakes_are_told_and_record_nothing() {
    let scratch = tiny_crate();
    write(&scratch, "src/main.rs", "fn main() { missing() }");
    for (arguments, complaint) in [
        ("cali run", "cannot find function `missing`"),
        ("cali run --relase", "--relase"),
        ("cali run --profile", "a profile's name"),
        ("cali run --profile absent", "absent"),
        ("cali build", "expected run, test or bench"),
        ("cali test --doc", "doctests cannot"),
        ("cali bench --no-run", "nothing to record"),
        ("cali", "Usage: cargo cali"),
    ] {
        let run = scratch.fail(&mut cargo(arguments));
        assert!(run.stderr.contains(complaint), "{arguments}: {run:?}");
    }
    std::fs::remove_file(scratch.path("src/main.rs")).unwrap();
    write(&scratch, "src/lib.rs", "");
    let run = scratch.fail(&mut cargo("cali run"));
    assert!(run.stderr.contains("built no program"), "{run:?}");
    assert!(!scratch.path("target/cali").exists());
}
