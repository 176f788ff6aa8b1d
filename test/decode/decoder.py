# SPDX-License-Identifier: BSD-2-Clause
"""Runs softrnic decode, and tshark for comparison."""
import json
import os
import shutil
import subprocess
import sys
import unittest

import wire

SOFTRNIC = os.environ['SOFTRNIC']
TSHARK = ['tshark', '-o', 'tcp.try_heuristic_first:TRUE', '--disable-protocol', 'rpcordma',
          '--disable-protocol', 'smb_direct']


def run(capture, *flags):
    """A capture is bytes, a Talk or a list of segments, given on standard input, or a path."""
    if isinstance(capture, (wire.Talk, list)):
        capture = wire.pcap(getattr(capture, 'segments', capture))
    path, data = ('-', capture) if isinstance(capture, bytes) else (capture, b'')
    done = subprocess.run([SOFTRNIC, 'decode', path, *flags], input=data, capture_output=True)
    done.stdout, done.stderr = done.stdout.decode('ascii'), done.stderr.decode()
    return done


def records(capture, *flags, kind=None):
    done = run(capture, '--json', *flags)
    assert done.returncode == 0, done.stderr
    found = [json.loads(line) for line in done.stdout.splitlines()]
    return [record for record in found if kind in (None, record['type'])]


def fpdus(capture, *flags):
    return records(capture, *flags, kind='fpdu')


def pick(found, *keys):
    return [tuple(record.get(key) for key in keys) for record in found]


def findings(capture):
    return [finding for record in records(capture) for finding in record.get('findings', [])]


def rules(capture):
    return [finding['rule'] for finding in findings(capture)]


def tshark(path, *flags):
    return subprocess.run([*TSHARK, '-r', path, *flags], capture_output=True, text=True,
                          check=True).stdout


def skip_unless(condition, reason):
    if not condition:
        print(f'skipped: {reason}')
        sys.exit(77)


def need(*programs):
    for program in programs:
        skip_unless(shutil.which(program), f'{program} is not installed')


class Case(unittest.TestCase):
    maxDiff = None

    def assert_agrees_with_tshark(self, path):
        """Returns the FPDUs."""
        fields = {
            'iwarp_mpa.ulpdulength': 'ulpdu_length', 'iwarp_rdma.opcode': 'opcode',
            'iwarp_ddp.tagged_flag': 'tagged', 'iwarp_ddp.last_flag': 'last',
            'iwarp_ddp.stag': 'stag', 'iwarp_ddp.tagged_offset': 'to', 'iwarp_ddp.qn': 'qn',
            'iwarp_ddp.msn': 'msn', 'iwarp_ddp.mo': 'mo', 'iwarp_rdma.rdmardsz': 'read_size',
            'iwarp_rdma.srcstag': 'source_stag', 'iwarp_rdma.sinkstag': 'sink_stag',
            'iwarp_rdma.inval_stag': 'invalidate_stag',
        }
        words = {'True': '1', 'False': '0'}
        ours = fpdus(path)
        table = [line.split('\t') for line in
                 tshark(path, '-Tfields', *(f'-e{name}' for name in fields)).splitlines()]
        for column, key in enumerate(fields.values()):
            theirs = [(number, int(words.get(value, value), 0))
                      for number, row in enumerate(table, 1)
                      for value in row[column].split(',') if value]
            self.assertEqual([(f['packet'], int(f[key], 0) if key == 'to' else f[key])
                              for f in ours if key in f], theirs, key)
        verbose = tshark(path, '-Oiwarp_mpa')
        for verdict in 'Good', 'Bad':
            self.assertEqual(pick(ours, 'crc').count((verdict.lower(),)),
                             verbose.count(f'({verdict} CRC32'))
        return ours
