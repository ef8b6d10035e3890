//! Whose code a Python file is, and what its functions are called.

use super::Line;

const PACKAGE_FOLDERS: [&str; 2] = ["/site-packages/", "/dist-packages/"];
/// Left out of names. Before 3.12 a comprehension is a function of its own.
const UNNAMED: [&str; 4] = [".<locals>", ".<listcomp>", ".<setcomp>", ".<dictcomp>"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin<'a> {
    /// A file of the user's.
    Script,
    /// Text that has no file: the argument of `-c`, or what a library has put together.
    Text,
    /// The path within the folder of installed packages.
    Installed(&'a str),
    /// The path within the standard library, or the name of a module that is built in.
    Standard(&'a str),
    /// The code behind `import`.
    Import,
}

impl<'a> Origin<'a> {
    pub fn of(file: &'a str) -> Self {
        if let Some(module) = file.strip_prefix("<frozen ") {
            let is_import = module.starts_with("importlib._bootstrap") || module == "zipimport>";
            return match is_import {
                true => Self::Import,
                false => Self::Standard(module.trim_end_matches('>')),
            };
        }
        let installed = PACKAGE_FOLDERS.iter().find_map(|it| file.rsplit_once(it));
        let standard = ["/lib/python3", "/lib64/python3"].iter().find_map(|it| {
            let (version, within) = file.rsplit_once(it)?.1.split_once('/')?;
            (version.starts_with('.') || version.ends_with(".zip")).then_some(within)
        });
        match (installed, standard) {
            (Some((_, within)), _) => Self::Installed(within),
            (_, Some(within)) => Self::Standard(within),
            _ if file.starts_with('<') => Self::Text,
            _ => Self::Script,
        }
    }

    pub fn is_installed(self) -> bool {
        matches!(self, Self::Installed(_) | Self::Standard(_))
    }

    /// The name under which it was installed.
    pub fn package(self) -> Option<&'a str> {
        match self {
            Self::Installed(within) => within.split(['/', '.']).next(),
            _ => None,
        }
    }
}

/// `numpy.linalg.solve`. Of a script, whose package is not known, only its own name counts.
pub fn full_name(line: &Line) -> String {
    let path = match Origin::of(&line.file) {
        Origin::Installed(within) | Origin::Standard(within) => within,
        _ => &line.file,
    };
    let path = path.trim_end_matches(".py").trim_end_matches("/__init__");
    let function = (UNNAMED.iter()).fold(line.function.clone(), |name, it| name.replace(it, ""));
    match Origin::of(&line.file) {
        Origin::Text | Origin::Import => function,
        Origin::Script => format!("{}.{function}", path.rsplit('/').next().unwrap_or(path)),
        _ => format!("{}.{function}", path.replace('/', ".")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_goes_by_its_module_and_only_scripts_are_the_users() {
        #[rustfmt::skip]
        let cases = [
            ("/app/run.py", "<module>", "run.<module>", true),
            ("/app/mesh/__init__.py", "Mesh.load.<locals>.read", "mesh.Mesh.load.read", true),
            ("/app/lib/python3_port/a.py", "f", "a.f", true),
            ("/v/lib/python3.12/site-packages/numpy/fft/__init__.py", "f", "numpy.fft.f", false),
            ("/usr/lib/python3/dist-packages/six.py", "f", "six.f", false),
            ("/v/lib/python3.14t/json/decoder.py", "f", "json.decoder.f", false),
            ("<frozen os>", "walk", "os.walk", false),
            ("<string>", "__init__", "__init__", false),
        ];
        for (file, function, name, is_script) in cases {
            let line = Line {
                function: function.to_owned(),
                file: file.to_owned(),
                line: 1,
            };
            assert_eq!(full_name(&line), name);
            assert_eq!(Origin::of(file) == Origin::Script, is_script, "{file}");
        }
    }
}
