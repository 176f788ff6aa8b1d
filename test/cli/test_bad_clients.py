"""serve against clients of the test's own. A bad one must cost only its own connection."""

import hashlib
import random
import socket
import struct
import unittest

from command import CommandTest
from peer import READ_REQUEST, READ_RESPONSE, SEND, TERMINATE, Client


class Clients(CommandTest):
    def setUp(self):
        self.server = self.serve("--linger", 200)
        # A bystander is in the middle of a ping for as long as each test lasts.
        self.bystander = self.connect().handshake()
        self.bystander.offer(Client.SOURCE, 7)
        self.bystanders_sink = self.bystander.await_read()

    def tearDown(self):
        self.bystander.send_tagged(READ_RESPONSE, *self.bystanders_sink, b"secret\0")
        self.assertEqual(self.bystander.take_back(7), b"secret\0")
        self.assert_serves(self.server)

    def connect(self, server=None):
        client = Client((server or self.server).port)
        self.addCleanup(client.sock.close)
        return client

    def assert_ended(self, client, how):
        client.await_close()
        client.sock.close()
        self.server.expect(f"^{client.name}: 0 pings; .*{how}")

    def test_the_digest_is_that_of_the_texts(self):
        client = self.connect().handshake()
        texts = [b"one\0", b"x" * 70000 + b"\0", b"\0", b"y" * 3000 + b"\0"]
        for text in texts:
            self.assertEqual(client.ping(text), text)
        self.assertEqual(client.ping(b"cut\0here\0"), b"cut\0")
        client.sock.close()
        digest = hashlib.sha256(b"".join(texts) + b"cut\0").hexdigest()
        self.server.expect(f"^{client.name}: 5 pings, 73011 bytes, sha256 {digest}; (?!dropped)")

    def test_not_mpa(self):
        client = self.connect()
        client.sock.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        client.await_close()

    def test_garbage_after_the_handshake(self):
        client = self.connect().handshake()
        client.sock.sendall(b"\x01\x00" + random.Random(1).randbytes(300))
        self.assert_ended(client, "CRC")

    def test_a_bad_crc(self):
        client = self.connect().handshake()
        client.offer(client.SOURCE, 8)
        client.await_read()
        fpdu = client.untagged(SEND, bytes(16))
        client.sock.sendall(fpdu[:-1] + bytes([fpdu[-1] ^ 1]))
        self.assertEqual(client.expect(TERMINATE).payload, b"\x20\x02\0\0")
        self.assert_ended(client, "CRC")

    def test_a_short_send(self):
        client = self.connect().handshake()
        client.send(bytes(15))
        self.assert_ended(client, "it sent 15 bytes")

    def test_a_long_send(self):
        client = self.connect().handshake()
        client.send(bytes(17))
        self.assertEqual(client.expect(TERMINATE).payload[:2], b"\x12\x05")
        self.assert_ended(client, "Terminate")

    def test_sources_that_are_empty_or_huge(self):
        for size, how in ((0, "its source is empty"), (0xFFFFFFFF, "more than --max-memory")):
            client = self.connect().handshake()
            client.offer(client.SOURCE, size)
            self.assert_ended(client, how)

    def test_a_text_with_no_nul(self):
        client = self.connect().handshake()
        client.give(b"x" * 4096)
        self.assert_ended(client, "does not end in a NUL")

    def test_a_sink_that_is_too_small(self):
        client = self.connect().handshake()
        client.give(b"12345\0")
        client.expect(SEND)
        client.offer(client.SINK, 5)
        self.assert_ended(client, "sink of 5 bytes cannot hold its text of 6")

    def test_a_read_of_another_clients_text(self):
        client = self.connect().handshake()
        request = struct.pack(">IQIIQ", 0x100, 0, 7, *self.bystanders_sink)
        client.sock.sendall(client.untagged(READ_REQUEST, request))
        self.assertEqual(client.expect(TERMINATE).payload[0], 0x01)
        self.assert_ended(client, "Terminate")

    def test_a_close_in_the_middle_of_a_ping(self):
        client = self.connect().handshake()
        client.give(b"text\0")
        client.expect(SEND)
        client.sock.shutdown(socket.SHUT_WR)
        self.assert_ended(client, "in the middle of a ping")

    def test_a_reset_in_the_middle_of_an_fpdu(self):
        client = self.connect().handshake()
        client.offer(client.SOURCE, 8)
        client.await_read()
        client.sock.sendall(client.untagged(SEND, bytes(16))[:9])
        client.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.sock.close()
        self.server.expect(f"^{client.name}: 0 pings; ")

    def test_stalls_time_out(self):
        self.connect(self.serve("--startup-timeout", 100)).await_close()
        hasty = self.serve("--timeout", 500)
        client = self.connect(hasty).handshake()
        client.await_close()
        hasty.expect(f"^{client.name}: 0 pings; dropped: it made no progress in 500 ms")


if __name__ == "__main__":
    unittest.main()
