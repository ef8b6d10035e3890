//! The recipe `raw-samples`: each process keeps its samples in a file of its own, and waits for no
//! other. `cali` names and joins them once the run is over.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use caliper_data::error::{Error, error};
use caliper_data::format::WholeFile;
use caliper_data::launch::{self, Topic};
use caliper_data::profile::Header;
use caliper_data::samples::file::{EXTENSION, RawSamples};
use caliper_data::samples::log::Log;

use crate::config::Plan;
use crate::config::table::{self, Recipe};
use crate::os::job::Job;
use crate::os::marks::mark;

const DEFAULT_FOLDER: &str = "cali.samples";

pub struct RawFile {
    pub path: PathBuf,
    lineage: Vec<u32>,
}

impl RawFile {
    /// `None` unless the plan asks for one.
    pub fn of(plan: &Plan) -> Option<Self> {
        let output = (plan.outputs.iter()).find(|output| output.recipe == Recipe::RawSamples)?;
        let [within, name] = [table::OUTDIR, table::OUTPUT].map(|it| output.options.text(it));
        let folder = plan.folder().join(within.unwrap_or(""));
        let folder = folder.join(name.unwrap_or(DEFAULT_FOLDER));
        mark(Topic::of(&folder));
        let start = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let (start, process) = (start.as_nanos(), std::process::id());
        let host = gethostname::gethostname();
        Some(Self {
            path: folder.join(format!("{}-{process}-{start}.{EXTENSION}", host.display())),
            lineage: std::iter::once(process)
                .chain(launch::ancestors())
                .collect(),
        })
    }

    pub fn write(&self, header: Header, mut log: Log) -> Result<(), Error> {
        let write = || -> io::Result<()> {
            log.setting.program = self.keep_program(&log).unwrap_or_default();
            let raw = RawSamples {
                job: Job::current().id,
                lineage: self.lineage.clone(),
                header,
                log,
            };
            let mut file = WholeFile::create(&self.path)?;
            raw.write(&mut file)?;
            file.commit()
        };
        write().map_err(|cause| error(format!("cannot write {}: {cause}", self.path.display())))
    }

    /// A program may be rebuilt or removed before its samples are named. A second link keeps it at
    /// no cost, and one that is gone already is copied.
    fn keep_program(&self, log: &Log) -> Option<String> {
        let (binary, running) = (&log.modules.first()?.binary, &log.setting.program);
        let build: String = binary
            .build_id
            .iter()
            .map(|it| format!("{it:02x}"))
            .collect();
        let kept = self
            .path
            .with_file_name(format!("program-{build}-{}", binary.modified));
        let copy = || {
            let mut file = WholeFile::create(&kept)?;
            io::copy(&mut fs::File::open(running)?, &mut file)?;
            file.commit()
        };
        if !kept.exists() {
            fs::create_dir_all(kept.parent()?).ok()?;
            match fs::read_link(running).ok()? == Path::new(&binary.file) {
                true if binary.file.starts_with("/usr/") => return None,
                true => fs::hard_link(&binary.file, &kept).ok()?,
                false => copy().ok()?,
            }
        }
        Some(kept.to_string_lossy().into_owned())
    }
}
