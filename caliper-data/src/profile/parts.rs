//! Whole ranks from the rows of a per-thread or per-iteration file.

use std::collections::BTreeMap;

use super::{Data, Lane, Part, column};

impl Data {
    /// Each rank as the sum of its parts, with a note. `None` unless there are only parts.
    pub fn parts_added_up(&self) -> Option<Data> {
        if self.lanes.is_empty() || self.ranks().next().is_some() {
            return None;
        }
        // These are over a region's workers, and the rows do not tell a worker from its caller.
        let of_workers = [column::BUSY_MIN, column::BUSY_MAX];
        let names = self.header.columns.iter().enumerate();
        let kept: Vec<_> = names
            .filter(|(_, name)| !of_workers.contains(&name.as_str()))
            .filter_map(|(at, name)| Some((at, name, column::of(name).over_threads?)))
            .collect();
        let mut header = self.header.clone();
        header.columns = kept.iter().map(|&(_, name, _)| name.clone()).collect();
        let chosen = self.longest_loop();
        header.note(&match chosen {
            Some(name) => format!(
                "the file's rows by iteration were added up, so the figures cover only the loop \
                 {name:?}; the main profile beside it has the whole run"
            ),
            None => "the file's rows by thread were added up; the main profile beside it also \
                     tells how busy the workers were"
                .to_owned(),
        });
        let mut ranks = BTreeMap::new();
        for part in self.lanes.iter().filter(|lane| loop_of(lane) == chosen) {
            let whole = ranks.entry(part.rank);
            let whole = whole.or_insert_with(|| Lane::zeroed(part.rank, &header));
            whole.sent.extend_from_slice(&part.sent);
            for path in 0..header.tree.len() {
                for (sum, &(at, _, merge)) in whole.row_mut(path).iter_mut().zip(&kept) {
                    *sum = merge.apply(*sum, part.row(path)[at]);
                }
            }
        }
        let lanes = ranks.into_values().collect();
        Some(Data { header, lanes })
    }

    /// One loop may lie inside another, so the rows of several cannot be added.
    fn longest_loop(&self) -> Option<&str> {
        let time = self.header.column(column::TIME);
        let mut seconds = BTreeMap::<_, f64>::new();
        for lane in &self.lanes {
            let own: f64 = time.map_or(0.0, |time| lane.column(time).sum());
            *seconds.entry(loop_of(lane)).or_default() += own;
        }
        seconds.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?.0
    }
}

fn loop_of(lane: &Lane) -> Option<&str> {
    match &lane.part {
        Part::Iterations { name, .. } => Some(name),
        _ => None,
    }
}
