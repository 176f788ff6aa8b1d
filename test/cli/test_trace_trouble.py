# SPDX-License-Identifier: BSD-2-Clause
"""A trace that cannot be written is reported, and one whose writer is stopped blocks no one."""

import fcntl
import pathlib
import resource
import struct
import subprocess
import tempfile
import unittest

from command import PATIENCE, SOFTRNIC, CommandTest

SECTION, INTERFACE, PACKET = 0x0A0D0D0A, 1, 6


def with_file_limit(limit, *args):
    return subprocess.run(
        [SOFTRNIC, *map(str, args)], capture_output=True, text=True, timeout=PATIENCE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))


class TraceTrouble(CommandTest):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = pathlib.Path(folder.name, "trace.pcapng")

    def count_packets(self):
        """Also checks that the file is one section, one interface and whole packets."""
        data, types = self.path.read_bytes(), []
        while data:
            kind, size = struct.unpack_from("<II", data)
            self.assertEqual(data[size - 4:size], data[4:8])
            types.append(kind)
            data = data[size:]
        self.assertEqual(types, [SECTION, INTERFACE] + [PACKET] * (len(types) - 2))
        return len(types) - 2

    def test_no_room_at_the_start(self):
        for command in (["info"], ["serve", "--port", 0],
                        ["ping", "127.0.0.1", "--port", self.serve().port]):
            with self.subTest(command[0]):
                done = with_file_limit(1, *command, "--trace", self.path)
                self.assertEqual(done.returncode, 1)
                self.assertRegex(done.stderr, "cannot trace to .*File too large")

    def test_ping_runs_out_of_room(self):
        done = with_file_limit(4096, "ping", "127.0.0.1", "--port", self.serve().port,
                               "--count", 50, "--trace", self.path)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(done.stderr.count("the trace stops here: File too large"), 1)
        self.assertGreater(self.count_packets(), 3)

    def test_serve_runs_out_of_room(self):
        server = self.serve("--trace", self.path)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
        self.assert_serves(server, "--count", 50)
        self.assertEqual(server.log().count("the trace stops here: File too large"), 1)

    def test_a_writer_is_stopped_with_the_lock(self):
        server = self.serve()
        with self.path.open("ab") as held:
            fcntl.lockf(held, fcntl.LOCK_EX, 1, 0)
            flags = "--port", server.port, "--count", 20, "--trace", self.path
            for client in [self.start("ping", "127.0.0.1", *flags) for _ in range(3)]:
                self.finish(client)
        before = self.count_packets()
        self.assertGreater(before, 3 * 20 * 6)
        self.assert_serves(server, "--trace", self.path)
        self.assertGreater(self.count_packets(), before)


if __name__ == "__main__":
    unittest.main()
