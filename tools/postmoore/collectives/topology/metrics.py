"""What collectives.topology reports."""

from postmoore.core.records import Metric

_THROUGHPUTS = {
    f"{traffic}_{routing.lower()}_throughput": Metric(label=f"{traffic.capitalize()}, {routing}", better="higher")
    for routing in ("minimal", "Valiant")
    for traffic in ("uniform", "worst")
}
METRICS = {
    "cost_per_node_usd": Metric(label="Cost a node ($)", better="lower"),
    "cost_usd": Metric(label="Cost ($)", better="lower"),
    "node_count": Metric(label="Nodes"),
    "switches": Metric(label="Switches"),
    "ports": Metric(label="Ports"),
    "diameter": Metric(label="Diameter", better="lower"),
    "mean_hops": Metric(label="Mean hops", better="lower"),
    "bisection_links": Metric(label="Bisection cables", better="higher"),
    "bisection_fraction": Metric(label="Of full bisection", better="higher"),
    "bisection_bytes_per_s": Metric(label="Bisection bandwidth", better="higher"),
    "node_cables": Metric(label="Node cables"),
    "electrical_cables": Metric(label="Electrical cables"),
    "optical_cables": Metric(label="Optical cables"),
} | _THROUGHPUTS
SIZE = ("node_count", "switches", "ports", "electrical_cables", "optical_cables", "cost_usd", "cost_per_node_usd")
QUALITY = ("diameter", "mean_hops", "bisection_links", "bisection_fraction", "bisection_bytes_per_s", *_THROUGHPUTS)
