"""--packets and --tap. Every run is in a network namespace of its own."""
import collections
import json
import os
import pathlib
import shlex
import struct
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor

import packet_plans as plans
from harness import AGENT, NO_TIMERS, PACKET_CASES, PATIENT, SOFTRNIC, briskly, listed

DEVICE = "192.0.2.2"
CARD = pathlib.Path(__file__).with_name("tap_device.py")
# ThreadSanitizer's own thread would keep the tester from making a user namespace.
AS_ROOT = ("unshare", "--map-root-user")
AS_USER = ("unshare", "--map-user=1000", "--map-group=1000")
# A watch that ends early fails no sound device.
BRIEF = (*PATIENT, "--quiet-time", "20")


def conform(*flags, user=AS_ROOT):
    return subprocess.run([*user, SOFTRNIC, "conform", *flags], capture_output=True, text=True,
                          check=False)


class TapRun:
    """One finished run against softrnic behind a card with these traits."""

    def __init__(self, *flags, traits=(), settings=(), host=DEVICE, link="", user=AS_ROOT,
                 prelude=""):
        with tempfile.TemporaryDirectory() as directory:
            report, wire = pathlib.Path(directory, "report"), pathlib.Path(directory, "wire")
            card = shlex.join([sys.executable, str(CARD), f"--capture={wire}",
                               *(f"--trait={trait}" for trait in traits),
                               SOFTRNIC, "run", *settings, *NO_TIMERS, "--", AGENT])
            if link:
                card = f"tc qdisc add dev $SOFTRNIC_TAP root tbf {link} limit 1m && {card}"
            done = conform(host, "--tap", prelude + card, "--json", report, "--pcap-dir", directory,
                           *flags, user=user)
            self.status, self.output = done.returncode, done.stdout + done.stderr
            assert report.exists(), self.output
            self.cases = {case["id"].split("/")[-1]: case
                          for case in json.loads(report.read_text())["cases"]}
            self.wire = wire.read_bytes()
            self.saved = {name: pathlib.Path(case["pcap"]).read_bytes()
                          for name, case in self.cases.items() if case["pcap"]}

    def not_passed(self):
        return {name for name, case in self.cases.items() if case["verdict"] != "pass"}

    def checks(self, name):
        return {finding["check"] for finding in self.cases[name]["findings"]}


class Base(unittest.TestCase):
    def passes(self, cases, *flags, skipped=(), **how):
        run = TapRun("--only", cases, *BRIEF, *flags, **how)
        self.assertEqual((run.status, run.not_passed()), (0, set(skipped)), run.output)
        return run


class Quick(Base):
    def test_malformed_segments_from_the_device_are_dropped(self):
        run = self.passes("tcp-marker-holds-wrap,tcp-shuffled,tcp-markers-sent-again,"
                          "tcp-fin-overtakes-data,tcp-device-aligns,reply-in-pieces,reset-reported",
                          "--packets", "--all-pcaps", traits=["noisy"], settings=["--markers"])
        self.assertEqual(run.saved.keys(), run.cases.keys())

    def test_a_testbench_has_its_own_control_address_and_time_to_end(self):
        run = self.passes("pad-zero-in-sends", "--port", "9", "--control", f"{DEVICE}:7174",
                          prelude="trap 'sleep 0.1; echo waveforms' TERM; ")
        self.assertIn("waveforms\n", run.output)

    def test_without_the_flag_each_case_is_skipped(self):
        run = TapRun("--only", PACKET_CASES, *PATIENT)
        self.assertGreaterEqual(len(run.cases), 25)
        self.assertEqual({case["skipped_because"] for case in run.cases.values()},
                         {"needs --packets"})

    def test_what_cannot_work_is_named(self):
        for status, words, user, *flags in (
            (1, "CAP_NET_RAW", AS_USER, "127.0.0.1", "--packets"),
            (1, "exit status 3", AS_ROOT, DEVICE, "--tap", "exit 3"),
            (1, "nothing has attached to tap0", AS_ROOT, DEVICE, "--tap", "sleep 1000",
             "--timeout", "2", "--quiet-time", "1"),
            (1, "cannot be a device's address", AS_ROOT, "127.0.0.1", "--tap", "true"),
            (1, "cannot be a device's address", AS_ROOT, "::1", "--tap", "true"),
            (2, "carries no packets", AS_ROOT, "--stream", "exec:true", "--packets"),
            (2, "carries no packets", AS_ROOT, "--stream", "exec:true", "--tap", "true"),
        ):
            with self.subTest(flags):
                done = conform(*flags, user=(*user, "--net"))
                self.assertEqual(done.returncode, status, done.stderr)
                self.assertIn(words, done.stderr)

    def test_the_command_ends_with_a_tester_that_is_killed(self):
        command = "echo $SOFTRNIC_TAP $SOFTRNIC_TESTER_ADDRESS $SOFTRNIC_DEVICE_ADDRESS; sleep 1000"
        with subprocess.Popen([*AS_ROOT, SOFTRNIC, "conform", "192.0.2.1", "--tap", command],
                              stderr=subprocess.PIPE, text=True) as tester:
            self.assertEqual(tester.stderr.readline(), "tap0 192.0.2.2 192.0.2.1\n")
            tester.kill()
            # The pipe ends only when no process holds it.
            self.assertNotIn("softrnic", tester.communicate(timeout=100)[1])


Segment = collections.namedtuple("Segment", "seq ack flags window mss checksum_right data")
FIN, SYN = 1, 2


def dissect(capture):
    """Returns the segments as tshark reads them, by the ports of their sender and receiver."""
    fields = "srcport dstport seq_raw ack_raw flags window_size_value options.mss_val " \
        "checksum.status payload"
    lines = subprocess.run(["tshark", "-r", "-", "-o", "tcp.check_checksum:TRUE", "-Y",
                            "tcp && !icmp", "-T", "fields",
                            *(f"-etcp.{field}" for field in fields.split())],
                           input=capture, capture_output=True, check=True).stdout.decode()
    found = collections.defaultdict(list)
    for *numbers, payload in (line.split("\t") for line in lines.splitlines()):
        numbers = [int(number or "0", 0) for number in numbers]
        found[tuple(numbers[:2])].append(Segment(*numbers[2:], bytes.fromhex(payload)))
    return found


def spans(segments, origin):
    """Those that have data or a FIN, and reach beyond the origin, each with its offsets."""
    first = segments[0].seq + 1 + origin
    placed = (((s.seq - first + 2**31) % 2**32 - 2**31, s) for s in segments
              if s.data or s.flags & FIN)
    return [((at, at + len(s.data)), s) for at, s in placed if at + len(s.data) > 0]


class OnTheWire(Base):
    """tshark reads what the device's card has got at the end of a slow link."""

    def capture(self, cases, *flags, **how):
        """Returns the segments that the tester and the device have sent, for each case."""
        run = self.passes(",".join(cases), "--all-pcaps", *flags, **how)
        wire = dissect(run.wire)
        header, ports = next(iter(run.saved.values()))[:24], {}
        for name, saved in run.saved.items():
            ports[name] = struct.unpack_from(">HH", saved, 24 + 16 + 20)
        if "--packets" in flags:
            own = dissect(header + b"".join(saved[24:] for saved in run.saved.values()))
            for name, pair in ports.items():
                # The tester's own capture ends with the case, before the connection does.
                self.assertEqual(own[pair], wire[pair][:len(own[pair])], name)
                self.assertEqual(own[pair][0].flags, SYN)
        return {name: (wire[pair], wire[pair[::-1]]) for name, pair in ports.items()}

    def check_plan(self, plan, segments):
        sent = spans(segments, plan.origin)[:len(plan.segments)]
        self.assertEqual([span for span, _ in sent], plan.segments)
        self.assertEqual(tuple(i for i, (_, s) in enumerate(sent) if s.checksum_right != 1),
                         plan.wrong_checksums)
        copies = {(at, byte) for span, s in sent for at, byte in enumerate(s.data, span[0])}
        stream = dict(copies)
        self.assertEqual(len(copies) > len(stream), plan.differs)
        if plan.wrap is not None:
            self.assertEqual(segments[0].seq + 1 + plan.origin + plan.wrap, 2**32)
        if plan.marker is not None:
            marker = bytes(stream[plans.MARKER - plan.origin + i] for i in range(4))
            self.assertEqual(int.from_bytes(marker, "big"), plan.marker)

    def check_loss(self, offset, ours, theirs):
        self.assertIn((theirs[0].seq + 1 + offset) % 2**32, [s.ack for s in ours])
        self.assertGreater(sum(start <= 0 for (start, _), _ in spans(theirs, offset)), 1)

    def check_shuffle(self, segments):
        sent = [span for span, _ in spans(segments, plans.OPENED)[:24]]
        self.assertEqual({at for span in sent for at in range(*span)}, set(range(plans.END)))
        self.assertGreater(sum(end - start for start, end in sent), plans.END)
        self.assertGreater(sum(a > b for a, b in zip(sent, sent[1:])), 5)

    def test_each_case_sends_what_it_means(self):
        names = {name.split("/")[-1] for name in listed("--only", PACKET_CASES)}
        planned = {**plans.WITH_MARKERS, **plans.WITHOUT_MARKERS}
        others = {"tcp-shuffled", "tcp-window-below-fpdu", "tcp-device-aligns"}
        self.assertEqual(names, {*planned, *plans.LOSSES, *others})
        plain, link = sorted(names - plans.WITH_MARKERS.keys()), "rate 256kbit burst 1600"
        with ThreadPoolExecutor(3) as pool:
            runs = [pool.submit(self.capture, cases, "--packets", link=link, settings=settings)
                    for cases, settings in ((plain[::2], ()), (plain[1::2], ()),
                                            (plans.WITH_MARKERS, ["--markers"]))]
        got = {name: both for run in runs for name, both in run.result().items()}
        for name, plan in planned.items():
            with self.subTest(name):
                self.check_plan(plan, got[name][0])
        for name, offset in plans.LOSSES.items():
            with self.subTest(name):
                self.check_loss(offset, *got[name])
        self.check_shuffle(got["tcp-shuffled"][0])
        self.assertEqual(max(s.window for s in got["tcp-window-below-fpdu"][0]), 100)
        self.assertEqual(got["tcp-device-aligns"][0][0].mss, 1000)

    def test_the_relay_cuts_no_crc_of_another_case(self):
        ours, _ = self.capture(["megabyte-placed"], "--packets", link="rate 50mbit burst 10k") \
            .popitem()[1]
        self.assertEqual({end % 4 for (_, end), _ in spans(ours, 0)}, {0})

    def test_bytes_do_not_merge_without_the_flag(self):
        ours, _ = self.capture(["send-byte-by-byte"], link="rate 64kbit burst 400").popitem()[1]
        sent = {span for span, _ in spans(ours, plans.OPENED) if span[0] < 40}
        self.assertEqual(sent, set(plans.pieces(0, 40, 1)))


# Each defect, a case that catches it, and the checks that it fails there.
DEFECTS = {
    "reads-on-arrival": ("tcp-read-overtakes-write", "silence"),
    "no-crc-ahead": ("tcp-bad-crc-behind-hole", "terminate.sent completion.none memory.placed"),
    "places-repeats": ("tcp-write-again-after-delivery", "memory.untouched"),
    "overlap-untrimmed": ("tcp-resent-with-half-an-fpdu", "completion.success"),
    "pointer-ignores-wrap": ("tcp-marker-points-across-wrap", "completion.success"),
    "resends-blank-markers": ("tcp-markers-sent-again",
                              "marker.pointer fpdu.crc tcp.retransmission"),
    "no-checksum": ("tcp-wrong-checksum", "memory.untouched memory.placed"),
    "acks-across-hole": ("tcp-hole-is-an-fpdu", "tcp.ack"),
    "cuts-anywhere": ("tcp-device-aligns", "tcp.alignment"),
}


class Defects(Base):
    def catch(self, trait):
        case, checks = DEFECTS[trait]

        def check(*waits):
            run = TapRun("--packets", "--only", case, "--long-quiet-time", "200", *waits,
                         traits=[trait], settings=["--markers"] * case.startswith("tcp-marker-"))
            # Whether a bad segment's ACK comes before the right bytes have gone is a race.
            found = run.checks(case) - ({"tcp.ack"} if trait == "no-checksum" else set())
            self.assertEqual(found, set(checks.split()), f"{trait}\n{run.output}")

        briskly(check)

    def test_each_is_caught(self):
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(self.catch, DEFECTS))

    def test_the_card_alone_fails_none_of_those_cases(self):
        self.passes(",".join(case for case, _ in DEFECTS.values()), "--packets",
                    traits=["reassembles"], settings=["--markers"])

    def test_the_other_cases_see_none_of_them(self):
        self.passes("5044/4.2,5044/4.3,5044/5.2,5044/6,5044/8,5041/5.3,5041/5.4,5040/5.5",
                    "--except", PACKET_CASES, traits=DEFECTS, settings=["--markers"])


class SoundDevices(Base):
    def test_one_that_keeps_nothing_behind_a_hole(self):
        self.passes("tcp-marker-holds-wrap,tcp-shuffled,tcp-four-holes,5044/4.4/tcp-*,tcp-fin-,"
                    "tcp-request-,tcp-sends-,tcp-read-", "--packets",
                    traits=["keeps-nothing-ahead"], settings=["--markers"])

    def test_one_that_drops_a_corrupt_segment_is_told_from_one_that_hangs(self):
        case = "corrupt-write-not-placed"

        def drops(*waits):
            run = TapRun("--only", f"{case},no-headers-for-mpa", *waits, traits=["drops-corrupt"])
            self.assertEqual({name: each["verdict"] for name, each in run.cases.items()},
                             {case: "pass", "no-headers-for-mpa": "skip"}, run.output)

        def hangs(*waits):
            run = TapRun("--only", case, *waits, traits=["hangs-on-corrupt"])
            self.assertEqual(run.checks(case), {"device.unreachable", "device.lost"}, run.output)

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(briskly, (drops, hangs)))

    def test_the_time_factor_keeps_the_kernel_from_giving_up_on_a_slow_one(self):
        # In the tester's namespace, TCP now gives up after one retransmission.
        impatient = "echo 0 >/proc/sys/net/ipv4/tcp_retries2 && "
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda flags: self.passes("exact-fit", "--time-factor", "2", *flags,
                                                    traits=["dozes"], prelude=impatient),
                          ((), ("--role", "initiator"), ("--packets",))))

    def test_an_initiator_over_ipv6_for_a_user_who_is_not_root(self):
        self.passes("5044/6,5044/7.2,5040/5.1,tcp-device-", "--packets", "--role", "initiator",
                    host="2001:db8::2", user=AS_USER)


if __name__ == "__main__":
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    if subprocess.call(shlex.join(AS_ROOT) + " --net ip tuntap add mode tap", shell=True):
        print("skipped: no TAP interface can be made here (needs ip, /dev/net/tun and namespaces)")
        sys.exit(77)
    unittest.main()
