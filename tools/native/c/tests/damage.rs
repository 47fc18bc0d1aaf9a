//! The quick, seeded form of the fuzzing: no input makes the C interface panic, or take memory beyond the stated size.

#[path = "../../fuzz/exercise.rs"]
mod exercise;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static LARGEST: AtomicUsize = AtomicUsize::new(0);

struct Watching;

// SAFETY: it only passes each call on.
unsafe impl GlobalAlloc for Watching {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.fetch_max(layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watching = Watching;

#[test]
fn any_input_gives_values_or_an_error() {
    let mut state = 1u64;
    let mut random = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize
    };
    let mut outcomes = [0; 2];
    for _ in 0..400 {
        let input: Vec<u8> = (0..random() % 300).map(|_| random() as u8).collect();
        let Some(sample) = exercise::pack(&input) else { continue };
        for _ in 0..20 {
            let mut damaged = sample.clone();
            for _ in 0..1 + random() % 3 {
                let at = random() % damaged.len();
                damaged[at] = [random() as u8, 0, 255, damaged[at].wrapping_add(1)][random() % 4];
            }
            damaged.truncate(random() % (8 * damaged.len()));
            outcomes[usize::from(exercise::unpack(&damaged))] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 100), "the damage must reach the decoders: {outcomes:?}");
    assert!(LARGEST.load(Relaxed) <= exercise::MOST_ALLOCATION);
}
