# Is SHARP worth its price for this application? `postmoore run sharp-worth` runs it as it is.
name: sharp-worth
description: >-
  An example: the solver is a generated pattern, and the price is invented. The fabric is the test bed of Bloch et
  al. (2017), fitted to their tables. All times are predictions, and SHARP's effect is untested on hardware.

experiments:
  # For your own program: {kind: app.record, ranks: 128, run: "lmp -in in.melt", targets: [cluster]}
  solver:
    kind: app.generate
    description: A conjugate-gradient solver, scaled until an iteration computes for 15 µs.
    pattern: cg
    ranks: 128
    steps: 200
    size: 512B
    compute: 15us
    imbalance: 5%

  replay:
    kind: app.replay
    description: Is SHARP worth its price for this application?
    trace: {from: solver}
    targets: [sharp-128]
    offload: [sharp, host]
    sharp_premium: 4%             # what the offer with SHARP costs more, over the whole system
