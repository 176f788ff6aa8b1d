"""Measures a row: its programs and their baseline take turns, round after round."""

import statistics
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from operator import methodcaller

from network import LOOPBACK, Link, veth
from programs import Failure, Rig
from rows import Job, Row, Target

ENGINE_NAMES = {"auto": "", "uring": "io_uring", "epoll": "epoll"}
WITH_CM, BY_NUMBER = "perftest -R", "perftest"


@dataclass
class Entry:
    """One program on one engine, and its result in each round."""

    program: str
    engine: str  # empty unless the program runs on softrnic
    job: Job
    baseline: "Entry | None" = None
    target: Target | None = None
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


def entries_of(row: Row, engines: list[str], native_only: bool) -> list[Entry]:
    """The entries share one baseline where they can, so a rival is measured beside softrnic."""

    def baseline(engine: str = "") -> Entry | None:
        return Entry(row.baseline_title, engine, row.baseline) if row.baseline else None

    shared = baseline()
    entries = [Entry(row.program, engine, row.native,
                     baseline(engine) if row.baseline_is_ours else shared, row.target)
               for engine in engines]
    if native_only:
        return entries
    if row.perftest:
        entries += [Entry(name, engine, methodcaller("perftest", *row.perftest, rdma_cm), shared,
                          target)
                    for name, rdma_cm, target in ((WITH_CM, True, row.target),
                                                  (BY_NUMBER, False,
                                                   row.by_number_target or row.target))
                    for engine in engines]
    return entries + [Entry(name, "", job, shared) for name, job in row.rivals.items()]


def measure_row(row: Row, rig: Rig, engines: list[str], rounds: int,
                native_only: bool) -> list[Entry]:
    entries = entries_of(row, engines, native_only)
    network: AbstractContextManager[Link] = veth() if row.veth else nullcontext(LOOPBACK)
    with network as link:
        take_turns(entries, replace(rig, link=link).setting(**row.variables),
                   min(rounds, row.most_rounds))
    return entries
