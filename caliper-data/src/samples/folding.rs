//! Reduces a stack to the program's own functions, and puts a rayon job under its caller.

use std::collections::hash_map::Entry;
use std::rc::Rc;

use foldhash::HashMap;

use super::code::{Call, Role};
use super::meaning::{self, Doing};
use super::regions::Region;
use crate::profile::Source;
use crate::profile::activity::{Frame, SCHEDULING};
use crate::symbols::library::Library;
use crate::symbols::owner::package_folder;
use crate::symbols::{LAMBDA, Language};

const CLOSURE: &str = "::{closure}";
/// Where Cargo and the system keep other people's code.
const DEPENDENCY_FOLDERS: [&str; 5] = [
    "/registry/src/",
    "/git/checkouts/",
    "/vendor/",
    "/usr/include/",
    "/usr/local/include/",
];
/// The C library's functions under which a thread or the program starts.
const START_UP: [&str; 5] = ["[", "clone", "start_thread", "__libc_start", "_dl_start"];

/// The program's frames in the job that a worker is running, or on the whole of another stack.
pub fn own_calls(calls: &[Rc<Call>]) -> Vec<Rc<Call>> {
    let mut own: Vec<Rc<Call>> = Vec::new();
    let mut in_new_job = false;
    for call in calls {
        in_new_job |= call.role == Role::Job;
        if call.is_programs() {
            if std::mem::take(&mut in_new_job) {
                own.clear();
            }
            own.push(call.clone());
        }
    }
    own
}

/// The callers that a stolen part of a nested loop lacks. The part that is not stolen has them.
#[derive(Default)]
pub struct Ancestry(HashMap<u64, Vec<Rc<Call>>>);

impl Ancestry {
    /// Where a function has several callers, only the frames that they share are kept.
    pub fn learn(&mut self, own: &[Rc<Call>]) {
        for (depth, call) in own.iter().enumerate().skip(1) {
            let callers = &own[..depth];
            if callers.iter().any(|caller| caller.body == call.body) {
                continue;
            }
            match self.0.entry(call.body) {
                Entry::Vacant(entry) => drop(entry.insert(callers.to_vec())),
                Entry::Occupied(mut entry) => {
                    let known = entry.get_mut();
                    let pairs = known.iter().rev().zip(callers.iter().rev());
                    let shared = pairs.take_while(|(a, b)| a.symbol == b.symbol).count();
                    known.drain(..known.len() - shared);
                }
            }
        }
    }

    /// Only a closure is sure to have the same callers here; a named function may be a job itself.
    pub fn of(&self, own: &[Rc<Call>]) -> &[Rc<Call>] {
        let closure = own.first().filter(|call| is_closure(&call.symbol.function));
        closure
            .and_then(|call| self.0.get(&call.body))
            .map_or(&[], Vec::as_slice)
    }
}

/// The frames that users see, outermost first. Of a dependency, only real calls at the inner end
/// stay: its inlined operators and its callbacks' trampolines say nothing.
pub fn frames(calls: &[Rc<Call>]) -> Vec<Frame> {
    // The program itself lies among the dependencies if Cargo installed it.
    let home = calls
        .first()
        .and_then(|call| call.file())
        .map(package_folder)
        .filter(|folder| !folder.is_empty());
    let is_own = |call: &Rc<Call>| {
        call.library != Library::Package
            && call.file().is_none_or(|file| {
                home == Some(package_folder(file))
                    || !DEPENDENCY_FOLDERS
                        .iter()
                        .any(|folder| file.contains(folder))
            })
    };
    let innermost_own = calls.iter().rposition(is_own);
    let mut frames: Vec<Frame> = Vec::with_capacity(calls.len());
    for (depth, call) in calls.iter().enumerate() {
        if is_own(call) || (Some(depth) > innermost_own && !call.is_inlined) {
            frames.push(Frame {
                function: name_under(&frames, call),
                source: call.symbol.source.clone(),
                is_own: is_own(call),
            });
        }
    }
    frames
}

/// A closure goes by the function around it, and says what it is if another function calls it.
fn name_under(outer: &[Frame], call: &Call) -> String {
    if call.symbol.language != Language::Rust {
        return call.symbol.function.clone();
    }
    let name = plain_name(&call.symbol.function);
    if !is_closure(&call.symbol.function) {
        return name.to_owned();
    }
    let around = match (name, &call.symbol.source) {
        // Line tables do not name the function, which is the nearest one in the file.
        ("", Some(closure)) => {
            let distance = |frame: &Frame| {
                let source = frame.source.as_ref().filter(|at| at.file == closure.file)?;
                Some(source.line.abs_diff(closure.line))
            };
            let in_same_file = outer.iter().rev().filter(|frame| distance(frame).is_some());
            in_same_file.min_by_key(|frame| distance(frame))
        }
        _ => outer.iter().find(|frame| frame.function == name),
    };
    let caller = outer.last().map(|frame| frame.function.as_str());
    match around.map(|frame| frame.function.as_str()) {
        Some(around) if Some(around) == caller => around.to_owned(),
        Some(around) => format!("{}{CLOSURE}", around.trim_end_matches(CLOSURE)),
        None if name.is_empty() => {
            let file = call.file().and_then(|file| file.rsplit('/').next());
            format!("{}{CLOSURE}", file.unwrap_or_default())
        }
        None => name.to_owned(),
    }
}

/// Every frame, as it is.
pub fn unfolded(calls: &[Rc<Call>]) -> Vec<Frame> {
    let frame = |call: &Rc<Call>| Frame {
        function: call.symbol.function.clone(),
        source: call.symbol.source.clone(),
        is_own: call.is_programs(),
    };
    calls.iter().map(frame).collect()
}

/// What stands for the frames inside the program's innermost one.
pub fn leaf(calls: &[Rc<Call>], doing: Doing) -> Option<Frame> {
    let tail = meaning::tail(calls);
    let name = match doing {
        Doing::Mpi => (tail.iter().find_map(|call| call.mpi_name()))
            .or_else(|| Some(&entry(calls, tail)?.symbol.function)),
        Doing::Scheduling => Some(SCHEDULING),
        Doing::Waiting => None,
        _ => entry(calls, tail).map(|call| call.symbol.function.as_str()),
    };
    // glibc's headers send `scanf` and its like to the version for the program's standard of C.
    name.map(|name| {
        Frame::named(
            name.trim_start_matches("__isoc99_")
                .trim_start_matches("__isoc23_"),
        )
    })
}

/// The call by which the program entered a library. `tail` is the end of `calls`.
fn entry<'a>(calls: &[Rc<Call>], tail: &'a [Rc<Call>]) -> Option<&'a Rc<Call>> {
    let is_rust = |call: &Rc<Call>| call.owner.is_some() && call.symbol.language == Language::Rust;
    if let Some(last) = tail.iter().rposition(is_rust) {
        return tail.get(last + 1);
    }
    if tail.len() < calls.len() {
        // What was inlined and calls nothing, such as an index into a vector, is the line's own.
        return tail
            .first()
            .filter(|_| tail.iter().any(|call| !call.is_inlined));
    }
    // A library's own thread, or the time before and after `main`.
    let is_start_up = |call: &&Rc<Call>| match call.library {
        Library::Runtime => START_UP
            .iter()
            .any(|it| call.symbol.function.starts_with(it)),
        library => library == Library::Caliper || call.symbol.is_glue,
    };
    tail.iter().find(|call| !is_start_up(call)).or(tail.last())
}

/// The frames that belong under `regions`, innermost first: those inside the annotated function.
pub fn below<'a>(regions: &[&Region], frames: &'a [Frame]) -> &'a [Frame] {
    let annotated = |region: &&Region| {
        let by_line = region
            .origin
            .as_ref()
            .and_then(|origin| holding(origin, frames));
        by_line.or_else(|| {
            let is_named = |frame: &Frame| last_name(&frame.function) == last_name(&region.name);
            frames
                .iter()
                .rposition(|frame| frame.source.is_none() && is_named(frame))
        })
    };
    let Some(at) = regions.iter().find_map(annotated) else {
        return frames;
    };
    let is_same_function = |frame: &&Frame| frame.function == frames[at].function;
    &frames[at + frames[at..].iter().take_while(is_same_function).count()..]
}

/// A recursive call returns to its function's first frame, or the depths would scatter its time.
pub fn without_recursion(frames: &[Frame]) -> Vec<&Frame> {
    let mut path: Vec<&Frame> = Vec::new();
    for frame in frames {
        let earlier = path.iter().rposition(|it| it.function == frame.function);
        match earlier.filter(|&at| is_recursion(&path[at..])) {
            Some(at) => path.truncate(at + 1),
            None => path.push(frame),
        }
    }
    path
}

/// Whether a call of the first function from the last one is recursion. It is not where a helper
/// runs its caller's closure, and that has a use for the same helper.
fn is_recursion(cycle: &[&Frame]) -> bool {
    let mut owners = cycle.iter().filter_map(|frame| around_closure(frame));
    around_closure(cycle[0]).is_some()
        || owners.all(|owner| cycle.iter().any(|frame| frame.function == owner))
}

fn around_closure(frame: &Frame) -> Option<&str> {
    let lambda = || frame.function.strip_suffix(LAMBDA)?.strip_suffix("::");
    frame.function.strip_suffix(CLOSURE).or_else(lambda)
}

/// Of a file's frames, the one that has got least far past an annotation is in its function.
fn holding(origin: &Source, frames: &[Frame]) -> Option<usize> {
    let distance = |(at, frame): (usize, &Frame)| {
        let source = frame.source.as_ref()?;
        // Without a line, it may be anywhere in its file.
        let line = if source.line == 0 {
            u32::MAX
        } else {
            source.line
        };
        let distance = line.checked_sub(origin.line)?;
        source
            .file
            .ends_with(&origin.file)
            .then_some((distance, at))
    };
    let candidates = frames.iter().enumerate().rev().filter_map(distance);
    candidates
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, at)| at)
}

fn last_name(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path)
}

fn is_closure(function: &str) -> bool {
    function.starts_with('{') || function.ends_with('}')
}

/// Without closures and type arguments. Empty for a closure whose function is not named.
fn plain_name(function: &str) -> &str {
    let ends_name = |c: char| !c.is_alphanumeric() && c != '_';
    match function.split_once(ends_name) {
        // An inlined function has no path, and its type arguments may have anything in them.
        Some((name, _)) if !name.is_empty() && function[name.len()..].starts_with('<') => name,
        _ => (function.split('{').next().unwrap_or_default()).trim_end_matches(':'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::symbols::Symbol;
    use crate::symbols::owner::Owner;

    fn call(function: &str, file: &str, line: u32, body: u64) -> Rc<Call> {
        let (function, file) = (function.to_owned(), file.to_owned());
        let source = Some(Source { file, line });
        let symbol = Symbol {
            function,
            source,
            language: Language::Rust,
            ..Symbol::default()
        };
        Call::new(symbol, Some(Owner::Program), Library::Own, body == 0, body)
    }

    fn names(calls: &[Rc<Call>]) -> Vec<String> {
        frames(calls).into_iter().map(|it| it.function).collect()
    }

    #[test]
    fn closures_go_by_their_function_and_dependencies_by_their_real_calls() {
        let simd = "/home/.cargo/registry/src/i/simd-1.0.0/src/lib.rs";
        let calls = [
            call("app::solve", "/app/src/solve.rs", 50, 1),
            call("{closure#0}<f64>", "/app/src/solve.rs", 52, 0),
            call(
                "for_rows<app::solve::{closure_env#1}>",
                "/app/src/solve.rs",
                9,
                0,
            ),
            call("simd::dispatch", simd, 1, 2),
            call("{closure#1}", "/app/src/solve.rs", 53, 0),
            call("mul", simd, 2, 0),
            call("<simd::V as simd::Math>::exp", simd, 3, 3),
        ];
        let expected = [
            "app::solve",
            "app::solve",
            "for_rows",
            "app::solve::{closure}",
            "<simd::V as simd::Math>::exp",
        ];
        assert_eq!(names(&calls), expected);
    }

    #[test]
    fn recursion_folds_and_a_helper_that_is_used_twice_does_not() {
        for (stack, expected) in [
            ("run a a a leaf", "run a leaf"),
            ("run a b a b a b leaf", "run a b leaf"),
            ("run a b c a b c a", "run a"),
            ("a each a::{closure} a each a::{closure} a", "a"),
            ("a each a::{lambda} b each", "a each a::{lambda} b each"),
            ("a each a::{closure} b each", "a each a::{closure} b each"),
        ] {
            let frames: Vec<_> = stack.split(' ').map(Frame::named).collect();
            let folded = without_recursion(&frames).into_iter();
            let names: Vec<_> = folded.map(|frame| frame.function.as_str()).collect();
            assert_eq!(names.join(" "), expected);
        }
    }

    #[test]
    fn a_stolen_closure_gets_only_the_callers_that_all_its_uses_share() {
        let [a, b, shared] =
            [("a", 1), ("b", 2), ("shared", 3)].map(|(it, at)| call(it, "x", 1, at));
        let closure = call("{closure#0}", "x", 2, 4);
        let mut ancestry = Ancestry::default();
        ancestry.learn(&[a, shared.clone(), closure.clone()]);
        let stolen = [closure.clone()];
        assert_eq!(names(ancestry.of(&stolen)), ["a", "shared"]);
        ancestry.learn(&[b, shared, closure]);
        assert_eq!(names(ancestry.of(&stolen)), ["shared"]);
    }
}
