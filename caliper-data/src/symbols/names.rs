//! From a symbol to the name that the function has in its source.

use super::functions::Functions;
use super::{LAMBDA, Language, Symbol, cpp_names};

/// What compilers append to the copies and pieces of a function, after a dot.
#[rustfmt::skip]
const CLONES: [&str; 14] = [
    "part", "constprop", "isra", "cold", "lto_priv", "llvm", "localalias", "clone", "__uniq",
    "specialized", "__part", "default", "avx", "arch_",
];
/// The same for OpenMP bodies: of GCC, clang, flang and Intel's compilers.
const BODIES: [&str; 6] = ["_omp_fn", "_omp_cpyfn", "omp_", ".omp_", "omp.", "DIR.OMP"];

#[derive(Clone, Debug, Default)]
pub struct Name {
    /// Empty for an OpenMP body whose symbol does not name its function.
    pub text: String,
    pub language: Language,
    /// The symbol of a C++ function.
    pub mangled: Option<String>,
    pub is_openmp_body: bool,
}

impl Name {
    /// `language` is what debug information says.
    pub fn of(symbol: &str, language: Language) -> Self {
        let rust = rustc_demangle::try_demangle(symbol).map(|name| format!("{name:#}"));
        if rust.is_ok() || language == Language::Rust {
            return Self {
                text: rust.unwrap_or_else(|_| symbol.to_owned()),
                language: Language::Rust,
                ..Self::default()
            };
        }
        let (symbol, is_openmp_body) = without_suffixes(symbol);
        let cpp = cpp_names::demangle(symbol, false).map(|name| cpp_names::shorten(&name));
        let fortran = || (language != Language::Other).then(|| fortran(symbol))?;
        Self {
            mangled: cpp.as_ref().map(|_| symbol.to_owned()),
            text: cpp.or_else(fortran).unwrap_or_else(|| symbol.to_owned()),
            language,
            is_openmp_body,
        }
    }

    /// Adds the parameters if the binary has another function of this name. Which of them were
    /// sampled plays no part, so all ranks and runs agree.
    pub fn tell_from_overloads(&mut self, functions: &Functions) {
        let Some(symbol) = &self.mangled else {
            return;
        };
        if self.text.starts_with("std::") || self.text.ends_with(LAMBDA) {
            return;
        }
        let parameters = |symbol: &str| cpp_names::parameters(&cpp_names::demangle(symbol, true)?);
        let name = cpp_names::demangle(symbol, false);
        let is_overload = |other: &str| {
            other != symbol
                && cpp_names::demangle(other, false) == name
                && parameters(other) != parameters(symbol)
        };
        if functions.similar(symbol).iter().copied().any(is_overload) {
            self.text.extend(parameters(symbol));
        }
    }

    pub fn into_symbol(self) -> Symbol {
        Symbol {
            function: self.text,
            language: self.language,
            is_openmp_body: self.is_openmp_body,
            ..Symbol::default()
        }
    }
}

/// Also tells whether it is an OpenMP body.
fn without_suffixes(symbol: &str) -> (&str, bool) {
    let symbol = symbol.split('@').next().unwrap_or(symbol);
    // ifort's `L_solve__12__par_loop0_2_1` lies at line 12 of `solve_`.
    if let Some((function, _)) = symbol
        .strip_prefix("L_")
        .and_then(|it| it.split_once("__par_"))
    {
        return (function.rsplit_once('_').map_or(function, |it| it.0), true);
    }
    let suffixes = || {
        symbol
            .match_indices('.')
            .map(|(at, _)| (at, &symbol[at + 1..]))
    };
    let is_body = |suffix: &str| BODIES.iter().any(|it| suffix.starts_with(it));
    // Other languages have dots within their names.
    let end = suffixes().find(|&(_, suffix)| {
        symbol.starts_with("_Z")
            || is_body(suffix)
            || !suffix.contains("_MOD_") && CLONES.iter().any(|it| suffix.starts_with(it))
            || suffix.starts_with(|first: char| first.is_ascii_digit())
    });
    let end = end.map_or(symbol.len(), |(at, _)| at);
    (
        &symbol[..end],
        suffixes().any(|(_, suffix)| is_body(suffix)),
    )
}

/// `module::procedure`. Fortran's own names are in lower case in all manglings.
fn fortran(symbol: &str) -> Option<String> {
    // Only debug information has the program's name.
    if ["MAIN__", "MAIN_", "_QQmain"].contains(&symbol) {
        return Some("main".to_owned());
    }
    // gfortran, which puts a submodule after a dot.
    if let Some((module, procedure)) = symbol
        .strip_prefix("__")
        .and_then(|it| it.split_once("_MOD_"))
    {
        return Some(format!("{}::{procedure}", module.split('.').next()?));
    }
    // flang puts a capital before the module, each submodule, the host and the procedure.
    if let Some(rest) = symbol
        .strip_prefix("_Q")
        .filter(|it| it.starts_with(['M', 'F', 'P']))
    {
        let parts = rest.match_indices(['M', 'F', 'P']).map(|(at, _)| {
            let part = rest[at + 1..]
                .split(|it: char| it.is_ascii_uppercase())
                .next();
            part.filter(|it| !it.is_empty()).unwrap_or("main")
        });
        return Some(parts.collect::<Vec<_>>().join("::"));
    }
    let name = symbol
        .strip_suffix('_')?
        .replace("_mp_", "::")
        .replace("_IP_", "::");
    let is_plain = name.starts_with(|first: char| first.is_ascii_lowercase())
        && !name.contains(|it: char| it.is_ascii_uppercase());
    is_plain.then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(cases: &[(&str, &str)], is_openmp_body: bool) {
        for &(symbol, expected) in cases {
            let name = Name::of(symbol, Language::Unknown);
            assert_eq!(
                (name.text.as_str(), name.is_openmp_body),
                (expected, is_openmp_body),
                "{symbol}"
            );
        }
    }

    #[test]
    fn cpp_names_lose_all_that_nobody_would_say() {
        #[rustfmt::skip]
        check(&[
            ("_ZN3geo5solveEi", "geo::solve"),
            ("_ZL6helperd.constprop.0.isra.0", "helper"),
            ("_ZNK3geo12_GLOBAL__N_14Cell4areaEv.cold", "geo::Cell::area"),
            ("_Z3dotIfET_PKS0_S2_", "dot<float>"),
            ("_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back"),
            ("_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_appendEPKcm", "std::basic_string::_M_append"),
            ("_Z4nameB5cxx11v", "name"),
            ("_ZN4GridD2Ev", "Grid::~Grid"),
            ("_ZThn8_N4Grid4drawEv", "Grid::draw"),
            ("_ZNK4GridclEii", "Grid::operator()"),
            ("_ZNK4GridltERKS_", "Grid::operator<"),
            ("_ZNSolsEd", "std::ostream::operator<<"),
            ("_Znam", "operator new[]"),
            ("_ZZN3geo5solveEiENKUliE_clEi", "geo::solve::{lambda}"),
            ("_ZZNK4Grid3sumEvENKUlT_E0_clIiEEDaS0_", "Grid::sum::{lambda}"),
            ("_ZZ4mainENK3$_1clEii", "main::{lambda}"),
            ("_ZN3geo4eachIZNS_5solveEiEUliE_EEviT_", "geo::each"),
            ("_Znonsense", "_Znonsense"),
        ], false);
    }

    #[test]
    fn parameters_are_short() {
        let name = cpp_names::demangle("_ZNK4Grid3addERKSt6vectorIdSaIdEEi", true).unwrap();
        let parameters = cpp_names::parameters(&name).unwrap();
        assert_eq!(parameters, "(std::vector<double> const&, int)");
    }

    #[test]
    fn fortran_names_are_the_same_from_every_compiler() {
        #[rustfmt::skip]
        check(&[
            ("__heat_MOD_step", "heat::step"),
            ("__heat.parts_MOD_step.part.0", "heat::step"),
            ("heat_mp_step_", "heat::step"),
            ("_QMheatPstep", "heat::step"),
            ("_QMheatSpartsPstep", "heat::step"),
            ("_QMheatFstepPinner", "heat::step::inner"),
            ("step_IP_inner_", "step::inner"),
            ("inner.0", "inner"),
            ("dgemm_", "dgemm"),
            ("_QPdgemm", "dgemm"),
            ("MAIN__", "main"),
        ], false);
        assert_eq!(Name::of("next_", Language::Other).text, "next_");
    }

    #[test]
    fn openmp_bodies_go_by_their_function() {
        #[rustfmt::skip]
        check(&[
            ("main._omp_fn.0", "main"),
            ("_ZN3geo5solveEi._omp_fn.12.cold", "geo::solve"),
            ("__heat_MOD_step._omp_fn.0", "heat::step"),
            ("_Z5solvev.omp_outlined_debug__", "solve"),
            ("_QMheatPstep..omp_par.1", "heat::step"),
            ("L_heat_mp_step__12__par_loop0_2_1", "heat::step"),
            (".omp_outlined..1", ""),
            (".omp_task_entry.", ""),
        ], true);
    }

    #[test]
    fn names_of_other_languages_stay() {
        #[rustfmt::skip]
        check(&[
            ("_ZN3app5solve28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE", "app::solve::{{closure}}"),
            ("runtime.mallocgc", "runtime.mallocgc"),
            ("memcpy@GLIBC_2.2.5", "memcpy"),
        ], false);
        assert_eq!(
            Name::of("fold<f64, u8>", Language::Rust).text,
            "fold<f64, u8>"
        );
    }
}
