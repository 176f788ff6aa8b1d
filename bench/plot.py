"""Measures latency and bandwidth against message size, and draws both as one SVG."""

import math
from dataclasses import replace
from operator import methodcaller

from contest import Entry, take_turns
from programs import Rig
from rows import measure

SIZES = [16 * 4**step for step in range(9)]
PANEL_WIDTH, PANEL_HEIGHT, LEFT, TOP, GAP = 380, 280, 60, 40, 70
# Okabe and Ito's palette, which people with colour blindness can tell apart.
COLOURS = {"TCP": "#000000", "softrnic": "#0072b2", "softrnic, shm": "#56b4e9",
           "UCX": "#d55e00", "fi_pingpong": "#009e73"}

Curves = dict[str, dict[int, float]]


def contestants(size: int, engine: str, native_only: bool, stream: bool) -> list[Entry]:
    ours = measure("send-stream" if stream else "send-latency", size=size)
    tcp = measure("tcp-latency", "--spin", size=size)
    if stream:
        tcp = methodcaller("tcp_stream", size)
    entries = [Entry("TCP", "", tcp), Entry("softrnic", engine, ours),
               Entry("softrnic, shm", engine,
                     lambda rig: ours(rig.setting(SOFTRNIC_TRANSPORT="shm")))]
    if not native_only:
        entries.append(Entry("UCX", "", methodcaller("ucx", "tag_bw" if stream else "tag_lat",
                                                     size)))
    if not native_only and not stream:
        entries.append(Entry("fi_pingpong", "", methodcaller("libfabric_latency", size)))
    return entries


def sweep(rig: Rig, engine: str, rounds: int,
          native_only: bool) -> tuple[Curves, Curves, list[str]]:
    """Returns latency in microseconds, bandwidth in MB/s, and what failed."""
    latency: Curves = {}
    bandwidth: Curves = {}
    failures = []
    for size in SIZES:
        for curves, factor in ((latency, 1.0), (bandwidth, size / 1e6)):
            entries = contestants(size, engine, native_only, curves is bandwidth)
            take_turns(entries, replace(rig, seconds=rig.seconds / 4), rounds)
            for entry in entries:
                if entry.failure:
                    failures.append(f"{entry.program} at {size} bytes: {entry.failure}")
                else:
                    curves.setdefault(entry.program, {})[size] = entry.median() * factor
    if "fi_pingpong" in latency:
        bandwidth["fi_pingpong"] = {size: size / us for size, us in latency["fi_pingpong"].items()}
    return latency, bandwidth, failures


def size_label(size: int) -> str:
    for unit, suffix in ((1 << 20, "M"), (1 << 10, "K")):
        if size >= unit:
            return f"{size // unit}{suffix}"
    return str(size)


def text(x: float, y: float, words: str, anchor: str = "middle", extra: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"{extra}>{words}</text>'


def line(points: list[tuple[float, float]], colour: str, width: float = 1) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    dashes = ' stroke-dasharray="5 3"' if colour == COLOURS["TCP"] else ""
    return (f'<polyline points="{path}" fill="none" stroke="{colour}" '
            f'stroke-width="{width}"{dashes}/>')


def panel(left: int, title: str, curves: Curves) -> list[str]:
    """Both axes are logarithmic."""
    values = [value for curve in curves.values() for value in curve.values()] or [1]
    ticks = [step * 10.0**power for power in range(-3, 7) for step in (1, 2, 5)]
    low = max(tick for tick in ticks if tick <= min(values))
    high = min(tick for tick in ticks if tick > max(values))
    bottom = TOP + PANEL_HEIGHT

    def x(size: int) -> float:
        return left + PANEL_WIDTH * SIZES.index(size) / (len(SIZES) - 1)

    def y(value: float) -> float:
        return bottom - PANEL_HEIGHT * math.log(value / low) / math.log(high / low)

    parts = [text(left, TOP - 16, title, "start", ' font-weight="bold"'),
             text(left + PANEL_WIDTH / 2, bottom + 36, "message size, bytes")]
    for tick in ticks[ticks.index(low):ticks.index(high) + 1]:
        parts += [line([(left, y(tick)), (left + PANEL_WIDTH, y(tick))], "#e4e4e4"),
                  text(left - 6, y(tick) + 4, f"{tick:,g}", "end")]
    for size in SIZES:
        parts += [line([(x(size), TOP), (x(size), bottom)], "#e4e4e4"),
                  text(x(size), bottom + 17, size_label(size))]
    return parts + [line([(x(size), y(value)) for size, value in curve.items()], COLOURS[name], 2)
                    for name, curve in curves.items()]


def draw(latency: Curves, bandwidth: Curves) -> str:
    width, height = LEFT + 2 * PANEL_WIDTH + GAP + 24, TOP + PANEL_HEIGHT + 84
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
             f'width="{width}" height="{height}" font-family="sans-serif" font-size="12">',
             "<title>Send latency and bandwidth against message size</title>",
             f'<rect width="{width}" height="{height}" fill="white"/>',
             *panel(LEFT, "Send latency, one way, µs (lower is better)", latency),
             *panel(LEFT + PANEL_WIDTH + GAP, "Send bandwidth, MB/s (higher is better)", bandwidth)]
    for place, name in enumerate(latency):
        x, y = LEFT + 160 * place, height - 18
        label = "fi_pingpong (one in flight)" if name == "fi_pingpong" else name
        parts += [line([(x, y), (x + 24, y)], COLOURS[name], 2),
                  text(x + 30, y + 4, label, "start")]
    return "\n".join([*parts, "</svg>\n"])
