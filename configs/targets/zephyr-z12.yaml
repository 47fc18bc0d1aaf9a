description: An annealer with a full Zephyr graph of 4,800 qubits. Its ranges and times are assumed.
qpu: {topology: zephyr, size: 12}
