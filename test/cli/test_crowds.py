"""serve with many clients at once, good and bad."""

import os
import resource
import unittest

from command import CommandTest, digest_in
from peer import READ_RESPONSE, REQUEST, SEND, Client

MIB = 1 << 20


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

    def serve_a_crowd(self, *flags):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        # Meson has malloc() fill what it hands out, which would make unused bytes resident.
        return self.serve("--no-crc", "--timeout", 600000, "--linger", 200, *flags,
                          MALLOC_PERTURB_="0")

    def assert_serves_within(self, server, mib):
        self.assert_serves(server, "--size", 65000)
        # A sanitizer's own memory would swamp the figure.
        if os.environ["SANITIZER"] == "none":
            self.assertLess(server.resident_mib(), mib)

    def test_two_thousand_stalled_clients(self):
        server = self.serve_a_crowd("--max-memory", "16M")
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
        # They have asked for 6 GiB.
        self.assert_serves_within(server, 160)

    def test_two_thousand_clients_that_hold_all_they_can(self):
        server = self.serve_a_crowd()
        hog = self.connect(server, crc=False).handshake()
        hog.offer(hog.SOURCE, 128 * MIB)
        hog.send_tagged(READ_RESPONSE, *hog.await_read(), bytes(128 * MIB - 1), whole=False)
        for _ in range(2000):
            client = self.connect(server, crc=False).handshake()
            client.give(bytes(65536))
            client.sock.sendall(b"\xff\xff" + bytes(65000))
        server.expect(f"^{hog.name}: .*its text gave way")
        self.assert_serves_within(server, 200)

    def test_two_thousand_clients_that_send_out_of_turn(self):
        server = self.serve_a_crowd("--recv-wait", "forever")
        for _ in range(2000):
            client = self.connect(server, crc=False).handshake()
            # A large text first, so that TCP opens its window.
            client.give(bytes(65536))
            client.take_back(65536)
            client.offer(client.SOURCE, 64)
            client.await_read()
            # The server has one receive, so all behind the second Send has to wait.
            client.sock.send(client.untagged(SEND, bytes(16)) + client.untagged(SEND, bytes(16))
                             + bytes(200000))
        self.assert_serves_within(server, 190)


if __name__ == "__main__":
    unittest.main()
