//! The packed format, its codecs, and the other hot loops of the compression tool.
//!
//! docs/packed-format.md specifies what the codecs write.

pub mod blocks;
pub mod bytes;
pub mod companding;
pub mod delta;
pub mod float;
pub mod guard;
pub mod holes;
pub mod packed;
pub mod planes;
pub mod predictive;
pub mod quality;
pub mod similarity;
pub mod simplex;
pub mod tally;

pub fn crc32(data: &[u8], start: u32) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(start);
    hasher.update(data);
    hasher.finalize()
}
