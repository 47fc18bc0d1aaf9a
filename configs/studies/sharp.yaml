name: sharp
description: >-
  What would SHARP give us? The figures of Bloch et al. (2017), the model that is fitted to them, and this machine.
  No SHARP switch is measured here.

experiments:
  side-by-side:
    kind: collectives.paper
    modelled: {from: modelled}
    measured: {from: measured}

  published:
    kind: collectives.paper
    description: The paper's two tables.
    targets: [sharp-128]

  fitted:
    kind: collectives.fit
    description: How closely can the model follow them, and how well does it predict what it has not seen?
    targets: [sharp-128]
    records: {from: published}

  modelled:
    kind: collectives.model
    description: The paper's settings, on the fabric that the fit made.
    targets: [{from: fitted}]
    cases:
      - {nodes: 127, sizes: 4B..4KiB}
      - {nodes: 8, ranks: 8, communicators: 1, offload: sharp, sizes: 8B, osts: [1, 2]}
      - {nodes: 8, ranks: 16, communicators: 2, offload: sharp, sizes: 8B, osts: [1, 2]}
      - {nodes: 8, ranks: 32, communicators: 4, offload: sharp, sizes: 8B, osts: [1, 2]}
      - {nodes: 8, ranks: 64, communicators: 8, offload: sharp, sizes: 8B, osts: [1, 2]}
      - {nodes: 8, ranks: 8, communicators: 1, offload: sharp, sizes: 2KiB, osts: [2, 4, 8]}
      - {nodes: 8, ranks: 16, communicators: 2, offload: sharp, sizes: 2KiB, osts: [2, 4, 8]}
      - {nodes: 8, ranks: 32, communicators: 4, offload: sharp, sizes: 2KiB, osts: [2, 4, 8]}
      - {nodes: 8, ranks: 64, communicators: 8, offload: sharp, sizes: 2KiB, osts: [2, 4, 8]}

  measured:
    kind: collectives.run
    description: Two cores of this machine, by the paper's method.
    ranks: 2
    sizes: 4B..4KiB
    method: osu
    budget: 0.2s

  at-scale:
    kind: collectives.model
    description: The same switches in larger trees, quiet and with detours of 20 µs a hundred times a second.
    targets: [sharp-128]
    nodes: [127, 1024, 8192, 65536]
    sizes: 8B
    set: {fabric.noise_rate: [0, 100Hz], fabric.noise_duration: 20us}

  application:
    kind: collectives.model
    description: An imagined solver that computes for ten seconds between its collectives.
    targets: [sharp-128]
    mix: {"allreduce:8B": 100000, "allreduce:2KiB": 5000}
    compute: 10s

require:
  - experiment: fitted
    where: {check: fit}
    allow_predictions: true
    median_error_percent: {max: 4}
    worst_error_percent: {max: 15}
