name: sharp
description: >-
  What would SHARP give us? The figures of Bloch et al. (2017), the model that is fitted to them, and this machine.
  No SHARP switch is measured here.

experiments:
  side-by-side:
    kind: collectives.paper
    description: How do the paper's figures, the model's and this machine's compare?
    modelled: {from: modelled}
    measured: {from: measured}

  published:
    kind: collectives.paper
    description: What did the paper measure, with SHARP and without?
    targets: [sharp-128]

  fitted:
    kind: collectives.fit
    description: How closely can the model follow them, and how well does it predict what it has not seen?
    targets: [sharp-128]
    records: {from: published}

  modelled:
    kind: collectives.model
    description: What does the fitted model give for the paper's settings?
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
    description: How long do two cores of this machine take, by the paper's method?
    ranks: 2
    sizes: 4B..4KiB
    method: osu
    budget: 0.2s

  at-scale:
    kind: collectives.model
    description: What does SHARP give in larger trees, quiet and with detours of 20 µs a hundred times a second?
    targets: [sharp-128]
    nodes: [127, 1024, 8192, 65536]
    sizes: 8B
    set: {fabric.noise_rate: [0, 100Hz], fabric.noise_duration: 20us}

  application:
    kind: collectives.model
    description: What does SHARP give an imagined solver that computes for ten seconds between its collectives?
    targets: [sharp-128]
    mix: {"allreduce:8B": 100000, "allreduce:2KiB": 5000}
    compute: 10s

require:
  - experiment: fitted
    where: {check: fit}
    allow_predictions: true
    median_error_percent: {max: 4}
    worst_error_percent: {max: 15}
