//! One file or stream that a profile is being written to.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use caliper_data::format::{Columns, WholeFile, Writer, write_spot};
use caliper_data::launch::Turn;
use caliper_data::profile::{Header, Lane, Part, Summary, column, key};
use caliper_data::report::{self, MpiReport};

use super::naming::beside;
use super::target::{Place, Target};
use crate::config::table::{self, Recipe};
use crate::os::stderr;

pub struct Sink<'a> {
    target: &'a Target,
    header: &'a Header,
    path: Option<PathBuf>,
    work: io::Result<Work>,
    turn: Rc<Option<Turn>>,
}

enum Work {
    /// Needs only the summary.
    AtTheEnd,
    Mpi(Box<MpiReport>),
    Rows(Box<Rows>),
}

struct Rows {
    writer: Writer<Destination>,
    /// Hatchet needs every rank to have a lane for each of these.
    parts: Vec<Part>,
    /// The paths and the columns of this file.
    layout: Header,
    /// For each column of the file, its position in a lane.
    columns: Vec<usize>,
}

impl<'a> Sink<'a> {
    /// A target's main file, and those beside it.
    pub fn open(target: &'a Target, header: &'a Header) -> Vec<Self> {
        let (path, turn) = target.take_path(header);
        path.iter().for_each(|path| warn_about_name(path));
        let turn = Rc::new(turn);
        let sink = |path, work| Self {
            target,
            header,
            path,
            work,
            turn: turn.clone(),
        };
        let rows = |path: Option<PathBuf>, parts, columns| {
            let work = Rows::open(target, header, &path, parts, columns)
                .map(|rows| Work::Rows(Box::new(rows)));
            sink(path, work)
        };
        match target.recipe {
            Recipe::Profile => {
                let mut sinks = vec![rows(path.clone(), vec![Part::Whole], target.columns())];
                for (kind, parts) in details(target, header).filter(|(_, parts)| !parts.is_empty())
                {
                    sinks.push(rows(
                        path.as_ref().map(|path| beside(path, kind)),
                        parts,
                        Columns::Ours,
                    ));
                }
                sinks
            }
            Recipe::SampleProfile => vec![rows(path, vec![Part::Whole], Columns::Ours)],
            Recipe::MpiReport => vec![sink(path, Ok(Work::Mpi(Box::new(MpiReport::new(header)))))],
            Recipe::Trace | Recipe::RawSamples => Vec::new(),
            Recipe::Report | Recipe::LoopReport | Recipe::SampleReport | Recipe::Spot => {
                vec![sink(path, Ok(Work::AtTheEnd))]
            }
        }
    }

    pub fn recipe(&self) -> Recipe {
        self.target.recipe
    }

    pub fn is_on_screen(&self) -> bool {
        self.path.is_none()
    }

    pub fn add_rank(&mut self, lanes: &[Lane]) {
        match &mut self.work {
            Ok(Work::Mpi(report)) => lanes
                .iter()
                .filter(|lane| lane.part == Part::Whole)
                .for_each(|lane| report.add(lane)),
            Ok(Work::Rows(rows)) => {
                if let Err(cause) = rows.add_rank(lanes) {
                    self.work = Err(cause);
                }
            }
            Ok(Work::AtTheEnd) | Err(_) => {}
        }
    }

    pub fn finish(self, summary: &Summary) -> Result<(), String> {
        let Self {
            target,
            header,
            path,
            work,
            turn: _turn,
        } = self;
        let mut style = target.options.report_style();
        style.line_width = match target.place {
            Place::Stdout => stderr::columns(io::stdout()),
            Place::Stderr => stderr::columns(io::stderr()),
            Place::File { .. } => None,
        };
        let open = || Destination::open(target, &path);
        let print = |text: String| {
            let mut destination = open()?;
            destination.write_all(text.as_bytes())?;
            Ok(destination)
        };
        let written = work.and_then(|work| match (work, target.recipe) {
            (Work::Rows(rows), _) => rows.writer.finish(header),
            (Work::Mpi(report), _) => print(report.text(header, &style)),
            (_, Recipe::Spot) => open().and_then(|mut out| {
                write_spot(&mut out, header, summary, style.shows_variance).map(|()| out)
            }),
            (_, Recipe::LoopReport) => {
                print(report::loops(header, &style, target.shows_every_block))
            }
            (_, Recipe::SampleReport) => print(report::samples(header, summary, &style)),
            _ => print(report::runtime(header, summary, &style)),
        });
        match (written.and_then(Destination::commit), &path) {
            (Err(cause), Some(path)) => Err(format!("cannot write {}: {cause}", path.display())),
            (Err(cause), None) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(format!("cannot print {}: {cause}", target.recipe.name()))
            }
            _ => Ok(()),
        }
    }
}

fn warn_about_name(path: &Path) {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if let [_, key, _, ..] = name.split('%').collect::<Vec<_>>()[..] {
        stderr::tell(format!(
            "there is no metadata key {key:?}, so the output is named {name}"
        ));
    }
}

fn details(target: &Target, header: &Header) -> impl Iterator<Item = (&'static str, Vec<Part>)> {
    let threads = (0..header.number(key::THREAD_ROWS).unwrap_or(0.0) as u32).map(Part::Thread);
    let blocks = header.loops.iter().flat_map(|marked| {
        marked.blocks.iter().map(|block| Part::Iterations {
            name: marked.name.clone(),
            first: block.first,
        })
    });
    let threads = target
        .options
        .is_on(table::PER_THREAD)
        .then(|| ("threads", threads.collect()));
    let blocks = target
        .options
        .is_on(table::PER_ITERATION)
        .then(|| ("iterations", blocks.collect()));
    threads.into_iter().chain(blocks)
}

impl Rows {
    fn open(
        target: &Target,
        header: &Header,
        path: &Option<PathBuf>,
        parts: Vec<Part>,
        style: Columns,
    ) -> io::Result<Self> {
        let is_difference = matches!(parts.first(), Some(Part::Iterations { .. }));
        // A user's metric may have such a name, in a profile that lacks the others of its kind.
        let has_all = |kind: &[&str]| kind.iter().all(|name| header.column(name).is_some());
        let kinds = [&column::HEAP[..], &column::IO, &column::LOCKS];
        let is_of_process = |name: &str| kinds.iter().any(|it| it.contains(&name) && has_all(it));
        let kept = header
            .columns
            .iter()
            .enumerate()
            .filter(|(_, name)| !is_difference || column::of(name).accumulates())
            .filter(|(_, name)| parts[..] == [Part::Whole] || !is_of_process(name));
        let (columns, names) = kept
            .map(|(position, name)| (position, name.clone()))
            .unzip();
        let layout = Header {
            tree: header.tree.clone(),
            columns: names,
            ..Header::default()
        };
        let writer = Writer::new(
            Destination::open(target, path)?,
            &layout,
            target.format(),
            style,
        )?;
        Ok(Self {
            writer,
            parts,
            layout,
            columns,
        })
    }

    fn add_rank(&mut self, lanes: &[Lane]) -> io::Result<()> {
        let is_our_kind = |lane: &&Lane| {
            self.parts
                .iter()
                .take(1)
                .any(|part| std::mem::discriminant(part) == std::mem::discriminant(&lane.part))
        };
        let lanes: Vec<_> = lanes.iter().filter(is_our_kind).collect();
        let Some(rank) = lanes.first().map(|lane| lane.rank) else {
            return Ok(());
        };
        for part in &self.parts {
            match lanes.iter().find(|lane| lane.part == *part) {
                Some(lane) if *part == Part::Whole => self.writer.lane(lane)?,
                found => {
                    let mut lane = match part {
                        Part::Iterations { .. } => Lane::sparse(rank, &self.layout),
                        _ => Lane::zeroed(rank, &self.layout),
                    };
                    lane.part = part.clone();
                    let paths = found.into_iter().flat_map(|from| from.paths());
                    for (path, from) in paths.zip(found.into_iter().cycle()) {
                        let values = self.columns.iter().map(|&column| from.row(path)[column]);
                        lane.row_mut(path)
                            .iter_mut()
                            .zip(values)
                            .for_each(|(to, value)| *to = value);
                    }
                    self.writer.lane(&lane)?;
                }
            }
        }
        Ok(())
    }
}

enum Destination {
    Whole(WholeFile),
    Stream(File),
}

impl Destination {
    fn open(target: &Target, path: &Option<PathBuf>) -> io::Result<Self> {
        Ok(match path {
            // A report is one write, so jobs that share a log do not interleave.
            Some(path) if target.appends() && path.exists() => {
                Self::Stream(File::options().append(true).open(path)?)
            }
            Some(path) => Self::Whole(WholeFile::create(path)?),
            None if target.place == Place::Stdout => Self::Stream(stderr::unlocked(io::stdout())?),
            None => Self::Stream(stderr::unlocked(io::stderr())?),
        })
    }

    fn commit(self) -> io::Result<()> {
        match self {
            Self::Whole(file) => file.commit(),
            Self::Stream(mut stream) => stream.flush(),
        }
    }

    fn inner(&mut self) -> &mut dyn Write {
        match self {
            Self::Whole(file) => file,
            Self::Stream(stream) => stream,
        }
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner().flush()
    }
}
