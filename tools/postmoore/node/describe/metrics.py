"""What node.describe reports."""

from postmoore.core.records import Metric

METRICS = {
    "cores": Metric(label="Cores"),
    "hardware_threads": Metric(label="Hardware threads"),
    "sockets": Metric(label="Sockets"),
    "numa_nodes": Metric(label="NUMA nodes"),
    "highest_clock_hz": Metric(label="Highest clock"),
    **{f"l{level}_cache_bytes": Metric(label=f"One L{level} cache") for level in range(1, 5)},
    "memory_bytes": Metric(label="Memory"),
    "allowed_cpus": Metric(label="CPUs that the job may use"),
    "cpu_quota": Metric(label="CPU quota of its cgroup"),
    "memory_limit_bytes": Metric(label="Memory limit of its cgroup"),
    "gpus": Metric(label="GPUs"),
}
LABELS = {
    "cpu": "CPU",
    "vectors": "Vector instructions",
    "caches": "Data caches",
    "numa_layout": "NUMA layout",
    "governor": "Governor",
    "huge_pages": "Transparent huge pages",
    "system": "System",
    "virtual": "Virtual machine",
    "container": "Container",
    "locked_memory": "Limit on locked memory",
    "network": "Network devices",
    "file_systems": "File systems",
    "gpu_models": "GPU models",
    "mpi": "MPI launchers",
    "compilers": "Compilers",
}
