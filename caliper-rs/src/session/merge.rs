//! Makes one profile of the ranks' parts, with one part in memory at a time.
//!
//! A first pass merges their headers. A second puts each rank's numbers into that layout, and
//! streams them to the writers.

use std::io;
use std::path::Path;

use caliper_data::error::{Error, error};
use caliper_data::format::{Columns, Format, WholeFile, Writer};
use caliper_data::launch;
use caliper_data::profile::{Data, Header, Lane, Part, Strides, key};
use serde::de::DeserializeOwned;

use crate::os::job::Job;
use crate::os::stderr;
use crate::session::output::{Outputs, Target};

/// A rank's profile, and the outputs that it asks for.
pub fn encode_part(mut data: Data, targets: &[Target]) -> Vec<u8> {
    data.header.metadata.remove(key::RANK);
    postcard::to_stdvec(&(targets, data.header, data.lanes)).unwrap_or_default()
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
        for &rank in ranks {
            match self.decode::<(Vec<Target>, Header)>(rank) {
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
        for &rank in &self.ranks {
            outputs.add_rank(&self.lanes(rank)?);
        }
        outputs.finish()
    }

    /// As a file that `cali merge` joins with those of the other ranks.
    pub fn save_in(&self, folder: &Path) -> Result<(), Error> {
        let path = folder.join(format!("rank-{}.json", self.ranks.first().unwrap_or(&0)));
        let save = || {
            let file = WholeFile::create(&path)?;
            let mut writer = Writer::new(file, &self.header, Format::JsonSplit, Columns::Ours)?;
            for &rank in &self.ranks {
                let lanes = self.lanes(rank).map_err(io::Error::other)?;
                let mut wholes = lanes.iter().filter(|lane| lane.part == Part::Whole);
                wholes.try_for_each(|lane| writer.lane(lane))?;
            }
            writer.finish(&self.header)?.commit()
        };
        save().map_err(|cause| error(format!("cannot write {}: {cause}", path.display())))
    }

    fn lanes(&self, rank: u32) -> Result<Vec<Lane>, Error> {
        let (_, mut header, mut lanes) = self.decode::<(Vec<Target>, Header, Vec<Lane>)>(rank)?;
        self.strides.widen(&mut header, &mut lanes);
        Ok(Data { header, lanes }.lanes_for(&self.header))
    }

    /// The start of a part, or all of it.
    fn decode<T: DeserializeOwned>(&self, rank: u32) -> Result<T, Error> {
        let unreadable = |why| error(format!("the profile of rank {rank} is unreadable: {why}"));
        let bytes = (self.read)(rank).map_err(|cause| unreadable(cause.to_string()))?;
        postcard::from_bytes(&bytes)
            .map_err(|_| unreadable("build all ranks with one version of caliper-rs".to_owned()))
    }
}
