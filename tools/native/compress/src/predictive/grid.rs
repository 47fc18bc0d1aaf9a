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
        let mut evens = Vec::with_capacity(self.outer * self.evens() * self.inner + LANES);
        for block in grid[..self.size()].chunks_exact(self.length * self.inner) {
            if self.inner == 1 {
                let (pairs, last) = block.as_chunks::<2>();
                evens.extend(pairs.iter().map(|pair| pair[0]));
                evens.extend_from_slice(last);
            } else {
                block.chunks_exact(self.inner).step_by(2).for_each(|layer| evens.extend_from_slice(layer));
            }
        }
        evens
    }
}
