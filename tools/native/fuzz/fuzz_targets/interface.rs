#![no_main]

#[path = "../exercise.rs"]
#[expect(dead_code, reason = "libFuzzer's own option bounds the allocations")]
mod exercise;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    match input.split_first() {
        // Sound streams are hard to guess, so the input also makes one, and then says how to damage it.
        Some((&changes, rest)) if changes < 8 => {
            if let Some(mut sample) = exercise::pack(rest) {
                for &[low, high, byte] in rest.as_rchunks().1.iter().rev().take(changes.into()) {
                    let at = usize::from(u16::from_le_bytes([low, high])) % sample.len();
                    sample[at] = byte;
                }
                exercise::unpack(&sample);
            }
        }
        _ => drop(exercise::unpack(input)),
    }
});
