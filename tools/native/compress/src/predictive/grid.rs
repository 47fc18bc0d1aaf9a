//! Splitting a grid along an axis into its even and odd layers, and joining them again.

use crate::float::Float;

/// Rows are worked on eight values at a time, so a grid has room for reading and writing past its end.
pub const LANES: usize = 8;

/// A grid seen as `outer` blocks of `length` layers of `inner` values.
#[derive(Clone, Copy)]
pub struct Split {
    pub outer: usize,
    pub length: usize,
    pub inner: usize,
}

impl Split {
    pub fn of(shape: &[usize], axis: usize) -> Self {
        Self { outer: shape[..axis].iter().product(), length: shape[axis], inner: shape[axis + 1..].iter().product() }
    }

    pub fn evens(&self) -> usize {
        self.length.div_ceil(2)
    }

    pub fn odds(&self) -> usize {
        self.length / 2
    }

    pub fn size(&self) -> usize {
        self.outer * self.length * self.inner
    }

    #[inline(always)]
    pub fn even_layers<T: Float>(&self, grid: &[T]) -> Vec<T> {
        let mut evens = vec![T::default(); self.outer * self.evens() * self.inner];
        for block in 0..self.outer {
            let (from, to) = (block * self.length * self.inner, block * self.evens() * self.inner);
            every_other(&grid[from..], self.inner, self.evens(), &mut evens[to..]);
        }
        evens
    }
}

/// Copies `count` values, and may change a few after them. For short rows, a call of `memcpy` costs more than they do.
#[inline(always)]
pub fn copy_ahead<T: Float>(from: &[T], to: &mut [T], count: usize) {
    const GROUP: usize = 2 * LANES;
    let padded = count.next_multiple_of(GROUP);
    if count > 4 * GROUP || padded > from.len().min(to.len()) {
        return copy_exactly(&from[..count], &mut to[..count]);
    }
    // Each start is checked, as the compiler would else see one copy in the loop, and call `memcpy` after all.
    for at in [0, GROUP, 2 * GROUP, 3 * GROUP] {
        if at < count {
            to[at..at + GROUP].copy_from_slice(&from[at..at + GROUP]);
        }
    }
}

#[inline(never)]
fn copy_exactly<T: Float>(from: &[T], to: &mut [T]) {
    to.copy_from_slice(from);
}

/// Copies the first of `count` layers and every other one after it, and may change a few values after them.
#[inline(always)]
pub fn every_other<T: Float>(from: &[T], inner: usize, count: usize, to: &mut [T]) {
    let mut done = 0;
    while inner == 1
        && done < count
        && let (Some(from), Some(to)) =
            (from[2 * done..].first_chunk::<{ 2 * LANES }>(), to[done..].first_chunk_mut::<LANES>())
    {
        let (pairs, mut firsts) = (*from, [T::default(); LANES]);
        for i in 0..LANES {
            firsts[i] = pairs[2 * i];
        }
        (*to, done) = (firsts, done + LANES);
    }
    for layer in done..count {
        copy_ahead(&from[2 * layer * inner..], &mut to[layer * inner..], inner);
    }
}
