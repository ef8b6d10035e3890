//! Names the platforms that have the sampler, and the two mechanisms behind plain threads and rayon jobs.

fn main() {
    let is = |key: &str, value: &str| {
        let values = std::env::var(format!("CARGO_CFG_{key}")).unwrap_or_default();
        values.split(',').any(|it| it == value)
    };
    let is_x86 = is("TARGET_ARCH", "x86_64") && is("TARGET_POINTER_WIDTH", "64");
    let is_known = is("TARGET_OS", "linux") && (is_x86 || is("TARGET_ARCH", "aarch64"));
    let interposes = is_known
        && is("TARGET_ENV", "gnu")
        && !is("TARGET_FEATURE", "crt-static")
        && !is("FEATURE", "off");
    let reads_stacks = interposes && is_x86 && is("FEATURE", "rayon");
    for (name, holds) in [
        ("interposes", interposes),
        ("reads_stacks", reads_stacks),
        ("samples", is_known && is("FEATURE", "sampling")),
    ] {
        println!("cargo::rustc-check-cfg=cfg({name})");
        if holds {
            println!("cargo::rustc-cfg={name}");
        }
    }
    println!("cargo::rerun-if-changed=build.rs");
}
