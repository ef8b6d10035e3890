//! What events refer to: the clock, hosts, ranks, threads, regions and communicators.

use anyhow::Result;
use caliper_data::mpi::{Action, Collective, Function, Pattern};
use foldhash::HashMap;

use super::encoding::Field::{self, Byte, Number, Text, Undefined};
use super::encoding::{Kind, Records};
use crate::export::tasks::Tasks;
use crate::export::timeline::{Labels, Subject};
use crate::trace::{Rank, Trace};

const CLOCK: Kind = Kind::Sized(5);
const STRING: Kind = Kind::Sized(10);
const SYSTEM_NODE: Kind = Kind::Sized(12);
const LOCATION_GROUP: Kind = Kind::Sized(13);
const LOCATION: Kind = Kind::Sized(14);
const REGION: Kind = Kind::Sized(15);
const GROUP: Kind = Kind::Sized(18);
const COMMUNICATOR: Kind = Kind::Sized(22);
const PARAMETER: Kind = Kind::Sized(23);
const INTERCOMMUNICATOR: Kind = Kind::Sized(43);

const PROCESS: Field = Byte(1);
const CPU_THREAD: Field = Byte(1);
const USER_PARADIGM: Field = Byte(1);
const MPI_PARADIGM: Field = Byte(4);
const SIGNED_INTEGER: Field = Byte(1);
const NO_FLAGS: Field = Number(0);
/// Kinds of group, as OTF2 1.0 and as later versions number them. A record has both.
const LOCATIONS_OF_RANKS: [Field; 2] = [Byte(6), Byte(4)];
const RANKS_OF_COMMUNICATOR: [Field; 2] = [Byte(4), Byte(5)];

/// OTF2 has no record for a dependency, so tasks are told by parameters.
#[derive(Clone, Copy)]
pub enum Parameter {
    Runs,
    Stops,
    Priority,
    Iteration,
    Predecessor,
}

const PARAMETERS: [&str; 5] = [
    "task runs",
    "task stops",
    "task priority",
    "task iteration",
    "task predecessor",
];

/// What a region does.
#[derive(Clone, Copy)]
enum Role {
    Function = 1,
    Barrier = 15,
    OneToAll = 23,
    AllToOne = 24,
    AllToAll = 25,
    OtherCollective = 26,
    PointToPoint = 28,
}

impl Role {
    fn of(function: &str) -> Self {
        match Function::named(function).unwrap_or_default().action {
            Action::Collective(collective) => match collective.pattern() {
                Pattern::Barrier => Self::Barrier,
                Pattern::OneToAll => Self::OneToAll,
                Pattern::AllToOne => Self::AllToOne,
                Pattern::AllToAll => Self::AllToAll,
                Pattern::Scan => Self::OtherCollective,
                Pattern::Other => Self::Function,
            },
            Action::Send(_) | Action::Receive | Action::SendReceive => Self::PointToPoint,
            _ => Self::Function,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Region<'a> {
    name: &'a str,
    source: Option<(&'a str, u32)>,
    is_mpi: bool,
}

pub struct Definitions<'a> {
    pub trace: &'a Trace,
    pub tasks: &'a Tasks,
    /// Those with a thread. OTF2 knows a rank by its position here, so one that is not exported
    /// is in no communicator.
    ranks: Vec<&'a Rank>,
    regions: Vec<Region<'a>>,
    region_numbers: Labels<'a, usize>,
    /// For each group of each communicator, positions in `ranks`.
    groups: Vec<Vec<Vec<usize>>>,
    /// By communicator and world rank.
    ranks_in_groups: HashMap<(u32, u32), usize>,
    /// For each collective, whether every exported member begins and ends it. Readers pair
    /// collectives by counting them, so one that lacks a member would shift all later ones.
    pub is_whole: Vec<bool>,
}

impl<'a> Definitions<'a> {
    pub fn new(trace: &'a Trace, tasks: &'a Tasks) -> Self {
        let (mut regions, mut numbers) = (Vec::new(), HashMap::default());
        let functions: foldhash::HashSet<&str> =
            trace.sites.iter().map(|site| &*site.function).collect();
        let region_numbers = Labels::new(trace, |label| {
            let is_mpi = label.is_call || functions.contains(label.name);
            // A function is one region, whatever lines call it.
            let (name, source) = (label.name, label.source.filter(|_| !is_mpi));
            let region = Region {
                name,
                source,
                is_mpi,
            };
            *numbers.entry(region).or_insert_with(|| {
                regions.push(region);
                regions.len() - 1
            })
        });
        let ranks = trace.ranks.iter().filter(|rank| !rank.threads.is_empty());
        let ranks: Vec<&Rank> = ranks.collect();
        let position = |world| ranks.binary_search_by_key(&world, |rank| rank.rank).ok();
        let (mut groups, mut ranks_in_groups) = (Vec::new(), HashMap::default());
        for (number, communicator) in (0..).zip(&trace.communicators) {
            let members = (0..communicator.groups.len()).map(|group| {
                let in_world = communicator.members(group, trace.world_size);
                let members: Vec<usize> = in_world.filter_map(position).collect();
                for (rank, &member) in members.iter().enumerate() {
                    ranks_in_groups.insert((number, ranks[member].rank), rank);
                }
                members
            });
            groups.push(members.collect());
        }
        let is_whole = trace.collectives.iter().map(|collective| {
            let groups: &Vec<Vec<usize>> = &groups[collective.communicator as usize];
            let ends = collective.parts.iter().filter_map(|part| part.end);
            let ended = ends.filter(|&end| trace.call(end).has_returned());
            // OTF2 has other records for these, which we do not write. They stay plain regions.
            let kind = trace.site(collective.parts[0].call).meaning.collective();
            kind != Some(Collective::OnWindowOrFile)
                && ended.count() == groups.iter().map(Vec::len).sum::<usize>()
        });
        Self {
            is_whole: is_whole.collect(),
            trace,
            tasks,
            ranks,
            regions,
            region_numbers,
            groups,
            ranks_in_groups,
        }
    }

    pub fn region(&self, subject: Subject) -> Field<'static> {
        Field::index(*self.region_numbers.of(subject))
    }

    pub fn rank_in(&self, communicator: u32, world_rank: u32) -> Field<'static> {
        let rank = self.ranks_in_groups.get(&(communicator, world_rank));
        rank.map_or(Undefined, |&rank| Field::index(rank))
    }

    /// `events` has the count of each thread. Returns the count of definitions.
    pub fn write(&self, file: Records, events: &[u64]) -> Result<u64> {
        let strings = HashMap::default();
        let mut writer = Writer {
            file,
            strings,
            groups: 0,
        };
        let time = &self.trace.time;
        let (start, length) = (time.start as u64, (time.end - time.start) as u64);
        let (per_second, date) = (Number(1_000_000_000), Undefined);
        writer
            .file
            .define(CLOCK, &[per_second, Number(start), Number(length), date])?;
        self.write_locations(&mut writer, events)?;
        self.write_regions(&mut writer)?;
        self.write_communicators(&mut writer)?;
        if !self.tasks.pieces.is_empty() {
            for (number, name) in PARAMETERS.into_iter().enumerate() {
                let fields = [Field::index(number), writer.string(name)?, SIGNED_INTEGER];
                writer.file.define(PARAMETER, &fields)?;
            }
        }
        writer.file.finish()
    }

    fn write_locations(&self, writer: &mut Writer, events: &[u64]) -> Result<()> {
        let (machine, class) = (writer.string("machine")?, writer.string("node")?);
        writer
            .file
            .define(SYSTEM_NODE, &[Number(0), machine, machine, Undefined])?;
        let mut nodes = HashMap::default();
        for rank in &self.ranks {
            if !nodes.contains_key(&rank.host) {
                let (node, name) = (Field::index(nodes.len() + 1), writer.string(&rank.host)?);
                writer
                    .file
                    .define(SYSTEM_NODE, &[node, name, class, Number(0)])?;
                nodes.insert(&rank.host, node);
            }
        }
        for (number, rank) in self.ranks.iter().enumerate() {
            let (process, creator) = (Field::index(number), Undefined);
            let name = writer.string(&format!("rank {}", rank.rank))?;
            let fields = [process, name, PROCESS, nodes[&rank.host], creator];
            writer.file.define(LOCATION_GROUP, &fields)?;
            for thread in rank.threads.clone() {
                let name = format!(
                    "rank {} thread {}",
                    rank.rank, self.trace.threads[thread].number
                );
                let (name, count) = (writer.string(&name)?, Number(events[thread]));
                let fields = [Field::index(thread), name, CPU_THREAD, count, process];
                writer.file.define(LOCATION, &fields)?;
            }
        }
        Ok(())
    }

    fn write_regions(&self, writer: &mut Writer) -> Result<()> {
        let description = writer.string("")?;
        let (old_kind, last_line) = (Byte(0), Number(0));
        for (number, region) in self.regions.iter().enumerate() {
            let name = writer.string(region.name)?;
            let (file, line) = match region.source {
                Some((file, line)) => (writer.string(file)?, Number(line.into())),
                None => (Undefined, Number(0)),
            };
            let (role, paradigm) = match region.is_mpi {
                true => (Role::of(region.name), MPI_PARADIGM),
                false => (Role::Function, USER_PARADIGM),
            };
            let head = [Field::index(number), name, description, old_kind];
            let tail = [name, Byte(role as u8), paradigm, NO_FLAGS];
            writer.file.define(
                REGION,
                &[&head[..], &[file, line, last_line], &tail].concat(),
            )?;
        }
        Ok(())
    }

    fn write_communicators(&self, writer: &mut Writer) -> Result<()> {
        if self.groups.is_empty() {
            return Ok(());
        }
        let leaders = self.ranks.iter();
        let leaders: Vec<usize> = leaders
            .filter_map(|rank| self.trace.leading_thread(rank))
            .collect();
        writer.group(LOCATIONS_OF_RANKS, &leaders)?;
        for (number, groups) in self.groups.iter().enumerate() {
            let name = match number {
                0 => "MPI_COMM_WORLD",
                _ => &self.trace.communicators[number].name,
            };
            let mut fields = vec![Field::index(number), writer.string(name)?];
            for members in groups {
                fields.push(writer.group(RANKS_OF_COMMUNICATOR, members)?);
            }
            let parent = Undefined;
            fields.extend([parent, NO_FLAGS]);
            let kind = if groups.len() == 1 {
                COMMUNICATOR
            } else {
                INTERCOMMUNICATOR
            };
            writer.file.define(kind, &fields)?;
        }
        Ok(())
    }
}

/// Defines strings and groups as they are needed.
struct Writer {
    file: Records,
    strings: HashMap<String, usize>,
    groups: usize,
}

impl Writer {
    fn string(&mut self, text: &str) -> Result<Field<'static>> {
        if !self.strings.contains_key(text) {
            let number = self.strings.len();
            self.file
                .define(STRING, &[Field::index(number), Text(text)])?;
            self.strings.insert(text.to_owned(), number);
        }
        Ok(Field::index(self.strings[text]))
    }

    fn group(&mut self, [old_kind, kind]: [Field; 2], members: &[usize]) -> Result<Field<'static>> {
        let group = Field::index(self.groups);
        self.groups += 1;
        let mut fields = vec![
            group,
            self.string("")?,
            old_kind,
            Field::index(members.len()),
        ];
        fields.extend(members.iter().copied().map(Field::index));
        fields.extend([kind, MPI_PARADIGM, NO_FLAGS]);
        self.file.define(GROUP, &fields)?;
        Ok(group)
    }
}
