description: An annealer with a full Pegasus graph of 5,640 qubits. Its ranges and times are assumed.
qpu: {topology: pegasus, size: 16}
