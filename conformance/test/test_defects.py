"""The tester can fail: each deliberate defect is caught by the case and the check meant for it."""
import itertools
import random
import re
import struct
import threading
import unittest

from harness import NO_TIMERS, PATIENT, Run, agent, briskly, listed
from proxy import Defect, Direction, Proxy

WRITE, READ, RESPONSE, SEND, SEND_INVALIDATE, SEND_SE, TERMINATE = 0, 1, 2, 3, 4, 5, 7
IMMEDIATE, ATOMIC, ATOMIC_RESPONSE = 8, 10, 11
CONTROL = 18  # where a Terminate's control word begins


def flip(at, bits):
    def edit(data):
        data[at] ^= bits
    return edit


def put(at, new):
    def edit(data):
        data[at:at + len(new)] = new
    return edit


def append(new):
    return lambda data: data.extend(new)


def cut(start, end=None):
    def edit(data):
        del data[start:end]
    return edit


def only(opcode, *edits):
    def edit(ulpdu):
        if ulpdu[1] & 15 == opcode:
            for each in edits:
                each(ulpdu)
    return edit


def sends(opcode, *edits):
    """The device gets this kind of message wrong."""
    return Defect(sent=Direction(ulpdu=only(opcode, *edits)))


def reads(opcode, *edits):
    """The device misreads this kind of message."""
    return Defect(received=Direction(ulpdu=only(opcode, *edits)))


def framing(**changes):
    return Defect(sent=Direction(**changes))


def hears(edit):
    """The device misreads a Request or Reply."""
    return Defect(received=Direction(startup=edit))


def enhanced(edit):
    """The device gets the four bytes of RFC 6581 wrong."""
    return framing(startup=lambda frame: frame[16] & 0x10 and edit(frame))


def ordered(old, new, **more):
    """The device does something other than what its application asks."""
    return Defect(order=lambda line: line.replace(old, new), **more)


def sends_instead(opcode, ulpdus):
    """The device sends other segments in place of this kind."""
    return framing(replace=lambda ulpdu: ulpdus(ulpdu) if ulpdu[1] & 15 == opcode else [ulpdu])


def and_a_response(terminate):
    return [terminate, bytes([0xC1, 0x40 | RESPONSE]) + bytes(12 + 16)]


def in_halves(send):
    half = (len(send) - 18) // 2
    return [b"\x01" + send[1:18 + half], send[:14] + struct.pack(">I", half) + send[18 + half:]]


def stags(make):
    """The device makes each STag from the count of its regions and a random byte."""
    count, dice = itertools.count(1), random.Random(5040)

    def stag(_):
        return b"rkey=%d" % make(next(count), dice.randrange(256))

    return Defect(answer=lambda _, line: re.sub(rb"rkey=\d+", stag, line))


def silent_until_closed():
    """After a Terminate, the application learns nothing until the tester has closed too."""
    ending, closed = threading.Event(), threading.Event()

    def notice(ulpdu):
        if ulpdu[1] & 15 == TERMINATE:
            ending.set()

    return Defect(sent=Direction(ulpdu=notice),
                  received=Direction(ulpdu=notice, closed=closed.set),
                  withhold=lambda order: (ending.is_set() and not closed.is_set() and
                                          order.startswith((b"poll", b"event"))))


def silent_until_rtr_is_answered():
    """The initiator offers only a Read as RTR, and tells its application after the Response."""
    waiting = threading.Event()

    def offer_read(frame):
        frame[20] &= ~0x40
        frame[22] &= ~0x80
        waiting.set()

    return Defect(sent=Direction(startup=offer_read),
                  received=Direction(ulpdu=only(RESPONSE, lambda _: waiting.clear())),
                  withhold=lambda order: waiting.is_set() and order.startswith(b"event"))


def waits_for_later_msn(ulpdu):
    """softrnic refuses an MSN that is ahead, so an empty Send closes the gap for it."""
    return [ulpdu[:13] + b"\2" + bytes(4), ulpdu] if ulpdu[13] == 3 else [ulpdu]


def bit_fields(ulpdu):
    kinds, bits = ulpdu[CONTROL], ulpdu[CONTROL + 2]
    ulpdu[CONTROL] = kinds >> 4 | kinds << 4 & 0xF0
    ulpdu[CONTROL + 2] = int(f"{bits:08b}"[::-1], 2)


def swap_depths(frame):
    frame[21], frame[23] = frame[23], frame[21]


def refuse_long_data(frame):
    if len(frame) > 20 + 128:
        frame[0] ^= 1


def version_zero_to_two(ulpdu):
    ulpdu[1] |= 0 if ulpdu[1] & 0xC0 else 0x80


BAD_READ = "5040/7.2/read-unknown-stag"
BAD_WRITE = "5041/7.1/write-at-end"
IRD_EXCEEDED = "5040/6.1/ird-exceeded"
STAGS = "5040/8.1.1/stags-unpredictable"
FAIL, WARN = "fail", "warn"

# Name: the defect, the case meant for it, the verdict, and exactly the checks that must object.
DEFECTS = {
    "clears R": (sends(TERMINATE, flip(CONTROL + 2, 0x20), cut(-28)),
                 BAD_READ, FAIL, "terminate.r-bit"),
    "drops the Read header": (sends(TERMINATE, cut(-28)), BAD_READ, FAIL, "terminate.rdma-header"),
    "alters the Read header": (sends(TERMINATE, flip(-1, 1)),
                               "5040/4.8/read-headers-verbatim", FAIL, "terminate.rdma-header"),
    "drops the DDP header": (sends(TERMINATE, cut(-14)), BAD_WRITE, FAIL, "terminate.ddp-header"),
    "returns no headers": (sends(TERMINATE, put(CONTROL + 2, b"\0"), cut(CONTROL + 4)),
                           BAD_WRITE, WARN, "terminate.m-bit terminate.d-bit"),
    "tidies the DDP header": (sends(TERMINATE, put(CONTROL + 6, b"\xc1\x40")),
                              "5040/4.8/tagged-header-verbatim", FAIL, "terminate.ddp-header"),
    "returns the payload's length": (sends(TERMINATE, put(CONTROL + 4, b"\x01\x2d")),
                                     "5040/4.8/segment-length-is-whole-ulpdu", FAIL,
                                     "terminate.segment-length"),
    "blames the wrong layer": (sends(TERMINATE, flip(CONTROL, 0x10)),
                               BAD_WRITE, FAIL, "terminate.layer"),
    "blames the wrong layer, with the wrong code": (
        sends(TERMINATE, flip(CONTROL, 0x10), flip(CONTROL + 1, 2)),
        BAD_WRITE, FAIL, "terminate.layer terminate.code"),
    "calls a foreign STag invalid": (sends(TERMINATE, put(CONTROL + 1, b"\0")),
                                     "5040/5.3/invalidate-other-stream", FAIL, "terminate.code"),
    "names the wrong type": (sends(TERMINATE, flip(CONTROL, 3)), BAD_WRITE, FAIL, "terminate.type"),
    "gives the wrong code": (sends(TERMINATE, put(CONTROL + 1, b"\2")),
                             "5041/7.1/send-too-long", FAIL, "terminate.code"),
    "sets a reserved Terminate bit": (sends(TERMINATE, flip(CONTROL + 3, 1)),
                                      BAD_WRITE, FAIL, "terminate.reserved"),
    "uses bit-fields": (sends(TERMINATE, bit_fields), BAD_READ, FAIL, "terminate.layout"),
    "has three Terminate defects at once": (
        sends(TERMINATE, flip(CONTROL + 1, 1), flip(CONTROL + 5, 2), bit_fields),
        BAD_READ, FAIL, "terminate.layout terminate.code terminate.segment-length"),
    "sends no Terminate": (sends(TERMINATE, cut(0)), BAD_WRITE, FAIL, "terminate.sent"),
    "sends a Read Response behind its Terminate": (sends_instead(TERMINATE, and_a_response),
                                                   BAD_READ, FAIL, "terminate.last"),
    "sends a second Terminate": (sends_instead(TERMINATE, lambda ulpdu: [ulpdu] * 2),
                                 "5040/4.8/no-headers-for-mpa", FAIL, "terminate.last"),

    "pads with ones": (framing(pad=0xFF), "5044/4.1/pad-zero-in-sends", FAIL, "fpdu.pad"),
    "reverses the CRC": (framing(crc=lambda good, _: good[::-1]),
                         "5044/4.4/figure-5", FAIL, "fpdu.crc"),
    "moves a marker": (framing(marker_interval=516), "5044/4.3/sent-in-header", FAIL,
                       "marker.pointer rdmap.queue"),
    "points the first marker elsewhere": (framing(wire=flip(3, 4)),
                                          "5044/4.3/responder-can-mark", FAIL, "marker.pointer"),
    "ignores CRCs": (Defect(received=Direction(crc=lambda good, _: good)),
                     "5044/6/corrupt-read-not-answered", FAIL, "terminate.sent"),
    "takes a CRC in either byte order": (Defect(received=Direction(crc=lambda good, _: good)),
                                         "5044/4.4/byte-order", FAIL,
                                         "terminate.sent completion.none"),

    "hangs when asked for markers": (hears(lambda frame: frame[16] & 0x80 and frame.clear()),
                                     "5044/4.3/sent-in-header", FAIL, "startup.reply"),
    "misspells the Reply key": (framing(startup=flip(15, 0x20)),
                                "5044/7.1.1/reply-format", FAIL, "startup.key"),
    "ignores the Request key": (hears(put(0, b"MPA ID Req Frame")),
                                "5044/7.1.1/request-key-checked", FAIL, "startup.refused"),
    "echoes reserved startup bits": (framing(startup=flip(16, 0x0F)),
                                     "5044/7.1.1/request-reserved-ignored", FAIL,
                                     "startup.reserved"),
    "swaps IRD and ORD": (enhanced(swap_depths), "6581/9.1/request-states-depths", FAIL,
                          "startup.ird startup.ord"),
    "states an ORD of 0": (enhanced(put(23, b"\0")), "6581/9.1/request-states-depths", FAIL,
                           "startup.ord"),
    "refuses the peer-to-peer model": (enhanced(flip(20, 0x80)),
                                       "6581/9.2/peer-to-peer-granted", FAIL, "startup.model"),

    "counts MSNs from 0": (sends(SEND, flip(13, 1)), "5041/4.3/msn-starts-at-one", FAIL, "ddp.msn"),
    "sets a reserved DDP bit": (sends(WRITE, flip(0, 4)),
                                "5040/4.1/write-opcode", FAIL, "ddp.reserved"),
    "cuts offsets to 32 bits": (sends(WRITE, put(6, bytes(4))),
                                "5041/4.2/stag-and-offset-as-given", FAIL, "ddp.to"),
    "ignores the DDP version": (reads(WRITE, put(0, b"\xc1")), "5041/4.1/version-tagged", FAIL,
                                "terminate.sent memory.untouched"),
    "places the part of a Write that fits": (reads(WRITE, cut(14 + 15)),
                                             "5041/7.1/write-across-end", FAIL,
                                             "terminate.sent memory.untouched"),
    "places a wrong byte": (reads(WRITE, flip(-1, 1)),
                            "5040/5.1/placed-where-aimed", FAIL, "memory.placed"),
    "lets peers write anywhere": (ordered(b"write=0", b"write=1"), "5041/7.1/read-only-region",
                                  FAIL, "terminate.sent memory.untouched"),

    "leaks the Invalidate STag": (sends(SEND, flip(5, 1)),
                                  "5040/4.1/send-opcode", FAIL, "rdmap.invalidate-stag"),
    "forgets Solicited Event": (sends(SEND_SE, put(1, b"\x43")),
                                "5040/4.1/send-se-opcode", FAIL, "message"),
    "answers to another STag": (sends(RESPONSE, flip(5, 1)),
                                "5040/4.4/sink-stag-opaque", FAIL, "response.stag"),
    "does not invalidate": (reads(SEND_INVALIDATE, put(1, b"\x43")),
                            "5040/5.3/invalidation-stops-reads", FAIL, "terminate.sent"),
    "exceeds its ORD": (ordered(b"ord=3", b"ord=4"), "5040/6.1/ord-kept", FAIL, "silence"),
    "exceeds the peer's IRD": (hears(put(21, b"\3")), "6581/9.1/initiator-lowers-ord", FAIL,
                               "silence"),
    "takes 16 Reads on an IRD of 2": (ordered(b"ird=2", b"ird=16", relay=False),
                                      IRD_EXCEEDED, FAIL, "ird.exceeded"),
    "takes every Read": (ordered(b"ird=2", b"ird=128", relay=False),
                         IRD_EXCEEDED, FAIL, "ird.exceeded"),
    "answers a Read twice": (sends_instead(RESPONSE, lambda ulpdu: [ulpdu] * 2),
                             "5040/5.2.1/answered", FAIL, "message"),
    "drops a Send that has no buffer": (
        Defect(received=Direction(replace=lambda ulpdu: [ulpdu] * (len(ulpdu) != 18 + 16))),
        "5041/7.1/no-buffer", FAIL, "terminate.sent"),
    "counts its STags, with a random low byte": (stags(lambda count, byte: count << 8 | byte),
                                                 STAGS, FAIL, "stag.predictable"),
    "counts its STags, with a random high byte": (stags(lambda count, byte: byte << 24 | count),
                                                  STAGS, FAIL, "stag.predictable"),
    "ignores the fence": (ordered(b"fence=1", b"fence=0"), "5040/5.5/fence", WARN, "silence"),

    "ignores the Add Mask": (reads(ATOMIC, put(18 + 28, bytes(8))),
                             "7306/5.1.1/mask-splits-fields", FAIL, "atomic.result"),
    "answers atomics on queue 1": (sends(ATOMIC_RESPONSE, flip(9, 2)),
                                   "7306/5.2.2/own-queue", FAIL, "rdmap.queue"),
    "sends four bytes of Immediate Data": (sends(IMMEDIATE, cut(-4)),
                                           "7306/6.3/sent", FAIL, "message.length"),
}

# What the RFCs allow, though softrnic does not do it.
ALLOWED = {
    "D without M": (sends(TERMINATE, flip(CONTROL + 2, 0x80), put(CONTROL + 4, b"\0\0")),
                    BAD_WRITE, "pass"),
    "zeros behind a clear R": (sends(TERMINATE, append(bytes(28))), BAD_WRITE, "pass"),
    "R and zeros for an invalidation": (
        sends(TERMINATE, flip(CONTROL + 2, 0x20), append(bytes(28))),
        "5040/5.3/invalidate-unknown-stag", "pass"),
    "the other code that fits": (sends(TERMINATE, put(CONTROL + 1, b"\1")),
                                 "5041/7.1/offset-wraps", "pass"),
    "no room for a long Request": (hears(refuse_long_data), "5044/7.1.1/request-data-512", "skip"),
    "no room for a long Reply": (hears(refuse_long_data), "5044/7.1.1/reply-data-512", "skip"),
    "a limit on private data to send": (ordered(b"connect ", b"refuse "),
                                        "6581/6/length-counts-enhanced-data", "skip"),
    "refusing version 0": (Defect(received=Direction(ulpdu=version_zero_to_two),
                                  sent=Direction(ulpdu=only(TERMINATE, flip(CONTROL + 7, 0x80)))),
                           "5040/4.1/version-zero", "pass"),
    "little room in a Request": (hears(refuse_long_data),
                                 "5044/7.1.1/request-data-delivered", "skip"),
    "little room in a Reply": (hears(refuse_long_data), "5044/7.1.1/reply-data-delivered", "skip"),
    "a limit on private data to reply with": (ordered(b"accept ", b"refuse "),
                                              "5044/7.1.1/reply-data-sent", "skip"),
    "rejecting too low an IRD": (ordered(b"accept ", b"reject "),
                                 "6581/9.1/responder-keeps-ord", "skip"),
    "a lower ORD in the Request": (ordered(b"ord=2", b"ord=1"),
                                   "6581/9.1/request-states-depths", "pass"),
    "short segments": (sends_instead(SEND, in_halves), "5044/4.1/length-excludes-pad", "pass"),
    "Immediate Data in one direction": (ordered(b"write-immediate", b"unknown"),
                                        "7306/6.3/sent", "skip"),
    "16 random bits in an STag": (
        stags(lambda count, byte: random.Random(count).randrange(256) << 8 | byte), STAGS, "pass"),
    "the Read that is being answered outside the IRD": (ordered(b"ird=2", b"ird=3", relay=False),
                                                        IRD_EXCEEDED, "pass"),
}

# The same, for choices that bear on several cases, which must all pass.
HABITS = {
    "a lower ORD": (
        lambda: ordered(b"ord=4", b"ord=1"),
        "6581/9.1,5040/5.2.1/issued-in-order,mixed-work-in-order"),
    "no news until the close": (
        silent_until_closed,
        "5040/5.4,send-too-long,no-matching-rtr,5040/7.1,wrong-rtr,shorter-than-asked"),
    "no news until the RTR is answered": (
        silent_until_rtr_is_answered,
        "rtr-comes-first,initiator-raises-ird,reply-data-512,reply-data-delivered"),
}


class Defects(unittest.TestCase):
    def test_cases_pass_through_a_sound_proxy(self):
        cases = {case for defect, case, _, _ in DEFECTS.values() if defect.relay}
        with agent(*NO_TIMERS) as port, Proxy(port, Defect()) as proxy:
            run = Run(proxy.port, *PATIENT, "--only", ",".join(cases))
        self.assertEqual(run.having("pass"), cases, run.output)

    def catch(self, port, defect, case, verdict, checks):
        def check(*waits):
            with Proxy(port, defect) as proxy:
                run = Run(proxy.port, "--only", case, "--long-quiet-time", "200", *waits)
            # The run fails too if its one case is skipped, since it has then tested nothing.
            self.assertEqual((run.cases[case]["verdict"], run.checks(case), run.status),
                             (verdict, set(checks.split()), int(verdict in (FAIL, "skip"))),
                             run.output)

        briskly(check)

    def test_each_defect_is_caught(self):
        with agent(*NO_TIMERS) as port:
            for name, expected in DEFECTS.items():
                with self.subTest(name):
                    self.catch(port, *expected)

    def test_what_the_rfc_allows_is_accepted(self):
        with agent(*NO_TIMERS) as port:
            for name, expected in ALLOWED.items():
                with self.subTest(name):
                    self.catch(port, *expected, checks="")

    def test_each_allowed_habit_is_accepted(self):
        with agent(*NO_TIMERS) as port:
            for name, (make, cases) in HABITS.items():
                for case in listed("--only", cases):
                    with self.subTest(name, case=case), Proxy(port, make()) as proxy:
                        run = Run(proxy.port, *PATIENT, "--only", case)
                        self.assertEqual(run.having("pass"), {case}, run.output)

    def test_waiting_for_the_buffer_of_a_later_msn_is_accepted(self):
        with agent(*NO_TIMERS, "--recv-wait", "forever") as port:
            self.catch(port, Defect(received=Direction(replace=waits_for_later_msn)),
                       "5041/7.1/msn-ahead", "pass", "")

    def test_giving_up_on_the_rtr_is_accepted(self):
        case = "6581/9.2/responder-waits-for-rtr"

        def check(ms):
            with agent("--startup-timeout", ms) as port:
                run = Run(port, *PATIENT, "--long-quiet-time", "60000", "--only", case)
            self.assertEqual(run.having("pass"), {case}, run.output)

        try:
            check("400")
        except AssertionError:  # on a busy machine the timer may have ended an earlier step
            check("20000")

    def test_the_timer_of_softrnic_run_is_caught(self):
        case = "5044/7.1.2/responder-waits-for-fpdu"

        def check(*waits):
            run = Run(port, "--only", case, *waits)
            self.assertEqual((run.having(FAIL), run.checks(case)), ({case}, {"silence"}))

        with agent() as port:
            try:
                check()
            except AssertionError:  # a busy machine may have delayed the timer
                check("--time-factor", "20")


if __name__ == "__main__":
    unittest.main()
