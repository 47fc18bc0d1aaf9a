"""noc.run: its parameters and metrics."""

from postmoore.core.experiment import CommandLine, Experiment, Export, Needs, Planning, Reporting
from postmoore.core.records import Metric
from postmoore.noc.params import DEFAULT_TARGET, FACET_OPTIONS, FACETS, SimulationParams
from postmoore.noc.run.section import section


class RunParams(SimulationParams):
    sst_model: bool | None = None
    """Keep a stand-alone SST model among the artifacts. It needs no SST here."""


_METHOD = (
    "A simulation, untested against hardware. The engine `sst` is the Structural Simulation Toolkit with "
    "memHierarchy and Merlin, and Miranda's cores for STREAM. The engine `fast` is a packet-level model of the "
    "same system without cache coherence. The time runs until the last access is answered. Latency is that of "
    "every access as its core sees it, cache hits included. Hops are links between routers. The switch is dark "
    "for its dead time at each change, whether or not responses wait. Energy is the bits through routers, links "
    "and the optical path, and the switch's changes, times the target's `noc.energy` constants: these are "
    "assumptions, and static power, lasers, cores and memory are left out. The link width is the bandwidth over "
    "the clock, divided by 1 - `noc.link_overhead`. The default gateway buffer and array length are fitted to the "
    "figures of Guan et al. (2017)."
)

EXPERIMENT = Experiment(
    title="Run time, latency and load of a mesh with a photonic memory switch",
    params=RunParams,
    run="postmoore.noc.run.run:run",
    origin="simulated",
    metrics={
        "simulated_time_s": Metric(label="Simulated time", better="lower"),
        "mean_latency_s": Metric(label="Mean latency", better="lower"),
        "median_latency_s": Metric(label="Median latency", better="lower"),
        "p99_latency_s": Metric(label="99th percentile of latency", better="lower"),
        "max_latency_s": Metric(label="Max. latency", better="lower"),
        "accesses": Metric(label="Accesses"),
        "responses": Metric(label="Responses"),
        "response_bytes_per_s": Metric(label="Rate of responses, at a line each", better="higher"),
        "mean_hops": Metric(label="Hops of a packet", better="lower"),
        "response_hops": Metric(label="Hops of a response", better="lower"),
        "router_packets": Metric(label="Packets through all routers", better="lower"),
        "busiest_router_packets": Metric(label="Packets through the busiest router", better="lower"),
        "busiest_link_percent": Metric(label="Load of the busiest link between routers", unit="%", better="lower"),
        "switches": Metric(label="Switch changes"),
        "switching_time_s": Metric(label="Time dark for switching", better="lower"),
        "energy_j": Metric(label="Network energy (estimate)", better="lower"),
        "link_width_bits": Metric(label="Link width in bits (estimate)", better="lower"),
    },
    planning=Planning(check="postmoore.noc.run.run:check", default_target=DEFAULT_TARGET),
    needs=Needs(facets=FACETS, launches=lambda params: params.engine == "sst", packages=("numpy",)),
    reporting=Reporting(section=section, method=_METHOD),
    cli=CommandLine(
        facet_options=FACET_OPTIONS,
        exports=(
            Export(("--emit-sst",), "sst", "Write a stand-alone SST model to this folder.", turns_on="sst_model"),
        ),
        columns=(
            "engine",
            "simulated_time_s",
            "mean_latency_s",
            "p99_latency_s",
            "mean_hops",
            "busiest_router_packets",
            "switching_time_s",
            "energy_j",
        ),
        example="postmoore noc run --link-bandwidth 12GB/s,22GB/s --switch fixed,tdm",
    ),
)
