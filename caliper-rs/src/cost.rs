//! What a visit costs on this machine, in this build.

use std::hint::black_box;
use std::sync::OnceLock;

use crate::clock;
use crate::intern::Name;
use crate::recorder::{Exit, Miss, Mode, Recorder, Totals};

const VISITS: u32 = 100;
const TRIES: usize = 5;

/// Ticks per visit.
#[derive(Clone, Copy)]
pub struct Cost {
    pub timed: f64,
    pub counted: f64,
}

impl Cost {
    /// Measured once, on a recorder that no profile sees.
    pub fn measured() -> Self {
        static COST: OnceLock<Cost> = OnceLock::new();
        *COST.get_or_init(|| {
            let mut recorder = Recorder::new(false);
            let timed = cheapest_visit(&mut recorder);
            recorder
                .record
                .nodes
                .iter()
                .for_each(|node| node.set_mode(Mode::Counted));
            Self {
                timed,
                counted: cheapest_visit(&mut recorder),
            }
        })
    }

    pub fn of(&self, totals: &Totals) -> f64 {
        totals.timed_frames as f64 * self.timed + totals.untimed_visits as f64 * self.counted
    }
}

fn cheapest_visit(recorder: &mut Recorder) -> f64 {
    let (name, shortcut) = (Name::outside(), recorder.shortcut());
    let mut visit =
        || match black_box(shortcut).map(|known| (known, known.enter(name.number.into()))) {
            Some((known, Ok(Some(serial)))) => {
                _ = known
                    .leave_counted(serial)
                    .or_else(|Miss| known.leave_timed(serial))
            }
            _ => {
                _ = recorder
                    .enter(name, None)
                    .map(|serial| recorder.leave(serial, Exit::Region))
            }
        };
    let try_once = |_| {
        let start = clock::now();
        (0..VISITS).for_each(|_| visit());
        clock::now().saturating_sub(start)
    };
    (0..TRIES).map(try_once).min().unwrap_or(0) as f64 / f64::from(VISITS)
}
