name: gate-formats
description: >-
  Which instruction format can feed which gate machine? The controller's figures are assumptions, and no hardware has
  run these formats.

targets:
  slow-link: {extends: ibm-sherbrooke, qpu: {link_bandwidth: 100Mbit/s, queue_depth: 16}}

experiments:
  error-correction:
    kind: gate.compare
    description: Where does each format stop keeping up with a surface code, behind a link of 100 Gbit/s?
    circuit: surface-code
    distance: [5, 11, 15, 19, 25, 35, 51, 75]
    rounds: 10

  small-circuits:
    kind: gate.compare
    description: What does a slow link cost on a calibrated machine?
    targets: [ibm-sherbrooke, slow-link]
    cases:
      - {circuit: half-adder}
      - {circuit: qft, circuit_size: 4}

  proof:
    kind: gate.verify
    description: Does each format decode to the circuit that was emitted?
    targets: [gate-grid]
    circuit: [half-adder, surface-code]
    isa: [gate-64, gate-128, gate-multi-message, gate-controllers, gate-cisc, gate-32, gate-mask]
