description: A fabric whose calibration has corrections.
fabric:
  topology: switch
  taper: 1.0
  electrical_price: 80.0
  optical_price: 400.0
  hop_latency: 100ns
  message_latency: 800ns
  eager_limit: 128
  eager_bandwidth: 3.001GB/s
  rendezvous_latency: 2.413us
  stream_bandwidth: 75.36GB/s
  ramp_size: 20213B
  long_message: 10000
  sockets: 1
  node_latency: 3.0e-07
  node_bandwidth: 5000000000.0
  socket_latency: 3.0e-07
  fragment: 256
  total_osts: 256
  osts: 16
  offload_latency: 2.0e-06
  offload_bandwidth: 250000000.0
  aggregation_bandwidth: 7000000000.0
  shared_bandwidth: 2000000000.0
  message_rate: 195000000.0
  noise_rate: 0.0
  noise_duration: 0.0
  calibration:
    version: 2
    source: 10 measured points of t
    statistic: mean
    buffer: host
    covers:
    - offload: host
      collective: allreduce
      nodes: 16
      ranks_per_node: 1
      switches: 1
      algorithm: recursive_doubling
      message_bytes: [8, 8192]
      communicators: [1, 1]
    errors: {host: 0.5288}
    fitted: [hop_latency, message_latency, eager_bandwidth, rendezvous_latency, stream_bandwidth, ramp_size]
    covariance:
    - [0.474018, -0.051481, 0.001018, -0.002077, 0.000112, -3.9e-05]
    - [-0.051481, 0.06862, 0.008147, -0.016621, 0.000895, -0.000312]
    - [0.001018, 0.008147, 0.479266, -0.002212, 0.000119, -4.2e-05]
    - [-0.002077, -0.016621, -0.002212, 0.097644, 0.02062, -0.007193]
    - [0.000112, 0.000895, 0.000119, 0.02062, 0.476857, 0.001092]
    - [-3.9e-05, -0.000312, -4.2e-05, -0.007193, 0.001092, 0.480117]
    fabric: {topology: switch, nodes: unset, radix: unset, nodes_per_switch: unset, levels: unset, taper: '1', routers_per_group: unset,
      groups: unset, global_links: unset, file: unset, link_bandwidth: unset, hop_latency: 1e-07, message_latency: 8e-07,
      eager_limit: '128', eager_bandwidth: '3.001e+09', rendezvous_latency: '2.413e-06', stream_bandwidth: '7.536e+10',
      ramp_size: '20213', reduce_bandwidth: unset, long_message: '10000', sockets: '1', node_latency: 3e-07, node_bandwidth: 5e+09,
      socket_latency: 3e-07, fragment: '256', offload_latency: 2e-06, offload_bandwidth: '2.5e+08', aggregation_bandwidth: 7e+09,
      shared_bandwidth: 2e+09, message_rate: '1.95e+08'}
    corrections:
    - job:
        offload: host
        collective: allreduce
        nodes: 16
        ranks_per_node: 1
        switches: 1
        message_bytes: [8, 8192]
        communicators: [1, 1]
      factors: {'8': 1.0, '16': 1.0, '32': 1.0, '64': 1.0, '128': 1.0, '256': 0.8833, '1024': 1.1, '2048': 1.386, '4096': 0.6494,
        '8192': 1.011}
