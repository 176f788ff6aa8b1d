"""Measures a row: its programs and their baseline take turns, round after round."""

import statistics
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from operator import methodcaller

from network import LOOPBACK, Link, veth
from programs import Failure, Rig
from rows import Job, Row

ENGINE_NAMES = {"uring": "io_uring", "epoll": "epoll"}


@dataclass
class Entry:
    """One program on one engine, and its result in each round."""

    program: str
    engine: str  # empty unless the program runs on softrnic
    job: Job
    baseline: "Entry | None" = None
    held_to_target: bool = True
    results: list[float] = field(default_factory=list)
    failure: str = ""

    def run(self, rig: Rig) -> None:
        if self.failure:
            return
        try:
            self.results.append(self.job(rig.setting(SOFTRNIC_IO=self.engine)))
        except Failure as failure:
            self.failure = str(failure)

    def why_failed(self) -> str:
        if not self.failure and self.baseline and self.baseline.failure:
            return f"baseline: {self.baseline.failure}"
        return self.failure

    def median(self) -> float:
        return statistics.median(self.results)

    def ratios(self) -> list[float]:
        """Returns each result divided by the baseline's in the same round."""
        assert self.baseline
        return [ours / theirs for ours, theirs in zip(self.results, self.baseline.results)]


def take_turns(entries: list[Entry], rig: Rig, rounds: int) -> None:
    """The order flips every round, so that a drift in the machine's speed favours nobody."""
    order: list[Entry] = []
    for entry in entries:
        if entry.baseline and not any(entry.baseline is other for other in order):
            order.append(entry.baseline)
        order.append(entry)
    for _ in range(rounds):
        for entry in order:
            entry.run(rig)
        order.reverse()


def heats(row: Row, engines: list[str], native_only: bool) -> Iterator[list[Entry]]:
    """Each heat (a group of entries) has its own baseline, measured within seconds of it."""

    def baseline(engine: str = "") -> Entry | None:
        return Entry(row.baseline_title, engine, row.baseline) if row.baseline else None

    shared = baseline()
    yield [Entry(row.program, engine, row.native,
                 baseline(engine) if row.baseline_is_ours else shared)
           for engine in engines]
    if native_only:
        return
    if row.perftest:
        program, size = row.perftest
        shared = baseline()
        # Without -R every completion waits for the peer ("acked"), so that is only for comparison.
        plain = not row.veth and not row.variables
        yield [Entry(program + " -R" * rdma_cm, engine,
                     methodcaller("perftest", program, size, rdma_cm), shared,
                     held_to_target=rdma_cm)
               for rdma_cm in ([True, False] if plain else [True]) for engine in engines]
    if row.rivals:
        shared = baseline()
        yield [Entry(name, "", job, shared, held_to_target=False)
               for name, job in row.rivals.items()]


def measure_row(row: Row, rig: Rig, engines: list[str], rounds: int,
                native_only: bool) -> list[Entry]:
    entries = []
    network: AbstractContextManager[Link] = veth() if row.veth else nullcontext(LOOPBACK)
    with network as link:
        for heat in heats(row, engines, native_only):
            take_turns(heat, replace(rig, link=link).setting(**row.variables), rounds)
            entries += heat
    return entries
