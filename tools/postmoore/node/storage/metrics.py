"""What node.storage reports."""

from postmoore.core.records import Metric, observed, rate, timing

BANDWIDTHS = {"write_bytes_per_s": rate("Checkpoint"), "read_bytes_per_s": rate("Restart")}
STRAGGLERS = {
    "lag_score": rate("Slowest rank's share of the fastest's speed"),
    "pair_score": rate("Median rank's share of the best speed"),
    "straggler_fraction": timing("Share of stragglers"),
}
INTERVAL = {
    "checkpoint_bytes": Metric(label="Checkpoint size"),
    "checkpoint_s": timing("Time to write"),
    "restart_s": timing("Time to read"),
    "best_interval_s": observed("Best interval"),
    "overhead_fraction": timing("Share of time lost"),
}
