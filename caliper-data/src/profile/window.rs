//! The profile of the time between two readings of one run.

use super::{Activity, Data, Part, column, key};

/// A smaller share of a value is no change.
const ROUNDING: f64 = 1e-8;

impl Data {
    /// Columns that do not follow from the two readings, such as the longest visit, are left out.
    pub fn since(self, earlier: &Data) -> Data {
        let mut header = self.header.clone();
        let is_alone = self.ranks().count() == 1;
        header
            .columns
            .retain(|name| match column::percentile(name) {
                Some(_) => is_alone,
                None if name == column::BYTES_AT_PEAK => false,
                None => column::of(name).accumulates() || name == column::WALL,
            });
        let places = header.tree.locate(&earlier.header.tree);
        for (&path, before) in &earlier.header.visits {
            let visits = places[path].and_then(|path| header.visits.get_mut(&path));
            visits.into_iter().for_each(|it| it.subtract(before));
        }
        header.visits.retain(|_, visits| !visits.is_empty());
        for before in &earlier.header.files {
            let mut same = header.files.iter_mut().filter(|it| it.name == before.name);
            same.next().into_iter().for_each(|it| it.add(before, -1.0));
        }
        header.files.retain(|file| file.reads + file.writes > 0.0);
        let [start, end] =
            [&earlier.header, &header].map(|it| it.number(key::ELAPSED).unwrap_or(0.0));
        header.set(key::ELAPSED, end - start);
        header.metadata.remove(key::PARTIAL);
        header.notes.retain(|note| note != SNAPSHOT_NOTE);
        header.note(&format!(
            "this is the stretch from {start:.1} s to {end:.1} s of a longer run"
        ));
        (header.loops, header.cores) = Default::default();
        if let Some((activity, before)) = header
            .activity
            .as_mut()
            .zip(earlier.header.activity.as_ref())
        {
            activity.subtract(before, end - start);
        }

        let (before, mut lanes) = (earlier.clone().lanes_for(&header), self.lanes_for(&header));
        lanes.retain(|lane| lane.part == Part::Whole);
        for lane in &mut lanes {
            let before = before
                .iter()
                .find(|it| (it.rank, &it.part) == (lane.rank, &lane.part));
            for (at, name) in header.columns.iter().enumerate() {
                let percentile = column::percentile(name);
                for path in 0..header.tree.len() {
                    let value = &mut lane.row_mut(path)[at];
                    let change = *value - before.map_or(0.0, |it| it.row(path)[at]);
                    *value = match percentile {
                        Some(share) => header.percentile(path, share).unwrap_or(0.0),
                        None if name == column::BYTES_AT_EXIT => *value,
                        // An estimate from samples may have shrunk.
                        None if column::is_built_in(name) && change < ROUNDING * *value => 0.0,
                        None => change,
                    };
                }
            }
            for sent in &mut lane.sent {
                for then in before
                    .iter()
                    .flat_map(|it| &it.sent)
                    .filter(|it| it.to == sent.to)
                {
                    sent.messages = sent.messages.saturating_sub(then.messages);
                    sent.bytes = sent.bytes.saturating_sub(then.bytes);
                }
            }
            lane.sent.retain(|sent| sent.messages > 0);
        }
        Data { header, lanes }
    }
}

impl Activity {
    /// The slices of a long run are longer than a window, so the rest becomes one slice of `seconds`.
    fn subtract(&mut self, earlier: &Activity, seconds: f64) {
        let (mut taken, ranks) = (earlier.clone(), self.ranks);
        let (ticks, independent) = (
            self.ticks.saturating_sub(taken.ticks),
            self.independent_ticks - taken.independent_ticks,
        );
        for (part, sign) in [(&mut *self, 1.0), (&mut taken, -1.0)] {
            part.slice_seconds = seconds
                .max(part.kernel_tick)
                .max(f64::EPSILON)
                .log2()
                .ceil()
                .exp2();
            part.cells
                .iter_mut()
                .for_each(|cell| (cell.slice, cell.seconds) = (0, sign * cell.seconds));
        }
        self.merge(&taken);
        self.cells
            .retain(|cell| f64::from(cell.seconds) > 1e-4 * seconds);
        (self.ranks, self.ticks, self.independent_ticks) = (ranks, ticks, independent.max(0.0));
    }
}

/// That of a profile which was read while its run went on.
pub const SNAPSHOT_NOTE: &str =
    "this is a snapshot of a run that had not ended; open regions count up to then";
