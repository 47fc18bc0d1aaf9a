name: archive
description: >-
  Compression for a small archive: three months of sea temperature from the NEMO ocean model, in the
  iris-sample-data package (Met Office, Open Government Licence). Copy this file, and name your own folder.

experiments:
  choose:
    kind: compress.recommend
    description: How small can it get, if it must pass the four climate tests and open in any NetCDF reader?
    files: package:iris_sample_data/sample_data/NEMO

  # To write the copy, in shards that can run side by side:
  # copy:
  #   kind: compress.apply
  #   file: package:iris_sample_data/sample_data/NEMO
  #   plan: {from: choose}
  #   output: nemo-small
  #   shard: [1/2, 2/2]

  other-readers:
    kind: compress.recommend
    description: What would it gain to ask more of those who read the archive?
    files: package:iris_sample_data/sample_data/NEMO
    cases:
      - {readers: filters}
      - {readers: any, to: zarr}

  codecs:
    kind: compress.eval
    description: Which codec gives the smallest output, and how fast is each?
    file: package:iris_sample_data/sample_data/A1B_north_america.nc
    guarantee: no
    cases:
      - {codec: [predictive, abstol, sz3, zfp, bitround], abs_tol: [0.1, 0.01]}
      - {codec: [planes2, planes3]}
      - {codec: [blosc, lz4, zstd], lossless: yes}

  pays:
    kind: compress.breakeven
    description: Does compressing make writing faster, on the two machines of Huebl et al.?
    targets: [titan, hypnos]
    records: {from: codecs}
