"""serve with many clients at once, good and bad."""

import os
import resource
import unittest

from command import CommandTest, digest_in
from peer import READ_RESPONSE, REQUEST, Client

MIB = 1 << 20
# Meson sets this, and malloc() would then make resident every byte that it hands out.
os.environ.pop("MALLOC_PERTURB_", None)


class Crowds(CommandTest):
    def connect(self, server, **options):
        client = Client(server.port, **options)
        self.addCleanup(client.sock.close)
        return client

    def ping_at_once(self, server, sizes):
        pings = [self.start("ping", "127.0.0.1", "--port", server.port, "--size", size)
                 for size in sizes]
        for ping in pings:
            server.expect(f"sha256 {digest_in(self.finish(ping))}; (?!dropped)")

    def test_many_pings_at_once(self):
        self.ping_at_once(self.serve(), range(1000, 25000, 1000))

    def test_large_pings_take_turns(self):
        self.ping_at_once(self.serve("--max-memory", "256K"), range(100000, 250000, 25000))

    def test_memory_is_taken_back_from_an_idle_client(self):
        server = self.serve("--max-memory", "100K")
        idle, text = self.connect(server).handshake(), b"x" * 99999 + b"\0"
        self.assertEqual(idle.ping(text), text)
        self.assert_serves(server, "--size", "100K")
        self.assertEqual(idle.ping(text), text)

    def test_memory_is_taken_back_from_a_stalled_client(self):
        server = self.serve("--max-memory", "1M")
        hog = self.connect(server).handshake()
        hog.offer(hog.SOURCE, MIB)
        hog.await_read()
        self.assert_serves(server, "--size", "1M")
        server.expect(f"^{hog.name}: .*kept others waiting for memory")

    def test_the_longest_silent_client_gives_way(self):
        server = self.serve("--max-clients", 2)
        first, second = self.connect(server).handshake(), self.connect(server).handshake()
        first.ping(b"still here\0")
        self.assert_serves(server)
        server.expect(f"^{second.name}: .*longest silent of 2 clients")
        self.assertEqual(first.ping(b"and here\0"), b"and here\0")

    def test_two_thousand_stalled_clients(self):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        server = self.serve("--no-crc", "--max-memory", "16M", "--timeout", 600000,
                            "--linger", 200)
        for _ in range(4):
            hog = self.connect(server, crc=False).handshake()
            hog.offer(hog.SOURCE, 4 * MIB)
            hog.send_tagged(READ_RESPONSE, *hog.await_read(), b"x" * (4 * MIB - 1), whole=False)
        for _ in range(400):
            self.connect(server)
            self.connect(server).sock.sendall(REQUEST[:9])
            self.connect(server, crc=False).handshake()
            greedy = self.connect(server, crc=False).handshake()
            greedy.offer(greedy.SOURCE, 16 * MIB)
            unfinished = self.connect(server, crc=False).handshake()
            unfinished.sock.sendall(b"\xf0\x00" + bytes(30000))
        self.assert_serves(server, "--size", 65000)
        # They have asked for 6 GiB. A sanitizer's own memory would swamp the figure.
        if os.environ["SANITIZER"] == "none":
            self.assertLess(server.resident_mib(), 160)


if __name__ == "__main__":
    unittest.main()
