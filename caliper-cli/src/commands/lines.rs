use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use caliper_analysis::input::source::SourceText;
use caliper_analysis::paths::largest_first;
use caliper_analysis::sampled::Sampled;
use caliper_data::profile::activity::Class;
use caliper_data::profile::by_class::{ByClass, field_of};
use caliper_data::profile::code::{Code, Place, Row};
use caliper_data::text;
use caliper_data::unit::{Unit, ratio};
use clap::ValueEnum;
use serde_json::json;

use crate::load;
use crate::options::{self, Limit, Print, SourceFlags, TimeFlags};
use crate::output::{self, Cell, FAINT, Format, STRONG, Table, WARNING};

/// Characters of a line's text, or a function's name, that the table shows.
const TEXT_WIDTH: usize = 72;

/// Rank the source lines and functions of a sampled run
///
/// Shares are of the elapsed time, split by activity. A line's own time includes the libraries that
/// it calls; its inclusive time also includes the program's functions that it calls.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali lines run.json -n 10
  cali lines run.json --by function --metric inclusive
  cali lines run.json --at solver.rs:40-55 --at io.rs
  cali lines run.json --to 0.5s --format csv")]
pub struct Args {
    /// The sampled profile
    file: PathBuf,
    #[command(flatten)]
    limit: Limit,
    /// What to rank [default: both in a table, lines in CSV and JSON]
    #[arg(long, value_enum, value_name = "KIND")]
    by: Option<By>,
    /// Only these lines, with their total: FILE, FILE:12 or FILE:12-30; may be repeated
    #[arg(long, value_name = "LINES", value_parser = choice, conflicts_with = "by")]
    at: Vec<Choice>,
    /// Which time to rank by and to split
    #[arg(long, short, value_enum, value_name = "COLUMN", default_value_t)]
    metric: Metric,
    #[command(flatten)]
    print: Print,
    #[command(flatten)]
    range: TimeFlags,
    #[command(flatten)]
    sources: SourceFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum By {
    Line,
    Function,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Metric {
    /// Own time
    #[default]
    Time,
    /// The same as time
    Exclusive,
    /// With callees
    Inclusive,
}

#[derive(Clone)]
struct Choice {
    /// The end of a path.
    file: String,
    lines: RangeInclusive<u32>,
}

fn choice(text: &str) -> Result<Choice, String> {
    let (file, lines) = match text.rsplit_once(':') {
        None => (text, Some(0..=u32::MAX)),
        Some((file, lines)) => (file, options::numbers(lines)),
    };
    let file = file.trim_start_matches("./").to_owned();
    match lines.filter(|_| !file.is_empty()) {
        Some(lines) => Ok(Choice { file, lines }),
        None => Err("expected a file and lines, such as solver.rs or solver.rs:12-30".to_owned()),
    }
}

impl Choice {
    fn has_file(&self, place: &Place) -> bool {
        (place.file).is_some_and(|file| Path::new(file).ends_with(&self.file))
    }

    fn has(&self, place: &Place) -> bool {
        self.has_file(place) && place.line.is_some_and(|line| self.lines.contains(&line))
    }
}

/// The text of the listed files, by path.
type Texts<'a> = BTreeMap<&'a str, SourceText>;

impl Args {
    pub fn run(self) -> Result<()> {
        let profile = load::profile(&self.file)?;
        let run = Sampled::required(&profile)?.between(self.range.get())?;
        output::tell_cores(&profile.shared_cores());
        let code = Code::new(run.activity);
        if self.by != Some(By::Function) {
            self.print_lines(&run, &code)?;
        }
        let shows_both =
            self.by.is_none() && self.at.is_empty() && self.print.format == Format::Table;
        if shows_both {
            output::print("\n")?;
        }
        if shows_both || self.by == Some(By::Function) {
            self.print_functions(&run, &code)?;
        }
        Ok(())
    }

    fn measure(&self, row: &Row) -> ByClass {
        match self.metric {
            Metric::Time | Metric::Exclusive => row.own,
            Metric::Inclusive => row.inclusive,
        }
    }

    fn print_functions(&self, run: &Sampled, code: &Code) -> Result<()> {
        let mut all = code.functions.rows(&run.slices);
        largest_first(&mut all, |row| self.measure(row).total());
        let mut table = self.table(self.limit.first(&all), run, "functions");
        table.display("Function", |row| {
            let file = code.location(&row.place).map(|file| format!("  in {file}"));
            Cell::text(text::shortened(row.place.function, TEXT_WIDTH))
                .then(FAINT, &file.unwrap_or_default())
        });
        self.add_seconds(&mut table, Class::Python);
        table.first_of(all.len());
        table.print(self.print.format)
    }

    fn print_lines(&self, run: &Sampled, code: &Code) -> Result<()> {
        self.check_choices(code)?;
        let is_chosen = |place: &Place| self.at.iter().any(|choice| choice.has(place));
        let mut all = code.lines.rows(&run.slices);
        all.retain(|row| self.at.is_empty() || is_chosen(&row.place));
        largest_first(&mut all, |row| self.measure(row).total());
        let mut rows = self.limit.first(&all).to_vec();
        let texts = self.read_sources(&rows, run, code);
        if !self.at.is_empty() {
            rows.push(code.lines.together(&run.slices, is_chosen));
        }
        let text_of = |place: &Place| {
            let source = texts.get(place.file?)?;
            Some((source.line(place.line?)?.trim(), source.doubt.is_some()))
        };

        let mut table = self.table(&rows, run, "lines");
        table.field("line", |row| Cell::exact(json!(row.place.line)));
        table.field("text", |row| {
            Cell::exact(json!(text_of(&row.place).map(|(text, _)| text)))
        });
        table.field("stale", |row| {
            Cell::flag(text_of(&row.place).is_some_and(|(_, is_stale)| is_stale))
        });
        self.add_seconds(&mut table, Class::Python);
        table.display("Line", |row| match code.location(&row.place) {
            Some(location) => Cell::text(location),
            None if row.place.function.is_empty() => Cell::text("Total").styled(STRONG),
            None => Cell::text("no line").styled(FAINT),
        });
        table.display("", |row| {
            let short = |text| text::shortened(text, TEXT_WIDTH);
            match text_of(&row.place) {
                Some((text, false)) => Cell::text(short(text)),
                Some((text, true)) => Cell::text("? ").styled(WARNING).then(FAINT, &short(text)),
                None if row.place.function.is_empty() => Cell::default(),
                None => Cell::text(format!("in {}", short(row.place.function))).styled(FAINT),
            }
        });
        if texts.values().any(|source| source.doubt.is_some()) {
            table.footer("? today's text, which may not be the line that ran");
        }
        table.first_of(all.len() + usize::from(!self.at.is_empty()));
        table.print(self.print.format)
    }

    /// A misspelt file must not pass for one that takes no time.
    fn check_choices(&self, code: &Code) -> Result<()> {
        let places = &code.lines.places;
        for choice in &self.at {
            let files = places.iter().filter_map(|place| place.file);
            let files: BTreeSet<_> = files.map(|file| code.short_name(file)).collect();
            ensure!(
                !files.is_empty(),
                "the profile has no source lines; compile with -g, or for Rust set debug = \
                 \"line-tables-only\" under [profile.release] in Cargo.toml, and record again"
            );
            ensure!(
                places.iter().any(|place| choice.has_file(place)),
                "--at: no sample fell in {}; choose from {}",
                choice.file,
                Vec::from_iter(files).join(", ")
            );
        }
        Ok(())
    }

    /// Tells the user why text is missing, or may be wrong.
    fn read_sources<'a>(&self, rows: &[Row<'a>], run: &Sampled, code: &Code) -> Texts<'a> {
        let build = run.build();
        let mut files: Vec<_> = rows.iter().filter_map(|row| row.place.file).collect();
        files.sort_unstable();
        files.dedup();
        let mut texts = Texts::new();
        let mut problems: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for file in files.into_iter().filter(|_| !self.sources.get().no_source) {
            let source = self.sources.get().read(Path::new(file), &build);
            let problem = source.as_ref().map_or_else(|&why| Some(why), |it| it.doubt);
            if let Some(problem) = problem {
                let name = code.short_name(file);
                problems.entry(problem).or_default().push(name);
            }
            texts.extend(source.map(|source| (file, source)));
        }
        let about = |(problem, files): (_, Vec<_>)| format!("{}: {problem}", files.join(", "));
        let notes = build
            .note()
            .into_iter()
            .chain(problems.into_iter().map(about));
        output::tell_notes(&run.profile.label, notes);
        texts
    }

    /// Python's is added last, which keeps the other columns of CSV in their places.
    fn add_seconds<'a>(&'a self, table: &mut Table<'a, Row<'a>>, class: Class) {
        table.field(field_of(class), move |row| {
            Cell::number(self.measure(row)[class], Unit::Seconds)
        });
    }

    fn table<'a>(&'a self, rows: &'a [Row], run: &Sampled, what: &str) -> Table<'a, Row<'a>> {
        let whole = run.seconds();
        let share = move |seconds| ratio(seconds, whole.total()).unwrap_or(0.0);
        let (metric, other, other_time): (_, _, fn(&Row) -> f64) = match self.metric {
            Metric::Time | Metric::Exclusive => ("Own", "Inclusive", |row| row.inclusive.total()),
            Metric::Inclusive => ("Inclusive", "Own", |row| row.own.total()),
        };
        let mut table = Table::of(rows);
        table.title(format!(
            "{}: {what} by {} time, {}",
            run.profile.label,
            metric.to_lowercase(),
            run.coverage()
        ));
        table.field("name", |row| Cell::text(row.place.function));
        table.field("file", |row| Cell::exact(json!(row.place.file)));
        table.column("value", metric, |row| {
            Cell::number(self.measure(row).total(), Unit::Seconds)
        });
        table.column("share", "Share", move |row| {
            Cell::number(share(self.measure(row).total()), Unit::Share)
        });
        for class in Class::shown(false) {
            self.add_seconds(&mut table, class);
        }
        for class in Class::shown(true) {
            let seconds = move |row: &Row| self.measure(row)[class];
            if rows.iter().any(|row| seconds(row) > 0.0) {
                table.display(class.title(), move |row| {
                    Cell::share_if_any(share(seconds(row)))
                });
            }
        }
        table.field("exclusive", |row| {
            Cell::number(row.own.total(), Unit::Seconds)
        });
        table.field("inclusive", |row| {
            Cell::number(row.inclusive.total(), Unit::Seconds)
        });
        table.display(other, move |row| {
            Cell::number(share(other_time(row)), Unit::Share)
        });
        table
    }
}
