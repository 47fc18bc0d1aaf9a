//! An instruction format, as the encoder and the decoder need it.

use std::f64::consts::{PI, TAU};

use crate::Shape;

pub const SELECT: u64 = 14;
pub const SYNC: u64 = 15;

/// A field that the format lacks has no bits.
#[derive(Clone, Copy, Default)]
pub struct Field {
    pub shift: u32,
    pub bits: u32,
}

impl Field {
    #[inline(always)]
    pub fn most(self) -> u64 {
        u64::MAX.checked_shr(64 - self.bits).unwrap_or(0)
    }

    #[inline(always)]
    pub fn of(self, word: u128) -> u64 {
        (word >> self.shift) as u64 & self.most()
    }

    #[inline(always)]
    pub fn place(self, value: u64) -> u128 {
        (value as u128) << self.shift
    }
}

#[derive(Clone, Copy)]
pub struct Operation {
    pub shape: Shape,
    /// The opcode, or for a system operation its function number. None where the format lacks it.
    pub number: Option<u8>,
}

pub struct Format {
    pub word_bytes: usize,
    pub opcode: Field,
    pub target: Field,
    pub control: Field,
    pub mask: Field,
    pub angle_bits: u32,
    pub system: u8,
    pub operand: u8,
    /// Zero for a single controller.
    pub controller_qubits: u64,
    pub operations: Vec<Operation>,
}

impl Format {
    /// Angles span two turns, as a rotation by one turn changes the sign.
    pub fn step(&self) -> f64 {
        2.0 * TAU / (1u64 << self.angle_bits) as f64
    }

    pub fn angle_mask(&self) -> u64 {
        (1 << self.angle_bits) - 1
    }

    pub fn steps_of(&self, angle: f64) -> u64 {
        // The sine reduces a huge angle exactly, which a remainder by a rounded pi does not.
        let reduced =
            if angle.abs() <= 4.0 * PI { angle } else { 2.0 * (angle / 2.0).sin().atan2((angle / 2.0).cos()) };
        (reduced / self.step()).round() as i64 as u64 & self.angle_mask()
    }

    #[inline(always)]
    pub fn signed_steps(&self, steps: u64) -> f64 {
        ((steps << (64 - self.angle_bits)) as i64 >> (64 - self.angle_bits)) as f64
    }
}
