//! The fixed work quantum: the same small piece of work, timed again and again on every CPU at once.

use std::hint::black_box;
use std::io;
use std::time::Instant;

use crate::team;

/// For each CPU, the seconds that each quantum of `steps` steps took. No time between two quanta goes uncounted.
pub fn time(cpus: &[usize], steps: usize, duration_s: f64) -> io::Result<Vec<Vec<f32>>> {
    team::run(
        cpus,
        || {
            let shortest = (0..50).map(|_| seconds_of(steps)).fold(f64::INFINITY, f64::min);
            // Written once now, since a page fault in the loop would count as noise.
            Ok(vec![f32::NAN; (1.5 * duration_s / shortest) as usize + 1])
        },
        |_, mut seconds| {
            let start = Instant::now();
            let (mut last, mut count) = (start, 0);
            while count < seconds.len() && (last - start).as_secs_f64() < duration_s {
                work(steps);
                let now = Instant::now();
                seconds[count] = (now - last).as_secs_f32();
                (last, count) = (now, count + 1);
            }
            seconds.truncate(count);
            seconds
        },
    )
}

fn seconds_of(steps: usize) -> f64 {
    let start = Instant::now();
    work(steps);
    start.elapsed().as_secs_f64()
}

/// Each step needs the last one's result and touches no memory, so only the core's speed and interruptions count.
#[inline(never)]
fn work(steps: usize) {
    let mut state = black_box(1u64);
    for _ in 0..steps {
        state = (state ^ (state >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
    black_box(state);
}
