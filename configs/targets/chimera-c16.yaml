description: An annealer with a full Chimera graph of 2,048 qubits, as in Britt and Humble (2017). Its ranges and times are assumed.
qpu: {topology: chimera, size: 16}
