//! Words to instructions.

use crate::format::{Format, SELECT, SYNC};
use crate::{CodeMut, Shape};

const DELAY_UNITS: u64 = 6;

/// The byte offset of the word at fault, and what is wrong with it.
pub type Fault = (usize, &'static str);

/// The sizes of the machine, which no operand may pass.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub qubits: u32,
    pub clbits: u32,
}

/// How to decode a word that stands alone, without a branch on its kind. `targets` is zero for all other words.
#[derive(Clone, Copy, Default)]
struct Quick {
    op: u8,
    targets: u64,
    controls: u64,
    keeps_control: u64,
    step: f64,
    is_pair: bool,
}

fn word_of(bytes: &[u8]) -> u128 {
    let mut padded = [0; 16];
    padded[..bytes.len()].copy_from_slice(bytes);
    u128::from_le_bytes(padded)
}

/// No fewer than the instructions in `data`.
pub fn capacity(format: &Format, data: &[u8]) -> usize {
    if format.mask.bits == 0 {
        return data.len() / format.word_bytes;
    }
    data.chunks_exact(format.word_bytes).map(|word| 1 + format.mask.of(word_of(word)).count_ones() as usize).sum()
}

/// Fills `code`, which has the `capacity`, and tells how many instructions there were.
pub fn decode(format: &Format, sizes: Sizes, data: &[u8], code: &mut CodeMut) -> Result<usize, Fault> {
    let mut decoder = Decoder { format, sizes, data, at: 0, rows: 0, controller: 0, peer: None };
    let quick = quick_table(format, sizes);
    while decoder.at < data.len() {
        if let Some(table) = &quick {
            decoder.quick_words(table, code);
        }
        if decoder.at < data.len() {
            let start = decoder.at;
            decoder.instruction(code).map_err(|cause| (start, cause))?;
        }
    }
    if decoder.peer.is_some() { Err((data.len(), "a sync has no gate")) } else { Ok(decoder.rows) }
}

fn quick_table(format: &Format, sizes: Sizes) -> Option<[Quick; 256]> {
    let is_full = format.opcode.bits + format.target.bits + format.control.bits == 64;
    if format.word_bytes != 8 || !is_full || format.control.bits == 0 || format.controller_qubits > 0 {
        return None;
    }
    let mut table = [Quick::default(); 256];
    for (op, operation) in format.operations.iter().enumerate() {
        let (controls, keeps_control, step) = match operation.shape {
            Shape::One => (1, 0, 0.0),
            Shape::Turn => (1 << format.angle_bits, 0, format.step()),
            Shape::Two => (sizes.qubits as u64, u64::MAX, 0.0),
            Shape::Measure => (sizes.clbits as u64, u64::MAX, 0.0),
            _ => continue,
        };
        if let Some(number) = operation.number {
            let (targets, is_pair) = (sizes.qubits as u64, operation.shape == Shape::Two);
            table[number as usize] = Quick { op: op as u8, targets, controls, keeps_control, step, is_pair };
        }
    }
    Some(table)
}

struct Decoder<'a> {
    format: &'a Format,
    sizes: Sizes,
    data: &'a [u8],
    at: usize,
    rows: usize,
    controller: u64,
    peer: Option<u64>,
}

impl Decoder<'_> {
    fn quick_words(&mut self, table: &[Quick; 256], code: &mut CodeMut) {
        let format = self.format;
        let [opcodes, targets, controls] = [format.opcode, format.target, format.control].map(|f| (f.shift, f.most()));
        let rows = self.rows;
        let columns = code.op[rows..].iter_mut().zip(&mut code.target[rows..]);
        let columns = columns.zip(code.control[rows..].iter_mut().zip(&mut code.value[rows..]));
        let mut done = 0;
        for (bytes, ((op, target), (control, value))) in self.data[self.at..].chunks_exact(8).zip(columns) {
            let word = u64::from_le_bytes(bytes.try_into().expect("a chunk has 8 bytes"));
            let entry = &table[(word >> opcodes.0 & opcodes.1) as u8 as usize];
            let (first, second) = (word >> targets.0 & targets.1, word >> controls.0 & controls.1);
            if (first >= entry.targets) | (second >= entry.controls) | (entry.is_pair & (first == second)) {
                break;
            }
            (*op, *target, *control) = (entry.op, first as u32, (second & entry.keeps_control) as u32);
            // Adding zero turns -0.0 into 0.0.
            *value = format.signed_steps(second) * entry.step + 0.0;
            done += 1;
        }
        self.rows += done;
        self.at += 8 * done;
    }

    fn word(&mut self) -> Result<u128, &'static str> {
        let format = self.format;
        let word = word_of(self.data.get(self.at..self.at + format.word_bytes).ok_or("an instruction is cut short")?);
        self.at += format.word_bytes;
        let fields = [format.opcode, format.target, format.control, format.mask];
        let used = fields.iter().fold(0, |bits, field| bits | field.place(field.most()));
        if word & !used == 0 { Ok(word) } else { Err("a bit outside the fields is set") }
    }

    fn operand(&mut self) -> Result<u64, &'static str> {
        let (format, word) = (self.format, self.word()?);
        let value = format.target.of(word);
        let is_operand = word == format.opcode.place(format.operand as u64) | format.target.place(value);
        if is_operand { Ok(value) } else { Err("an operand word is missing") }
    }

    fn long_operand(&mut self, bits: u32) -> Result<u64, &'static str> {
        let mut value = 0;
        for shift in (0..bits).step_by(self.format.target.bits as usize) {
            value |= (self.operand()? as u128) << shift;
        }
        if value >> bits == 0 { Ok(value as u64) } else { Err("an operand is too wide") }
    }

    fn argument(&mut self, word: u128) -> Result<u64, &'static str> {
        if self.format.control.bits == 0 { self.operand() } else { Ok(self.format.control.of(word)) }
    }

    fn instruction(&mut self, code: &mut CodeMut) -> Result<(), &'static str> {
        let (format, word) = (self.format, self.word()?);
        let (opcode, target, mask) = (format.opcode.of(word), format.target.of(word), format.mask.of(word));
        let is_system = opcode == format.system as u64;
        let peer = self.peer.take();
        if is_system && format.controller_qubits > 0 && matches!(target, SELECT | SYNC) && peer.is_none() {
            let controller = below(self.argument(word)?, 1 << 32, "a controller does not exist")? as u64;
            if target == SELECT {
                self.controller = controller;
            } else {
                self.peer = Some(controller);
            }
            return Ok(());
        }
        let number = u8::try_from(if is_system { target } else { opcode }).ok();
        let found = format.operations.iter().position(|operation| {
            operation.shape.is_system() == is_system && number.is_some() && operation.number == number
        });
        let op = found.ok_or("the opcode is not in the format")?;
        let shape = format.operations[op].shape;
        if peer.is_some() && !shape.has_two_qubits() {
            return Err("a sync has no gate");
        }
        let argument = match shape {
            Shape::One | Shape::Bare => below(format.control.of(word), 1, "an unused field is not zero")? as u64,
            _ => self.argument(word)?,
        };
        if is_system {
            below(mask, 1, "an unused field is not zero")?;
            let first = match shape {
                Shape::Test => below(argument, self.sizes.clbits as u64, "a classical bit does not exist")?,
                _ => below(argument, 1 << 32, "an argument is too large")?,
            };
            let second = if shape == Shape::Binary { self.operand()? } else { 0 };
            code.set(self.rows, op as u8, below(second, 1 << 32, "an argument is too large")?, first, 0.0);
            self.rows += 1;
            return Ok(());
        }
        let value = match shape {
            Shape::Turn if argument > format.angle_mask() => return Err("an angle is too wide"),
            Shape::Turn => format.signed_steps(argument) * format.step(),
            Shape::TwoTurn => format.signed_steps(self.long_operand(format.angle_bits)?) * format.step(),
            Shape::Delay => Some(f64::from_bits(self.long_operand(64)?))
                .filter(|time| time.is_finite() && *time >= 0.0)
                .ok_or("a delay is no duration")?,
            _ => 0.0,
        };
        let further = (0..format.mask.bits as u64).filter(|bit| mask >> bit & 1 == 1).map(|bit| bit + 1);
        for distance in std::iter::once(0).chain(further) {
            let qubit = self.qubit(self.controller, target.saturating_add(distance))?;
            let moved = argument.saturating_add(distance);
            let control = match shape {
                Shape::Two | Shape::TwoTurn => Some(self.qubit(peer.unwrap_or(self.controller), moved)?)
                    .filter(|other| *other != qubit)
                    .ok_or("a gate has the same qubit twice")?,
                Shape::Measure => below(moved, self.sizes.clbits as u64, "a classical bit does not exist")?,
                Shape::Delay => below(argument, DELAY_UNITS, "a delay's unit is unknown")?,
                Shape::Barrier => below(argument, 2, "a barrier's flag is neither 0 nor 1")?,
                _ => 0,
            };
            code.set(self.rows, op as u8, qubit, control, value);
            self.rows += 1;
        }
        Ok(())
    }

    fn qubit(&self, controller: u64, local: u64) -> Result<u32, &'static str> {
        let each = self.format.controller_qubits;
        if each > 0 {
            below(local, each, "a qubit is beyond its controller")?;
        }
        below(controller.saturating_mul(each).saturating_add(local), self.sizes.qubits as u64, "a qubit does not exist")
    }
}

fn below(value: u64, limit: u64, cause: &'static str) -> Result<u32, &'static str> {
    if value < limit { Ok(value as u32) } else { Err(cause) }
}
