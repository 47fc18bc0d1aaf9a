//! The packed format, the guarantee and the choice of a codec. Python, C and the HDF5 filter all come through here.

pub mod asked;
pub mod chain;
pub mod chunk;
pub mod filter;
pub mod frames;
pub mod grid;
pub mod header;
pub mod promise;
pub mod select;
pub mod values;

use asked::Asked;
use chunk::{NoOutside, Outside};
use frames::{Frames, Stream};
use header::{CHUNK_POINTS, Header};
use promise::{Promise, Stored};
use values::{Dtype, Values};

#[cfg(target_endian = "big")]
compile_error!("chunks hold values as a little-endian processor does");

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// The call is wrong: its options, its shape or the size of a buffer.
    Refused(String),
    Damaged(String),
    /// The data is sound, and needs Python or a later release.
    Unsupported(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn cause(&self) -> &str {
        let (Self::Refused(cause) | Self::Damaged(cause) | Self::Unsupported(cause)) = self;
        cause
    }
}

impl From<crate::bytes::Corrupt> for Error {
    fn from(_: crate::bytes::Corrupt) -> Self {
        damaged("its bytes are not what its codec writes")
    }
}

fn damaged(cause: &str) -> Error {
    Error::Damaged(cause.into())
}

/// A whole array, with our own codecs.
pub fn pack(values: Values, asked: &Asked) -> Result<Vec<u8>> {
    pack_with(values, false, asked, &NoOutside)
}

/// `is_big_endian` is only recorded: the values are in this machine's order.
pub fn pack_with(values: Values, is_big_endian: bool, asked: &Asked, outside: &dyn Outside) -> Result<Vec<u8>> {
    asked.check()?;
    let mut header = Header::new(values.dtype, values.shape, CHUNK_POINTS)?;
    if values.bytes.len() != header.bytes() {
        return Err(Error::Refused("the values do not fill their shape".into()));
    }
    let moved = asked.rewritable.then(|| grid::moved(values, asked)).transpose()?;
    let (values, promise) = match &moved {
        Some((bytes, promise)) => (Values { bytes, ..values }, promise.clone()),
        None => {
            let stored = Stored::plain(values.dtype, &asked.fill);
            (values, Promise::of(asked, &stored, || Ok::<_, Error>(stored.range_of(values.bytes)))?)
        }
    };
    (header.range, header.is_big_endian) = (promise.guard.finish.range, is_big_endian);
    let chain = match asked.codec {
        Some(chain) => chain,
        None => select::among_ours(values, &promise)?,
    };
    let (mut frames, mut out) = (Frames::default(), frames::START.to_vec());
    frames.append(&[header.json(asked).as_bytes()], &mut out);
    let mut rest = values.bytes;
    for shape in header.chunks() {
        let bytes = rest.split_off(..values.dtype.bytes_of(&shape)).expect("the chunks cover the array");
        let body = chunk::encode(Values { bytes, shape: &shape, ..values }, chain, &promise, outside)?;
        frames.append(&[&body.head, &body.payload], &mut out);
    }
    Ok(out)
}

/// What the packed bytes hold. It reads no more than their header.
pub fn describe(packed: &[u8]) -> Result<Header> {
    open(packed).map(|(header, _)| header)
}

fn open(packed: &[u8]) -> Result<(Header, Stream<'_>)> {
    let mut stream = Stream::open(packed)?;
    let json = stream.frame()?;
    Ok((Header::parse(json, Some(stream.rest.len()))?, stream))
}

/// `out` must have the array's type and size, so that no header decides how much memory is taken.
pub fn unpack(packed: &[u8], dtype: Dtype, mut out: &mut [u8]) -> Result<()> {
    let (header, mut stream) = open(packed)?;
    if header.dtype != dtype || header.bytes() != out.len() {
        let (held, given) = (header.bytes() / header.dtype.bytes, out.len() / dtype.bytes);
        return Err(Error::Refused(format!("the data holds {held} of {}, not {given} of {dtype}", header.dtype)));
    }
    for shape in header.chunks() {
        let place = out.split_off_mut(..dtype.bytes_of(&shape)).expect("the chunks cover the array");
        chunk::decode(stream.frame()?, &header, &shape, place, &NoOutside)?;
    }
    if stream.rest.is_empty() { Ok(()) } else { Err(damaged("it goes on after its end")) }
}
