//! A set-associative cache that replaces the least recently used line.

use crate::CacheShape;

#[derive(Clone, Copy, Default)]
pub struct Line {
    /// The line's number plus one, so that zero is an empty way.
    tag: u64,
    /// The access that brought it here. Until that is answered, the line is on its way.
    pub fetched_by: u32,
    pub dirty: bool,
}

impl Line {
    pub fn number(self) -> u64 {
        self.tag - 1
    }
}

pub enum Lookup {
    Hit,
    Miss { evicted: Option<Line> },
}

pub struct Cache {
    /// The most recently used line of each set, then the second of each, and so on: neighbours stay together.
    lines: Vec<Line>,
    shape: CacheShape,
}

impl Cache {
    pub fn new(shape: CacheShape) -> Self {
        Self { lines: vec![Line::default(); shape.sets * shape.ways], shape }
    }

    /// The lines of a set, the most recently used first.
    #[inline]
    fn set(&mut self, number: u64) -> impl Iterator<Item = &mut Line> {
        self.lines[(number % self.shape.sets as u64) as usize..].iter_mut().step_by(self.shape.sets)
    }

    /// Finds the line without counting that as a use.
    #[inline]
    pub fn peek(&mut self, number: u64) -> Option<&mut Line> {
        self.set(number).find(|line| line.tag == number + 1)
    }

    /// Uses the line, and makes room for it if it is not there.
    #[inline]
    pub fn touch(&mut self, number: u64, access: u32) -> (Lookup, &mut Line) {
        let mut set = self.set(number);
        let first = set.next().expect("a set has a way");
        let mut moved = *first;
        for line in set {
            if moved.tag == number + 1 || moved.tag == 0 {
                break;
            }
            std::mem::swap(&mut moved, line);
        }
        if moved.tag == number + 1 {
            *first = moved;
            return (Lookup::Hit, first);
        }
        *first = Line { tag: number + 1, fetched_by: access, dirty: false };
        (Lookup::Miss { evicted: (moved.tag != 0).then_some(moved) }, first)
    }
}
