name: photonic-noc
description: >-
  The study of Guan et al., "Reconfigurable Silicon Photonic Interconnect for Many-Core Architecture" (LNCS 10524,
  2017), simulated again. Points on the engine sst are skipped where SST is not installed.

experiments:
  claims:
    kind: noc.paper
    description: Do both engines find what the paper reports, and how much rests on values that it does not give?
    cases:
      - {part: claims, engine: [fast, sst]}
      - {part: sensitivity}

  bandwidth:
    kind: noc.run
    description: At which link bandwidths does the switch help? The paper's figure 6a, with 128 responses per turn.
    set:
      noc.link_bandwidth: [8GB/s, 10GB/s, 12GB/s, 14GB/s, 16GB/s, 18GB/s, 20GB/s, 22GB/s, 26GB/s]
    cases:
      - set: {noc.switch.policy: fixed}
      - set: {noc.switch.policy: tdm, noc.switch.dead_time: [0ns, 100ns]}
      - set: {noc.switch.policy: [nearest, adaptive], noc.switch.dead_time: 100ns}
      - engine: sst
        set: {noc.switch.policy: fixed, noc.link_bandwidth: [8GB/s, 12GB/s, 16GB/s, 22GB/s]}
      - engine: sst
        set:
          noc.switch.policy: tdm
          noc.switch.dead_time: [0ns, 100ns]
          noc.link_bandwidth: [8GB/s, 12GB/s, 16GB/s, 22GB/s]

  turn-length:
    kind: noc.run
    description: How long should a gateway's turn be? The paper's figure 6b, for round robin at 12 GB/s.
    set:
      noc.link_bandwidth: 12GB/s
      noc.switch.responses_per_turn: [16, 32, 64, 96, 128, 160, 256, 512, 1024]
      noc.switch.dead_time: [0ns, 10ns, 50ns, 100ns]

  policies:
    kind: noc.search
    description: Which policy is fastest at its best turn length, at 12 GB/s with 100 ns of dead time?
    set: {noc.link_bandwidth: 12GB/s, noc.switch.dead_time: 100ns}

  routers:
    kind: noc.run
    description: >-
      Which routers carry the load? The paper's figures 6c and 6d, at 12 GB/s with no dead time. The hot module's
      gateway is at (2, 0).
    set:
      noc.link_bandwidth: 12GB/s
      noc.switch.policy: [fixed, tdm, nearest, adaptive]

  hop-latency:
    kind: noc.run
    description: >-
      Does the switch still help when hops are slow?
      The paper's figure 7, at the bandwidths of its text; its caption has 4, 12, 20 and 24 GB/s. The cores have
      Miranda's defaults here, 8 B operands and a lookahead of 16, so that latency shows.
    operand_size: 8B
    elements: 2816
    set:
      noc.core.lookahead: 16
      noc.link_bandwidth: [6GB/s, 12GB/s, 18GB/s, 24GB/s]
      noc.hop_latency: [1ns, 4ns, 10ns, 20ns, 40ns, 100ns]
    cases:
      - set: {noc.switch.policy: fixed}
      - set: {noc.switch.policy: tdm, noc.switch.dead_time: [0ns, 100ns]}

  hop-scaling:
    kind: noc.run
    description: How do hops grow in an n x n mesh? The paper's figure 4c gives 0.31 n, 0.75 n and n.
    workload: [nearest, uniform, farthest]
    elements: 4
    set:
      noc.switch.policy: fixed
      noc.mesh: [5x5, 9x9, 13x13, 17x17, 25x25, 33x33]

  offered-load:
    kind: noc.run
    description: How much load can the hot module take, with 12 GB/s links and 100 ns of dead time? Beyond the paper.
    workload: open-hot
    elements: 1000
    offered_load: [2GB/s, 4GB/s, 6GB/s, 8GB/s, 10GB/s, 12GB/s, 14GB/s, 15GB/s, 16GB/s]
    set:
      noc.link_bandwidth: 12GB/s
      noc.switch.dead_time: 100ns
      noc.switch.policy: [fixed, tdm, nearest, adaptive]
