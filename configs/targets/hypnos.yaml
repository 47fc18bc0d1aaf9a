description: The k20 queue of Hypnos at HZDR with its GPFS, from Table 1 of Huebl et al. (2017)
storage:
  write_bandwidth: 20GiB/s
  read_bandwidth: 20GiB/s  # the paper gives one design bandwidth
  nodes: 16
  node_cores: 8  # two for each of four GPUs
  memcpy_bandwidth: 6.1GiB/s
