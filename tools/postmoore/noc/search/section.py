"""noc.search in the report, and its metrics."""

from collections.abc import Iterator

from postmoore.core.answers import bar_chart, first_case, phrase, ranked, where_of
from postmoore.core.blocks import Answer, Block, Section, Table, Value, varying
from postmoore.core.records import WARNING, Metric, Record
from postmoore.noc.naming import name_of, policy_words

_LEAST = "least_link_bytes_per_s"

METRICS = {
    _LEAST: Metric(label="Least link bandwidth", better="lower"),
    "link_width_bits": Metric(label="Its link width in bits (estimate)", better="lower"),
    "simulated_time_s": Metric(label="Time at that bandwidth"),
    "best_responses_per_turn": Metric(label="Best M"),
    "best_time_s": Metric(label="Time at the best M", better="lower"),
    "simulations": Metric(label="Simulations"),
}


def section(results: Section) -> Iterator[Block]:
    records = list(results.records)
    names = varying(records)
    yield _answer(records)
    for metric, title in (
        (_LEAST, "Least link bandwidth for the deadline"),
        ("best_time_s", "Time at the best turn length"),
    ):
        if len(found := [record for record in records if metric in record.metrics]) > 1:
            yield bar_chart(title, found, metric, lambda record: name_of(record, names), "case")
    yield Table.of("Every result", records, [*names, "deadline", *METRICS, "note", WARNING])


def _answer(records: list[Record]) -> Answer:
    """The best policy against a fixed gateway, or else against the next."""
    metric = _LEAST if any(_LEAST in record.metrics for record in records) else "best_time_s"
    found = [record for record in records if metric in record.metrics]
    if not found:
        return Answer("No link bandwidth that was tried meets the deadline.")
    case, others = first_case(found, ["noc.switch.policy"])
    best, *rest = ranked(case, metric, ["noc.switch.policy"])
    rival = next((record for record in rest if record.labels["policy"] == "fixed"), rest[0] if rest else None)
    where, policy = where_of(name_of(best, others)), policy_words(best.labels["policy"])
    deed = "meets the deadline with links of" if metric == _LEAST else "takes"
    return Answer(
        f"The {'best ' * bool(rest)}policy{where}, {policy}, {deed} ",
        Value(best, metric),
        *(phrase(", against ", Value(rival, metric), f" for {policy_words(rival.labels['policy'])}") if rival else []),
        ".",
    )
