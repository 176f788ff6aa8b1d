"""softrnic dials a host whose port mapper is a mock."""

import os
import select
import subprocess

import hosts
import mapper
from command import PATIENCE
from hosts import PORT
from mapper import ACCEPT, ACK, REJECT, REQUEST, UDP_PORT
from peer import REJECT as MPA_REJECT, Responder

DIAL = os.environ["DIAL"]


class Dialler(hosts.TwoHosts):
    def setUp(self):
        super().setUp()
        with self.far():
            self.mapper = self.udp(self.link.far, UDP_PORT)
            self.nominal = self.tcp_server(self.link.far, PORT)
            self.moved = self.tcp_server(self.link.far)
        self.moved_port = self.moved.getsockname()[1]
        self.dialler = None

    def dial(self, port=PORT, own_port=0, **variables):
        """Has one device make one more attempt."""
        if not self.dialler:
            self.dialler = self.enterContext(subprocess.Popen(
                DIAL, env=os.environ | variables, text=True, bufsize=1, stdin=subprocess.PIPE,
                stdout=subprocess.PIPE))
            self.addCleanup(lambda: self.assertEqual(self.end_dialler(), 0))
        print(self.link.far, port, own_port, file=self.dialler.stdin)

    def end_dialler(self):
        try:
            self.dialler.communicate(timeout=PATIENCE)
        finally:
            self.dialler.kill()
        return self.dialler.returncode

    def take(self, kind=REQUEST):
        """Returns the next message of that kind. Repeats of the Request may come before it."""
        while True:
            data, self.asker = self.mapper.recvfrom(2000)
            message = mapper.parse(data)
            if message.kind == kind:
                return message
            self.assertEqual(message.kind, REQUEST)

    def send(self, message):
        self.mapper.sendto(bytes(message), self.asker)

    def drain(self):
        messages = []
        while select.select([self.mapper], [], [], 0)[0]:
            messages.append(mapper.parse(self.mapper.recv(2000)))
        return messages

    def expect_call(self, server):
        """Answers the attempt at that server, and returns its real and its nominal port."""
        sock, peer = server.accept()
        with sock:
            Responder(sock).handshake(MPA_REJECT)
            own_port, peer_port, outcome = self.dialler.stdout.readline().split(maxsplit=2)
        self.assertEqual((int(peer_port), outcome), (PORT, "rejected by the peer\n"))
        self.assert_untouched(self.nominal)
        self.assert_untouched(self.moved)
        return peer[1], int(own_port)

    def test_an_accept_moves_the_port_and_is_acknowledged(self):
        self.dial()
        request = self.take()
        self.assertEqual((request.listener, request.listener_port), (self.link.far, PORT))
        self.assertEqual({request.dialler, request.real_dialler}, {self.link.near})
        self.assertEqual(request.time, 0)
        self.send(request.answer(ACCEPT, listener_port=self.moved_port))
        self.assertEqual(self.take(ACK), request.answer(ACK, listener_port=self.moved_port))
        self.assertEqual(self.expect_call(self.moved),
                         (request.real_dialler_port, request.dialler_port))

    def test_a_dialler_that_has_moved_says_so(self):
        self.tcp_server(self.link.near, 7200)
        self.dial(own_port=7200)
        request = self.take()
        self.send(request.answer(REJECT))
        self.assertEqual(request.dialler_port, 7200)
        self.assertNotEqual(request.real_dialler_port, 7200)
        self.assertEqual(self.expect_call(self.nominal), (request.real_dialler_port, 7200))

    def test_a_reject_means_the_nominal_port_and_is_not_remembered(self):
        handles = set()
        for _ in range(2):
            self.dial()
            request = self.take()
            self.send(request.answer(REJECT))
            self.expect_call(self.nominal)
            self.assertLessEqual({message.kind for message in self.drain()}, {REQUEST})
            handles.add(request.handle)
        self.assertEqual(len(handles), 2)

    def test_repeated_answers_make_one_connection(self):
        self.dial()
        request = self.take()
        for _ in range(3):
            self.send(request.answer(ACCEPT, listener_port=self.moved_port))
        self.send(request.answer(REJECT))
        self.expect_call(self.moved)

    def test_a_lost_request_is_repeated(self):
        self.dial()
        first, second = self.take(), self.take()
        self.assertEqual(second, first._replace(time=1))
        self.send(second.answer(ACCEPT, listener_port=self.moved_port))
        self.expect_call(self.moved)

    def test_garbage_and_answers_to_other_questions_are_ignored(self):
        with self.far():
            strangers = self.udp(self.link.far), self.udp(self.link.other_far, UDP_PORT)
            lure = self.tcp_server(self.link.wildcard)
        self.dial()
        request = self.take()
        wrong = request.answer(ACCEPT, listener_port=lure.getsockname()[1])
        for stranger in strangers:
            stranger.sendto(bytes(wrong), self.asker)
        for message in (*mapper.malformed(wrong), request, wrong._replace(kind=ACK),
                        wrong._replace(kind=REJECT), wrong._replace(handle=wrong.handle ^ 1),
                        wrong._replace(listener=self.link.other_far),
                        wrong._replace(dialler=self.link.other_far),
                        wrong._replace(dialler_port=1), wrong._replace(listener_port=0),
                        bytes([bytes(wrong)[0] ^ 2]) + bytes(wrong)[1:]):
            self.send(message)
        self.send(request.answer(ACCEPT, listener_port=self.moved_port))
        self.assertEqual(self.take(ACK).listener_port, self.moved_port)
        self.expect_call(self.moved)

    def test_silence_is_remembered_until_the_nominal_port_refuses(self):
        self.dial(SOFTRNIC_PORT_MAPPER_WAIT="")
        self.expect_call(self.nominal)
        # The eighth Request goes at 210 ms, and a ninth would go at 460.
        self.assertIn(len(self.drain()), range(1, 9))
        self.dial()
        self.expect_call(self.nominal)
        self.assertEqual(self.drain(), [])

        self.nominal.close()
        self.dial()
        self.assertEqual(self.take().listener_port, PORT)
        self.assertRegex(self.dialler.stdout.readline(), "Connection refused")

    def test_a_host_with_no_mapper_is_asked_once(self):
        self.mapper.close()
        self.dial()
        self.expect_call(self.nominal)
        with self.far(), open("/proc/thread-self/net/snmp") as v4, \
                open("/proc/thread-self/net/snmp6") as v6:
            udp = dict(zip(*(line.split() for line in v4 if line.startswith("Udp:"))))
            udp6 = dict(line.split() for line in v6)
        self.assertEqual(int(udp["NoPorts"]) + int(udp6["Udp6NoPorts"]), 1)

    def test_a_refusal_names_the_nominal_port(self):
        self.moved.close()
        self.dial()
        self.send(self.take().answer(ACCEPT, listener_port=self.moved_port))
        self.assertRegex(self.dialler.stdout.readline(), f":{PORT}: Connection refused")
        self.assert_untouched(self.nominal)

    def test_an_attempt_can_end_while_it_asks(self):
        self.dial(own_port=-1)
        request = self.take()
        self.assertRegex(self.dialler.stdout.readline(), "given up")
        self.send(request.answer(ACCEPT, listener_port=self.moved_port))
        self.drain()
        self.dial()
        self.send(self.take().answer(REJECT))
        self.expect_call(self.nominal)

    def test_the_setting_turns_it_off(self):
        self.dial(SOFTRNIC_NO_PORT_MAPPER="1")
        self.expect_call(self.nominal)
        self.assertEqual(self.drain(), [])


class DiallerOverIPv6(Dialler):
    link = hosts.IPV6


if __name__ == "__main__":
    hosts.main()
