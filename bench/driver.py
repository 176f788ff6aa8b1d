"""Measures softrnic beside its baselines, in alternating runs with each process pinned to a core.

Each line shows the median result, the baseline's, and the median of their ratio in each round,
with the lowest and highest round in brackets. The exit status is 1 if a program failed; a missed
target is shown, but is no failure.
"""

import argparse
import os
import platform
import re
import sys
from fnmatch import fnmatch
from pathlib import Path

import plot
import report
from contest import ENGINE_NAMES, measure_row
from network import CONGESTION, set_up_namespace
from programs import Rig
from rows import Row, main_rows, other_rows


def parse() -> tuple[argparse.Namespace, list[Row]]:
    parser = argparse.ArgumentParser("bench/run", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW",
        help="a name, or a pattern such as '*-bw' (default those of docs/performance.md)")
    add("--list", action="store_true", help="name the rows")
    add("--native", action="store_true", help="leave out perftest, and the rivals' lines")
    add("--io", choices=ENGINE_NAMES, action="append",
        help="an engine to measure; give it twice to compare two (default auto)")
    add("--congestion", metavar="NAME", default="reno",
        help="TCP's congestion control, for every program (default reno)")
    add("--rounds", type=int, default=3, metavar="N", help="runs of each program (default 3)")
    add("--seconds", type=float, default=0.2, metavar="S", help="length of a run (default 0.2)")
    add("--scale", type=int, default=10000, metavar="N",
        help="ten times as many idle connections and regions, and a tenth as many busy "
             "connections (default 10000)")
    add("--cpus", type=int, nargs=2, metavar="N", help="the client's core and the server's")
    add("--markdown", action="store_true", help="print a table in Markdown, and the text on stderr")
    add("--plot", type=Path, metavar="FILE",
        help="where to draw the SVG, which is the row 'plot' (default in the build folder)")
    args = parser.parse_args()
    for flag in ("rounds", "seconds", "scale"):
        if not getattr(args, flag) > 0:
            parser.error(f"--{flag} must be more than 0")

    rows = main_rows(args.scale)
    patterns = args.rows or ["plot", *(row.name for row in rows)]
    rows += other_rows(args.scale)
    if args.list:
        return args, rows
    for pattern in patterns:
        if not any(fnmatch(name, pattern) for name in ["plot", *(row.name for row in rows)]):
            parser.error(f"no row is called '{pattern}'; --list names them")
    args.draw = args.plot or any(fnmatch("plot", pattern) for pattern in patterns)
    return args, [row for row in rows if any(fnmatch(row.name, pattern) for pattern in patterns)]


def describe_conditions(rig: Rig, rounds: int) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    congestion = CONGESTION.read_text().strip()
    changed = [f"{name}={value}" for name, value in os.environ.items()
               if name.startswith("SOFTRNIC_") and name != "SOFTRNIC_IO"]
    return (f"{model[1] if model else platform.machine()}, cores {rig.cpus[0]} and {rig.cpus[1]} "
            f"of {os.cpu_count()}, Linux {platform.release()}, TCP with {congestion}; "
            f"{rounds} x {rig.seconds:g} s; {' '.join(changed) or 'default settings'}")


def draw_plot(args: argparse.Namespace, rig: Rig, engines: list[str]) -> bool:
    latency, bandwidth, failures = plot.sweep(rig, engines[0], args.rounds, args.native)
    path = args.plot or rig.build / "bench/performance.svg"
    try:
        path.write_text(plot.draw(latency, bandwidth), encoding="utf-8")
        print(f"\nplot: {path}", file=sys.stderr)
    except OSError as error:
        failures.append(str(error))
    for failure in failures:
        print(f"  FAILED: {failure}", file=sys.stderr)
    return not failures


def main() -> int:
    args, rows = parse()
    if args.list:
        for row in rows:
            print(f"{row.name:<15}{row.title}")
        print(f"{'plot':<15}Send latency and bandwidth against message size, as an SVG")
        return 0

    set_up_namespace(args.congestion)
    allowed = sorted(os.sched_getaffinity(0))
    client_cpu, server_cpu = args.cpus or (allowed[0], allowed[min(1, len(allowed) - 1)])
    rig = Rig(Path(os.environ["BENCH_BUILD"]).resolve(), (client_cpu, server_cpu), args.seconds)
    if args.congestion != "reno":
        rig = rig.setting(SOFTRNIC_NO_LOOPBACK_RENO="1")
    engines = args.io or ["auto"]
    progress = sys.stderr if args.markdown else sys.stdout
    print(describe_conditions(rig, args.rounds), flush=True)

    results = []
    for row in rows:
        entries = measure_row(row, rig, engines, args.rounds, args.native)
        results.append((row, entries))
        print("\n" + report.as_text(row, entries), file=progress, flush=True)
    if args.markdown and results:
        print("\n" + report.as_markdown(results), flush=True)
    drawn = not args.draw or draw_plot(args, rig, engines)
    failed = any(entry.why_failed() for _, entries in results for entry in entries)
    return 0 if drawn and not failed else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
