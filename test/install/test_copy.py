"""Tests examples/copy.c. Usage: test_copy.py PROGRAM [UNITTEST_ARGUMENT...]"""

import os
import pty
import random
import re
import socket
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = os.path.abspath(sys.argv.pop(1))
CHUNK = 256 * 1024
PATIENCE = 120


class Copy(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.original = Path(folder.name, "original")
        self.duplicate = Path(folder.name, "duplicate")

    def start(self, *words, stderr=subprocess.PIPE):
        process = subprocess.Popen([PROGRAM, *map(str, words)], text=True,
                                   stdout=subprocess.PIPE, stderr=stderr)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status):
        said = process.communicate(timeout=PATIENCE)[1]
        self.assertEqual(process.returncode, status, said)
        return said

    def start_both(self, **options):
        server = self.start("offer", "127.0.0.1", 0, self.original)
        port = server.stdout.readline().split()[-1]
        return server, self.start("fetch", "127.0.0.1", port, self.duplicate, **options)

    def copy(self, size):
        """Returns the percentages shown."""
        data = random.Random(size).randbytes(size)
        self.original.write_bytes(data)
        server, client = self.start_both()
        progress = self.finish(client, 0)
        self.finish(server, 0)
        self.assertTrue(self.duplicate.read_bytes() == data)
        self.assertTrue(progress.endswith(f"100%  {size} of {size} bytes\n"), progress)
        return [int(percent) for percent in re.findall(r"(\d+)%", progress)]

    def stalled_copy(self):
        """A copy that has begun, and waits for the returned pipe to be read."""
        with self.original.open("wb") as file:
            file.truncate(5 << 30)
        os.mkfifo(self.duplicate)
        server, client = self.start_both()
        pipe = self.duplicate.open("rb")
        self.addCleanup(pipe.close)
        self.assertEqual(pipe.read(1), b"\0")
        return server, client, pipe

    def test_empty_file(self):
        self.duplicate.write_text("what was there")
        self.assertEqual(self.copy(0), [100])

    def test_sizes_around_the_buffers(self):
        for size in 1, CHUNK - 1, CHUNK, CHUNK + 1, 8 * CHUNK, 8 * CHUNK + 1:
            with self.subTest(size):
                self.copy(size)

    def test_large_file(self):
        self.assertEqual([percent // 10 for percent in self.copy(100_000_007)], list(range(11)))

    def test_bar_redraws_on_a_terminal(self):
        self.original.write_bytes(bytes(4 * CHUNK))
        screen, terminal = pty.openpty()
        server, client = self.start_both(stderr=terminal)
        self.finish(client, 0)
        shown = b""
        while b"\n" not in shown:
            shown += os.read(screen, 4096)
        os.close(screen)
        os.close(terminal)
        self.assertEqual(re.findall(rb"\r\[[# ]+\] +(\d+)%", shown), b"0 25 50 75 100".split())

    def test_missing_file(self):
        said = self.finish(self.start("offer", "127.0.0.1", 0, self.original), 1)
        self.assertIn(f"{self.original}: No such file", said)

    def test_folder(self):
        said = self.finish(self.start("offer", "127.0.0.1", 0, self.original.parent), 1)
        self.assertIn("not a regular file", said)

    def test_no_server_leaves_the_old_file(self):
        self.duplicate.write_text("what was there")
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            client = self.start("fetch", *deaf.getsockname(), self.duplicate)
            self.assertIn("refused", self.finish(client, 1))
        self.assertEqual(self.duplicate.read_text(), "what was there")

    def test_full_disk_fails_both_ends(self):
        self.original.write_text("little")
        self.duplicate.symlink_to("/dev/full")
        server, client = self.start_both()
        self.assertIn("No space left", self.finish(client, 1))
        self.assertIn("incomplete", self.finish(server, 1))

    def test_server_dies(self):
        server, client, pipe = self.stalled_copy()
        server.kill()
        server.wait()
        pipe.read()
        said = self.finish(client, 1)
        self.assertIn(f"of {5 << 30} bytes", said)
        self.assertIn("the copy is incomplete", said)

    def test_client_dies(self):
        server, client, _ = self.stalled_copy()
        client.kill()
        self.assertIn("the copy is incomplete", self.finish(server, 1))

    def test_wrong_usage(self):
        for words in [], ["fetch", "127.0.0.1", 65536, "x"], ["take", "127.0.0.1", 1, "x"]:
            self.assertIn("Usage", self.finish(self.start(*words), 2))


if __name__ == "__main__":
    unittest.main()
