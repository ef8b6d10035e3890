//! The read-only view of a profile that programs get.

use std::fmt;
use std::path::Path;

use caliper_data::error::{Error, error};
use caliper_data::profile::{Data, Summary, column};
use caliper_data::report;
use caliper_data::value::Value;

use super::snapshot::write_file;

/// The hidden first line of an example that needs a profile of `main` and `main/solve`.
macro_rules! example_profile {
    () => {
        "# let session = caliper::Session::start(caliper::Config::new()).unwrap(); \
         { caliper::scope!(\"main\"); caliper::scope!(\"solve\"); } \
         let profile = session.finish().unwrap();"
    };
}

/// What this process recorded, with its threads merged. Its `Display` is the `runtime-report`.
///
/// ```
/// let session = caliper::Session::start(caliper::Config::new())?;
/// { caliper::scope!("solve"); }
/// let profile: caliper::Profile = session.finish()?;
/// assert!(profile.to_string().contains("solve"));
/// # Ok::<(), caliper::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Profile {
    data: Data,
    summary: Summary,
}

impl Profile {
    pub(crate) fn new(data: Data) -> Self {
        Self {
            summary: data.summary(),
            data,
        }
    }

    /// Every call path, each parent before its children.
    ///
    /// ```
    #[doc = example_profile!()]
    /// let names: Vec<_> = profile.nodes().map(|node| node.name()).collect();
    /// assert_eq!(names, ["main", "solve"]);
    /// ```
    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.data
            .header
            .tree
            .preorder()
            .into_iter()
            .map(|(path, _)| Node {
                profile: self,
                path,
            })
    }

    /// The node with these names, from the root.
    ///
    /// ```
    #[doc = example_profile!()]
    /// assert!(profile.find(&["main", "solve"]).is_some());
    /// assert!(profile.find(&["solve"]).is_none());
    /// ```
    pub fn find(&self, path: &[&str]) -> Option<Node<'_>> {
        self.data.header.tree.find(path).map(|path| Node {
            profile: self,
            path,
        })
    }

    /// A value from [`metadata`](crate::metadata), or one of the library's, such as `host`.
    ///
    /// ```
    #[doc = example_profile!()]
    /// assert_eq!(profile.metadata("mpi.world.size"), Some(&caliper::Value::Integer(1)));
    /// ```
    pub fn metadata(&self, key: &str) -> Option<&Value> {
        self.data.header.metadata.get(key)
    }

    /// What to know before trusting the figures, such as a guard dropped out of order.
    ///
    /// ```
    /// let session = caliper::Session::start(caliper::Config::new())?;
    /// let (outer, _inner) = (caliper::enter("outer"), caliper::enter("inner"));
    /// drop(outer);
    /// assert!(session.finish()?.notes().any(|note| note.contains("inner")));
    /// # Ok::<(), caliper::Error>(())
    /// ```
    pub fn notes(&self) -> impl Iterator<Item = &str> {
        self.data.header.notes.iter().map(String::as_str)
    }

    /// Writes it as JSON, for `cali` and Hatchet.
    ///
    /// ```
    #[doc = example_profile!()]
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let folder = folder.path();
    /// profile.save(folder.join("run.json"))?;
    /// # Ok::<(), caliper::Error>(())
    /// ```
    pub fn save(&self, file: impl AsRef<Path>) -> Result<(), Error> {
        let file = file.as_ref();
        write_file(file, &self.data)
            .map_err(|cause| error(format!("cannot write {}: {cause}", file.display())))
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&report::runtime(
            &self.data.header,
            &self.summary,
            &report::Style::default(),
        ))
    }
}

/// One call path of a [`Profile`]. Times are in seconds.
///
/// ```
#[doc = example_profile!()]
/// let solve: caliper::Node = profile.find(&["main", "solve"]).unwrap();
/// println!("{} took {} s", solve.name(), solve.wall());
/// ```
#[derive(Clone, Copy)]
pub struct Node<'profile> {
    profile: &'profile Profile,
    path: usize,
}

/// A method that reads one built-in column, with its example.
macro_rules! seconds {
    ($(#[$doc:meta])* $method:ident, $column:expr, $check:literal) => {
        $(#[$doc])*
        ///
        /// ```
        #[doc = example_profile!()]
        /// let main = profile.find(&["main"]).unwrap();
        #[doc = $check]
        /// ```
        pub fn $method(&self) -> f64 {
            self.metric($column).unwrap_or(0.0)
        }
    };
}

impl<'profile> Node<'profile> {
    /// The region's name.
    ///
    /// ```
    #[doc = example_profile!()]
    /// assert_eq!(profile.find(&["main", "solve"]).unwrap().name(), "solve");
    /// ```
    pub fn name(&self) -> &'profile str {
        self.profile.data.header.tree.name(self.path)
    }

    /// The names from the root down to this node.
    ///
    /// ```
    #[doc = example_profile!()]
    /// assert_eq!(profile.nodes().last().unwrap().path(), ["main", "solve"]);
    /// ```
    pub fn path(&self) -> Vec<&'profile str> {
        self.profile.data.header.tree.names(self.path)
    }

    /// The file and line of the annotation.
    ///
    /// ```
    #[doc = example_profile!()]
    /// let (file, _line) = profile.find(&["main"]).unwrap().source().unwrap();
    /// assert!(file.ends_with(".rs"));
    /// ```
    pub fn source(&self) -> Option<(&'profile str, u32)> {
        let source = self.profile.data.header.tree.source(self.path)?;
        Some((&source.file, source.line))
    }

    /// Visits.
    ///
    /// ```
    #[doc = example_profile!()]
    /// assert_eq!(profile.find(&["main"]).unwrap().count(), 1);
    /// ```
    pub fn count(&self) -> u64 {
        self.metric(column::COUNT).unwrap_or(0.0) as u64
    }

    seconds!(
        /// The column `time`: without children, summed over threads.
        time, column::TIME, "assert!(main.time() <= main.inclusive_time());"
    );
    seconds!(
        /// The column `time (inc)`: with children, summed over threads.
        inclusive_time, column::INCLUSIVE, "assert!(main.inclusive_time() >= main.time());"
    );
    seconds!(
        /// The column `wall (inc)`: from entry to exit, on the thread that has most.
        wall, column::WALL, "assert!(main.wall() >= main.time());"
    );
    seconds!(
        /// The column `wait`: blocked on other threads' work.
        wait, column::WAIT, "assert_eq!(main.wait(), 0.0);"
    );

    /// Any column by name: a metric from [`count`](crate::count), or a built-in one.
    ///
    /// ```
    #[doc = example_profile!()]
    /// let main = profile.find(&["main"]).unwrap();
    /// assert_eq!(main.metric("threads (inc)"), Some(1.0));
    /// assert_eq!(main.metric("no such column"), None);
    /// ```
    pub fn metric(&self, name: &str) -> Option<f64> {
        let column = self.profile.data.header.column(name)?;
        Some(self.profile.summary.spread(self.path, column).sum)
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Node").field(&self.path()).finish()
    }
}
