description: An imagined square grid, as large as the circuit needs. All its figures are assumptions.
# docs/reference/facet-qpu.md has the keys of the controller and its link.
qpu:
  grid: fit
  gates: [rz, sx, x, h, cx]
  durations: {one_qubit: 25ns, two_qubit: 50ns, measure: 500ns, reset: 250ns}
  errors: {one_qubit: 2e-4, two_qubit: 3e-3, measure: 1e-2, reset: 2e-3}
  t1: 100us
  t2: 80us
