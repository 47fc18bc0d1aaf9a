//! Reading and writing the small fields of a stream. All are little-endian.

use crate::float::Float;

/// The bytes are not what an encoder writes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Corrupt;

pub type Decoded<T> = Result<T, Corrupt>;

pub fn require(holds: bool) -> Decoded<()> {
    if holds { Ok(()) } else { Err(Corrupt) }
}

pub fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub fn put_float<T: Float>(out: &mut Vec<u8>, value: T) {
    out.extend_from_slice(&value.bits().to_le_bytes()[..T::BYTES]);
}

pub fn put_section(out: &mut Vec<u8>, section: &[u8]) {
    put_varint(out, section.len() as u64);
    out.extend_from_slice(section);
}

pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn take(&mut self, count: usize) -> Decoded<&'a [u8]> {
        self.0.split_off(..count).ok_or(Corrupt)
    }

    pub fn byte(&mut self) -> Decoded<u8> {
        Ok(self.take(1)?[0])
    }

    pub fn word(&mut self) -> Decoded<u32> {
        Ok(u32::from_le_bytes(self.take(4)?.try_into().expect("four bytes were taken")))
    }

    pub fn varint(&mut self) -> Decoded<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(Corrupt)
    }

    pub fn float<T: Float>(&mut self) -> Decoded<T> {
        let mut bits = [0; 8];
        bits[..T::BYTES].copy_from_slice(self.take(T::BYTES)?);
        Ok(T::of_bits(u64::from_le_bytes(bits)))
    }

    pub fn section(&mut self) -> Decoded<&'a [u8]> {
        let length = self.varint()?;
        self.take(length as usize)
    }
}
