# The test bed of Bloch et al., "Towards A Data Centric System Architecture: SHARP" (2017). To fit it again:
#   postmoore collectives paper --target sharp-128 --results paper
#   postmoore collectives fit paper --target sharp-128 -o fitted.yaml
description: 128 two-socket nodes on a two-level fat tree of Switch-IB 2 at 100 Gb/s, fitted to the SHARP paper's tables.
fabric:
  topology: fat-tree
  nodes: 128
  radix: 36
  nodes_per_switch: 16
  levels: 2
  taper: 1.0
  electrical_price: 80.0
  optical_price: 400.0
  link_bandwidth: 100Gb/s
  hop_latency: 64.56ns
  message_latency: 533.4ns
  eager_limit: 512
  eager_bandwidth: 948MB/s
  rendezvous_latency: 546ns
  stream_bandwidth: 843.8MB/s
  ramp_size: 0
  long_message: 10000
  sockets: 2
  node_latency: 3.0e-07
  node_bandwidth: 5000000000.0
  socket_latency: 3.0e-07
  sharp: true
  fragment: 256
  total_osts: 128
  osts: 16
  offload_latency: 2.134us
  offload_bandwidth: 225.4MB/s
  aggregation_bandwidth: 6.791GB/s
  shared_bandwidth: 2.21GB/s
  message_rate: 195000000.0
  noise_rate: 0.0
  noise_duration: 0.0
  calibration:
    version: 1
    source: 45 published points of sharp-128
    statistic: mean
    buffer: host
    covers:
    - offload: sharp
      collective: allreduce
      nodes: 127
      ranks_per_node: 1
      switches: 3
      multicast: 'on'
      channels: 1
      fragment: 256
      message_bytes: [4, 4096]
      communicators: [1, 1]
      osts: [16, 16]
    - offload: host
      collective: allreduce
      nodes: 127
      ranks_per_node: 1
      switches: 3
      algorithm: recursive_doubling
      message_bytes: [4, 4096]
      communicators: [1, 1]
    - offload: sharp
      collective: allreduce
      nodes: 8
      ranks_per_node: 1
      switches: 1
      multicast: 'on'
      channels: 1
      fragment: 256
      message_bytes: [8, 2048]
      communicators: [1, 8]
      osts: [1, 8]
    errors: {sharp: 0.0356, host: 0.1825}
    fitted: [hop_latency, message_latency, eager_bandwidth, rendezvous_latency, stream_bandwidth, offload_latency, offload_bandwidth,
      aggregation_bandwidth, shared_bandwidth]
    covariance:
    - [0.075052, -0.015557, 0.000537, -8.5e-05, 5.0e-05, -0.003034, 0.007039, -0.002295, -0.003038]
    - [-0.015557, 0.013507, 0.016118, -0.002555, 0.001508, 0.000629, -0.001459, 0.000476, 0.00063]
    - [0.000537, 0.016118, 0.107757, -0.004062, 0.002397, -2.2e-05, 5.0e-05, -1.6e-05, -2.2e-05]
    - [-8.5e-05, -0.002555, -0.004062, 0.358036, 0.072246, 3.0e-06, -8.0e-06, 3.0e-06, 3.0e-06]
    - [5.0e-05, 0.001508, 0.002397, 0.072246, 0.038471, -2.0e-06, 5.0e-06, -2.0e-06, -2.0e-06]
    - [-0.003034, 0.000629, -2.2e-05, 3.0e-06, -2.0e-06, 0.00022, 5.3e-05, 5.9e-05, 0.000121]
    - [0.007039, -0.001459, 5.0e-05, -8.0e-06, 5.0e-06, 5.3e-05, 0.006283, -0.001953, -0.001328]
    - [-0.002295, 0.000476, -1.6e-05, 3.0e-06, -2.0e-06, 5.9e-05, -0.001953, 0.001523, 0.000471]
    - [-0.003038, 0.00063, -2.2e-05, 3.0e-06, -2.0e-06, 0.000121, -0.001328, 0.000471, 0.00131]
    fabric: {topology: fat-tree, nodes: '128', radix: '36', nodes_per_switch: '16', levels: '2', taper: '1', routers_per_group: unset,
      groups: unset, global_links: unset, file: unset, link_bandwidth: '1.25e+10', hop_latency: '6.456e-08', message_latency: '5.334e-07',
      eager_limit: '512', eager_bandwidth: '9.48e+08', rendezvous_latency: '5.46e-07', stream_bandwidth: '8.438e+08',
      ramp_size: unset, reduce_bandwidth: unset, long_message: '10000', sockets: '2', node_latency: 3e-07, node_bandwidth: 5e+09,
      socket_latency: 3e-07, fragment: '256', offload_latency: '2.134e-06', offload_bandwidth: '2.254e+08', aggregation_bandwidth: '6.791e+09',
      shared_bandwidth: '2.21e+09', message_rate: '1.95e+08'}
