"""The papers that the fabric model cites."""

SHARP_PAPER = (
    "G. Bloch, D. Bureddy, R. L. Graham, G. Shainer and B. Smith, Towards A Data Centric System Architecture: SHARP, "
    "Supercomputing Frontiers and Innovations 4(4), 2017"
)
DRAGONFLY_PAPER = (
    "M. Y. Teh, J. J. Wilke, K. Bergman and S. Rumley, Design Space Exploration of the Dragonfly Topology, "
    "ISC High Performance 2017 Workshops, LNCS 10524"
)
