//! Lets `cali` hold a copy of a dependency's shared library. Stable Cargo builds that library, but
//! names its file only to the compiler.

use std::hash::{DefaultHasher, Hasher};
use std::path::PathBuf;

use proc_macro2::TokenStream;
use quote::quote;

/// The bytes, and a hash of them.
pub fn bytes_of(dependency: &str) -> TokenStream {
    let prefix = format!("{dependency}=");
    let is_linked = |file: &PathBuf| file.extension().is_some_and(|it| it == "rlib");
    let mut arguments = std::env::args_os().filter_map(|it| it.into_string().ok());
    let file = arguments.find_map(|it| it.strip_prefix(&prefix).map(PathBuf::from));
    match file.filter(is_linked) {
        Some(file) => {
            let file = file.with_extension("so");
            let mut hasher = DefaultHasher::new();
            hasher.write(&std::fs::read(&file).unwrap_or_default());
            let (file, hash) = (file.to_string_lossy(), hasher.finish());
            quote!((include_bytes!(#file), #hash))
        }
        // A check builds no library.
        None => quote!((&[], 0)),
    }
}
