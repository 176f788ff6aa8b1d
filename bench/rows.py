"""What is measured, beside what, and to which target."""

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import methodcaller
from typing import NamedTuple

from programs import Rig

Job = Callable[[Rig], float]
MIB = 1 << 20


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
    program: str = "native"  # what the report calls the first job


def measure(name: str, *switches: str, **values: float) -> Job:
    return methodcaller("measure", name, *switches, **values)


def long_run(name: str, connections: int) -> Job:
    """A run of the usual length would give each of many connections only a few turns."""
    return lambda rig: rig.measure(name, connections=connections, seconds=5 * rig.seconds)


def bandwidth_rows() -> list[Row]:
    rivals: dict[str, Job] = {
        "UCX tag_bw": lambda rig: rig.ucx("tag_bw", MIB),
        "fi_pingpong": lambda rig: rig.libfabric_rate(MIB),
    }
    return [
        Row(f"{verb}-{kind}", f"{verb.title()} bandwidth, 1 MiB{remark}", GIGABYTES,
            at_least(limit), measure(f"{verb}-stream", size=MIB),
            "TCP stream", lambda rig: rig.tcp_stream(MIB),
            perftest=(f"ib_{verb}_bw", MIB),
            rivals=rivals if (verb, kind) == ("send", "bw") else {},
            variables={"SOFTRNIC_MARKERS": "1"} if kind == "markers" else {},
            veth=kind == "veth")
        for kind, remark, limit in (("bw", "", 0.85), ("markers", ", with markers", 0.6),
                                    ("veth", ", veth at MTU 1500", 0.6))
        for verb in ("write", "read", "send")
    ]


def scale_rows(scale: int) -> list[Row]:
    many, busy, regions = scale, max(scale // 10, 1), scale * 10
    return [
        Row("idle-lat", f"Send latency, 64 B, beside {many:,} idle connections", MICROSECONDS,
            at_most(1.2), measure("send-latency", connections=many + 1),
            "none idle", measure("send-latency"), baseline_is_ours=True),
        Row("many-rate", f"Ping-pongs, 64 B, over {busy:,} connections", THOUSANDS,
            at_least(0.7), long_run("ping-pongs", busy),
            "over 10", long_run("ping-pongs", 10), baseline_is_ours=True),
        Row("idle-memory", "Memory of an idle connection, queue depths of 16",
            Unit("KiB", 1 / 1024), at_most(16), measure("idle-memory", connections=busy)),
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
        Row("beside-bulk", "Send latency, 64 B, 99th percentile, beside a bulk connection",
            MICROSECONDS, None, measure("send-latency", "--bulk", percentile=99),
            "the same in TCP", measure("tcp-latency", "--spin", "--bulk", percentile=99)),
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


def all_rows(scale: int) -> list[Row]:
    return [
        Row("send-lat", "Send latency, 64 B", MICROSECONDS, at_most(1.2), measure("send-latency"),
            "spinning TCP ping-pong", measure("tcp-latency", "--spin"),
            perftest=("ib_send_lat", 64),
            rivals={"UCX tag_lat": lambda rig: rig.ucx("tag_lat", 64),
                    "fi_pingpong": lambda rig: rig.libfabric_latency(64)}),
        Row("write-lat", "Write latency, 64 B, target spinning on memory", MICROSECONDS,
            at_most(1.5), measure("write-latency"),
            "blocking TCP ping-pong", measure("tcp-latency"), perftest=("ib_write_lat", 64)),
        *bandwidth_rows(),
        Row("write-rate", "Write rate, 64 B, posted one at a time", MILLIONS, at_least(10),
            measure("write-stream"), "UCX tag_bw", lambda rig: rig.ucx("tag_bw", 64),
            perftest=("ib_write_bw", 64)),
        *scale_rows(scale),
        *path_rows(),
    ]
