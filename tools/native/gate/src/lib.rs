//! Gate-model instruction streams: reading Qiskit's circuits, words to and from instructions, and their timing.
//! docs/gate-isa.md specifies the words.

pub mod decode;
pub mod encode;
pub mod format;
pub mod schedule;
pub mod walk;

/// Instructions as columns. `op` indexes the table of operations that the caller gives.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub op: &'a [u8],
    pub target: &'a [u32],
    pub control: &'a [u32],
    pub value: &'a [f64],
}

pub struct CodeMut<'a> {
    pub op: &'a mut [u8],
    pub target: &'a mut [u32],
    pub control: &'a mut [u32],
    pub value: &'a mut [f64],
}

impl CodeMut<'_> {
    #[inline(always)]
    fn set(&mut self, row: usize, op: u8, target: u32, control: u32, value: f64) {
        (self.op[row], self.target[row], self.control[row], self.value[row]) = (op, target, control, value);
    }
}

/// What an operation's operands are. The order is that of `Shape` in Python.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    One,
    Turn,
    Two,
    TwoTurn,
    Measure,
    Delay,
    Barrier,
    Bare,
    Test,
    Unary,
    Binary,
}

impl Shape {
    pub fn from_number(number: u8) -> Option<Self> {
        use Shape::*;
        [One, Turn, Two, TwoTurn, Measure, Delay, Barrier, Bare, Test, Unary, Binary].get(number as usize).copied()
    }

    pub fn is_system(self) -> bool {
        matches!(self, Shape::Bare | Shape::Test | Shape::Unary | Shape::Binary)
    }

    pub fn has_two_qubits(self) -> bool {
        matches!(self, Shape::Two | Shape::TwoTurn)
    }

    /// Whether a mask moves the second operand along with the target.
    fn control_follows_mask(self) -> bool {
        self.has_two_qubits() || self == Shape::Measure
    }
}
