# yaml-language-server: $schema=study.schema.json
#
# `postmoore check` validates this file, and `postmoore run` runs what is missing and writes the report.
name: my-study

# Your own hardware. A target can also be a file in targets/. `postmoore targets` lists the built-in ones.
targets:
  workstation:
    extends: local
    description: The machine on my desk
    storage:
      write_bandwidth: 1.5GB/s

experiments:
  temperature:
    kind: compress.eval             # `postmoore compress eval --help` explains each key
    targets: [workstation]
    # A sample that comes with postmoore. Put your own here: a path relative to this file, or a glob like data/*.nc
    file: package:iris_sample_data/sample_data/A1B_north_america.nc
    range_tol: [1e-2, 1e-3]         # a list sweeps; add a value later, and only the new points run
    codec: [sz3, zfp, zstd]
    exclude:                        # zstd is lossless, so once is enough
      - {codec: zstd, range_tol: 1e-2}
    # repeats: 3                    # run each point three times, each in a new process

# Each is reported as met, not met or not established.
require:
  - experiment: temperature
    where: {codec: sz3, range_tol: 1e-3}
    compression_factor: {min: 5}
    bound_violations: {max: 0}
