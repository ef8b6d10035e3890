//! Time by source line and by function.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use foldhash::HashMap;

use super::activity::{Activity, Frame};
use super::by_class::ByClass;

/// A line, or a function. Time that reaches no line of the program is listed under its innermost
/// function, so that the lines add up to the whole run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place<'a> {
    /// Of the functions that share a line, as through a macro, the first.
    pub function: &'a str,
    pub file: Option<&'a str>,
    /// Only for a line of the program.
    pub line: Option<u32>,
    pub is_own: bool,
}

/// Which places each stack's time goes to.
pub struct Grouping<'a> {
    activity: &'a Activity,
    pub places: Vec<Place<'a>>,
    /// The place that has the stack's time as its own.
    pub owner: Vec<usize>,
    /// The place of the stack's innermost frame, unless a caller has it too: recursion counts once.
    pub entered: Vec<Option<usize>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    pub place: Place<'a>,
    pub own: ByClass,
    pub inclusive: ByClass,
}

pub struct Code<'a> {
    pub lines: Grouping<'a>,
    pub functions: Grouping<'a>,
    /// What all the program's files start with.
    folder: &'a Path,
}

impl<'a> Code<'a> {
    pub fn new(activity: &'a Activity) -> Self {
        let lines = Grouping::by_line(activity);
        let files = lines.places.iter().filter_map(|place| place.file);
        let folders = files.filter_map(|file| Path::new(file).parent());
        let common = |a: &'a Path, b: &'a Path| {
            let shared = a.ancestors().find(|folder| b.starts_with(folder));
            shared.unwrap_or(Path::new(""))
        };
        Self {
            folder: folders.reduce(common).unwrap_or(Path::new("")),
            lines,
            functions: Grouping::by_function(activity),
        }
    }

    /// Enough of a file's path to tell it from the program's others.
    pub fn short_name(&self, file: &str) -> String {
        let path = Path::new(file);
        let short = path.strip_prefix(self.folder).ok();
        let short = short.filter(|_| self.folder.parent().is_some());
        short.unwrap_or(path).display().to_string()
    }

    /// `solver.rs:12` for a line, `solver.rs` for a function of the program.
    pub fn location(&self, place: &Place) -> Option<String> {
        let file = self.short_name(place.file.filter(|_| place.is_own)?);
        Some(place.line.map_or(file.clone(), |at| format!("{file}:{at}")))
    }

    /// Libraries count for the function of the program that called them.
    pub fn largest_function(&self, slices: &Range<u32>) -> Option<&'a str> {
        let mut seconds = BTreeMap::new();
        let mut charged: Vec<&Place> = Vec::new();
        let activity = self.functions.activity;
        for (stack, time) in activity.by_stack(slices).iter().enumerate() {
            let place = &self.functions.places[self.functions.owner[stack]];
            let caller = activity.stacks[stack].caller;
            let caller = caller.map(|caller| charged[caller as usize]);
            charged.push(
                caller
                    .filter(|it| it.is_own && !place.is_own)
                    .unwrap_or(place),
            );
            *seconds.entry(charged[stack].function).or_insert(0.0) += time.total();
        }
        seconds.retain(|_, seconds| *seconds > 0.0);
        Some(seconds.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?.0)
    }
}

impl<'a> Grouping<'a> {
    fn empty(activity: &'a Activity) -> Self {
        let (places, owner, entered) = <_>::default();
        Self {
            activity,
            places,
            owner,
            entered,
        }
    }

    /// A dependency's code, which has a source, counts for the function that called it: its
    /// innermost helpers would say nothing. A call of a shared library has a row of its own.
    fn by_function(activity: &'a Activity) -> Self {
        let mut grouping = Self::empty(activity);
        let mut numbers = HashMap::default();
        for stack in &activity.stacks {
            let frame = &activity.frames[stack.frame as usize];
            let place = Place {
                line: None,
                ..place_of(frame)
            };
            let is_dependency = !frame.is_own && frame.source.is_some();
            let callers = stack.caller.map(|caller| grouping.owner[caller as usize]);
            let callers = callers.filter(|&owner| is_dependency && grouping.places[owner].is_own);
            let entered = (callers.is_none()).then(|| grouping.number(&mut numbers, place, place));
            grouping.owner.extend(entered.or(callers));
            grouping.entered.push(entered);
        }
        grouping.without_recursion(activity)
    }

    fn by_line(activity: &'a Activity) -> Self {
        let mut grouping = Self::empty(activity);
        let mut numbers = HashMap::default();
        for stack in &activity.stacks {
            let place = place_of(&activity.frames[stack.frame as usize]);
            let callers = stack.caller.map(|caller| grouping.owner[caller as usize]);
            let callers = callers.filter(|&owner| grouping.places[owner].line.is_some());
            let entered = match (place.line, callers) {
                (None, Some(_)) => None,
                (None, None) => Some(grouping.number(&mut numbers, place, place)),
                (Some(_), _) => {
                    let function = "";
                    Some(grouping.number(&mut numbers, Place { function, ..place }, place))
                }
            };
            grouping.owner.extend(entered.or(callers));
            grouping.entered.push(entered);
        }
        grouping.without_recursion(activity)
    }

    fn number(
        &mut self,
        numbers: &mut HashMap<Place<'a>, usize>,
        key: Place<'a>,
        place: Place<'a>,
    ) -> usize {
        *numbers.entry(key).or_insert_with(|| {
            self.places.push(place);
            self.places.len() - 1
        })
    }

    /// Walks the stacks depth first, with a flag for each place that is open.
    fn without_recursion(mut self, activity: &Activity) -> Self {
        let mut callees = vec![Vec::new(); activity.stacks.len()];
        let mut steps = Vec::new();
        for (number, stack) in activity.stacks.iter().enumerate() {
            match stack.caller {
                Some(caller) => callees[caller as usize].push((number, true)),
                None => steps.push((number, true)),
            }
        }
        let mut is_open = vec![false; self.places.len()];
        while let Some((stack, enters)) = steps.pop() {
            match self.entered[stack] {
                Some(place) if is_open[place] != enters => is_open[place] = enters,
                _ => self.entered[stack] = None,
            }
            if enters {
                steps.push((stack, false));
                steps.append(&mut callees[stack]);
            }
        }
        self
    }

    /// The places that have time in `slices`, by own time and then by inclusive time.
    pub fn rows(&self, slices: &Range<u32>) -> Vec<Row<'a>> {
        let (own, inclusive) = <_>::default();
        let row = |&place| Row {
            place,
            own,
            inclusive,
        };
        let mut rows: Vec<Row> = self.places.iter().map(row).collect();
        let own = self.activity.by_stack(slices);
        let mut below = own.clone();
        for (number, stack) in self.activity.stacks.iter().enumerate().rev() {
            let seconds = below[number];
            rows[self.owner[number]].own += own[number];
            if let Some(place) = self.entered[number] {
                rows[place].inclusive += seconds;
            }
            if let Some(caller) = stack.caller {
                below[caller as usize] += seconds;
            }
        }
        rows.retain(|row| row.inclusive.total() > 0.0);
        let sizes = |row: &Row| [row.own, row.inclusive].map(|seconds| seconds.total().to_bits());
        // The bits of non-negative floats sort as the numbers do.
        rows.sort_by_key(|row| std::cmp::Reverse(sizes(row)));
        rows
    }

    /// The chosen places as one. Time in one that another of them called counts once.
    pub fn together(&self, slices: &Range<u32>, is_chosen: impl Fn(&Place) -> bool) -> Row<'a> {
        let chosen: Vec<bool> = self.places.iter().map(is_chosen).collect();
        let (mut own, mut inclusive) = <(ByClass, ByClass)>::default();
        let mut is_inside = Vec::new();
        for (number, seconds) in self.activity.by_stack(slices).into_iter().enumerate() {
            let caller = self.activity.stacks[number].caller;
            let is_owned = chosen[self.owner[number]];
            is_inside.push(is_owned || caller.is_some_and(|caller| is_inside[caller as usize]));
            if is_owned {
                own += seconds;
            }
            if is_inside[number] {
                inclusive += seconds;
            }
        }
        let place = Place {
            function: "",
            file: None,
            line: None,
            is_own: false,
        };
        Row {
            place,
            own,
            inclusive,
        }
    }
}

/// A library's files and lines are left out: they are not the user's to change.
fn place_of(frame: &Frame) -> Place<'_> {
    let source = frame.source.as_ref().filter(|_| frame.is_own);
    Place {
        function: &frame.function,
        file: source.map(|source| source.file.as_str()),
        line: frame.own_line().map(|source| source.line),
        is_own: frame.is_own,
    }
}
