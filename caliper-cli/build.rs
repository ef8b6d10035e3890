//! Lists the viewer's modules, so that a new file is embedded without being named anywhere.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=viewer");
    let mut modules = Vec::new();
    collect(Path::new("viewer"), &mut modules)?;
    modules.sort();
    let entry = |name: &String| {
        format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {name:?}))),")
    };
    let entries: String = modules.iter().map(entry).collect();
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    fs::write(out.join("modules.rs"), format!("&[{entries}]"))
}

fn collect(folder: &Path, modules: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            collect(&path, modules)?;
        } else if path.extension().is_some_and(|extension| extension == "js") {
            modules.push(path.to_string_lossy().replace('\\', "/"));
        }
    }
    Ok(())
}
