//! What both the fuzzer and the seeded test do with an input. Each calls only the C interface.

use std::ffi::CString;
use std::ptr::null_mut;

use postmoore::{INTERNAL, postmoore_describe, postmoore_free, postmoore_pack, postmoore_unpack};
use postmoore_compress::packed::frames::{Frames, START, Stream};

const MOST_POINTS: usize = 1 << 13;
/// The decoder's tables, and scratch in proportion to the points.
pub const MOST_ALLOCATION: usize = (1 << 20) + 64 * MOST_POINTS;

const TYPES: [i32; 8] = [304, 308, 304, 308, 302, 102, 201, 108];
const CODECS: [&str; 8] =
    ["predictive", "predictive-fast", "abstol", "sigbits+lz4", "abstol+zstd", "delta", "ours", "predictive-fast"];
const QUALITIES: [&str; 8] = [
    "abs_tol=2",
    "abs_tol=2 rewritable",
    "abs_tol=1e-3 keep_range",
    "abs_tol=2 rel_tol=1%",
    "abs_tol=2 bits=3 rewritable",
    "abs_tol=2 range_tol=1e-3 fill=0",
    "abs_tol=2 digits=2 keep_zeros",
    "lossless",
];

/// The input is a header's JSON, a zero, and a chunk. They get right checksums, so that damage reaches the decoders.
pub fn unpack(input: &[u8]) -> bool {
    let (mut frames, mut stream) = (Frames::default(), START.to_vec());
    input.splitn(2, |&byte| byte == 0).for_each(|body| frames.append(&[body], &mut stream));
    values_of(input);
    values_of(&stream).is_some()
}

fn values_of(packed: &[u8]) -> Option<Vec<u8>> {
    let (mut dtype, mut axes, mut shape) = (0, 0, [0; 64]);
    // SAFETY: each pointer has the room that the header asks for.
    let status =
        unsafe { postmoore_describe(packed.as_ptr().cast(), packed.len(), &mut dtype, &mut axes, shape.as_mut_ptr()) };
    assert_ne!(status, INTERNAL);
    let count: usize = shape[..axes as usize].iter().product();
    if status != 0 || count > MOST_POINTS {
        return None;
    }
    let mut values = vec![0u8; count * (dtype % 100) as usize];
    // SAFETY: as above.
    let status =
        unsafe { postmoore_unpack(packed.as_ptr().cast(), packed.len(), values.as_mut_ptr().cast(), dtype, count) };
    assert_ne!(status, INTERNAL);
    (status == 0).then_some(values)
}

/// Makes options and an array of the input, packs them, and checks the bound. Gives an input for `unpack`.
pub fn pack(input: &[u8]) -> Option<Vec<u8>> {
    let (&[dtype, codec, quality, a, b, c, style], noise) = input.split_first_chunk()?;
    let (dtype, shape) = (TYPES[usize::from(dtype) % 8], [a % 5, b % 14, c % 44].map(usize::from));
    let (width, count) = ((dtype % 100) as usize, shape.iter().product::<usize>());
    let mut values: Vec<u8> = noise.iter().copied().chain([0]).cycle().take(count * width).collect();
    // Most arrays are smooth but for a few wild values, as any codec gives up on pure noise.
    for (at, item) in values.chunks_mut(width).enumerate().filter(|(at, _)| (at + 1) % (usize::from(style) + 1) != 0) {
        let value = (at as f64 / 9.0).sin() * f64::from(style) + f64::from(item[0]) / 64.0;
        match dtype {
            304 => item.copy_from_slice(&(value as f32).to_le_bytes()),
            308 => item.copy_from_slice(&value.to_le_bytes()),
            _ => item.copy_from_slice(&(value as i64).to_le_bytes()[..width]),
        }
    }
    let options = match quality {
        ..250 => format!("{} codec={}", QUALITIES[usize::from(quality) % 8], CODECS[usize::from(codec) % 8]),
        _ => format!("abs_tol=2 {}", String::from_utf8_lossy(&noise[..noise.len().min(40)])),
    };
    let (options, mut start, mut size) = (CString::new(options).ok()?, null_mut(), 0);
    // SAFETY: each pointer has the room that the header asks for.
    let packed = unsafe {
        let status =
            postmoore_pack(values.as_ptr().cast(), dtype, 3, shape.as_ptr(), options.as_ptr(), &mut start, &mut size);
        assert!(status == 0 || (quality >= 250 && status != INTERNAL));
        let packed = (status == 0).then(|| std::slice::from_raw_parts(start.cast::<u8>(), size).to_vec());
        postmoore_free(start);
        packed?
    };
    let back = values_of(&packed).expect("it was just packed");
    let number = |item: &[u8]| match dtype {
        304 => f32::from_le_bytes(item.try_into().unwrap()).into(),
        308 => f64::from_le_bytes(item.try_into().unwrap()),
        102 => i16::from_le_bytes(item.try_into().unwrap()).into(),
        108 => i64::from_le_bytes(item.try_into().unwrap()) as f64,
        201 => item[0].into(),
        _ => f64::NAN,
    };
    assert!(values.chunks(width).zip(back.chunks(width)).all(|(a, b)| a == b || (number(a) - number(b)).abs() <= 2.0));
    let mut stream = Stream::open(&packed).ok()?;
    Some([stream.frame().ok()?, &[0], stream.frame().ok()?].concat())
}
