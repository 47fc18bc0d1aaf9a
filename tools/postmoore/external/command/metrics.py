"""What `command` reports besides the program's own figures."""

from postmoore.core.records import observed, timing
from postmoore.external.command import scaling

# Those that every program has.
METERED = {
    "wall_s": timing("Wall time"),
    "cpu_s": observed("CPU time"),
    "peak_memory_bytes": timing("Peak memory"),
    "total_memory_bytes": timing("Peak memory of all ranks"),
    "energy_j": timing("Energy"),
}
METRICS = METERED | scaling.METRICS
