"""A gate machine's qubits, timing and errors."""
