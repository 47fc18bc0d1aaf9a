"""The points on which the fast engine is judged against SST. None of them is used to calibrate it."""


def point(bandwidth, policy, turn=128, dead_ns=0, hop_ns=0.2, mesh="5x5", noc=None, **workload):
    settings = {"mesh": mesh, "link_bandwidth": bandwidth * 1e9, "hop_latency": hop_ns / 1e9, "switch.policy": policy}
    settings |= {"switch.responses_per_turn": turn, "switch.dead_time": dead_ns / 1e9}
    return {"settings": settings | (noc or {}), "workload": workload}


# Few requests in flight, so that the time follows the latency.
WORDS = {"operand_size": 8, "elements": 1408, "noc": {"core.lookahead": 16}}
ONE_AT_A_TIME = {"noc": {"core.loads": 1, "core.stores": 1}}

POINTS = [
    # Bandwidth and policy
    point(8, "fixed"),
    point(12, "fixed"),
    point(16, "fixed"),
    point(22, "fixed"),
    point(4, "tdm"),
    point(8, "tdm"),
    point(12, "tdm"),
    point(8, "nearest"),
    point(12, "nearest"),
    point(12, "nearest", dead_ns=100),
    point(22, "nearest", dead_ns=100),
    point(6, "adaptive", dead_ns=100),
    point(12, "adaptive", dead_ns=100),
    # M
    point(4, "tdm", turn=1),
    point(6, "tdm", turn=16),
    point(12, "tdm", turn=32, dead_ns=100),
    point(12, "tdm", turn=128, dead_ns=100),
    point(12, "tdm", turn=512, dead_ns=100),
    point(16, "tdm", turn=1024),
    point(12, "tdm", noc={"buffers.gateway_output": 1024}),
    # Mesh size
    point(8, "tdm", mesh="3x3"),
    point(8, "nearest", mesh="4x6", dead_ns=20),
    point(6, "tdm", mesh="8x8", turn=32, elements=128),
    point(12, "fixed", mesh="8x8", elements=128, workload="uniform"),
    point(10, "tdm", mesh="12x12", elements=48, dead_ns=100),
    # Hop latency, and latency-bound traffic
    point(24, "fixed", hop_ns=20, **WORDS),
    point(24, "tdm", hop_ns=20, **WORDS),
    point(24, "nearest", hop_ns=20, **WORDS),
    point(24, "fixed", hop_ns=100, **WORDS),
    point(12, "tdm", hop_ns=100, dead_ns=100, **WORDS),
    point(18, "fixed", hop_ns=60),
    point(12, "tdm", **ONE_AT_A_TIME),
    point(12, "fixed", hop_ns=10, workload="uniform", **ONE_AT_A_TIME),
    # Other traffic
    point(6, "fixed", workload="uniform"),
    point(12, "fixed", workload="uniform"),
    point(12, "tdm", dead_ns=100, workload="uniform"),
    point(12, "fixed", workload="nearest"),
    point(12, "fixed", workload="farthest"),
    point(12, "nearest", workload="farthest"),
    point(12, "fixed", workload="random", elements=800),
    point(12, "tdm", elements=300, noc={"l1.size": 8192, "l2.size": 32768}),
    point(12, "fixed", workload="open-hot", elements=800, offered_load=9e9),
    point(12, "tdm", workload="open-uniform", elements=800, offered_load=25e9),
]
