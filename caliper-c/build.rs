//! Names the shared library, keeps it small, and says where its headers are.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        // A program that links it and is preloaded with it too gets one copy, by this name. Its
        // threads and handlers outlive any `dlclose`.
        println!(
            "cargo::rustc-cdylib-link-arg=-Wl,-soname,libcaliper.so,-z,nodelete,--strip-debug"
        );
        if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|it| it == "x86_64") {
            println!("cargo::rustc-cdylib-link-arg=-Wl,--wrap=__tls_get_addr");
        }
    }
    let root = std::env::var("CARGO_MANIFEST_DIR").expect("Cargo sets it");
    println!("cargo::metadata=root={root}");
    println!("cargo::rerun-if-changed=build.rs");
}
