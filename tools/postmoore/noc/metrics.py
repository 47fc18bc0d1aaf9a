"""A simulation's counts as metrics, and as details for the maps."""

import numpy as np

from postmoore.noc.engines.system import PORTS, Counts, picoseconds
from postmoore.noc.facet import Noc


def metrics_of(counts: Counts, noc: Noc) -> dict[str, float]:
    time_s, latencies = counts.time_ps / 1e12, counts.latencies_ps / 1e12
    median, p99 = np.quantile(latencies, [0.5, 0.99], method="inverted_cdf")
    return {
        "simulated_time_s": time_s,
        "mean_latency_s": latencies.mean(),
        "median_latency_s": median,
        "p99_latency_s": p99,
        "max_latency_s": latencies.max(),
        "accesses": len(latencies),
        "responses": counts.responses,
        "response_bytes_per_s": counts.responses * noc.line_size / time_s,
        "mean_hops": counts.packets[:, :-1].sum() / counts.packets[:, -1].sum(),
        "response_hops": counts.response_hops / counts.responses,
        "router_packets": int(counts.packets.sum()),
        "busiest_router_packets": int(counts.packets.sum(axis=1).max()),
        "busiest_link_percent": int(counts.flits[:, :-1].max()) * _percent_per_flit(counts, noc),
        "switches": counts.switches,
        "switching_time_s": counts.switches * noc.switch.dead_time,
        "energy_j": _energy(counts, noc),
        "link_width_bits": 8 * noc.link_width,
    }


def _percent_per_flit(counts: Counts, noc: Noc) -> float:
    return 100 * picoseconds(noc.flit_size / noc.link_bandwidth) / counts.time_ps


def _energy(counts: Counts, noc: Noc) -> float:
    cost, flit_bits = noc.energy, 8 * noc.flit_size
    routers = int(counts.flits.sum()) * flit_bits * cost.router_pj_per_bit
    links = int(counts.flits[:, :-1].sum()) * flit_bits * cost.link_pj_per_bit
    optical = counts.responses * 8 * (noc.header_size + noc.line_size) * cost.optical_pj_per_bit
    return (routers + links + optical + counts.switches * cost.switch_pj) / 1e12


def details_of(counts: Counts, noc: Noc) -> dict[str, object]:
    """docs/noc.md specifies it."""
    percentiles = np.percentile(counts.latencies_ps, range(101), method="inverted_cdf")
    return {
        "schema": 1,
        "columns": noc.columns,
        "rows": noc.rows,
        "gateways": noc.gateway_tiles,
        "ports": PORTS,
        "packets": counts.packets.tolist(),
        "load_percent": (counts.flits * _percent_per_flit(counts, noc)).round(3).tolist(),
        "latency_percentiles_s": (percentiles / 1e12).tolist(),
    }
