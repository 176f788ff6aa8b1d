# SPDX-License-Identifier: BSD-2-Clause
"""What --trace writes, as tshark reads it."""
import os
import pathlib
import signal
import socket
import tempfile
import unittest

from command import CommandTest
from decoder import Case, fpdus, need, pick, records, rules, run, tshark

READ_RESPONSE, WRITE = 2, 0


class Traces(Case, CommandTest):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = pathlib.Path(folder.name, 'trace.pcapng')

    def assert_sound(self, pings, size):
        found = self.assert_agrees_with_tshark(self.path)
        self.assertEqual(set(pick(found, 'crc')), {('good',)})
        for opcode in READ_RESPONSE, WRITE:
            self.assertEqual(sum(f['payload_length'] for f in found if f['opcode'] == opcode),
                             pings * size)
        self.assertEqual(rules(self.path), [])
        self.assertEqual(run(self.path).stderr, '')
        self.assertEqual(tshark(self.path, '-oip.check_checksum:TRUE', '-otcp.check_checksum:TRUE',
                                '-Y', 'tcp.analysis.flags || tcp.checksum.status != 1 || '
                                      'ip.checksum.status != 1 || _ws.malformed'), '')

    def test_the_client(self):
        self.assert_serves(self.serve(), '--count', 3, '--size', 1000001, '--trace', self.path)
        self.assert_sound(3, 1000001)

    def test_markers_and_ipv6(self):
        try:
            socket.create_server(('::1', 0), family=socket.AF_INET6).close()
            host = '::1'
        except OSError as error:
            print(f'IPv6 is not tested: {error}')
            host = '127.0.0.1'
        server = self.serve('--bind', host, '--markers', '--trace', self.path)
        self.assert_serves(server, '--count', 2, '--size', 3001, '--markers', host=host)
        self.assert_sound(2, 3001)

    def test_a_server_and_its_clients_share_a_file(self):
        server = self.serve('--trace', self.path)
        flags = '--port', server.port, '--count', 20, '--size', 70000, '--trace', self.path
        for client in [self.start('ping', '127.0.0.1', *flags) for _ in range(4)]:
            self.finish(client)
        server.expect('sha256', 4)
        self.assertEqual(len(records(self.path, kind='connection')), 4)
        self.assertEqual(rules(self.path), [])
        responses = [f for f in fpdus(self.path) if f['opcode'] == READ_RESPONSE]
        self.assertEqual(sum(f['payload_length'] for f in responses), 4 * 20 * 70000)
        self.assertEqual(tshark(self.path, '-Y', 'tcp.analysis.flags'), '')

    def test_a_killed_process_leaves_its_trace(self):
        server = self.serve()
        client = self.start('ping', '127.0.0.1', '--port', server.port, '--count', 10**9,
                            '--trace', self.path)
        client.stdout.readline()
        while client.poll() is None and self.path.stat().st_size < 20000:
            os.sched_yield()
        client.send_signal(signal.SIGKILL)
        client.wait()
        self.assertGreater(len(fpdus(self.path)), 50)
        self.assert_serves(server, '--count', 1, '--trace', self.path)
        self.assertEqual(len(records(self.path, kind='connection')), 2)
        self.assert_agrees_with_tshark(self.path)

    def test_another_file_is_refused(self):
        self.path.write_text('notes')
        self.softrnic('serve', '--port', 0, '--trace', self.path, status=1,
                      error='not a softrnic trace')
        self.assertEqual(self.path.read_text(), 'notes')


need('tshark')
unittest.main()
