# SPDX-License-Identifier: BSD-2-Clause
"""A trace of Debian's ib_read_bw under softrnic run, as tshark reads it."""
import os
import pathlib
import subprocess
import tempfile
import unittest

from decoder import SOFTRNIC, Case, need, pick, rules, skip_unless

READS, SIZE = 200, 65536
# perftest listens on every address, so it gets a network of its own.
ISOLATE = ['unshare', '--net', '--pid', '--fork', '--kill-child',
           *(['--map-root-user'] if os.geteuid() else [])]
BOTH_ENDS = '''
    set -e
    ip link set lo up
    "$@" & server=$!
    until ss -Hltn 'sport = 18515' | grep -q .; do kill -0 $server; sleep 0.05; done
    "$@" 127.0.0.1
    wait $server
'''


class Perftest(Case):
    def check(self, *flags):
        with tempfile.TemporaryDirectory() as folder:
            path = pathlib.Path(folder, 'trace.pcapng')
            subprocess.run([*ISOLATE, 'sh', '-c', BOTH_ENDS, 'sh', SOFTRNIC, 'run', '--trace', path,
                            'ib_read_bw', '-F', f'-n{READS}', f'-s{SIZE}', *flags], check=True)
            found = self.assert_agrees_with_tshark(path)
            self.assertEqual(set(pick(found, 'crc')), {('good',)})
            self.assertEqual(pick(found, 'opcode', 'message_length').count((2, SIZE)), READS)
            self.assertEqual(rules(path), [])

    def test_with_rdma_cm(self):
        self.check('-R')

    def test_without_rdma_cm(self):
        self.check()


os.environ['PATH'] += ':/usr/sbin:/sbin'
need('tshark', 'ib_read_bw', 'unshare', 'ip', 'ss')
skip_unless(not subprocess.call([*ISOLATE, 'true']), 'network namespaces are not allowed here')
unittest.main()
