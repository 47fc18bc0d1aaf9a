//! A codec, and the general-purpose stage that may follow it.

use std::fmt;

use super::{Error, Result};
use crate::bytes::{Corrupt, Decoded, Reader, require};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Codec {
    None,
    Abstol,
    Sigbits,
    Predictive,
    PredictiveFast,
    Delta,
    /// Another project's, which only Python can run.
    Outside {
        name: &'static str,
        is_exact: bool,
    },
}

const fn lossy(name: &'static str) -> (&'static str, Codec) {
    (name, Codec::Outside { name, is_exact: false })
}

const fn exact(name: &'static str) -> (&'static str, Codec) {
    (name, Codec::Outside { name, is_exact: true })
}

pub const BITROUND: Codec = lossy("bitround").1;
pub const PCODEC: Codec = exact("pcodec").1;

/// A chunk names its codec and its stage by their places here. Add only at the ends.
const CODECS: [(&str, Codec); 14] = [
    ("none", Codec::None),
    ("abstol", Codec::Abstol),
    ("sigbits", Codec::Sigbits),
    ("predictive", Codec::Predictive),
    lossy("sz3"),
    lossy("zfp"),
    lossy("sperr"),
    lossy("bitround"),
    exact("pcodec"),
    exact("zstd"),
    exact("lz4"),
    exact("blosc"),
    ("predictive-fast", Codec::PredictiveFast),
    ("delta", Codec::Delta),
];
const STAGES: [(&str, Stage); 3] = [("", Stage::None), ("+lz4", Stage::Lz4), ("+zstd", Stage::Zstd)];

impl Codec {
    pub fn is_exact(self) -> bool {
        matches!(self, Self::None | Self::Delta | Self::Outside { is_exact: true, .. })
    }

    pub fn is_ours(self) -> bool {
        !matches!(self, Self::Outside { .. })
    }

    pub fn alone(self) -> Chain {
        Chain { codec: self, stage: Stage::None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    None,
    Lz4,
    Zstd,
}

impl Stage {
    /// The size before the stage, and then what numcodecs writes.
    pub fn encode(self, plain: Vec<u8>) -> Vec<u8> {
        let staged = match self {
            Self::None => return plain,
            Self::Lz4 => lz4_flex::compress_prepend_size(&plain),
            Self::Zstd => zstd::bulk::compress(&plain, 3).expect("zstd takes any bytes"),
        };
        [&(plain.len() as u32).to_le_bytes()[..], &staged].concat()
    }

    pub fn decode(self, staged: &[u8], most: usize) -> Decoded<std::borrow::Cow<'_, [u8]>> {
        if self == Self::None {
            return Ok(staged.into());
        }
        let mut reader = Reader(staged);
        let size = reader.word()? as usize;
        require(size <= most)?;
        let mut plain = vec![0; size];
        let written = if self == Self::Lz4 {
            require(reader.word()? as usize == size)?;
            lz4_flex::decompress_into(reader.0, &mut plain).map_err(|_| Corrupt)?
        } else {
            zstd::bulk::decompress_to_buffer(reader.0, &mut plain).map_err(|_| Corrupt)?
        };
        require(written == size).map(|()| plain.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Chain {
    pub codec: Codec,
    pub stage: Stage,
}

impl Chain {
    pub fn parse(text: &str) -> Result<Self> {
        let mut all = CODECS.iter().flat_map(|&(_, codec)| STAGES.map(|(_, stage)| Self { codec, stage }));
        all.find(|chain| chain.to_string() == text).ok_or_else(|| {
            let ours: Vec<&str> = CODECS.iter().filter(|(_, codec)| codec.is_ours()).map(|&(name, _)| name).collect();
            Error::Refused(format!("'{text}' is no codec. Ours are {}", ours.join(", ")))
        })
    }

    /// The first two bytes of a chunk.
    pub fn number(self) -> u16 {
        let codec = CODECS.iter().position(|&(_, codec)| codec == self.codec).expect("all codecs are listed");
        u16::from_le_bytes([codec as u8, self.stage as u8])
    }

    pub fn of_number(number: u16) -> Option<Self> {
        let [codec, stage] = number.to_le_bytes().map(usize::from);
        Some(Self { codec: CODECS.get(codec)?.1, stage: STAGES.get(stage)?.1 })
    }
}

impl fmt::Display for Chain {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [codec, stage] = self.number().to_le_bytes().map(usize::from);
        write!(out, "{}{}", CODECS[codec].0, STAGES[stage].0)
    }
}
