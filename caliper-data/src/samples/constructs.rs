//! Reads a stack that was taken in a construct of OpenMP.
//!
//! A worker's stack lacks the callers of its parallel region, and that of a task has other work
//! below it. So only the frames in the innermost body count, and the constructs supply the others.

use std::rc::Rc;

use foldhash::HashMap;

use super::code::{Call, Code, Role};
use super::folding::own_calls;
use super::log::{Stack, State};
use super::meaning::Doing;
use super::regions::{RegionId, Regions};
use crate::openmp::{Directive, Label};
use crate::symbols::library::Library;

type Calls = Vec<Rc<Call>>;

/// Where a construct was entered.
pub struct Site {
    pub label: Label,
    directive: Directive,
    /// Whether it is a parallel region, or lies in one.
    pub is_parallel: bool,
    /// The program's calls that lead to the body in which the construct's code runs.
    pub outside: Calls,
    /// Those in the body that entered it, if they were taken.
    entry: Calls,
    /// What the tree has between the construct around it and this one.
    pub leading: Calls,
}

#[derive(Default)]
pub struct Sites(HashMap<RegionId, Rc<Site>>);

/// A stack's own calls, as the activity and as the tree below the construct have them.
pub struct Within {
    pub whole: Calls,
    pub below: Calls,
}

impl Sites {
    /// The site of the innermost construct at or above `region`.
    pub fn around(
        &mut self,
        region: RegionId,
        regions: &Regions,
        code: &mut Code,
    ) -> Option<Rc<Site>> {
        let id = regions.construct_around(region)?;
        if let Some(known) = self.0.get(&id) {
            return Some(known.clone());
        }
        let (region, construct) = (regions.get(id), regions.get(id).construct.as_ref()?);
        let around = self.around(region.parent, regions, code);
        let calls = code.calls(&Stack::of_callers(&region.callers));
        let (entry, leading) = match &around {
            Some(around) => (own_calls(body(&calls)), around.within(&calls).below),
            None => (own_calls(&calls), own_calls(&calls)),
        };
        let (directive, is_region) = (
            construct.directive,
            construct.directive == Directive::Parallel,
        );
        let outside = match &around {
            Some(around) if is_region => around.within(&calls).whole,
            Some(around) => around.outside.clone(),
            None if is_region => entry.clone(),
            None => Vec::new(),
        };
        let site = Rc::new(Site {
            label: code.label(construct),
            directive,
            is_parallel: is_region || around.is_some_and(|it| it.is_parallel),
            outside,
            entry,
            leading,
        });
        Some(self.0.entry(id).or_insert(site).clone())
    }
}

impl Site {
    pub fn within(&self, calls: &[Rc<Call>]) -> Within {
        let mut own = own_calls(body(calls));
        let is_region = self.directive == Directive::Parallel;
        let is_same = |(ours, theirs): &(&Rc<Call>, &Rc<Call>)| {
            ours.symbol.function == theirs.symbol.function
                && (!is_region || ours.body == theirs.body)
        };
        let mut shared = own.iter().zip(&self.entry).take_while(is_same).count();
        if is_region {
            // The master is on its way into the region, or out of it.
            own.drain(..std::mem::take(&mut shared));
        } else if self.entry.is_empty() && self.directive != Directive::Task {
            let holder = own
                .iter()
                .rposition(|it| it.symbol.function == self.label.function);
            shared = holder.map_or(0, |at| at + 1);
        }
        let bodies = own[shared..]
            .iter()
            .take_while(|it| it.symbol.is_openmp_body);
        Within {
            below: own[shared + bodies.count()..].to_vec(),
            whole: [&self.outside[..], &own].concat(),
        }
    }
}

/// The calls from the innermost body on, or all if they pass through none.
pub fn body(calls: &[Rc<Call>]) -> &[Rc<Call>] {
    let last_work = calls.iter().rposition(|call| is_work(call)).unwrap_or(0);
    let runtime = calls[..last_work]
        .iter()
        .rposition(|it| it.library == Library::OpenMp);
    let calls = &calls[runtime.map_or(0, |at| at + 1)..];
    // With one thread, the program may call a body itself.
    let begins_body =
        |pair: &[Rc<Call>]| pair[1].symbol.is_openmp_body && !pair[0].symbol.is_openmp_body;
    &calls[calls
        .windows(2)
        .rposition(begins_body)
        .map_or(0, |at| at + 1)..]
}

fn is_work(call: &Call) -> bool {
    let is_plumbing = matches!(
        call.library,
        Library::OpenMp | Library::Caliper | Library::Runtime
    );
    !is_plumbing || call.role == Role::Mpi
}

/// One of the runtime's own threads.
pub fn is_pooled(calls: &[Rc<Call>]) -> bool {
    let first = calls
        .iter()
        .find(|it| it.library == Library::OpenMp || is_work(it));
    first.is_some_and(|call| call.library == Library::OpenMp)
}

/// The runtime's calls at the inner end of a stack, if that is where the thread is.
fn in_runtime(calls: &[Rc<Call>]) -> Option<&[Rc<Call>]> {
    let innermost = calls.iter().rfind(|it| it.library != Library::Runtime)?;
    // A body that ends in a call of the C library has left the stack.
    let runs_a_body = innermost.symbol.function == "__kmp_invoke_microtask";
    let work = calls.iter().rposition(|call| is_work(call));
    let calls = &calls[work.map_or(0, |at| at + 1)..];
    let is_query = calls
        .first()
        .is_some_and(|it| it.symbol.function.starts_with("omp_get_"));
    (innermost.library == Library::OpenMp && !runs_a_body && !is_query).then_some(calls)
}

/// What a thread in the runtime does, and whether the recorder measures that as wait.
pub fn doing_in_runtime(calls: &[Rc<Call>], state: State) -> Option<(Doing, bool)> {
    // Their waits are booked when they are over, so the thread's region does not tell.
    #[rustfmt::skip]
    const LOCKS: [&str; 7] = [
        "omp_set_lock", "omp_set_nest_lock", "GOMP_critical_start", "GOMP_critical_name_start",
        "GOMP_ordered_start", "__kmpc_critical", "__kmpc_ordered",
    ];
    let calls = in_runtime(calls)?;
    let has = |name: &&str| calls.iter().any(|it| it.symbol.function.starts_with(name));
    Some(match state {
        _ if LOCKS.iter().any(has) => (Doing::Waiting, true),
        State::Running if !has(&"sched_yield") => (Doing::Scheduling, false),
        _ => (Doing::Waiting, false),
    })
}
