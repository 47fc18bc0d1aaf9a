"""What the paper leaves open, and the other values that are tried to see how much each matters."""

from typing import NamedTuple


class Open(NamedTuple):
    title: str
    names: tuple[str, ...]  # fields of the facet, or of the workload, that are set together
    tried: tuple[str, ...]
    fitted: bool = False


OPEN = (
    Open("Gateway output buffer", ("buffers.gateway_output",), ("1KiB", "2KiB", "16KiB"), fitted=True),
    Open("Array length, in elements", ("elements",), ("176", "320", "384"), fitted=True),
    Open("M", ("switch.responses_per_turn",), ("16", "1024")),
    Open("Optical time of a response", ("switch.response_time",), ("0ns", "4ns")),
    Open("Loads and stores in flight", ("core.loads", "core.stores"), ("1", "4")),
    Open("Lookahead of a core", ("core.lookahead",), ("4",)),
    Open("Operand size, at the same array size", ("operand_size",), ("8B",)),
    Open("Flit size", ("flit_size",), ("4B", "16B")),
    Open("Header size", ("header_size",), ("16B",)),
    Open("Router buffers", ("buffers.router_input", "buffers.router_output"), ("128B", "4KiB")),
    Open("Other buffers", ("buffers.core_input", "buffers.core_output", "buffers.gateway_input"), ("128B",)),
    Open("Hop latency", ("hop_latency",), ("4ns", "40ns")),
    Open("Link latency", ("link_latency",), ("2ns",)),
    Open("Memory access time", ("memory.access_time",), ("100ns",)),
    Open("Cache ways", ("l1.ways", "l2.ways"), ("4",)),
    Open("L1 latency, in cycles", ("l1.latency_cycles",), ("4",)),
    Open("L2 latency, in cycles", ("l2.latency_cycles",), ("20",)),
    Open("Misses in flight", ("l2.misses",), ("8",)),
    Open("Gateway that a response takes", ("switch.policy",), ("nearest",)),
)

# Choices that the engines cannot vary: the title, the value chosen, and what is known of its weight.
NOT_VARIED = (
    ("Private or shared arrays", "private", "Shared arrays would add coherence traffic, which only SST has."),
    ("Prefetching", "none", "It would act like more loads in flight."),
    ("Coherence protocol", "MESI", "With private arrays, each line is fetched once."),
    ("Memory model", "one line in each cycle", "It sets the least time: the lines over 300 MHz."),
    ("Version of SST", "16", "The paper's is from 2017 or earlier, and was not tried."),
)
