//! What a visit costs on this machine, in this build.

use std::hint::black_box;
use std::sync::{Arc, Mutex};

use crate::config::Plan;
use crate::config::table::Recipe;
use crate::os::clock;
use crate::os::reentry::lock;
use crate::recorder::intern::Name;
use crate::recorder::{Exit, LiveNode, Miss, Mode, Observer, Recorder, Settings, Totals};

const VISITS: u32 = 100;
const TRIES: usize = 5;

/// Ticks per visit.
#[derive(Clone, Copy)]
pub struct Cost {
    pub timed: f64,
    pub counted: f64,
}

/// Stands in for the tracer, which must not see these visits.
struct Idle;

impl Observer for Idle {
    fn transition(&mut self, _: u64, _: &'static LiveNode, _: &'static LiveNode) {}
}

impl Cost {
    /// Measured with the plan's observers, on a recorder that no profile sees.
    pub fn measure(plan: &Plan) -> Self {
        static RECORDER: Mutex<Option<Recorder>> = Mutex::new(None);
        let mut settings = Settings::default();
        #[cfg(target_os = "linux")]
        settings
            .observers
            .extend(crate::collectors::resources::observer(&plan.options));
        if plan.has(Recipe::Trace) {
            settings.observers.push(Box::new(|_| Box::new(Idle)));
        }
        let mut recorder = lock(&RECORDER);
        let recorder = recorder.get_or_insert_with(|| Recorder::new(false));
        recorder.restart(0, 0, &Arc::new(settings));
        let timed = cheapest_visit(recorder);
        recorder
            .record
            .nodes
            .iter()
            .for_each(|node| node.set_mode(Mode::Counted));
        let counted = cheapest_visit(recorder);
        recorder.stop();
        Self { timed, counted }
    }

    /// An MPI call costs about two visits, with its bytes and requests. So does a span or a
    /// future, which counts as a visit and as a slice.
    pub fn of(&self, totals: &Totals) -> f64 {
        let calls = totals
            .paths
            .values()
            .filter(|at| at.path.name.is_mpi_call());
        let timed = totals.timed_frames + calls.map(|at| at.visits).sum::<u64>();
        timed as f64 * self.timed + totals.untimed_visits as f64 * self.counted
    }
}

fn cheapest_visit(recorder: &mut Recorder) -> f64 {
    let (name, shortcut) = (Name::outside(), recorder.shortcut());
    let mut visit =
        || match black_box(shortcut).map(|known| (known, known.enter(name.number.into(), 1))) {
            Some((known, Ok(Some(frame_id)))) => {
                _ = known
                    .leave_counted(frame_id)
                    .or_else(|Miss| known.leave_timed(frame_id))
            }
            _ => {
                _ = recorder
                    .enter(name, None)
                    .map(|frame_id| recorder.leave(frame_id, Exit::Region))
            }
        };
    let try_once = |_| {
        let start = clock::now();
        (0..VISITS).for_each(|_| visit());
        clock::now().saturating_sub(start)
    };
    (0..TRIES).map(try_once).min().unwrap_or(0) as f64 / f64::from(VISITS)
}
