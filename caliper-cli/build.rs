//! Lists the files that `cali` holds, so that a new one is embedded without being named anywhere.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folder = |variable| PathBuf::from(env::var_os(variable).expect("Cargo sets it"));
    let out = folder("OUT_DIR");
    let modules = table(&folder("CARGO_MANIFEST_DIR"), &["viewer"], &["js"])?;
    fs::write(out.join("modules.rs"), modules)?;
    let bindings = table(
        &folder("DEP_CALIPER_ROOT"),
        &["include", "lib", "python", "share"],
        &["h", "f90", "pc", "py", "typed", "cmake"],
    )?;
    fs::write(out.join("bindings.rs"), bindings)
}

/// Rust code for the name and text of each such file in these folders of `root`.
fn table(root: &Path, folders: &[&str], extensions: &[&str]) -> io::Result<String> {
    let mut files = Vec::new();
    for folder in folders {
        println!("cargo::rerun-if-changed={}", root.join(folder).display());
        collect(&root.join(folder), &mut files)?;
    }
    files.retain(|file| {
        extensions
            .iter()
            .any(|it| file.extension() == Some(it.as_ref()))
    });
    files.sort();
    let entry = |file: &PathBuf| {
        let name = file.strip_prefix(root).unwrap_or(file).to_string_lossy();
        format!("({:?}, include_str!({file:?})),", name.replace('\\', "/"))
    };
    Ok(format!(
        "&[{}]",
        files.iter().map(entry).collect::<String>()
    ))
}

fn collect(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        match entry?.path() {
            path if path.is_dir() => collect(&path, files)?,
            path => files.push(path),
        }
    }
    Ok(())
}
