//! The HDF5 filter's numbers, and what it does to a chunk. docs/packed-format.md specifies both.

use super::asked::{Asked, terms_of};
use super::chain::Codec;
use super::chunk::needs_python;
use super::values::{Dtype, Values, as_working};
use super::{Error, Result, damaged};
use crate::float::Float;

/// From the range that The HDF Group leaves to private use.
pub const ID: i32 = 50_512;

const BIG_ENDIAN: u32 = 1 << 16;
const SHUFFLED: u32 = 1 << 17;
/// HDF5's own limit.
const MOST_CHUNK_BYTES: u64 = u32::MAX as u64;

/// Three numbers for each option: which it is, and the low and high half of its value.
pub fn numbers_of(options: &str) -> Result<Vec<u32>> {
    let term =
        |(place, value): (usize, f64)| [place as u32 + 1, value.to_bits() as u32, (value.to_bits() >> 32) as u32];
    let numbers: Vec<u32> = terms_of(options)?.into_iter().flat_map(term).collect();
    asked_by(&numbers).map(|_| numbers)
}

/// The user's part of the numbers. A copy of a dataset brings the rest along, and that is written anew.
pub fn options_in(numbers: &[u32]) -> &[u32] {
    &numbers[..numbers.iter().step_by(3).position(|&option| option == 0).map_or(numbers.len(), |terms| 3 * terms)]
}

fn asked_by(options: &[u32]) -> Result<Asked> {
    let (terms, []) = options.as_chunks() else {
        return Err(Error::Refused("each option takes three numbers: `postmoore compress filter` prints them".into()));
    };
    let term =
        |&[place, low, high]: &[u32; 3]| (place as usize - 1, f64::from_bits(u64::from(high) << 32 | u64::from(low)));
    let asked = Asked { rewritable: true, ..Asked::from_terms(&terms.iter().map(term).collect::<Vec<_>>())? };
    if let Some(Codec::Outside { name, .. }) = asked.codec.map(|chain| chain.codec) {
        return Err(needs_python(name));
    }
    asked.check().map(|()| asked)
}

pub struct Dataset {
    options: Vec<u32>,
    dtype: Dtype,
    is_big_endian: bool,
    /// HDF5's shuffle filter comes first, and so must be undone.
    is_shuffled: bool,
    /// As the dataset stores it.
    fill: [u8; 8],
    shape: Vec<usize>,
}

impl Dataset {
    pub fn new(
        options: &[u32],
        dtype: Dtype,
        is_big_endian: bool,
        is_shuffled: bool,
        fill: [u8; 8],
        chunk: &[u64],
    ) -> Result<Self> {
        let bytes = chunk.iter().try_fold(dtype.bytes as u64, |bytes, &length| bytes.checked_mul(length));
        if !bytes.is_some_and(|bytes| (1..=MOST_CHUNK_BYTES).contains(&bytes)) {
            return Err(Error::Refused("a chunk must be smaller than 4 GiB".into()));
        }
        asked_by(options)?;
        let shape = chunk.iter().map(|&length| length as usize).collect();
        Ok(Self { options: options.to_vec(), dtype, is_big_endian, is_shuffled, fill, shape })
    }

    pub fn numbers(&self) -> Vec<u32> {
        let flags = u32::from(self.is_big_endian) * BIG_ENDIAN + u32::from(self.is_shuffled) * SHUFFLED;
        let [low, high]: [u32; 2] = bytemuck::cast(self.fill);
        let own = [0, flags | (self.dtype.kind as u32) << 8 | self.dtype.bytes as u32, low, high];
        self.options.iter().copied().chain(own).chain(self.shape.iter().map(|&length| length as u32)).collect()
    }

    pub fn of_numbers(numbers: &[u32]) -> Result<Self> {
        let (options, invalid) = (options_in(numbers), || damaged("the filter's numbers do not describe the dataset"));
        let &[_, kind, low, high, ref chunk @ ..] = &numbers[options.len()..] else { return Err(invalid()) };
        let dtype = Dtype::new(((kind >> 8) as u8).into(), (kind as u8).into()).ok_or_else(invalid)?;
        let chunk: Vec<u64> = chunk.iter().map(|&length| length.into()).collect();
        Self::new(options, dtype, kind & BIG_ENDIAN != 0, kind & SHUFFLED != 0, bytemuck::cast([low, high]), &chunk)
    }

    /// Between the dataset's byte order and ours.
    fn swapped(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        if self.is_big_endian {
            bytes.chunks_mut(self.dtype.bytes).for_each(<[u8]>::reverse);
        }
        bytes
    }

    pub fn pack(&self, chunk: &[u8]) -> Result<Vec<u8>> {
        let (dtype, mut asked) = (self.dtype, asked_by(&self.options)?);
        if chunk.len() != dtype.bytes_of(&self.shape) {
            return Err(Error::Refused("the chunk has another size than the filter was set for".into()));
        }
        if dtype != Dtype::FLOAT16 {
            let fill = self.swapped(self.fill[..dtype.bytes].to_vec());
            let fill = as_working!(dtype, T => dtype.working::<T>(&fill)[0].wide());
            asked.fill.extend(Some(fill).filter(|fill| fill.is_finite() && *fill != 0.0));
        }
        let bytes = self.swapped(if self.is_shuffled { transposed(chunk, dtype.bytes) } else { chunk.to_vec() });
        super::pack(Values { bytes: &bytes, dtype, shape: &self.shape }, &asked)
    }

    pub fn unpack(&self, packed: &[u8]) -> Result<Vec<u8>> {
        if super::describe(packed)?.bytes() != self.dtype.bytes_of(&self.shape) {
            return Err(damaged("a chunk has another size than its dataset's"));
        }
        let mut bytes = vec![0; self.dtype.bytes_of(&self.shape)];
        super::unpack(packed, self.dtype, &mut bytes)?;
        let bytes = self.swapped(bytes);
        Ok(if self.is_shuffled { transposed(&bytes, bytes.len() / self.dtype.bytes) } else { bytes })
    }
}

fn transposed(bytes: &[u8], rows: usize) -> Vec<u8> {
    let (columns, mut out) = (bytes.len() / rows, vec![0; bytes.len()]);
    for (row, bytes) in bytes.chunks(columns).enumerate() {
        bytes.iter().enumerate().for_each(|(column, &byte)| out[column * rows + row] = byte);
    }
    out
}
