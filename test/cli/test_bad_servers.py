"""ping against a server of the test's own: first a good one, then ones that misbehave."""

import hashlib
import signal
import socket
import unittest

from command import PATIENCE, CommandTest, digest_in
from peer import REJECT, TERMINATE, WRITE, Responder


class Servers(CommandTest):
    def ping(self, *flags):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.settimeout(PATIENCE)
            self.process = self.start("ping", "127.0.0.1", "--port", listener.getsockname()[1],
                                      "--mpa-rev", 1, "--linger", 200, *flags)
            self.server = Responder(listener.accept()[0])
        self.addCleanup(self.server.sock.close)
        return self.server

    def assert_fails(self, error):
        return self.finish(self.process, 1, error)

    def test_the_digest_is_that_of_the_texts(self):
        server = self.ping("--count", 3, "--size", 1001).handshake()
        texts = []
        for _ in range(3):
            texts.append(server.fetch())
            self.assertRegex(texts[-1], rb"\A[ -~]{1000}\0\Z")
            server.give_back(texts[-1])
        server.await_close()
        server.sock.close()
        self.assertEqual(len(set(texts)), 3)
        self.assertEqual(digest_in(self.finish(self.process)),
                         hashlib.sha256(b"".join(texts)).hexdigest())

    def test_one_wrong_byte(self):
        server = self.ping().handshake()
        text = bytearray(server.fetch())
        text[40] ^= 0x80
        server.give_back(text)
        self.assertNotIn("verified", self.assert_fails("ping 1 came back wrong: byte 40 "))

    def test_a_missing_nul(self):
        server = self.ping().handshake()
        server.give_back(server.fetch()[:-1])
        self.assert_fails("byte 63 ")

    def test_the_text_of_the_ping_before(self):
        server = self.ping().handshake()
        first = server.fetch()
        server.give_back(first)
        server.fetch()
        server.give_back(first)
        self.assertRegex(self.assert_fails("ping 2 came back wrong"), "verified +1 ping,")

    def test_a_write_to_the_source_is_refused(self):
        server = self.ping().handshake()
        stag, offset, _ = server.await_offer()
        server.send_tagged(WRITE, stag, offset, b"mine")
        self.assertEqual(server.expect(TERMINATE).payload[:2], b"\x11\x00")
        self.assert_fails("Terminate")

    def test_it_rejects(self):
        self.ping().handshake(REJECT)
        self.assert_fails("(?i)reject")

    def test_it_is_not_mpa(self):
        self.ping().sock.sendall(b"SSH-2.0-OpenSSH_9.2p1 Debian\r\n")
        self.assert_fails("MPA")

    def test_it_stalls_in_the_handshake(self):
        self.ping("--startup-timeout", 300)
        self.assert_fails("(?i)time|300 ms")

    def test_it_stalls_in_a_ping(self):
        self.ping("--timeout", 200).handshake()
        self.assert_fails("ping 1 was not answered in 200 ms\n.*siw.*--first-fpdu-delay 300")

    def test_it_closes_in_a_ping(self):
        server = self.ping("--size", 100).handshake()
        server.await_offer()
        server.sock.close()
        self.assert_fails("(?s)ping 1 was not answered.*-S 100")

    def test_an_interrupted_ping_gives_its_results(self):
        server = self.ping("--count", 0).handshake()
        text = server.fetch()
        server.give_back(text)
        server.await_offer()
        self.process.send_signal(signal.SIGINT)
        self.assertEqual(digest_in(self.assert_fails("interrupted in ping 2")),
                         hashlib.sha256(text).hexdigest())


if __name__ == "__main__":
    unittest.main()
