//! Arrays of any stored type. The codecs work in `f32` or `f64`, and on integers as `f64`.

use std::borrow::Cow;
use std::fmt;

use crate::float::Float;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dtype {
    /// As NumPy's: `f`, `i` or `u`.
    pub kind: char,
    pub bytes: usize,
}

/// In C order.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    pub bytes: &'a [u8],
    pub dtype: Dtype,
    pub shape: &'a [usize],
}

/// Evaluates `$body` with `$type` as the integer type of `$dtype`.
macro_rules! as_integer {
    ($dtype:expr, $type:ident => $body:expr) => {
        as_integer!($dtype, $type => $body; 'i' 1 i8, 'i' 2 i16, 'i' 4 i32, 'i' 8 i64, 'u' 1 u8, 'u' 2 u16, 'u' 4 u32, 'u' 8 u64)
    };
    ($dtype:expr, $type:ident => $body:expr; $($kind:literal $bytes:literal $integer:ty),*) => {
        match ($dtype.kind, $dtype.bytes) {
            $(($kind, $bytes) => {
                type $type = $integer;
                $body
            })*
            _ => unreachable!("float16 is only ever stored exactly"),
        }
    };
}

/// Evaluates `$body` with `$type` as the type in which the codecs work on `$dtype`.
macro_rules! as_working {
    ($dtype:expr, $type:ident => $body:expr) => {
        if $dtype == $crate::packed::values::Dtype::FLOAT32 {
            type $type = f32;
            $body
        } else {
            type $type = f64;
            $body
        }
    };
}
pub(super) use as_working;

impl Dtype {
    pub const FLOAT16: Self = Self { kind: 'f', bytes: 2 };
    pub const FLOAT32: Self = Self { kind: 'f', bytes: 4 };

    pub fn new(kind: char, bytes: usize) -> Option<Self> {
        matches!((kind, bytes), ('f', 2 | 4 | 8) | ('i' | 'u', 1 | 2 | 4 | 8)).then_some(Self { kind, bytes })
    }

    /// From NumPy's spelling, such as `<f4`. The byte order is the caller's to look at.
    pub fn parse(text: &str) -> Option<Self> {
        let &[b'<' | b'>' | b'|', kind, digit @ b'1'..=b'8'] = text.as_bytes() else { return None };
        Self::new(kind.into(), (digit - b'0').into())
    }

    pub fn of<T: Float>() -> Self {
        Self { kind: 'f', bytes: T::BYTES }
    }

    pub fn is_whole(self) -> bool {
        self.kind != 'f'
    }

    pub fn bytes_of(self, shape: &[usize]) -> usize {
        shape.iter().product::<usize>() * self.bytes
    }

    /// Floats are copied only if they are not aligned.
    pub fn working<T: Float>(self, bytes: &[u8]) -> Cow<'_, [T]> {
        if self == Self::of::<T>() {
            return bytemuck::try_cast_slice(bytes)
                .map_or_else(|_| bytemuck::pod_collect_to_vec(bytes).into(), Cow::from);
        }
        as_integer!(self, I => bytes.as_chunks().0.iter().map(|&item| T::of(I::from_le_bytes(item) as f64)).collect())
    }

    pub fn store<T: Float>(self, working: &[T], out: &mut [u8]) {
        if self == Self::of::<T>() {
            return out.copy_from_slice(bytemuck::cast_slice(working));
        }
        as_integer!(self, I => for (item, value) in out.as_chunks_mut().0.iter_mut().zip(working) {
            *item = (value.wide() as I).to_le_bytes();
        });
    }

    /// The smallest and largest value of an integer type.
    pub fn room(self) -> (f64, f64) {
        as_integer!(self, I => (I::MIN as f64, I::MAX as f64))
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let kind = match self.kind {
            'f' => "float",
            'i' => "int",
            _ => "uint",
        };
        write!(out, "{kind}{}", 8 * self.bytes)
    }
}
