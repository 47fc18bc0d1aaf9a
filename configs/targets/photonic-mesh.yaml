description: >-
  The system of Guan et al. (2017): 21 cores on a 5 x 5 mesh, and four memory modules behind a photonic switch.
# The fields that are left out have the same system as their defaults: see docs/reference/facet-noc.md.
noc:
  mesh: 5x5
  link_bandwidth: 12.6GB/s
  switch: {policy: tdm, responses_per_turn: 128, dead_time: 0ns}
