"""compress.paper: the paper's figures, and ours from the records."""

import statistics
from collections.abc import Iterator

from postmoore.compress.codecs.legend import stated_limits
from postmoore.compress.paper.experiment import PaperParams
from postmoore.core.context import Context
from postmoore.core.errors import InputError
from postmoore.core.records import Result, read_records

# The paper's nine bits count the leading one, and its tolerance is of the maximum, which is the range from zero.
_SETTINGS = {"1% absolute": ("range_tol", 0.01), "9 significant bits": ("bits", 8)}

# Setting, our codec's name: size fraction, and MiB/s in each direction on a Core i7-6700.
_PUBLISHED = {
    ("1% absolute", "abstol"): (0.190, 365, 382),
    ("1% absolute", "abstol+lz4"): (0.194, 356, 382),
    ("1% absolute", "sz3"): (0.242, 54, 125),
    ("1% absolute", "zfp"): (0.355, 145, 241),
    ("9 significant bits", "sigbits"): (0.346, 358, 511),
    ("9 significant bits", "sigbits+lz4"): (0.348, 346, 459),
}
_SPEEDS = ("compress_bytes_per_s", "decompress_bytes_per_s")


def run(params: PaperParams, context: Context) -> Iterator[Result]:
    records = [
        record for record in read_records(params.records) if record.kind == "compress.eval" and record.status == "ok"
    ]
    if not records:
        raise InputError("holds no result of compress.eval", file=params.records)
    if len({record.target for record in records}) > 1:
        raise InputError(
            "the records are of several targets", fix="Give this experiment the same targets as they have."
        )
    for (setting, codec), (fraction, *speeds) in _PUBLISHED.items():
        row, (key, value) = {"setting": setting, "codec": codec}, _SETTINGS[setting]
        metrics = {"size_fraction": fraction} | {
            name: speed * 2**20 for name, speed in zip(_SPEEDS, speeds, strict=True)
        }
        yield Result(params=row | {"source": "paper"}, metrics=metrics)
        if matching := [r for r in records if r.params["codec"] == codec and stated_limits(r) == {key: value}]:
            sizes = [record.metrics["original_bytes"] for record in matching]
            metrics = {"size_fraction": sum(record.metrics["compressed_bytes"] for record in matching) / sum(sizes)}
            metrics |= {name: statistics.harmonic_mean([r.metrics[name] for r in matching], sizes) for name in _SPEEDS}
            yield Result(origin="measured", params=row | {"source": "here"}, metrics=metrics)
