"""An annealer's qubits and couplers."""
