"""What a replay gives."""

from postmoore.core.records import Metric

SPLIT = {"compute_s": "Computing", "transfer_s": "Transfer", "wait_s": "Waiting"}
GAINS = {
    "sharp_speedup": "SHARP",
    "half_latency_speedup": "Half the latency",
    "double_bandwidth_speedup": "Twice the bandwidth",
    "faster_nodes_speedup": "Nodes twice as fast",
}
TOLERANCES = {"latency_for_1_percent_s": 0.01, "latency_for_5_percent_s": 0.05}

METRICS = {
    "time_s": Metric(label="Run time", better="lower"),
    **{name: Metric(label=label) for name, label in SPLIT.items()},
    "lower_bound_s": Metric(label="At least"),
    "upper_bound_s": Metric(label="At most"),
    "critical_compute_s": Metric(label="Computing on the critical path"),
    "critical_transfer_s": Metric(label="Transfer on the critical path"),
    "unseen_sizes_percent": Metric(label="Time on sizes that the fit did not see", unit="%"),
    **{name: Metric(label=label, unit="×") for name, label in GAINS.items()},
    "sharp_worth_percent": Metric(label="SHARP pays up to", unit="%"),
    "sharp_premium_percent": Metric(label="SHARP adds to the cost", unit="%"),
    **{name: Metric(label=f"Latency that costs {share:.0%}") for name, share in TOLERANCES.items()},
    "direct_from_bytes": Metric(label="Direct wins from"),
    "node_speed": Metric(label="Speed of a rank", unit="×"),
    "unreplayed_calls": Metric(label="Calls that cannot be replayed"),
    "unreplayed_s": Metric(label="In those calls"),
}
