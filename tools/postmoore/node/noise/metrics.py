"""What node.noise reports."""

from postmoore.core.records import observed, timing

METRICS = {
    "lost_fraction": timing("Share of time lost"),
    "quantum_s": timing("Time of a quantum"),
    "quantum_p99_s": timing("Its 99th percentile"),
    "slowness": observed("Over the median core", "×"),
    "slow_cores": timing("Slow cores"),
    "detour_rate_hz": timing("Detours on a core"),
    "detour_s": observed("Mean detour"),
    "longest_detour_s": observed("Longest detour"),
}
