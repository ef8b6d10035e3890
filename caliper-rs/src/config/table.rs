//! Every recipe and option, for the parser and for `CALI_CONFIG=help`.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Recipe {
    Report,
    Profile,
    Spot,
    LoopReport,
    MpiReport,
    Trace,
    SampleProfile,
    SampleReport,
    RawSamples,
}

use Recipe::{
    LoopReport, MpiReport, Profile, RawSamples, Report, SampleProfile, SampleReport, Spot, Trace,
};

#[rustfmt::skip]
pub const RECIPES: &[(&str, Recipe, &str)] = &[
    ("runtime-report", Report, "The call tree as a table, on stderr"),
    ("hatchet-region-profile", Profile, "A row per path and rank, in region_profile.json"),
    ("runtime-profile", Profile, "The same as hatchet-region-profile"),
    ("spot", Spot, "A row per path, for Thicket, in a new .cali file"),
    ("loop-report", LoopReport, "Time per iteration of marked loops, on stdout"),
    ("mpi-report", MpiReport, "Time and bytes per MPI function and caller, on stdout"),
    ("event-trace", Trace, "Every region and MPI call with its time, in a new folder cali-trace.N"),
    ("hatchet-sample-profile", SampleProfile, "Sampled call paths, lines and activity, in sample_profile.json"),
    ("sample-profile", SampleProfile, "The same as hatchet-sample-profile"),
    ("sample-report", SampleReport, "Sampled call paths, lines and activity as text, on stderr"),
    ("callpath-sample-report", SampleReport, "The same as sample-report"),
    ("raw-samples", RawSamples, "Samples without names, a file for each process in the folder cali.samples, for cali merge"),
];

impl Recipe {
    pub fn name(self) -> &'static str {
        RECIPES
            .iter()
            .find(|entry| entry.1 == self)
            .map_or("", |entry| entry.0)
    }

    /// Whether each process writes files of its own as the run goes, into a folder.
    pub fn fills_folder(self) -> bool {
        matches!(self, Trace | RawSamples)
    }

    pub fn is_sampled(self) -> bool {
        matches!(self, SampleProfile | SampleReport | RawSamples)
    }

    pub fn is_text(self) -> bool {
        REPORTS.contains(&self)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Flag,
    Text,
    Choice(&'static [&'static str]),
    Count,
    /// A count, or 0 for no limit.
    Limit,
    Seconds,
    Percent,
    Names,
    Size,
}

pub struct Setting {
    pub key: &'static str,
    pub kind: Kind,
    /// Empty for an option of the recorder, which all outputs share.
    pub recipes: &'static [Recipe],
    pub help: &'static str,
}

const RECORDER: &[Recipe] = &[];
const ALL: &[Recipe] = &[
    Report,
    Profile,
    Spot,
    LoopReport,
    MpiReport,
    SampleProfile,
    SampleReport,
];
const WITH_TRACE: &[Recipe] = &[
    Report,
    Profile,
    Spot,
    LoopReport,
    MpiReport,
    SampleProfile,
    SampleReport,
    Trace,
    RawSamples,
];
const REPORTS: &[Recipe] = &[Report, LoopReport, MpiReport, SampleReport];
const TREES: &[Recipe] = &[Report, Profile, Spot];

macro_rules! settings {
    ($($constant:ident $key:literal $kind:expr, $recipes:expr, $help:literal;)*) => {
        $(pub const $constant: &Setting = &Setting { key: $key, kind: $kind, recipes: $recipes, help: $help };)*
        pub const SETTINGS: &[&Setting] = &[$($constant),*];
    };
}

use Kind::{Choice, Count, Flag, Limit, Names, Percent, Seconds, Size, Text};

settings! {
    OUTPUT "output" Text, WITH_TRACE, "A file, stdout or stderr; for event-trace and raw-samples a folder. %KEY% is a metadata value; %mpi.rank% gives a file per rank";
    OUTDIR "outdir" Text, WITH_TRACE, "The folder of a relative output";
    USE_MPI "use.mpi" Flag, ALL, "false: each rank writes its own output";
    AGGREGATE "aggregate_across_ranks" Flag, ALL, "The same as use.mpi";
    APPEND "output.append" Flag, REPORTS, "false: replace the file, instead of adding to it";
    PRINT_METADATA "print.metadata" Flag, REPORTS, "Print the run's metadata first";
    MAX_WIDTH "max_column_width" Count, REPORTS, "Shorten longer names (default 60)";
    REGION_STATS "region.stats" Flag, TREES, "Record percentiles of the visits' lengths, and show them with the shortest, mean and longest";
    EXCLUSIVE "time.exclusive" Flag, TREES, "Show exclusive time too; files always have it";
    INCLUSIVE "time.inclusive" Flag, TREES, "With columns=caliper, add inclusive time; otherwise always on";
    REGION_COUNT "region.count" Flag, TREES, "With columns=caliper, add visits; otherwise always on";
    VARIANCE "time.variance" Flag, &[Report, Spot], "Add the variance of inclusive time over ranks";
    MAX_ROWS "timeseries.maxrows" Limit, &[LoopReport], "The most rows of a loop (default 20; 0: all)";
    ORDER_BY_TIME "order_by_time" Flag, &[Report], "Sort siblings by time, not by first visit";
    SOURCE "source.location" Flag, TREES, "Show each region's file and line; files always have them";
    FORMAT "output.format" Choice(&["json-split", "cali", "hatchet"]), &[Profile, SampleProfile], "By default from the extension; hatchet means cali";
    COLUMNS "columns" Choice(&["all", "caliper"]), &[Profile], "caliper: only Caliper's columns, to subtract its profiles";
    PER_THREAD "per_thread" Flag, &[Profile], "Also write rows per thread, to NAME.threads.json";
    PER_ITERATION "per_iteration" Flag, &[Profile], "Also write rows per loop iteration, to NAME.iterations.json";
    TRACE_LIMIT "trace.limit" Size, &[Trace], "The most that a rank writes (default 1GB); later events are counted and dropped";
    ITERATION_INTERVAL "iteration_interval" Count, RECORDER, "Iterations per block of a loop (default: as few as fit)";
    TARGET_LOOPS "target_loops" Names, RECORDER, "Record only these loops";
    INCLUDE_REGIONS "include_regions" Names, RECORDER, "Record only these regions";
    EXCLUDE_REGIONS "exclude_regions" Names, RECORDER, "Leave these regions out; their time goes to their parents";
    INCLUDE_BRANCHES "include_branches" Names, RECORDER, "Record only these regions and what they call";
    MAIN_THREAD_ONLY "main_thread_only" Flag, RECORDER, "Leave out all threads but the one that started the session";
    PROFILE_MPI "profile.mpi" Flag, RECORDER, "Record MPI calls, with their bytes";
    LOOP_STATS "loop.stats" Flag, RECORDER, "Add a loop-report on stderr, unless there is one";
    MPI_INCLUDE "mpi.include" Names, RECORDER, "Record only these MPI functions";
    MPI_EXCLUDE "mpi.exclude" Names, RECORDER, "Leave these MPI functions out";
    RAYON_ADOPT "rayon.adopt" Flag, RECORDER, "false: regions in plain rayon jobs go under <rayon>, not under their caller";
    OVERHEAD "overhead" Percent, RECORDER, "A budget such as 1%: regions too hot for it are counted and sampled";
    SAMPLE_FREQUENCY "sample.frequency" Count, RECORDER, "Samples of each thread per second (default 50)";
    SAMPLE_LIMIT "sample.limit" Count, RECORDER, "The most samples that a rank keeps (default 100000); then the rate halves";
    SAMPLE_PLUMBING "sample.plumbing" Flag, RECORDER, "Keep the frames of rayon and the standard library in sampled stacks";
    SNAPSHOT_INTERVAL "snapshot_interval" Seconds, RECORDER, "The longest time between the snapshots that outlive a kill (default 60; 0: none)";
    HEAP "heap" Flag, RECORDER, "Record allocations, and the bytes held at the peak and at the end; false: not even with caliper::Heap";
    IO "io" Flag, RECORDER, "Record the bytes, calls and time of reading and writing, under cali record";
    LOCKS "locks" Flag, RECORDER, "Record the time asleep, and that on contended locks, under cali record";
    CPU_TIME "cpu.time" Flag, RECORDER, "Record seconds on a processor";
    PAGE_FAULTS "page.faults" Flag, RECORDER, "Record page faults";
    CONTEXT_SWITCHES "context.switches" Flag, RECORDER, "Record context switches";
    HIGH_WATER_MARK "mem.highwatermark" Flag, RECORDER, "Record the process's peak resident memory";
    HARDWARE_COUNTERS "hardware.counters" Flag, RECORDER, "Record cycles, instructions, cache misses and branch misses";
}

/// Caliper's options whose data one of ours gives.
pub const OTHER_NAMES: &[(&str, &Setting)] = &[
    ("alloc.stats", HEAP),
    ("comm.stats", PROFILE_MPI),
    ("io.bytes", IO),
    ("mpi.message.count", PROFILE_MPI),
    ("mpi.message.size", PROFILE_MPI),
    ("trace.mpi", PROFILE_MPI),
    ("timeseries", LOOP_STATS),
    ("timeseries.iteration_interval", ITERATION_INTERVAL),
    ("timeseries.target_loops", TARGET_LOOPS),
];

/// Caliper options that ask for what we always do.
pub const ALWAYS_ON: &[&str] = &[
    "calc.inclusive",
    "callpath",
    "event.timestamps",
    "node.order",
    "order_as_visited",
    "show_regions",
    "source.function",
    "summary",
];

/// Recipes and options of Caliper 2.15 that we lack. They get a warning, and the run goes on.
#[rustfmt::skip]
pub const ONLY_IN_CALIPER: &[&str] = &[
    "adiak.import_categories", "async_events", "cross_query", "level", "load",
    "local_query", "mem.bandwidth", "mem.pages", "mem.read.bandwidth", "mem.write.bandwidth", "memcpy",
    "nvprof", "nvtx", "profile.cuda", "profile.hip", "profile.kokkos", "roctx", "sampling",
    "show_kernels", "show_thread_type", "show_threads", "source.module", "time_interval",
];

/// Whole families of those.
#[rustfmt::skip]
pub const ONLY_IN_CALIPER_PREFIXES: &[&str] = &[
    "cuda-", "cuda.", "io.", "openmp-", "openmp.", "papi.", "perf.topdown", "rocm-", "rocm.",
    "timeseries.", "topdown", "trace.", "umpire.",
];

pub fn help() -> String {
    let mut help = String::from(
        "CALI_CONFIG is a list of recipes and options, separated by commas:\n\n    \
         runtime-report,hatchet-region-profile(output=run.json),profile.mpi\n\n\
         An option outside parentheses applies to every recipe that knows it.\n\nRecipes\n",
    );
    let mut line = |name: &str, text: &str| help += &format!("  {name:<38} {text}\n");
    RECIPES.iter().for_each(|(name, _, text)| line(name, text));
    line("off", "Record nothing, whatever the program's default");
    line("help", "Print this list");
    for group in SETTINGS.chunk_by(|a, b| a.recipes == b.recipes) {
        let names: Vec<_> = group[0]
            .recipes
            .iter()
            .map(|recipe| recipe.name())
            .collect();
        help += &match group[0].recipes {
            [] => "\nOptions of the recorder, shared by all recipes\n".to_owned(),
            WITH_TRACE => "\nOptions of every recipe\n".to_owned(),
            ALL => "\nOptions of every recipe but event-trace and raw-samples\n".to_owned(),
            _ => format!("\nOptions of {}\n", names.join(", ")),
        };
        for setting in group {
            help += &format!("  {:<38} {}\n", setting.usage(), setting.help);
        }
    }
    for (name, setting) in OTHER_NAMES {
        let usage = setting.usage().replacen(setting.key, name, 1);
        help += &format!("  {usage:<38} Caliper's name for {}\n", setting.key);
    }
    help + &format!(
        "  {:<38} Add metadata to the profile\n",
        "metadata(KEY=VALUE,...)"
    ) + "\nNAMES are names, startswith(PREFIX) or regex(EXPRESSION): exclude_regions(a,startswith(io_))\n"
}

impl Setting {
    pub fn usage(&self) -> String {
        let value = match self.kind {
            Flag => return self.key.to_owned(),
            Names => return format!("{}(NAMES)", self.key),
            Text => "PATH".to_owned(),
            Choice(choices) => choices.join("|"),
            Count | Limit => "N".to_owned(),
            Seconds => "SECONDS".to_owned(),
            Size => "SIZE".to_owned(),
            Percent => "N%".to_owned(),
        };
        format!("{}={value}", self.key)
    }
}
