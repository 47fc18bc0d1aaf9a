//! Tells python/build.rs where the meter's source is. Being its dependency also brings that source into the sdist.

pub const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
