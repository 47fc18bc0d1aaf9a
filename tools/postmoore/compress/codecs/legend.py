"""How a record's codec and quality are named and drawn. Light: sections use it."""

import re
from typing import Any

from postmoore.compress import codecs
from postmoore.compress.arrays.quality import LIMITS
from postmoore.core.output import show
from postmoore.core.records import WARNING, Record

# The codec of a break-even whose factor and speed were given.
AS_STATED = "as stated"

# Okabe and Ito's colours for the lossy codecs, and Paul Tol's muted ones for the rest.
_COLOURS = ["#000000", "#d55e00", "#cc79a7", "#56b4e9", "#0072b2", "#e69f00", "#009e73", "#882255"]
_COLOURS += ["#999933", "#888888", "#332288", "#44aa99", "#aa4499", "#117733"]


def stated_limits(record: Record) -> dict[str, Any]:
    return {name: record.params[name] for name in LIMITS if record.params.get(name, False) is not False}


def quality_text(record: Record) -> str:
    stated = stated_limits(record).items()
    unstated = "the codec's own bound" if codecs.planes_kept(record.params["codec"]) else "lossless"
    return (
        ", ".join(name if value is True else f"{name} {show(value, digits=10)}" for name, value in stated) or unstated
    )


def quality_words(text: str) -> str:
    """A `quality_text` for those who do not know the keys: `range_tol 0.01` is `an error of 1% of the range`."""
    text = re.sub(
        r"range_tol ([\d.e+-]+)", lambda found: f"an error of {float(found[1]) * 100:.8g}% of the range", text
    )
    text = re.sub(r"\b(bits|digits) (\d+)", r"\2 \1", text)
    return text.replace("abs_tol", "an error of").replace("rel_tol", "a relative error of").replace("_", " ")


def is_sound(record: Record) -> bool:
    return WARNING not in record.labels


def family_of(record: Record) -> str:
    """A codec keeps its colour under the guarantee."""
    return str(record.params["codec"]).removesuffix(codecs.GUARANTEED)


def codec_marks(record: Record, unsound: str = "broken") -> dict[str, str]:
    """The fields that `codec_channels` draws."""
    is_as_it_comes = record.params["codec"] in (*codecs.OUTSIDE_LOSSY, *codecs.LOSSLESS, *codecs.PLANES, AS_STATED)
    check = unsound if not is_sound(record) else "kept" if is_as_it_comes else "guaranteed"
    return {"codec": family_of(record), "check": check}


def codec_channels(records: list[Record], unsound: str = "broken") -> dict[str, Any]:
    """A fixed domain gives each codec the same colour in every chart."""
    present = list(dict.fromkeys(family_of(record) for record in records))
    colours = {"domain": list(dict.fromkeys([*codecs.NAMES, *present])), "range": _COLOURS}
    marks = {"domain": ["kept", "guaranteed", unsound], "range": ["circle", "diamond", "M-1,-1L1,1M-1,1L1,-1"]}
    checks = [check for check in marks["domain"] if any(codec_marks(r, unsound)["check"] == check for r in records)]
    return {
        "color": {"field": "codec", "type": "nominal", "scale": colours, "legend": {"values": present}},
        "shape": {"field": "check", "scale": marks, "legend": {"title": "Quality", "values": checks}},
    }


def speed_against_size(*layers: dict[str, Any]) -> dict[str, Any]:
    logarithmic = {"type": "quantitative", "scale": {"type": "log", "nice": False, "padding": 12}}
    axes = {"x": {"field": "compression_factor", **logarithmic}, "y": {"field": "compress_bytes_per_s", **logarithmic}}
    return {"encoding": axes, "layer": list(layers)}
