//! The JSON frame before an array's chunks.

use serde_json::{Value, json};

use super::asked::Asked;
use super::values::Dtype;
use super::{Error, Result, damaged};

pub const CHUNK_POINTS: usize = 1 << 21;
pub const MOST_AXES: usize = 64;
const MOST_CHUNK_POINTS: usize = 1 << 24;
const MOST_POINTS: usize = 1 << 46;
/// Parsed JSON takes many times the memory of its text.
const MOST_JSON_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct Header {
    pub dtype: Dtype,
    /// How the original was stored. Chunks are little-endian all the same.
    pub is_big_endian: bool,
    pub shape: Vec<usize>,
    /// Whole along the last axes and one layer thick along the first, so that each chunk is in one piece.
    pub chunk: Vec<usize>,
    /// Decoded values are clamped to this.
    pub range: Option<(f64, f64)>,
    pub name: Option<String>,
    /// The values mean something only with the scale and offset of their file.
    pub is_scaled: bool,
}

/// Axes of length zero are passed over, so that the others are bounded too.
fn points_at_most(shape: &[usize], most: usize) -> bool {
    let points = shape.iter().try_fold(1usize, |points, &length| points.checked_mul(length.max(1)));
    shape.len() <= MOST_AXES && points.is_some_and(|points| points <= most)
}

impl Header {
    pub fn new(dtype: Dtype, shape: &[usize], chunk_points: usize) -> Result<Self> {
        if !points_at_most(shape, MOST_POINTS) {
            return Err(Error::Refused(format!("an array may have {MOST_AXES} axes and 2^46 points")));
        }
        let (mut chunk, mut points) = (shape.to_vec(), 1);
        for length in chunk.iter_mut().rev().filter(|_| !shape.contains(&0)) {
            *length = (*length).min(chunk_points / points).max(1);
            points *= *length;
        }
        let shape = shape.to_vec();
        Ok(Self { dtype, is_big_endian: false, shape, chunk, range: None, name: None, is_scaled: false })
    }

    pub fn bytes(&self) -> usize {
        self.dtype.bytes_of(&self.shape)
    }

    pub fn json(&self, asked: &Asked) -> String {
        let order = if self.dtype.bytes == 1 { '|' } else { ['<', '>'][usize::from(self.is_big_endian)] };
        let mut content = json!({
            "name": self.name,
            "dtype": format!("{order}{}{}", self.dtype.kind, self.dtype.bytes),
            "shape": self.shape,
            "chunk": (self.chunk != self.shape).then_some(&self.chunk),
            "range": self.range,
            "scaled": self.is_scaled.then_some(true),
            "quality": asked.json(),
        });
        content.as_object_mut().expect("it was just made").retain(|_, value| !value.is_null());
        content.to_string()
    }

    /// `room` is how many bytes follow the header, where that is known.
    pub fn parse(json: &[u8], room: Option<usize>) -> Result<Self> {
        let content = Some(json).filter(|json| json.len() <= MOST_JSON_BYTES).map(serde_json::from_slice::<Value>);
        let content = content.and_then(|parsed| parsed.ok()).ok_or_else(|| damaged("a header is not JSON"))?;
        if content.get("file").is_some() {
            return Err(Error::Unsupported("it holds a whole file, which `postmoore compress unpack` opens".into()));
        }
        let header = Self::of_json(&content).ok_or_else(|| damaged("an array's header is not valid"))?;
        if !points_at_most(&header.shape, MOST_POINTS) {
            return Err(damaged("an array is larger than any that is written"));
        }
        let pairs = || header.chunk.iter().zip(&header.shape);
        let is_in_one_piece = pairs().all(|(step, length)| (*length.min(&1)..=*length).contains(step))
            && pairs().skip_while(|&(&step, _)| step == 1).skip(1).all(|(step, length)| step == length);
        let is_small = header.shape.contains(&0) || points_at_most(&header.chunk, MOST_CHUNK_POINTS);
        if !(header.chunk.len() == header.shape.len() && is_in_one_piece && is_small) {
            return Err(damaged("an array's chunks are not valid"));
        }
        // Asked before anyone takes memory for what the header announces. A frame has at least 8 bytes.
        if room.is_some_and(|room| header.chunk_count() > room / 8) {
            return Err(damaged("it is cut short"));
        }
        Ok(header)
    }

    fn of_json(content: &Value) -> Option<Self> {
        /// None if the value is there and wrong.
        fn optional<T>(value: &Value, read: impl Fn(&Value) -> Option<T>) -> Option<Option<T>> {
            if value.is_null() { Some(None) } else { read(value).map(Some) }
        }
        let lengths = |list: &Value| list.as_array()?.iter().map(|length| Some(length.as_u64()? as usize)).collect();
        let ends = |list: &Value| match list.as_array()?.as_slice() {
            [low, high] => low.as_f64().zip(high.as_f64()),
            _ => None,
        };
        let (dtype, shape): (&str, Vec<usize>) = (content["dtype"].as_str()?, lengths(&content["shape"])?);
        content["quality"].as_object()?;
        Some(Self {
            dtype: Dtype::parse(dtype)?,
            is_big_endian: dtype.starts_with('>'),
            chunk: optional(&content["chunk"], lengths)?.unwrap_or_else(|| shape.clone()),
            shape,
            range: optional(&content["range"], ends)?,
            name: optional(&content["name"], |name| name.as_str().map(String::from))?,
            is_scaled: optional(&content["scaled"], Value::as_bool)?.unwrap_or(false),
        })
    }

    fn chunk_count(&self) -> usize {
        self.shape.iter().zip(&self.chunk).map(|(length, &step)| length.div_ceil(step.max(1))).product()
    }

    /// The shape of each chunk, in the order of the stream and of the array's memory.
    pub fn chunks(&self) -> impl Iterator<Item = Vec<usize>> {
        (0..self.chunk_count()).map(|mut number| {
            let mut shape = self.chunk.clone();
            for (step, &length) in shape.iter_mut().zip(&self.shape).rev() {
                let count = length.div_ceil(*step);
                *step = (*step).min(length - number % count * *step);
                number /= count;
            }
            shape
        })
    }
}
