"""An initiator takes care over its first FPDU with a peer that answers as Linux's siw does.

siw is not on loopback, so this runs in a network namespace of its own, with a second address.
"""

import os
import select
import socket
import struct
import subprocess
import sys
import time
import unittest

from command import PATIENCE, CommandTest
from peer import CRC, REPLY, REQUEST, Peer

ELSEWHERE = "192.0.2.1"
# The flags of a peer-to-peer Reply, for each set of RTRs (RFC 6581 9).
WRITE_RTR, READ_RTR, ANY_RTR = (0x8000, 0x8000), (0x8000, 0x4000), (0xC000, 0xC000)
EMPTY_WRITE = b"\xc1\x40"
PAUSE, SILENCE = 0.02, 0.5


class FirstFpdu(CommandTest):
    def dialled(self, host, rtr, *flags):
        """Answers a ping's Request. Returns the peer, and a time just before its Reply."""
        with socket.create_server((host, 0)) as listener:
            listener.settimeout(PATIENCE)
            self.ping = self.start("ping", host, "--port", listener.getsockname()[1], *flags)
            peer = Peer(listener.accept()[0])
        self.addCleanup(peer.sock.close)
        peer.read_startup(REQUEST)
        replied = time.monotonic()
        if rtr:
            peer.sock.sendall(
                REPLY + struct.pack(">BBHHH", CRC | 0x10, 2, 4, rtr[0] | 1, rtr[1] | 1))
        else:
            peer.send_startup(REPLY)
        return peer, replied

    def assert_nothing_follows(self, *peers):
        more, _, _ = select.select([peer.sock for peer in peers], [], [], 2 * SILENCE)
        self.assertEqual(more, [])

    def test_a_silent_siw_gets_a_pause_and_then_the_rtr_once_more(self):
        for flags, pause in ((), PAUSE), (("--first-fpdu-delay", 200), 0.2):
            peer, replied = self.dialled(ELSEWHERE, WRITE_RTR, *flags)
            rtr = peer.read_segment()
            self.assertGreater(time.monotonic() - replied, pause - 0.002)
            self.assertEqual((rtr[:2], len(rtr)), (EMPTY_WRITE, 14))
            self.assertEqual(peer.read_segment()[:2], b"\x41\x43")
            self.assertEqual(peer.read_segment(), rtr)
            self.assertGreater(time.monotonic() - replied, pause + SILENCE - 0.004)
        self.assert_nothing_follows(peer)

    def test_a_siw_that_answers_gets_no_second_rtr(self):
        # On a busy host the answer may be late, and then a second RTR is right.
        for _ in range(20):
            peer, replied = self.dialled(ELSEWHERE, WRITE_RTR)
            rtr = peer.read_segment()
            peer.read_segment()
            peer.sock.sendall(peer.frame(rtr))
            if time.monotonic() - replied < SILENCE / 5:
                break
        self.assert_nothing_follows(peer)

    def test_other_peers_get_no_second_rtr(self):
        peers = []
        for way in ((ELSEWHERE, ANY_RTR), (ELSEWHERE, READ_RTR), ("127.0.0.1", WRITE_RTR),
                    (ELSEWHERE, WRITE_RTR, "--rtr", "write")):
            peer, _ = self.dialled(*way)
            peer.read_segment()
            peer.read_segment()
            peers.append(peer)
        self.assert_nothing_follows(*peers)

    def test_a_silent_peer_that_may_be_an_unrecognised_siw_draws_a_hint(self):
        old = ("--mpa-rev", 1)
        ways = ((True, ELSEWHERE, None, old), (True, ELSEWHERE, WRITE_RTR, ("--rtr", "write")),
                (False, "127.0.0.1", None, old), (False, ELSEWHERE, ANY_RTR, ()),
                (False, ELSEWHERE, None, (*old, "--first-fpdu-delay", 1)))
        pings = []
        for hinted, host, rtr, flags in ways:
            self.dialled(host, rtr, "-v", "--timeout", 4000, *flags)
            pings.append((hinted, self.ping))
        for hinted, ping in pings:
            errors = ping.communicate(timeout=PATIENCE)[1]
            self.assertIn("was not answered", errors)
            self.assertEqual("no answer to its first request" in errors, hinted, errors)


if __name__ == "__main__":
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    isolate = ["unshare", "--net"] + ["--map-root-user"] * (os.geteuid() != 0)
    if sys.argv[1:] == ["--inside"]:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        subprocess.run(["ip", "address", "add", ELSEWHERE, "dev", "lo"], check=True)
        unittest.main(argv=[sys.argv[0], "-v"])
    if subprocess.run([*isolate, "true"]).returncode:
        print("skipped: no private network can be made here")
        sys.exit(77)
    os.execvp("unshare", [*isolate, sys.executable, __file__, "--inside"])
