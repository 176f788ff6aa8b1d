# SPDX-License-Identifier: BSD-2-Clause
"""The port mapper's datagrams, and the connections whose ports they move."""
import unittest

import wire
from decoder import Case, fpdus, pick, records, rules, run
from wire import I, MAP_ACCEPT, MAP_ACK, MAP_REJECT, MAP_REQUEST, R, Datagram, Talk, mapping, pcap

NOMINAL, REAL = '192.0.2.2:20049', '192.0.2.2:7174'
TALK = Talk().start().say(I, wire.send(1, b'x')).close().segments


def moved(**more):
    return [mapping(MAP_REQUEST, 20049, **more), mapping(MAP_ACCEPT, 7174, **more),
            mapping(MAP_ACK, 7174, **more)]


def datagrams(capture, *flags):
    return records(capture, *flags, kind='port_mapper')


def nominal_ends(capture):
    return pick(records(capture, kind='connection'), 'nominal_initiator', 'nominal_responder')


class Datagrams(Case):
    def test_an_exchange_over_either_ip(self):
        for six, near, far in ((False, '192.0.2.1', '192.0.2.2'),
                               (True, '[2001:db8::1]', '[2001:db8::2]')):
            capture = pcap(moved(six=six, dialler_ports=(999, 40000)) + TALK, 101,
                           wire.Segment.ipv6 if six else wire.Segment.ipv4)
            found = datagrams(capture)
            self.assertEqual(
                pick(found, 'kind', 'from', 'source', 'dialler', 'listener', 'request_packet'),
                [('request', 'initiator', f'{near}:50000', f'{near}:40000', None, None),
                 ('accept', 'responder', f'{far}:3935', None, f'{far}:7174', 1),
                 ('ack', 'initiator', f'{near}:50000', None, f'{far}:7174', 1)])
            self.assertEqual(pick(found, 'handle', 'nominal_dialler', 'nominal_listener'),
                             [('0x7', f'{near}:999', f'{far}:20049')] * 3)
            self.assertEqual(nominal_ends(capture), [(f'{near}:999', f'{far}:20049')])
            self.assertEqual(rules(capture), [])

    def test_text_and_fields(self):
        text = run(moved() + TALK).stdout
        self.assertIn(f'-- I<-R  Map Accept     {NOMINAL} is at {REAL}', text)
        self.assertIn(f'responder (R) {REAL}, mapped from {NOMINAL}\n', text)
        self.assertIn('3 port mapper datagrams', text)
        self.assertEqual(
            pick(datagrams(moved(dialler_ports=(9, 8)) + TALK, '-v')[0]['fields'],
                 'offset', 'value'),
            [(0, '0'), (0, '0 (Request)'), (0, '4'), (1, '0'), (2, '8'), (4, '20049'), (6, '9'),
             (8, '0x0000000000000007'), (16, '192.0.2.1'), (32, '192.0.2.2'), (48, '192.0.2.1')])

    def test_repeats(self):
        request, accept, _ = moved()
        found = datagrams([request, request, accept, accept] + TALK)
        self.assertEqual(pick(found, 'request_packet'), [(None,), (1,), (1,), (1,)])
        self.assertIn('unanswered since packet 1', found[1]['summary'])
        self.assertIn('first answered in packet 3', found[3]['summary'])

    def test_malformed_ones_are_flagged_and_move_nothing(self):
        request, accept, _ = moved()
        for data in (b'', accept.data[:47], accept.data + b'\0', accept.data + bytes(1400),
                     wire.patch(accept.data, 0, b'\x54'), wire.patch(accept.data, 0, b'\x15'),
                     mapping(MAP_ACCEPT, 0).data, request.data[:48]):
            capture = [request, Datagram(R, data)] + TALK
            self.assertEqual(rules(capture), ['mapper-malformed'], data)
            self.assertEqual(nominal_ends(capture), [(None, None)])
            self.assertEqual(run(capture, '-v').returncode, 0)

    def test_a_snapped_one_is_not_called_malformed(self):
        capture = pcap(moved() + TALK, snap=80)
        self.assertEqual(pick(datagrams(capture, '-v'), 'missing', 'kind', 'findings'),
                         [(26, None, []), (10, None, []), (10, None, [])])

    def test_other_udp_is_ignored(self):
        self.assertEqual(datagrams([Datagram(I, moved()[0].data, 3936)] + TALK), [])

    def test_without_a_connection_they_are_shown_and_the_status_is_1(self):
        done = run(moved())
        self.assertEqual((done.returncode, done.stdout.count('Map ')), (1, 3))
        self.assertIn('must let a moved port through', done.stderr)

    def test_a_reader_of_version_1_finds_what_it_knows(self):
        before, after = records(TALK), records(moved() + TALK)
        keys = 'type', 'connection', 'frame', 'from', 'responder', 'version', 'messages'
        self.assertEqual(pick(after[3:], *keys), pick(before, *keys))
        for record in after[:3]:
            self.assertLessEqual({'connection', 'from', 'packet', 'time', 'name', 'summary',
                                  'findings'}, set(record))


class MovedPorts(Case):
    def test_only_an_accept_of_a_request_moves_a_port(self):
        request, accept, ack = moved()
        for said in ([request], [accept], [request, ack], [request, mapping(MAP_REJECT, 7174)],
                     [request, mapping(MAP_ACCEPT, 7174, handle=8)],
                     [request, mapping(MAP_ACCEPT, 7174, dialler_ports=(1, 1))],
                     [request, mapping(MAP_ACCEPT, 7175), accept],
                     [mapping(MAP_REQUEST, 7174), accept]):
            self.assertEqual(nominal_ends(said + TALK), [(None, None)], said)

    def test_the_latest_answer_counts_for_any_dialler(self):
        def talk(port):
            return Talk(port).start().segments

        again = [mapping(MAP_REQUEST, 3260), mapping(MAP_ACCEPT, 7174)]
        gone = [mapping(MAP_REQUEST, 7174), mapping(MAP_REJECT, 7174)]
        self.assertEqual(nominal_ends(moved() + talk(1) + again + talk(2) + gone + talk(3)),
                         [(None, NOMINAL), (None, '192.0.2.2:3260'), (None, None)])

    def test_only_the_latest_requests_are_kept(self):
        for others, nominal in (4095, NOMINAL), (4096, None):
            flood = [mapping(MAP_REQUEST, 1, handle=100 + i) for i in range(others)]
            self.assertEqual(nominal_ends(moved() + flood + TALK), [(None, nominal)])

    def test_a_port_filter_takes_the_nominal_port_or_the_real(self):
        other = [mapping(MAP_REQUEST, 1, handle=9, dialler_ports=(2, 2))]
        capture = Talk(5).start().say(I, wire.send(1)).segments + other + moved() + TALK
        for port, connections, count in ('20049', [2], 3), ('7174', [1, 2], 2), ('5', [1], 0):
            self.assertEqual([f['connection'] for f in fpdus(capture, '--port', port)], connections)
            self.assertEqual(len(datagrams(capture, '--port', port)), count)
        self.assertEqual(datagrams(capture, '--connection', '2'), [])
        done = run(capture, '--port', '6')
        self.assertEqual((done.returncode, done.stdout), (1, ''))
        self.assertIn('no connection has port 6', done.stderr)


unittest.main()
