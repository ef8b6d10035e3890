//! Caliper's `.cali` stream: one record a line, either a node of the context tree or a row.
//!
//! Attributes (the columns and metadata keys) are nodes too, under their type and properties.

mod context;
mod read;
mod record;
mod spot;
mod stream;
mod write;

pub use read::read;
pub use spot::write_spot;
pub use stream::names;
pub use write::Writer;

/// The nodes that every stream has without declaring them.
mod built_in {
    pub const INT: u64 = 1;
    pub const UINT: u64 = 2;
    pub const STRING: u64 = 3;
    pub const DOUBLE: u64 = 5;
    pub const BOOL: u64 = 6;
    pub const NAME: u64 = 8;
    pub const PROPERTIES: u64 = 10;
    pub const COUNT: u64 = 12;
}

/// The bits of an attribute's properties.
mod property {
    pub const AS_VALUE: u64 = 1;
    pub const PROCESS_SCOPE: u64 = 12;
    pub const THREAD_SCOPE: u64 = 20;
    pub const SKIP_EVENTS: u64 = 64;
    pub const HIDDEN: u64 = 128;
    pub const NESTED: u64 = 256;
    pub const GLOBAL: u64 = 512;
    pub const UNALIGNED: u64 = 1024;
    pub const AGGREGATABLE: u64 = 2048;
}

const ALIAS: &str = "attribute.alias";
const UNIT: &str = "attribute.unit";
/// The `spot.channel` of the rows that make the profile.
const REGION_PROFILE: &str = "regionprofile";
