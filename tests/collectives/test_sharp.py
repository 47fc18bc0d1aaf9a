"""The lines here follow the formats of the libraries' sources and public logs. No SHARP switch was at hand."""

import pytest

from postmoore.collectives.sharp.evidence import read_evidence
from postmoore.collectives.sharp.request import Request

ASKED = "[a:0:1 - context.c:589] INFO job (ID: 2) resource request quota: ( osts:0 user_data_per_ost:0 max_groups:0)\n"
TREE = "[a:0:1 - context.c:759] INFO tree_info: type:LLT tree idx:0 quota: ( osts:64 user_data_per_ost:256 max_qps:1)\n"
GROUP = "[a:0:1 - comm.c:393] INFO [group#:0] group id:3 tree idx:0 rail_idx:0 group size:8 quota: (osts:8)\n"
MAP = "[1.5] [a:1 :0] ucc_coll_score_map.c:185 UCC  INFO  {}:\n[1.5] [a:1 :0] map.c:185 UCC  INFO  \tHost: {}\n"
NCCL = "a:1:1 [0] NCCL INFO AllReduce: 8 Bytes -> Algo {} proto SIMPLE channel{{Lo..Hi}}={{0..0}}\n"
UCC_CALL = "UCC_COLL INFO  coll_init: Allreduce sum: src={{0x1, 2, float32, Host}}; CL_{}, team_id 1\n"
CROWDED = "tl_sharp_team.c:61 TL_SHARP DEBUG sharp team not supported with ppn > 1\n"
REFUSED = "UCC  DEBUG coll {} is not supported for TL_SHARP, fallback TL_UCP\n"
NO_PROOF = (
    "NET/Plugin: Loaded collnet plugin SHARP\nUsing [0]mlx5_4:1/IB/SHARP\nvia COLLNET/SHARP/0\n16 collnet channels\n"
)


@pytest.mark.parametrize(
    ("log", "level", "reason"),
    [
        ("", "unknown", ""),
        (NO_PROOF, "unknown", ""),
        (NCCL.format("RING"), "unknown", ""),
        (ASKED, "requested", "no grant"),
        (ASKED + TREE + "SHARP int8,uint8,bfloat16 Datatypes not supported", "granted", "use is not shown"),
        (TREE + NCCL.format("COLLNET_CHAIN"), "used", "COLLNET_CHAIN"),
        (TREE + NCCL.format("NVLS_TREE"), "fell back", "NVLS_TREE"),
        (TREE + NCCL.format("NVLS"), "granted", ""),
        (TREE + MAP.format("Allreduce", "{0..4095}:TL_SHARP:10 {4K..inf}:TL_UCP:10"), "granted", ""),
        (
            TREE + MAP.format("Allreduce", "{0..inf}:TL_UCP:10") + MAP.format("Barrier", "{0..inf}:TL_SHARP:10"),
            "fell back",
            "started but was not selected",
        ),
        (
            TREE + "NCCL INFO SHARP rank 0/2 initialized on mlx5_0:1\nERROR Failed to lock SAT tree(ID:0x40 ret:0x4)",
            "fell back",
            "Failed to lock SAT tree",
        ),
        (
            ASKED + "[LOG_CAT_SHARP] Failed to initialize SHArP collectives:Cannot connect",
            "fell back",
            "Cannot connect",
        ),
        (TREE + "coll_ucc_allreduce.c:77 running fallback allreduce", "fell back", "in place of UCC"),
        (TREE + "coll_ucc_gather.c:77 running fallback gather", "granted", ""),
        ("a:1:2 [0] NCCL INFO SHARP rank 0/4 initialized on mlx5_0:1", "granted", "use is not shown"),
        (TREE + CROWDED + UCC_CALL.format("HIER {TL_UCP, TL_SHARP}"), "used", "TL_SHARP"),
        (TREE + CROWDED + UCC_CALL.format("HIER {TL_UCP}"), "fell back", "TL_UCP"),
        (TREE + CROWDED, "fell back", "ppn > 1"),
        (TREE + REFUSED.format("Bcast") + UCC_CALL.format("BASIC {TL_SHARP}"), "used", ""),
        (TREE + REFUSED.format("Bcast"), "granted", ""),
        (TREE + REFUSED.format("Allreduce"), "fell back", "not supported"),
        (TREE + NCCL.format(0), "fell back", "TREE"),
        (TREE + NCCL.format(3), "used", "COLLNET_CHAIN"),
        (TREE + NCCL.format(2).replace("AllReduce: ", ""), "used", "COLLNET_DIRECT"),
    ],
)
def test_levels_of_evidence(log, level, reason):
    verdict = read_evidence(log).judge("allreduce", 8)
    assert verdict.level == level
    assert reason in verdict.reason
    assert (read_evidence(log).labels(verdict).get("ran_on") == "sharp") == (level == "used")


def test_each_size_is_judged_alone():
    evidence = read_evidence(TREE + MAP.format("Allreduce", "{0..4095}:TL_SHARP:10 {4K..inf}:TL_UCP:10"))
    assert [evidence.judge("allreduce", size).level for size in (2048, 4096)] == ["granted", "fell back"]
    assert read_evidence(TREE + NCCL.format("COLLNET_DIRECT")).judge("allreduce", 16).level == "granted"


@pytest.mark.parametrize(("stack", "accepted"), [("hcoll", True), ("mvapich", True), ("ucc", False)])
def test_the_level_that_each_stack_must_reach(stack, accepted):
    for log, expected in (
        (TREE + GROUP, accepted),
        (TREE, False),
        (TREE + GROUP + "Fallback is disabled. exit", False),
    ):
        evidence = read_evidence(log)
        assert Request(stack, 8).accepts(evidence, evidence.judge("allreduce", 8), "allreduce") == expected


def test_variables():
    hcoll = Request("hcoll", 4096, osts=8, fragment=256, multicast=False, channels=2)
    assert hcoll.sharp_variables() == {
        "OMPI_MCA_coll_hcoll_enable": "1",
        "OMPI_MCA_coll_ucc_enable": "0",
        "HCOLL_SBGP": "basesmsocket,p2p",
        "HCOLL_BCOL": "basesmuma,ucx_p2p",
        "HCOLL_ENABLE_SHARP": "3",
        "HCOLL_SHARP_NP": "2",
        "HCOLL_BCOL_P2P_ALLREDUCE_SHARP_MAX": "4096",
        "SHARP_COLL_OSTS_PER_GROUP": "8",
        "SHARP_COLL_JOB_QUOTA_PAYLOAD_PER_OST": "256",
        "SHARP_COLL_ENABLE_MCAST_TARGET": "0",
    }
    assert hcoll.host_variables().items() >= {"OMPI_MCA_coll_hcoll_enable": "1", "HCOLL_ENABLE_SHARP": "0"}.items()
    leaders = Request("ucc", 8, has_several_ranks_per_node=True)
    assert leaders.sharp_variables()["OMPI_UCC_CL_HIER_NODE_LEADERS_SBGP_TLS"] == "ucp,sharp"
    assert "sharp" not in "".join(leaders.host_variables().values())
    assert leaders.sharp_variables()["UCC_CL_HIER_TUNE"].startswith("allreduce:0-inf:@rab#bcast:0-inf")
    mvapich = Request("mvapich", 8).sharp_variables()
    assert (mvapich["MVP_ENABLE_SHARP"], mvapich["MVP_SHARP_MIN_NODE_COUNT"], mvapich["MV2_SHARP_MIN_NODE_COUNT"]) == (
        "1",
        "2",
        "2",
    )


def test_a_machine_without_sharp_says_what_is_missing(perform, mpich):
    host, sharp = perform("run", mpich, offload="both", launches=1, sizes=8, datatype="int32")
    assert (host.status, host.params["offload"], sharp.status, sharp.metrics) == ("ok", "host", "skipped", {})
    assert all(word in sharp.message for word in ("HCOLL or UCC", "libsharp_coll", "a second node"))
    assert [result.status for result in perform("run", mpich, require_offload=True)] == ["failed"]


def test_sharp_and_host_alternate_and_a_fallback_is_never_sharp(perform, faulty, tmp_path):
    """The stand-in stack offloads up to 256 B, and is then three times as fast."""
    results = perform("run", faulty("ucc,clock,nodes"), offload="both", stack="ucc", launches=2, sizes=[256, 512])
    assert [(r.params["offload"], r.labels["offload_evidence"], r.labels["ran_on"]) for r in results] == [
        ("host", "unknown", "host"),
        ("host", "unknown", "host"),
        ("sharp", "used", "sharp"),
        ("sharp", "fell back", "host"),
    ]
    assert results[2].samples["offload_speedup"] == pytest.approx([3, 3])
    assert "offload_speedup" not in results[3].metrics
    assert "fell back" in results[3].labels["warning"]
    assert "TL_SHARP" in (tmp_path / "0" / results[2].artifacts["trace"]).read_text()


def test_require_offload_fails_a_fallback(perform, faulty):
    (result,) = perform("run", faulty("ucc"), require_offload=True, stack="ucc", sizes=[256, 512], op="max")[1:]
    assert (result.status, result.metrics) == ("failed", {})
    assert "TL_UCP" in result.message
