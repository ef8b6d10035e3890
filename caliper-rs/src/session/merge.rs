//! Makes one profile of the ranks' parts, with one part in memory at a time.
//!
//! A first pass merges their headers. A second puts each rank's numbers into that layout, and
//! streams them to the writers.

use std::io;
use std::mem::take;
use std::path::Path;

use caliper_data::error::{Error, error};
use caliper_data::format::{Columns, Format, WholeFile, Writer};
use caliper_data::launch;
use caliper_data::profile::{Data, Header, Lane, Part, Relocation, Strides, Tree, key};
use foldhash::{HashMap, HashSet};
use serde::Deserialize;

use crate::os::job::Job;
use crate::os::stderr;
use crate::session::output::{Outputs, Target};

/// A rank's profile, and the outputs that it asks for.
pub fn encode_part(mut data: Data, targets: &[Target]) -> Vec<u8> {
    data.header.metadata.remove(key::RANK);
    let (tree, columns) = (take(&mut data.header.tree), take(&mut data.header.columns));
    let shape = postcard::to_stdvec(&(targets, tree, columns)).unwrap_or_default();
    postcard::to_stdvec(&(shape, data.header, data.lanes)).unwrap_or_default()
}

/// The outputs, paths and columns of a part. Most ranks of a job have one of a few shapes, so each is
/// decoded only once.
type Shape = (Vec<Target>, Tree, Vec<String>);
/// If there are more, the known ones are forgotten.
const MAX_SHAPES: usize = 64;

/// Gives a part's header its shape back, and returns the outputs.
fn restore(header: &mut Header, shape: &[u8], rank: u32) -> Result<Vec<Target>, Error> {
    let targets;
    (targets, header.tree, header.columns) = decode::<Shape>(shape, rank)?;
    Ok(targets)
}

/// The start of a part, or all of it.
fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8], rank: u32) -> Result<T, Error> {
    postcard::from_bytes(bytes)
        .map_err(|_| unreadable(rank, "build all ranks with one version of caliper-rs"))
}

fn unreadable(rank: u32, why: impl std::fmt::Display) -> Error {
    error(format!("the profile of rank {rank} is unreadable: {why}"))
}

pub struct Merge<'a> {
    read: &'a dyn Fn(u32) -> io::Result<Vec<u8>>,
    /// Those whose parts could be read, ascending.
    pub ranks: Vec<u32>,
    strides: Strides,
    header: Header,
    /// Those of the lowest rank that has any.
    targets: Vec<Target>,
}

impl<'a> Merge<'a> {
    /// `read` gives the part of each of `ranks`, which ascend.
    pub fn new(ranks: &[u32], read: &'a dyn Fn(u32) -> io::Result<Vec<u8>>) -> Self {
        let mut merge = Self {
            read,
            ranks: Vec::new(),
            strides: Strides::default(),
            header: Header::default(),
            targets: Vec::new(),
        };
        // A rank that ran more iterations has longer blocks, to which all must be widened first.
        if merge.merge_headers(ranks) {
            merge.merge_headers(ranks);
        }
        merge
    }

    /// Returns whether a stride grew on the way.
    fn merge_headers(&mut self, ranks: &[u32]) -> bool {
        self.ranks.clear();
        let (mut has_grown, mut failures) = (false, Header::default());
        // Headers of 2^n ranks each, largest first. Merging equals keeps most merges small, where
        // one running header with the samples of all ranks would be rebuilt for each rank.
        let mut merged: Vec<Header> = Vec::new();
        let mut shapes = HashSet::default();
        for &rank in ranks {
            match self.header_of(rank, &mut shapes) {
                Ok((targets, mut header)) => {
                    has_grown |= self.strides.include(&header);
                    self.strides.widen(&mut header, &mut Vec::new());
                    self.ranks.push(rank);
                    for _ in 0..self.ranks.len().trailing_zeros() {
                        let later =
                            std::mem::replace(&mut header, merged.pop().unwrap_or_default());
                        header.merge(&later);
                    }
                    merged.push(header);
                    if self.targets.is_empty() {
                        self.targets = targets;
                    }
                }
                Err(cause) => failures.note(&cause.to_string()),
            }
        }
        self.header = failures;
        merged.iter().for_each(|header| self.header.merge(header));
        has_grown
    }

    /// Writes the outputs. If ranks that may be on other hosts are absent, those present are also
    /// saved in `spare`, a folder of the same name on every host.
    pub fn write(&self, job: &Job, spare: &Path) -> Result<(), Error> {
        if self.targets.is_empty() {
            return Ok(());
        }
        let is_absent = |rank: &u32| self.ranks.binary_search(rank).is_err();
        let absent: Vec<u32> = (0..job.size).filter(is_absent).collect();
        let mut reason =
            "recording was off there, their program does not link caliper-rs, or their \
                          outputs go to another folder"
                .to_owned();
        if !absent.is_empty() && !launch::is_on_one_host(job.size) {
            let is_second = spare.exists();
            let saved = self.save_in(spare).inspect_err(|cause| stderr::tell(cause));
            let name = spare.display();
            let command = format!("cali merge {name} -o profile.json");
            if is_second && saved.is_ok() {
                stderr::tell(format!(
                    "the outputs lack ranks that came too late. To get one profile, run: {command}"
                ));
                return Ok(());
            }
            reason += &format!(
                ". Other hosts need CALI_CONFIG too (mpirun -x CALI_CONFIG). If they have disks of \
                 their own, copy {name} from every host into one folder, and run: {command}"
            );
        }
        let mut header = self.header.clone();
        header.note_missing_ranks(&absent, &reason);
        let mut outputs = Outputs::open(&self.targets, &header);
        for lanes in self.lanes() {
            outputs.add_rank(&lanes?);
        }
        outputs.finish()
    }

    /// As a file that `cali merge` joins with those of the other ranks.
    pub fn save_in(&self, folder: &Path) -> Result<(), Error> {
        let path = folder.join(format!("rank-{}.json", self.ranks.first().unwrap_or(&0)));
        let save = || {
            let file = WholeFile::create(&path)?;
            let mut writer = Writer::new(file, &self.header, Format::JsonSplit, Columns::Ours)?;
            for lanes in self.lanes() {
                let lanes = lanes.map_err(io::Error::other)?;
                let mut wholes = lanes.iter().filter(|lane| lane.part == Part::Whole);
                wholes.try_for_each(|lane| writer.lane(lane))?;
            }
            writer.finish(&self.header)?.commit()
        };
        save().map_err(|cause| error(format!("cannot write {}: {cause}", path.display())))
    }

    /// A shape among those that are `merged` already is left out, unless the header refers to it.
    fn header_of(
        &self,
        rank: u32,
        merged: &mut HashSet<Vec<u8>>,
    ) -> Result<(Vec<Target>, Header), Error> {
        let bytes = self.part(rank)?;
        let (shape, mut header) = decode::<(&[u8], Header)>(&bytes, rank)?;
        if header.visits.is_empty() && merged.contains(shape) {
            return Ok((Vec::new(), header));
        }
        let targets = restore(&mut header, shape, rank)?;
        if merged.len() == MAX_SHAPES {
            merged.clear();
        }
        merged.insert(shape.to_vec());
        Ok((targets, header))
    }

    /// Those of each rank, in the merged layout.
    fn lanes(&self) -> impl Iterator<Item = Result<Vec<Lane>, Error>> {
        let mut known = HashMap::<Vec<u8>, Relocation>::default();
        self.ranks.iter().map(move |&rank| {
            let bytes = self.part(rank)?;
            let (shape, mut header, mut lanes) =
                decode::<(&[u8], Header, Vec<Lane>)>(&bytes, rank)?;
            self.strides.widen(&mut header, &mut lanes);
            if !known.contains_key(shape) {
                restore(&mut header, shape, rank)?;
                if known.len() == MAX_SHAPES {
                    known.clear();
                }
                known.insert(shape.to_vec(), Relocation::new(&header, &self.header));
            }
            let relocation = &known[shape];
            Ok(lanes
                .into_iter()
                .map(|lane| relocation.apply(lane))
                .collect())
        })
    }

    fn part(&self, rank: u32) -> Result<Vec<u8>, Error> {
        (self.read)(rank).map_err(|cause| unreadable(rank, cause))
    }
}
