//! Reads a Qiskit circuit through Qiskit's C interface, without making a Python object for each instruction.

use std::ffi::c_void;

use crate::{CodeMut, Shape};

/// Marks a row that is left to the caller.
pub const OTHER: u8 = u8::MAX;

/// Qiskit's `QkCircuitInstructionView`.
#[repr(C)]
pub struct View {
    name: *const u8,
    qubits: *const u32,
    clbits: *const u32,
    params: *const c_void,
    name_len: usize,
    num_qubits: u32,
    num_clbits: u32,
    num_params: usize,
}

pub struct Qiskit {
    pub instruction_kind: unsafe extern "C" fn(*const c_void, usize) -> u8,
    pub view_instruction: unsafe extern "C" fn(*const c_void, usize, *mut View),
    pub param_as_real: unsafe extern "C" fn(*const c_void) -> f64,
    /// The kinds that are safe to view: standard gates, measurements and resets.
    pub plain_kinds: [u8; 3],
}

/// A name of up to 16 bytes as one number.
fn key(name: &[u8]) -> u128 {
    if name.len() > 16 { 0 } else { name.iter().fold(0, |key, byte| key << 8 | *byte as u128) }
}

/// # Safety
/// `circuit` is a live `QkCircuit` with as many instructions as `code` has rows, and nothing changes it meanwhile.
pub unsafe fn walk(qiskit: &Qiskit, circuit: *const c_void, operations: &[(String, Shape)], code: &mut CodeMut) {
    let keys: Vec<u128> = operations.iter().map(|(name, _)| key(name.as_bytes())).collect();
    for row in 0..code.op.len() {
        code.set(row, OTHER, 0, 0, 0.0);
        // SAFETY: the row exists, and a view's pointers are good for the counts that it states.
        unsafe {
            if !qiskit.plain_kinds.contains(&(qiskit.instruction_kind)(circuit, row)) {
                continue;
            }
            let mut view: View = std::mem::zeroed();
            (qiskit.view_instruction)(circuit, row, &mut view);
            let name = key(std::slice::from_raw_parts(view.name, view.name_len));
            let Some(op) = keys.iter().position(|known| *known == name) else { continue };
            let (target, control) = match (operations[op].1, view.num_qubits, view.num_clbits, view.num_params) {
                (Shape::One, 1, 0, 0) | (Shape::Turn, 1, 0, 1) => (*view.qubits, 0),
                (Shape::Two, 2, 0, 0) | (Shape::TwoTurn, 2, 0, 1) => (*view.qubits.add(1), *view.qubits),
                (Shape::Measure, 1, 1, 0) => (*view.qubits, *view.clbits),
                _ => continue,
            };
            let value = if view.num_params == 1 { (qiskit.param_as_real)(view.params) } else { 0.0 };
            if value.is_finite() {
                code.set(row, op as u8, target, control, value);
            }
        }
    }
}
