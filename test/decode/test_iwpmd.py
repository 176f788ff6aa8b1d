# SPDX-License-Identifier: BSD-2-Clause
"""The datagrams of Linux's port mapper, captured while the siw guest dials and is asked."""
import os
import pathlib
import socket
import subprocess
import sys
import unittest

import wire
from decoder import Case, need, pick, records

RIG = pathlib.Path(__file__).resolve().parents[2] / 'conformance/rig/with-siw'
ETH_P_ALL = 3


class RealMapper(Case):
    def setUp(self):
        self.host, self.guest = os.environ['HOST_IP'], os.environ['GUEST_IP']
        self.tap = self.keep(socket.socket(socket.AF_PACKET, socket.SOCK_RAW))
        self.tap.bind(('tap0', ETH_P_ALL))
        self.udp = self.keep(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
        self.udp.bind((self.host, 3935))
        self.udp.settimeout(120)

    def keep(self, opened):
        self.addCleanup(opened.close)
        return opened

    def in_guest(self, *command):
        job = subprocess.Popen(['guest', *command])
        self.addCleanup(job.wait)
        self.addCleanup(job.terminate)

    def capture(self):
        packets = []
        try:
            while True:
                packets.append(self.tap.recv(65536, socket.MSG_DONTWAIT))
        except BlockingIOError:
            return wire.pcap(packets, wrap=bytes)

    def test_it_dials_a_moved_port_accepts_and_rejects(self):
        def ask(port, handle):
            request = wire.mapping(wire.MAP_REQUEST, port, handle).data
            self.udp.sendto(request, (self.guest, 3935))
            while (answer := self.udp.recv(99))[8:16] != request[8:16]:
                pass
            return answer[0] >> 4

        listener = self.keep(socket.create_server((self.host, 7000)))
        listener.settimeout(120)
        self.in_guest('rping', '-c', '-a', self.host, '-p', '20049')
        request, dialler = self.udp.recvfrom(99)
        self.udp.sendto(b'\x14\0\0\0' + (7000).to_bytes(2, 'big') + request[6:48], dialler)
        connection, (_, real_port) = listener.accept()
        self.assertEqual(self.keep(connection).recv(16, socket.MSG_WAITALL), b'MPA ID Req Frame')
        # While it is dialling, the guest has a mapping for its own port.
        nominal_port = int.from_bytes(request[6:8], 'big')
        self.assertEqual((ask(nominal_port, 1), ask(9, 2)), (wire.MAP_ACCEPT, wire.MAP_REJECT))

        found = records(self.capture(), '-v')
        self.assertEqual(pick(found[-1:], 'violations', 'warnings'), [(0, 0)])
        self.assertIn((f'{self.host}:7000', f'{self.host}:20049'),
                      pick(found, 'responder', 'nominal_responder'))
        own = f'{self.guest}:{real_port}'
        theirs = [record for record in found if record.get('source', '').startswith(self.guest)]
        self.assertEqual(set(pick(theirs, 'kind', 'nominal_listener', 'listener', 'dialler')),
                         {('request', f'{self.host}:20049', None, own),
                          ('ack', f'{self.host}:20049', f'{self.host}:7000', None),
                          ('accept', f'{self.guest}:{nominal_port}', own, None),
                          ('reject', f'{self.guest}:9', None, None)})


if 'GUEST_IP' not in os.environ:
    os.environ['PATH'] += ':/usr/sbin'
    need('qemu-system-x86_64', 'iwpmd')
    os.execv(RIG, [RIG, sys.executable, *sys.argv])
subprocess.run(['start-iwpmd'], check=True)
unittest.main()
