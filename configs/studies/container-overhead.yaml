name: container-overhead
description: >-
  The same experiments natively and in their containers, after Kuity and Peddoju (2017). Start-up is paid once for each
  job, so it stands apart from the steady state. The image brings its own Python and libraries, and those are part of
  what is compared.

# For a cluster, let both extend your partition's target. Make the images first: postmoore images build
targets:
  native: {extends: local, host: {container: false}}
  container: {extends: local, host: {container: true}}
baseline: native

experiments:
  start-up:
    kind: node.startup
    description: How much later does a program start in its container?
    targets: [native, container]
    repeats: 5
  compression:
    kind: compress.eval
    description: Does the container slow a codec down?
    targets: [native, container]
    file: package:iris_sample_data/sample_data/A1B_north_america.nc
    codec: [sz3, zstd]
    range_tol: 1e-3
    repeats: 5
  allreduce:
    kind: collectives.run
    description: Does the container slow an allreduce down?
    targets: [native, container]
    ranks: 2
    sizes: [8B, 1MiB]
    repeats: 5

require:
  - experiment: compression
    against: baseline
    compress_bytes_per_s: {min: 90%}
