name: scil
description: >-
  The experiment of Kunkel, Novikova and Betke (2017) on synthetic patterns, beside their published figures. Their
  patterns have 100x300x300 points and ten seeds. These are smaller, which changes no size fraction of random data.

experiments:
  random-data:
    kind: compress.generate
    pattern: random
    shape: 50x150x150
    seed: [1, 2]
  random:
    kind: compress.eval
    description: Which codec does best on random data?
    file: {from: random-data}
    guarantee: no
    samples: 3
    cases:
      - {codec: [abstol, abstol+lz4, sz3, zfp], range_tol: [0.1, 0.02, 0.01, 0.002, 0.001]}
      # The paper's 3, 6, 9, 15 and 20 bits count the leading one.
      - {codec: [sigbits, sigbits+lz4], bits: [2, 5, 8, 14, 19]}
  paper:
    kind: compress.paper
    description: Do we find the paper's sizes?
    records: {from: random}

  pattern-data:
    kind: compress.generate
    shape: 50x150x150
    cases:
      - {pattern: random, block: 10}
      - {pattern: random, interpolate: 10}
      - {pattern: poly4}
      - {pattern: sin, frequency: 3, octaves: 5}
      - {pattern: simplex, frequency: 2, octaves: 6}
  patterns:
    kind: compress.eval
    description: Which codec does best on data with structure?
    file: {from: pattern-data}
    guarantee: no
    samples: 3
    cases:
      - {codec: [abstol, abstol+lz4, sz3, zfp, predictive], range_tol: [0.1, 0.01, 0.001]}
      - {codec: [sigbits, sigbits+lz4, predictive], bits: [2, 8, 14]}

require:
  - experiment: paper
    where: {codec: abstol, source: here}
    size_fraction: {min: 0.185, max: 0.195}
