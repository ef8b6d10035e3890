//! The names that programs in C, C++, Fortran and Python use.

use caliper_tests::{assert_listed, repository};

use crate::{captures, source};

/// The patterns find these too.
const NOT_OURS_TO_KEEP: [&str; 2] = ["c_int64_t", "decorate"];

/// Each name that a pattern finds, after its file's.
fn names_in(folder: &str, extension: &str, patterns: &[&str]) -> Vec<String> {
    let mut lines = Vec::new();
    for entry in repository("caliper-c").join(folder).read_dir().unwrap() {
        let path = entry.unwrap().path();
        let file = path.file_name().unwrap().to_str().unwrap();
        if !file.ends_with(extension) || file == "_library.py" {
            continue;
        }
        let text = std::fs::read_to_string(&path).unwrap();
        let lists = patterns.iter().flat_map(|it| captures(it, &text));
        for list in lists {
            let names = list.split([',', '=', '"', ' ', '\n']);
            let names = names.filter(|it| it.starts_with(char::is_alphabetic));
            let names = names.filter(|it| !it.to_lowercase().starts_with("cali_rs_"));
            let names = names.filter(|it| !NOT_OURS_TO_KEEP.contains(it));
            lines.extend(names.map(|name| format!("{file} {name}")));
        }
    }
    assert!(!lines.is_empty(), "no name was found in {folder}");
    lines
}

#[test]
fn names_in_other_languages() {
    let in_headers = [
        r"(?m)^#define (CALI\w+)",
        r"(?m)^    (CALI_\w+) = ",
        r"(?m)^\w[\w ]*[ *](cali_\w+)\(",
        r"(?m)^(?:\}|typedef \w+) (cali_\w+);",
        r"(?m)^ *class (\w+)",
    ];
    let in_fortran = [r"public :: (.*)", r"(?:procedure|generic) :: (\w+)"];
    let in_python = [
        r"(?m)^(?:class|def|    def) (\w+)",
        r"(?m)^((?:\w+ = )+)(?:\d|\w+$)",
        r"__all__ = \[([^\]]*)",
    ];
    let mut lines = [
        names_in("include/caliper", ".h", &in_headers),
        names_in("include/caliper/fortran", "mod.f90", &in_fortran),
        names_in("python/pycaliper", ".py", &in_python),
    ]
    .concat();
    for file in ["Annotation.h", "ConfigManager.h"] {
        let text = source(format!("caliper-c/include/caliper/{file}"));
        for part in captures(r"(?s)\n  public:(.*?)\n  private:", &text) {
            let methods = captures(r"(?m)^    \w[\w:<> ]*[ &]([a-z_]+)\(", &part);
            lines.extend(methods.iter().map(|name| format!("{file} {name}")));
        }
    }
    // Built programs call the plumbing too, and `cali record` gives them its own library.
    let exported = captures(r"fn (cali_rs_\w+)", &source("caliper-c/src"));
    lines.extend(exported.iter().map(|name| format!("libcaliper.so {name}")));
    assert_listed("other-languages", lines);
}
