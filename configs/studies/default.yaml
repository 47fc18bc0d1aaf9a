name: default
description: >-
  A tour of postmoore on this machine. The climate fields are the Met Office's, from the iris-sample-data
  package (Open Government Licence).

experiments:
  node:
    kind: node.describe
    description: What is this machine?

  memory:
    kind: node.memory
    description: How fast are its memory and its cores?
    largest_set: 64MiB
    samples: 6

  climate:
    kind: compress.eval
    description: How small can air temperature, sea temperature and a model's potential temperature get?
    file:
      - package:iris_sample_data/sample_data/A1B_north_america.nc
      - package:iris_sample_data/sample_data/ostia_monthly.nc
      - package:iris_sample_data/sample_data/hybrid_height.nc
    range_tol: [1e-2, 1e-3, 1e-4]
    codec: [auto, predictive, abstol, sz3, zfp, sperr, bitround, pcodec, zstd]
    samples: 5

  archive-plan:
    kind: compress.recommend
    description: How small can air and sea temperature get, if they must pass the climate tests and open in any NetCDF reader?
    files:
      - package:iris_sample_data/sample_data/A1B_north_america.nc
      - package:iris_sample_data/sample_data/ostia_monthly.nc

  break-even:
    kind: compress.breakeven
    description: Would these codecs have made writing faster on two machines of 2012?
    targets: [titan, hypnos]
    records: {from: climate}

  allreduce:
    kind: collectives.run
    description: How long does an allreduce between two cores take?
    ranks: 2
    sizes: 4B..1MiB
    budget: 0.2s

  sharp:
    kind: collectives.model
    description: >-
      What would SHARP give an allreduce on 127 nodes? The model is fitted to a paper's tables.
      The shipped study named sharp has more.
    targets: [sharp-128]
    sizes: 4B..4KiB

  network-on-chip:
    kind: noc.run
    description: >-
      Does a photonic memory switch make up for slower mesh links? The gateway buffer is fitted to a paper's result.
      The shipped study named photonic-noc has more.
    set:
      noc.link_bandwidth: [8GB/s, 12GB/s, 22GB/s]
      noc.switch.policy: [fixed, tdm]

  gate-formats:
    kind: gate.compare
    description: Which instruction format keeps up with a growing surface code, behind a link of 100 Gbit/s?
    isa: [gate-32, gate-64, gate-mask, gate-cisc]
    cases:
      - {circuit: surface-code, distance: [5, 15, 25], rounds: 10}
      - {circuit: half-adder}

  annealing:
    kind: anneal.solve
    description: How many qubits does one problem take on each annealer, and how many value bits does it need?
    targets: [chimera-c16, zephyr-z12]
    generate: planted
    variables: 16
    degree: 5
    reads: 50
    fewest_bits: true

require:
  - experiment: climate
    where: {codec: auto, range_tol: 1e-3}
    compression_factor: {min: 4}
    bound_violations: {max: 0}
