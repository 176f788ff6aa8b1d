"""The TCP segments that each packet-level case is meant to send, worked out from its requirement.

A segment is the offsets of its first byte and of the one behind its last. They count from the
plan's `origin`, an offset in the tester's stream. The train is eight FPDUs of 120 bytes and one
of 40.
"""
from dataclasses import dataclass

REQUEST = 20
OPENED = REQUEST + 28  # a Send of four bytes opens the stream
MARKER = REQUEST + 512
END = 1000
MARKED_END = END + 8


@dataclass
class Plan:
    segments: list
    origin: int = OPENED
    wrap: int = None  # the offset of sequence number 0
    marker: int = None  # what the marker at MARKER holds
    wrong_checksums: tuple = ()  # indices in `segments`
    differs: bool = False  # whether two copies of a byte differ


def hole(start, end, total=END, **more):
    around = [(0, start)] if start else []
    return Plan([*around, (end, total), (start, end)], **more)


def marker_behind_hole(offset, marker=None, **more):
    return hole(0, 120, MARKED_END, origin=MARKER - 120 - offset, marker=marker or offset, **more)


def hole_near_marker(start, end):
    return hole(start, end, MARKED_END, origin=MARKER - 60, marker=60)


def pieces(start, end, size):
    return [(at, min(at + size, end)) for at in range(start, end, size)]


def fpdus(*numbers):
    return [(120 * n, min(120 * n + 120, END)) for n in numbers]


WITH_MARKERS = {
    "tcp-marker-spare-bits": marker_behind_hole(40, marker=0xFFFF0000 + 43),
    "tcp-marker-in-payload": marker_behind_hole(40),
    "tcp-marker-between-fpdus": marker_behind_hole(0),
    "tcp-marker-in-header": marker_behind_hole(8),
    "tcp-marker-before-crc": marker_behind_hole(116),
    "tcp-marker-points-into-hole": hole_near_marker(0, 40),
    "tcp-marker-lost": hole_near_marker(60, 64),
    "tcp-marker-half-lost": hole_near_marker(50, 63),
    "tcp-marker-points-across-wrap": marker_behind_hole(40, wrap=140),
    "tcp-marker-holds-wrap": marker_behind_hole(40, wrap=162),
    "tcp-markers-beyond-wrap": marker_behind_hole(40, wrap=61),
    "tcp-marker-disagrees": marker_behind_hole(40, marker=48),
}

WITHOUT_MARKERS = {
    "tcp-bad-crc-behind-hole": hole(0, 120),
    "tcp-bad-crc-fills-hole": hole(120, 240),
    "tcp-corrupt-copy-of-acked": Plan([(0, 360), (120, 240), (360, END)], differs=True),
    "tcp-corrupt-copy-of-held": Plan([(120, 240), (120, 240), (240, END), (0, 120)], differs=True),
    "tcp-byte-by-byte": Plan(pieces(0, 40, 1)),
    "tcp-bytes-in-reverse": Plan(pieces(0, 40, 1)[::-1]),
    "tcp-unaligned-in-reverse": Plan(pieces(0, END, 131)[::-1]),
    "tcp-resent-in-smaller-segments": Plan([(0, 120), (480, END), *pieces(120, 480, 67)]),
    "tcp-resent-in-one-segment": Plan([(120, 240), (360, END), (0, 360)]),
    "tcp-resent-from-acked-bytes": Plan([(0, 240), (153, 480), (480, END)]),
    "tcp-resent-with-half-an-fpdu": Plan([(0, 181), (120, 240), (240, END)]),
    "tcp-resent-over-both-edges": Plan([(0, 240), (360, END), (233, 369)]),
    "tcp-hole-is-an-fpdu": hole(120, 240),
    "tcp-hole-in-length": hole(121, 122),
    "tcp-hole-in-payload": hole(160, 195),
    "tcp-hole-in-crc": hole(237, 239),
    "tcp-four-holes": Plan(fpdus(0, 2, 4, 6, 8, 7, 5, 3, 1)),
    "tcp-fpdu-inside-payload": Plan([(56, 92), (0, 56), (92, 120)]),
    "tcp-wrong-checksum": Plan([(0, 120), (0, END)], wrong_checksums=(0,), differs=True),
    "tcp-outside-window": Plan([(3 << 29, (3 << 29) + 120), (0, END)]),
    "tcp-wrap-between-segments": Plan([(0, 253), (253, END)], wrap=253),
    "tcp-wrap-in-hole": hole(203, 303, wrap=253),
    "tcp-wrap-before-repeat": Plan([(0, 480), (0, 530), (530, END)], wrap=253),
    "tcp-request-in-reverse": Plan([(10, 20), (0, 10)], origin=0),
    "tcp-request-again-with-fpdu": Plan([(-REQUEST, 40)], origin=REQUEST),
    "tcp-sends-in-reverse": Plan([(100, 168), (44, 100), (0, 44)]),
    "tcp-sends-repeated": Plan([(0, 44), (0, 44), (100, 168), (100, 168), (44, 100), (0, 44)]),
    "tcp-last-segment-first": hole(0, 124, 248),
    "tcp-send-overtakes-write": hole(0, 960),
    "tcp-fin-overtakes-data": Plan([(0, 120), (240, END), (END, END), (120, 240)]),
    "tcp-read-overtakes-write": hole(0, 84, 136),
    "tcp-read-repeated": Plan([(0, 52), (0, 52)]),
    "tcp-response-in-reverse": hole(0, 120, 240),
    "tcp-invalidation-overtakes-write": hole(0, 84, 116, origin=OPENED + 32),
    "tcp-write-again-after-delivery": Plan([(0, END), *fpdus(7)]),
    "tcp-write-again-after-deregistration": Plan([(0, END), *fpdus(7)]),
    "tcp-atomic-overtakes-write": hole(0, 28, 104),
    "tcp-atomic-repeated": Plan([(0, 76), (0, 76)]),
}

# These cases lose the device's stream from this offset on.
LOSSES = {
    "tcp-markers-sent-again": MARKER + 2,
    "tcp-device-resends-part": REQUEST + 37,
    "tcp-source-reused": REQUEST,
}
