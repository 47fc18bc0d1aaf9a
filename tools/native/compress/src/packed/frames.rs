//! A stream is a signature and a row of frames. Each frame's checksum goes on from the last, which fixes their order.

use super::{Error, Result, damaged};
use crate::crc32;

/// The signature, and the version.
pub const START: [u8; 5] = *b"\x89PMZ\x01";
const MOST_FRAME_BYTES: usize = 1 << 28;

pub type Word = [u8; 4];

/// The state of a stream that is being written or read, from just after its start.
pub struct Frames {
    checksum: u32,
}

impl Default for Frames {
    fn default() -> Self {
        Self { checksum: crc32(&START, 0) }
    }
}

impl Frames {
    /// What stands before and after a frame's body.
    pub fn seal(&mut self, pieces: &[&[u8]]) -> (Word, Word) {
        let length = (pieces.iter().map(|piece| piece.len()).sum::<usize>() as u32).to_le_bytes();
        self.checksum = pieces.iter().fold(crc32(&length, self.checksum), |sum, piece| crc32(piece, sum));
        (length, self.checksum.to_le_bytes())
    }

    pub fn append(&mut self, pieces: &[&[u8]], out: &mut Vec<u8>) {
        let (length, checksum) = self.seal(pieces);
        out.extend(length);
        pieces.iter().for_each(|piece| out.extend_from_slice(piece));
        out.extend(checksum);
    }

    pub fn length(word: Word) -> Result<usize> {
        let length = u32::from_le_bytes(word) as usize;
        if length <= MOST_FRAME_BYTES { Ok(length) } else { Err(damaged("a frame is longer than any that is written")) }
    }

    pub fn check(&mut self, body: &[u8], checksum: Word) -> Result<()> {
        if self.seal(&[body]).1 == checksum { Ok(()) } else { Err(damaged("a checksum is wrong")) }
    }
}

/// A stream in memory. It gives no byte of a frame before its checksum has been checked.
pub struct Stream<'a> {
    frames: Frames,
    pub rest: &'a [u8],
}

impl<'a> Stream<'a> {
    pub fn open(packed: &'a [u8]) -> Result<Self> {
        match packed.strip_prefix(&START[..4]) {
            Some([version, rest @ ..]) if *version == START[4] => Ok(Self { frames: Frames::default(), rest }),
            Some([version, ..]) if *version > START[4] => {
                Err(Error::Unsupported(format!("it has version {version} of the format, and needs a later postmoore")))
            }
            _ => Err(damaged("it is not something that postmoore packed")),
        }
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..count).ok_or_else(|| damaged("it is cut short"))
    }

    fn word(&mut self) -> Result<Word> {
        Ok(self.take(4)?.try_into().expect("four bytes were taken"))
    }

    pub fn frame(&mut self) -> Result<&'a [u8]> {
        let length = Frames::length(self.word()?)?;
        let (body, checksum) = (self.take(length)?, self.word()?);
        self.frames.check(body, checksum).map(|()| body)
    }
}
