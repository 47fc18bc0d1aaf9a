//! The hot loops of the compression tool.

pub mod quality;
pub mod tally;
