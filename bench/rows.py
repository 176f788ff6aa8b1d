"""What is measured, beside what, and to which target."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from operator import methodcaller
from typing import NamedTuple

from programs import Rig

Job = Callable[[Rig], float]
MIB = 1 << 20
VERBS = ("write", "send", "read")


class Unit(NamedTuple):
    name: str
    factor: float  # from what the programs give


class Target(NamedTuple):
    at_most: bool
    limit: float  # of the ratio, or of the result itself in a row with no baseline

    def is_met(self, value: float) -> bool:
        return value <= self.limit if self.at_most else value >= self.limit


def at_most(limit: float) -> Target:
    return Target(True, limit)


def at_least(limit: float) -> Target:
    return Target(False, limit)


MICROSECONDS = Unit("us", 1)
GIGABYTES = Unit("GB/s", MIB / 1e9)
MILLIONS = Unit("M/s", 1e-6)
THOUSANDS = Unit("k/s", 1e-3)


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    unit: Unit
    target: Target | None
    native: Job
    baseline_title: str = ""
    baseline: Job | None = None
    baseline_is_ours: bool = False  # so it is measured on each engine
    perftest: tuple[str, int] | None = None  # the program and the message size
    rivals: dict[str, Job] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    veth: bool = False
    by_number_target: Target | None = None  # if perftest without rdma_cm has one of its own
    most_rounds: int = 1000  # for a row whose rounds are slow
    program: str = "native"  # what the report calls the first job


def measure(name: str, *switches: str, **values: float) -> Job:
    return methodcaller("measure", name, *switches, **values)


def long_run(name: str, connections: int) -> Job:
    """A run of the usual length would give each of many connections only a few turns."""
    return lambda rig: rig.measure(name, connections=connections, seconds=5 * rig.seconds)


def stream_row(verb: str, name: str, remark: str, limit: float) -> Row:
    return Row(name, f"{verb.title()} bandwidth, 1 MiB{remark}", GIGABYTES, at_least(limit),
               measure(f"{verb}-stream", size=MIB), "TCP stream", methodcaller("tcp_stream", MIB),
               perftest=(f"ib_{verb}_bw", MIB))


def bandwidth_rows() -> list[Row]:
    ucx: dict[str, Job] = {"UCX": methodcaller("ucx", "tag_bw", MIB)}
    return [
        replace(stream_row("write", "write-bw", "", 0.9), rivals=ucx),
        replace(stream_row("send", "send-bw", "", 0.9),
                rivals=ucx | {"libfabric": methodcaller("libfabric_rate", MIB)}),
        stream_row("read", "read-bw", "", 0.85),
        *(replace(stream_row(verb, f"{verb}-veth", ", veth at MTU 1500", 0.75), veth=True,
                  variables={"SOFTRNIC_QP_ADDRESS": "auto"}) for verb in VERBS),
    ]


def shm_rows(send_latency: Row) -> list[Row]:
    shm = {"SOFTRNIC_TRANSPORT": "shm"}
    return [
        replace(send_latency, name="shm-lat", title="`--transport shm`: Send latency, 64 B",
                target=at_most(0.25), by_number_target=None, variables=shm,
                rivals={"UCX": methodcaller("ucx", "tag_lat", 64, "sm")}),
        replace(stream_row("write", "shm-bw", "", 1.2), variables=shm,
                title="`--transport shm`: Write bandwidth, 1 MiB",
                rivals={"UCX": methodcaller("ucx", "tag_bw", MIB, "sm")}),
    ]


def main_rows(scale: int) -> list[Row]:
    """These are the rows of docs/performance.md."""
    send_latency = Row(
        "send-lat", "Send latency, 64 B", MICROSECONDS, at_most(1.15), measure("send-latency"),
        "spinning TCP ping-pong", measure("tcp-latency", "--spin"), perftest=("ib_send_lat", 64),
        by_number_target=at_most(1.6),
        rivals={"UCX": methodcaller("ucx", "tag_lat", 64),
                "libfabric": methodcaller("libfabric_latency", 64)})
    return [
        *bandwidth_rows(),
        send_latency,
        Row("write-rate", "Write rate, 64 B, posted one at a time", MILLIONS, at_least(15),
            measure("write-stream"), "UCX", methodcaller("ucx", "tag_bw", 64),
            perftest=("ib_write_bw", 64), by_number_target=at_least(10)),
        Row("beside-bulk", "Send latency, 99th percentile, beside a bulk connection",
            MICROSECONDS, at_most(2), measure("send-latency", "--bulk", percentile=99),
            "the same in TCP", measure("tcp-latency", "--spin", "--bulk", percentile=99)),
        Row("threads", "Two threads on one device, each with a CQ and two QPs", THOUSANDS,
            at_least(1.7), measure("threads", threads=2), "one thread", measure("threads"),
            baseline_is_ours=True),
        Row("idle-lat", f"Send latency beside {10 * scale:,} idle connections", MICROSECONDS,
            at_most(1.2), methodcaller("latency_beside", 10 * scale),
            "none idle", measure("send-latency"), baseline_is_ours=True, most_rounds=3),
        Row("idle-memory", "Memory of an idle connection, queue depths of 16",
            Unit("KiB", 1 / 1024), at_most(16), measure("idle-memory", connections=scale),
            most_rounds=1),
        *shm_rows(send_latency),
    ]


def scale_rows(scale: int) -> list[Row]:
    busy, regions = max(scale // 10, 1), scale * 10
    return [
        Row("many-rate", f"Ping-pongs, 64 B, over {busy:,} connections", THOUSANDS,
            at_least(0.7), long_run("ping-pongs", busy),
            "over 10", long_run("ping-pongs", 10), baseline_is_ours=True),
        Row("idle-cpu", "Wake-ups with 100 idle connections", Unit("a second", 1), at_most(0),
            long_run("idle-wakeups", 100)),
        Row("connect", "Connections set up", THOUSANDS, at_least(0.4), measure("connect"),
            "TCP connect with one exchange", measure("tcp-connect")),
        Row("churn", f"Speed of the last tenth of {10 * scale:,} connect-and-destroy cycles",
            Unit("of the first's", 1), at_least(0.9), methodcaller("many_qps", "churn", 10 * scale),
            program="many-qps"),
        Row("all-to-all", f"CPU time for each of {2 * scale:,} QPs among 16 processes",
            MICROSECONDS, at_most(1.2), methodcaller("many_qps", "all-to-all", 2 * scale),
            "a quarter as many", methodcaller("many_qps", "all-to-all", max(scale // 2, 1)),
            baseline_is_ours=True, program="many-qps"),
        Row("register", f"Registrations among {regions:,} regions", MILLIONS, None,
            measure("register", regions=regions),
            "among 100", measure("register", regions=100), baseline_is_ours=True),
        Row("lookup", f"Writes, 64 B, at random to {regions:,} STags", MILLIONS, None,
            measure("write-stream", regions=regions),
            "to 100", measure("write-stream", regions=100), baseline_is_ours=True),
    ]


def path_rows() -> list[Row]:
    return [
        Row(f"path-{name}", title, MICROSECONDS, target, methodcaller("paths", name, True),
            "without softrnic", methodcaller("paths", name, False), program="paths")
        for name, title, target in (
            ("stat", "stat of a file, and of one that is missing", at_most(1.1)),
            ("read", "open, fstat, read and close of a file", at_most(1.1)),
            ("list", "Listing a folder", at_most(1.1)),
            ("start", "Starting a program that does nothing", None))
    ]


def other_rows(scale: int) -> list[Row]:
    return [
        Row("write-lat", "Write latency, 64 B, target spinning on memory", MICROSECONDS,
            at_most(1.5), measure("write-latency"),
            "blocking TCP ping-pong", measure("tcp-latency"), perftest=("ib_write_lat", 64)),
        *(replace(stream_row(verb, f"{verb}-markers", ", with markers", 0.6),
                  variables={"SOFTRNIC_MARKERS": "1"}) for verb in VERBS),
        *scale_rows(scale),
        *path_rows(),
    ]
