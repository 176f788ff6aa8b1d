"""A peer that is written from docs/datagrams.md, and shares no code with the library."""

import collections
import os
import socket
import struct
import subprocess
import tempfile
import unittest

DATA, ACK, PROBE, NO_QP = range(4)
ACK_NOW, GAP = 1, 2
IMMEDIATE, SOLICITED = 1, 2
QKEY = 0x1234
SESSION = 0xcafe
# Only a test that is about to fail waits this long.
PATIENCE = 60

Packet = collections.namedtuple(
    "Packet", "kind flags round dest ack_round source session sequence oldest ack_session ack body")


def crc32c(data):
    crc = 0xffffffff
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82f63b78 * (crc & 1)
    return crc ^ 0xffffffff


def sealed(data):
    return data + struct.pack("<I", crc32c(data))


def ud(payload, flags=0, immediate=0, qkey=QKEY, traffic_class=0, hops=0):
    return struct.pack(">BBBBIQI", 0, flags, traffic_class, hops, 0, immediate, qkey) + payload


def uc(opcode, payload, length, offset=0, flags=0, immediate=0, stag=0, address=0, number=0):
    return struct.pack(">BBHIQIIIQ", opcode, flags, 0, number, immediate, length, offset, stag,
                       address) + payload


class Format(unittest.TestCase):
    def setUp(self):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.addCleanup(self.socket.close)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.settimeout(PATIENCE)
        self.own = self.socket.getsockname()[1] * 256 + 9
        self.trace = tempfile.NamedTemporaryFile()
        self.addCleanup(self.trace.close)
        self.echo = subprocess.Popen([os.environ["ECHO"], str(self.own)], text=True,
                                     env=os.environ | {"SOFTRNIC_TRACE": self.trace.name},
                                     stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.addCleanup(self.echo.__exit__, None, None, None)
        self.ud, self.uc, self.stag = map(int, self.echo.stdout.readline().split())
        self.dest = self.ud

    def finish(self):
        """Returns the counts of bad CRCs, bad Q_Keys, invalid messages and undelivered packets."""
        output = self.echo.communicate(timeout=PATIENCE)[0]
        self.assertEqual(self.echo.returncode, 0)
        return tuple(map(int, output.split()))

    def packet(self, kind, sequence=0, body=b"", flags=0, oldest=0, session=SESSION, round=0,
               ack_session=0, ack=0, ack_round=0, source=None):
        return sealed(struct.pack(">2sBB7I", b"sD", 0x10 | kind, flags, round << 24 | self.dest,
                                  ack_round << 24 | (source or self.own), session, sequence, oldest,
                                  ack_session, ack) + body)

    def put(self, data):
        self.socket.sendto(data, ("127.0.0.1", self.dest // 256))

    def send(self, *args, **fields):
        self.put(self.packet(*args, **fields))

    def receive(self, kind, wanted=lambda packet: True):
        """Passes over ACKs and PROBEs that are not wanted, since timers send those at any time."""
        while True:
            data, (_, port) = self.socket.recvfrom(65536)
            self.assertEqual(sealed(data[:-4]), data)
            magic, version, flags, first, second, *rest = struct.unpack_from(">2sBB7I", data)
            packet = Packet(version & 15, flags, first >> 24, first & 0xffffff, second >> 24,
                            second & 0xffffff, *rest, data[32:-4])
            self.assertEqual((magic, version >> 4, packet.dest), (b"sD", 1, self.own))
            self.assertEqual((packet.source, port), (self.dest, self.dest // 256))
            if packet.kind == kind and wanted(packet):
                return packet
            self.assertIn(packet.kind, (ACK, PROBE))

    def echoed(self):
        return self.receive(DATA).body[20:]

    def test_datagram_comes_back(self):
        for sequence, payload in enumerate((b"", b"hello", bytes(range(256)) * 16)):
            fields = dict(flags=IMMEDIATE | SOLICITED, immediate=0xa1b2c3d4 << 32, traffic_class=7)
            self.send(DATA, sequence, ud(payload, hops=3, **fields))
            packet = self.receive(DATA)
            self.assertEqual(packet.body, ud(payload, hops=255, **fields))
            self.assertEqual((packet.sequence, packet.oldest), (sequence, 0))
            self.assertEqual((packet.ack_session, packet.ack), (SESSION, sequence + 1))

    def test_uc_send_and_write_come_back(self):
        self.dest = self.uc
        data = os.urandom(33000)
        self.send(DATA, 0, uc(1, b"ab", 5))
        self.send(DATA, 1, uc(1, b"cde", 5, offset=2))
        self.assertEqual(self.receive(DATA).body, uc(1, b"abcde", 5))
        fields = dict(flags=IMMEDIATE, immediate=0x0102030405060708, number=1)
        self.send(DATA, 2, uc(2, data[:1000], 33000, stag=self.stag, **fields))
        self.send(DATA, 3, uc(2, data[1000:], 33000, offset=1000, stag=self.stag, **fields))
        for offset in 0, 32768:
            self.assertEqual(self.receive(DATA).body,
                             uc(2, data[offset:offset + 32768], 33000, offset, stag=0xabcdef01,
                                address=0x1122334455667788, **fields))

    def test_receiver_reports_a_gap_and_ignores_a_repeat(self):
        self.send(DATA, 1, ud(b"second"), round=4)
        packet = self.receive(ACK)
        self.assertEqual((packet.flags, packet.ack_round, packet.ack), (GAP, 4, 0))
        for sequence, payload in (0, b"first"), (0, b"again"), (1, b"second"):
            self.send(DATA, sequence, ud(payload), round=5)
        self.assertEqual((self.echoed(), self.echoed()), (b"first", b"second"))
        self.send(PROBE, 3, round=5)
        self.assertEqual(self.receive(ACK, lambda packet: packet.flags == GAP).ack, 2)

    def test_receiver_follows_oldest_and_a_new_session(self):
        self.send(DATA, 2**32 - 1, ud(b"late start"), oldest=2**32 - 1)
        self.send(DATA, 5, ud(b"skipped ahead"), oldest=5)
        self.send(DATA, 0, ud(b"restarted"), session=SESSION + 1)
        self.send(DATA, 6, ud(b"straggler"), oldest=5)
        self.send(DATA, 1, ud(b"end"), session=SESSION + 1)
        self.assertEqual([self.echoed() for _ in range(4)],
                         [b"late start", b"skipped ahead", b"restarted", b"end"])

    def test_sender_probes_and_goes_back(self):
        self.send(DATA, 0, ud(b"a"))
        self.send(DATA, 1, ud(b"b"))
        session = self.receive(DATA).session
        self.receive(DATA)
        self.receive(PROBE, lambda packet: packet.sequence == 2)
        for _ in range(2):
            self.send(ACK, 2, flags=GAP, ack_session=session, ack=1)
        packet = self.receive(DATA)
        self.assertEqual((packet.round, packet.sequence, packet.oldest, packet.body[20:]),
                         (1, 1, 1, b"b"))
        self.send(NO_QP, session=0, ack_session=session, ack=1)
        self.send(DATA, 2, ud(b"c"))
        packet = self.receive(DATA)
        self.assertEqual((packet.sequence, packet.oldest, packet.body[20:]), (2, 2, b"c"))
        self.assertEqual(self.finish(), (0, 0, 0, 1))

    def test_missing_qp_is_reported(self):
        self.dest += 100
        self.send(DATA, 3, ud(b"x"))
        packet = self.receive(NO_QP)
        self.assertEqual((packet.ack_session, packet.ack), (SESSION, 3))

    def test_bad_packets_are_counted_and_do_no_harm(self):
        good = self.packet(DATA, 0, ud(b"bad"))
        foreign = [b"", b"sD", good[:31], sealed(b"sD\x20" + good[3:-4])]
        bad_crc = [good[:-1] + bytes([good[-1] ^ 1]), good[:32], good[:35], good + bytes(40000)]
        invalid = [self.packet(DATA), self.packet(DATA, 0, ud(b"")[:19]), self.packet(7),
                   self.packet(DATA, 0, ud(bytes(4097))), self.packet(DATA, 0, b"\3" + bytes(40)),
                   self.packet(DATA, 0, uc(1, b"abc", 2)), self.packet(ACK, body=b"x"),
                   self.packet(DATA, 0, uc(2, b"ab", 2**32 - 1, offset=2**32 - 2)),
                   self.packet(DATA, 0, ud(b""), session=0),
                   self.packet(DATA, 0, ud(b""), oldest=1),
                   self.packet(DATA, 0, ud(b""), source=self.own ^ 256)]
        for data in foreign + bad_crc + invalid:
            self.put(data)
        self.send(DATA, 0, ud(b"wrong key", qkey=1))
        self.send(DATA, 1, ud(b"good"))
        self.assertEqual(self.echoed(), b"good")
        self.assertEqual(self.finish(), (len(bad_crc), 1, len(invalid), 0))

    def test_trace_has_the_packets_and_the_decoder_passes_over_them(self):
        self.dest = self.uc
        sent = self.packet(DATA, 0, uc(1, os.urandom(32768), 32768))
        self.put(sent)
        body = self.receive(DATA).body
        self.finish()
        trace = self.trace.read()
        self.assertEqual((trace.count(sent), trace.count(body)), (1, 2))
        done = subprocess.run([os.environ["SOFTRNIC"], "decode", "--json", self.trace.name],
                              text=True, capture_output=True, timeout=PATIENCE)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertRegex(done.stderr, "^[^\n]*no iWARP found.*UD and UC packets\n$")


if __name__ == "__main__":
    unittest.main()
