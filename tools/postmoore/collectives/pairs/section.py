"""collectives.pairs in the report."""

from collections.abc import Iterator

from postmoore.collectives.timings_section import doubts
from postmoore.core.blocks import Answer, Block, Chart, Finding, Section, Table, Value, varying
from postmoore.core.records import Record

_METRICS = ("latency_s", "bandwidth_bytes_per_s")


def section(results: Section) -> Iterator[Block]:
    summaries = [record for record in results.records if record.params["pair"] == "all"]
    pairs = [record for record in results.records if record.params["pair"] != "all"]
    summaries.sort(key=lambda summary: not (summary.get("slow_nodes") or summary.get("slow_links")))
    yield from map(_answer, summaries[:1])
    yield from doubts(results.records)
    for summary in summaries:
        found = [f"slow {what}: {text}" for what in ("nodes", "links") if (text := summary.get(f"slow_{what}"))]
        repeat = f", repeat {summary.repeat}" if summary.repeat else ""
        outcome = "; ".join(found) or "none is slow"
        yield Finding(
            f"Among {summary.params['nodes']} nodes of {summary.target}{repeat}, {outcome}. ",
            "The usual pair has ",
            Value(summary, _METRICS[0]),
            " and ",
            Value(summary, _METRICS[1]),
            ".",
            level="warning" if found else "note",
        )
    verdicts = {"domain": ["usual", "slow node", "slow link"], "range": ["#0072b2", "#d55e00", "#e69f00"]}
    encoding: dict[str, object] = {
        axis: {"field": name, "type": "quantitative"} for axis, name in zip("xy", _METRICS, strict=True)
    }
    encoding |= {"color": {"field": "verdict", "scale": verdicts}, "shape": {"field": "target"}}
    yield Chart("Each pair", {"mark": "point", "encoding": encoding}, pairs, note="Up and left is better.")
    columns = ["target", *varying(summaries), "pair", *_METRICS, "verdict"]
    if slow := [record for record in pairs if record.get("verdict") != "usual"]:
        yield Table.of("Slow pairs", slow, columns, folded=len(slow) > 30)
    yield Table.of("Every pair", pairs, columns, folded=True)


def _answer(summary: Record) -> Answer:
    slow = " and ".join(what for what in ("nodes", "links") if summary.get(f"slow_{what}"))
    outcome = f"some {slow} are slower than" if slow else "none is much slower than"
    return Answer(
        f"Among {summary.params['nodes']} nodes of {summary.target}, {outcome} the usual pair, which has ",
        *(Value(summary, _METRICS[0]), " and ", Value(summary, _METRICS[1]), "."),
    )
