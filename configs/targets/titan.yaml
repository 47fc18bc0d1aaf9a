description: Titan at ORNL with its Lustre file system, from Table 1 of Huebl et al. (2017)
storage:
  write_bandwidth: 1000GiB/s
  read_bandwidth: 1000GiB/s  # the paper gives one design bandwidth
  capacity: 28PB
  nodes: 18000
  node_cores: 16
  memcpy_bandwidth: 6.0GiB/s
