//! The library in a crate outside the workspace, where no other package adds features.

use caliper_tests::{Rows, Scratch, binary, program, repository};

const MANIFEST: &str = r#"
[package]
name = "standalone"
edition = "2024"

[[bin]]
name = "standalone"
path = "REPOSITORY/tests/standalone/main.rs"

[features]
off = ["caliper-rs/off"]
usual = ["caliper-rs/default"]

[dependencies]
caliper-rs = { path = "REPOSITORY/caliper-rs", default-features = false }

[profile.dev]
debug = false
panic = "abort"

[workspace]
"#;

#[test]
fn it_builds_without_mpi_survives_an_abort_and_leaves_no_code_when_off() {
    let folder = binary("endings")
        .parent()
        .unwrap()
        .with_file_name("standalone");
    let manifest = folder.join("Cargo.toml");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(
        &manifest,
        MANIFEST.replace("REPOSITORY", repository("").to_str().unwrap()),
    )
    .unwrap();
    std::fs::copy(repository("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let scratch = Scratch::default();
    let build = |features: &str| {
        let assembly = scratch.path("standalone.s");
        let mut cargo = std::process::Command::new(env!("CARGO"));
        cargo
            .env_remove("CARGO_TARGET_DIR")
            .args(["rustc", "--features", features, "--manifest-path"])
            .arg(&manifest);
        cargo.args([
            "--",
            "-Copt-level=3",
            "-Ccodegen-units=1",
            "-Cdebug-assertions=no",
        ]);
        scratch.run(cargo.arg(format!("--emit=asm={}", assembly.display())));
        scratch.read("standalone.s")
    };
    let standalone = || program(folder.join("target/debug/standalone"));

    let assembly = build("usual");
    assert!(assembly.contains("7caliper") && assembly.contains("marked_block"));
    let packages = std::fs::read_to_string(folder.join("Cargo.lock")).unwrap();
    assert!(!packages.contains("mpi-sys") && !packages.contains("clang"));
    let refusal = scratch.fail(standalone().env("CALI_CONFIG", "sample-report"));
    assert!(refusal.stderr.contains("features = [\"sampling\"]"));
    assert!(
        scratch
            .fail(standalone().arg("panic"))
            .stderr
            .contains("planted")
    );
    let profile = Rows::parse(&scratch.read("region_profile.json"));
    assert_eq!(profile.values("main/marked_future", "count"), [1.0]);
    assert_eq!(profile.file["partial"], true);

    std::fs::remove_file(scratch.path("region_profile.json")).unwrap();
    for features in ["usual off", "off"] {
        let assembly = build(features);
        let is_ours = |line: &&str| line.contains("7caliper") || line.contains("\"marked_");
        let left = Vec::from_iter(assembly.lines().filter(is_ours));
        assert!(left.is_empty(), "{features}: {left:#?}");
        assert_eq!(scratch.run(&mut standalone()).stdout, "1 cells\n");
    }
    let cargo = |words: &str| {
        let mut cargo = std::process::Command::new(env!("CARGO"));
        cargo
            .env_remove("CARGO_TARGET_DIR")
            .args(words.split(' '))
            .arg("--manifest-path")
            .arg(&manifest);
        scratch.attempt(&mut cargo)
    };
    let tree = cargo("tree --prefix=none --features=off").stdout;
    let crates =
        std::collections::BTreeSet::from_iter(tree.lines().filter_map(|it| it.split(' ').next()));
    let of_macros = [
        "caliper-macros",
        "caliper-rs",
        "proc-macro2",
        "quote",
        "standalone",
        "syn",
        "unicode-ident",
    ];
    assert_eq!(crates, of_macros.into());
    assert!(
        cargo("build")
            .stderr
            .contains("#[caliper::main] needs the feature `record`")
    );
    assert_eq!(scratch.files(), ["standalone.s"]);
}
