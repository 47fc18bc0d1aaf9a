"""The real logs that the fabric model is judged on."""

from pathlib import Path

from postmoore.collectives.fit.experiment import FitParams
from postmoore.collectives.fit.observations import gather
from postmoore.core.records import Record

FOLDER = Path(__file__).parent.parent.parent / "shared" / "data" / "collective-logs"
# Every allreduce log there with at least four sizes, and what it leaves out. The OSU logs' ranks are assumed.
LOGS = [
    ("imb-2018-many-benchmarks.txt", {}, {}),
    ("imb-2019-allreduce-1024ranks.out", {"nodes": 8}, {}),
    ("osu-v5.8-allreduce-4runs-warnings.out", {"nodes": 256, "ranks": 24576}, {}),
    ("osu-v7.4-allreduce.txt", {"ranks": 128}, {}),
    ("nccl-old-columns.log", {"collective": "allreduce"}, {}),
    ("nccl-new-columns-5-collectives.log", {}, {}),
    ("nccl-sharp-granted.txt", {}, {"assume": "host"}),
    ("nccl-sharp-off-then-on.out", {}, {"run": 1}),
    ("nccl-sharp-requested-failed.out", {"collective": "allreduce"}, {}),
]


def points_of(results, fabric, **options):
    head = {"id": "0", "point": "0", "kind": "collectives.import", "experiment": "e", "target": "t"}
    records = [Record(**result.model_dump() | head | {"origin": "imported"}) for result in results]
    return gather(records, FitParams(records=__file__, **options), fabric, "t")
