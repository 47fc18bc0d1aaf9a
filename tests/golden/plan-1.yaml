# A compression plan: postmoore compress apply FILE_OR_FOLDER --plan THIS -o OUT
schema: 1
readers: filters
to: netcdf
chunks: {}
tests: [pearson, ks, spatial, ssim]
pass_share: 1.0
if_tests_fail: lossless
min_pearson: 0.99999
ks_level: 0.05
spatial_tol: 0.0001
spatial_share: 0.05
min_ssim: 0.98

variables:
  t: {codec: deflate, abs_tol: 0.015625}  # factor 4.17; lossless 1.82
  rain: {codec: zstd, bits: 12, shuffle: false, level: 9}
  /g/*: {codec: sz3, abs_tol: 0.01, chunks: {time: 1}}
  mask: lossless
