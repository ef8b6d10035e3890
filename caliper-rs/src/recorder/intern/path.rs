use std::hash::{Hash, Hasher};

pub use caliper_data::profile::MAX_DEPTH;
use caliper_data::profile::Source;

use super::Name;
use super::table::Table;
use super::tallies::Tallies;
use crate::recorder::notes::{self, Kind};

const MAX_PATHS: usize = 100_000;

/// The file and line of an annotation.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub file: &'static str,
    pub line: u32,
}

impl Origin {
    pub fn source(&self) -> Source {
        Source {
            file: self.file.to_owned(),
            line: self.line,
        }
    }
}

/// A chain of region names.
pub struct Path {
    /// The root is its own parent.
    pub parent: &'static Path,
    pub name: &'static Name,
    /// Greater than the parent's.
    pub number: u32,
    depth: u32,
    /// The first annotation that led here.
    pub origin: Option<Origin>,
    pub tallies: Tallies,
}

static PATHS: Table<(&'static Path, &'static Name), Path> = Table::new(MAX_PATHS);
static ROOT: Path = Path {
    parent: &ROOT,
    name: &super::name::ROOT,
    number: 0,
    depth: 0,
    origin: None,
    tallies: Tallies::new(),
};

pub(super) fn start_session() {
    PATHS.start_session();
    Path::all().for_each(|path| path.tallies.clear());
}

impl Path {
    /// Outside all regions.
    #[inline]
    pub fn root() -> &'static Path {
        &ROOT
    }

    #[inline]
    pub fn is_root(&self) -> bool {
        self == &ROOT
    }

    /// With the root.
    pub fn all() -> impl Iterator<Item = &'static Path> {
        std::iter::once(&ROOT).chain(PATHS.all_if_more_than(0))
    }

    /// The paths whose numbers are higher, in order.
    pub fn after(number: u32) -> Vec<&'static Path> {
        let mut paths = PATHS.all_if_more_than(number as usize);
        paths.retain(|path| path.number > number);
        paths.sort_unstable_by_key(|path| path.number);
        paths
    }

    /// The last name and its line. An OpenMP construct has them once it has been resolved.
    pub fn shown(&self) -> (&'static str, Option<Source>) {
        match self.name.construct.and_then(|it| it.label()) {
            Some(label) => (&label.name, label.source.clone()),
            None => (self.name.text, self.origin.map(|origin| origin.source())),
        }
    }

    pub fn is_wait(&self) -> bool {
        self.name == Name::wait()
    }

    /// The path on whose behalf a thread waits, or this one.
    pub fn without_wait(&'static self) -> &'static Path {
        if self.is_wait() { self.parent } else { self }
    }

    /// This path, then its parent, and so on, without the root.
    pub fn ancestors(&'static self) -> impl Iterator<Item = &'static Path> {
        std::iter::successors(Some(self), |path| Some(path.parent))
            .take_while(|path| !path.is_root())
    }

    /// The path below this one for `name`. Past a cap, the marker to enter in its place.
    pub fn child(
        &'static self,
        name: &'static Name,
        origin: Option<Origin>,
    ) -> Result<&'static Path, &'static Name> {
        if name.is_marker && (name != Name::other() || self.depth < MAX_DEPTH) {
            return Ok(self.marker(name));
        }
        if self.depth >= MAX_DEPTH {
            notes::once(Kind::Depth, || {
                format!(
                    "regions nest deeper than {MAX_DEPTH} at {:?}; the deeper ones are summed as \
                     {}. Annotate only the outer call of a recursion, and leak no guards",
                    name.text,
                    Name::deeper().text
                )
            });
            return Err(Name::deeper());
        }
        let child = PATHS.within_cap(&(self, name), |number| self.entry(name, origin, number));
        child.ok_or_else(|| {
            notes::once(Kind::Paths, || {
                format!(
                    "more than {MAX_PATHS} call paths; {:?} and later ones are summed as {}. \
                     Use exclude_regions, or fewer names",
                    name.text,
                    Name::other().text
                )
            });
            Name::other()
        })
    }

    /// A marker inside itself is the same path, which is what bounds the tree.
    fn marker(&'static self, name: &'static Name) -> &'static Path {
        if self.name == name {
            return self;
        }
        PATHS.beyond_cap(&(self, name), |number| self.entry(name, None, number))
    }

    fn entry(
        &'static self,
        name: &'static Name,
        origin: Option<Origin>,
        number: u32,
    ) -> ((&'static Path, &'static Name), Path) {
        let path = Path {
            parent: self,
            name,
            number: number + 1,
            depth: self.depth + 1,
            origin,
            tallies: Tallies::new(),
        };
        ((self, name), path)
    }
}

impl PartialEq for Path {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Path {}

impl Hash for Path {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

/// The names from the root, joined by `/`.
impl std::fmt::Debug for Path {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if !self.parent.is_root() {
            write!(formatter, "{:?}/", self.parent)?;
        }
        formatter.write_str(self.name.text)
    }
}
