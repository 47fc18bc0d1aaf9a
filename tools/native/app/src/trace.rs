//! The events of a trace file, read a little at a time for each rank. docs/formats.md specifies them.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

const EVENT_BYTES: usize = 40;
const FIRST_EVENT: u64 = 16;
const BUFFER_BYTES: usize = 1 << 27; // of all ranks together

pub mod op {
    pub const LOCAL: u8 = 1;
    pub const FOREIGN: u8 = 2;
    pub const END: u8 = 3;
    pub const SEND: u8 = 4;
    pub const RECEIVE: u8 = 5;
    pub const PROBE: u8 = 6;
    pub const WAIT: u8 = 7;
    pub const PART: u8 = 8;
    pub const BARRIER: u8 = 10;
    pub const BROADCAST: u8 = 11;
    pub const REDUCE: u8 = 12;
    pub const ALLREDUCE: u8 = 13;
    pub const GATHER: u8 = 14;
    pub const SCATTER: u8 = 15;
    pub const ALLGATHER: u8 = 16;
    pub const ALLTOALL: u8 = 17;
    pub const REDUCE_SCATTER: u8 = 18;
    pub const SCAN: u8 = 19;
    pub const EXCHANGE: u8 = 20;
}

pub mod flag {
    pub const SYNCHRONOUS: u8 = 1;
    pub const BUFFERED: u8 = 2;
    pub const INCOMING: u8 = 4;
    pub const HOSTS_ONLY: u8 = 8;
}

/// A file, with what its index says.
pub struct Trace {
    pub path: PathBuf,
    /// The number of events of each rank.
    pub counts: Vec<u64>,
    /// The distinct lists of ranks that communicators have.
    pub groups: Vec<Vec<u32>>,
    /// The group of each communicator.
    pub communicators: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
pub struct Event {
    pub op: u8,
    pub flags: u8,
    pub call: u16,
    pub peer: i32,
    pub tag: i32,
    pub communicator: u32,
    pub bytes: u64,
    pub request: u32,
    pub calls: u32,
    pub gap: f32,
    pub spent: f32,
}

impl Event {
    fn decode(bytes: &[u8]) -> Self {
        let word = |at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap());
        Self {
            op: bytes[0],
            flags: bytes[1],
            call: (word(0) >> 16) as u16,
            peer: word(4) as i32,
            tag: word(8) as i32,
            communicator: word(12),
            bytes: word(16) as u64 | (word(20) as u64) << 32,
            request: word(24),
            calls: word(28),
            gap: f32::from_bits(word(32)),
            spent: f32::from_bits(word(36)),
        }
    }
}

/// One rank's place in the file.
pub struct Cursor {
    offset: u64,
    unread: u64,
    at_once: u64,
    buffer: Vec<u8>,
    place: usize,
}

impl Cursor {
    pub fn of_each_rank(trace: &Trace) -> impl Iterator<Item = Self> {
        let at_once = (BUFFER_BYTES / EVENT_BYTES / trace.counts.len().max(1)).clamp(8, 96) as u64;
        trace.counts.iter().scan(FIRST_EVENT, move |offset, &count| {
            let cursor = Self { offset: *offset, unread: count, at_once, buffer: Vec::new(), place: 0 };
            *offset += count * EVENT_BYTES as u64;
            Some(cursor)
        })
    }

    pub fn next(&mut self, file: &File) -> io::Result<Option<Event>> {
        if self.place == self.buffer.len() {
            let count = self.unread.min(self.at_once);
            if count == 0 {
                return Ok(None);
            }
            self.buffer.resize(count as usize * EVENT_BYTES, 0);
            file.read_exact_at(&mut self.buffer, self.offset)?;
            (self.offset, self.unread, self.place) = (self.offset + self.buffer.len() as u64, self.unread - count, 0);
        }
        self.place += EVENT_BYTES;
        Ok(Some(Event::decode(&self.buffer[self.place - EVENT_BYTES..self.place])))
    }
}
