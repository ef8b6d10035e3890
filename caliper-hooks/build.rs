//! Keeps the shared library small.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        // Binding a name on its first use might allocate.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,now,--strip-debug");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
