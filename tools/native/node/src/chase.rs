//! Memory latency: loads that each depend on the last, in an order that no prefetcher can guess.

use std::hint::black_box;
use std::io;

use crate::pages::Pages;
use crate::team;

/// One link in each cache line.
const STRIDE: usize = 64 / size_of::<usize>();

/// Seconds for one load, in each of `samples` runs of `loads` loads over a working set of `bytes`.
pub fn time(cpu: usize, bytes: usize, loads: usize, samples: usize, seed: u64) -> io::Result<Vec<f64>> {
    let spans = team::run(
        &[cpu],
        || Pages::new(bytes).inspect(Pages::prefer_huge),
        |team, mut pages| {
            let links = pages.indices();
            link_in_one_cycle(links, seed);
            // Each run goes on where the last one ended, so that it meets no line sooner than a whole cycle later.
            let mut at = follow(links, 0, (links.len() / STRIDE).min(8 * loads));
            (0..samples).map(|_| team.step(|| at = follow(links, at, loads))).collect()
        },
    )?;
    Ok(team::together(&spans).iter().map(|seconds| seconds / loads as f64).collect())
}

/// Sattolo's shuffle. Each link holds the address of the next, as an index would add a cycle to every load.
fn link_in_one_cycle(links: &mut [usize], seed: u64) {
    let (count, base) = (links.len() / STRIDE, links.as_ptr().expose_provenance());
    for line in 0..count {
        links[line * STRIDE] = base + line * STRIDE * size_of::<usize>();
    }
    let mut state = seed;
    for line in (1..count).rev() {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let other = ((u128::from(state) * line as u128) >> 64) as usize;
        links.swap(line * STRIDE, other * STRIDE);
    }
}

/// The index that is reached after `loads` links.
fn follow(links: &[usize], start: usize, loads: usize) -> usize {
    let mut address = (&raw const links[start]).expose_provenance();
    for _ in 0..loads {
        // SAFETY: every link holds the address of a link of the same slice.
        address = unsafe { std::ptr::with_exposed_provenance::<usize>(address).read_volatile() };
    }
    (black_box(address) - links.as_ptr().addr()) / size_of::<usize>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chase_visits_every_line_once() {
        for (lines, seed) in [(1, 0), (2, 1), (97, 2), (1024, 3)] {
            let mut links = vec![0; lines * STRIDE];
            link_in_one_cycle(&mut links, seed);
            let mut visited: Vec<_> = (1..=lines).map(|loads| follow(&links, 0, loads) / STRIDE).collect();
            assert_eq!(visited.last(), Some(&0));
            visited.sort_unstable();
            assert!(visited.into_iter().eq(0..lines));
        }
    }
}
