"""A mock dialler asks the port mapper of softrnic serve, and then softrnic ping does."""

import itertools
import os
import signal
import socket

import hosts
import mapper
from command import PATIENCE, digest_in
from hosts import PORT
from mapper import ACCEPT, ACK, REJECT, REQUEST, UDP_PORT
from peer import REPLY, REQUEST as MPA_REQUEST, Peer


class Responder(hosts.TwoHosts):
    def setUp(self):
        super().setUp()
        self.asker = self.udp(self.link.near)
        self.handles = itertools.count(1 << 63)
        self.clients = itertools.count(1)

    def serve_far(self, *flags, host=None, port=PORT, **options):
        with self.far():
            return self.serve("--bind", host or self.link.far, "--port", port, *flags, **options)

    def serve_moved(self, **options):
        server = self.serve_far("--leave-tcp-port", **options)
        server.real_port = int(server.expect(r"^moved to TCP port (\d+)")[1])
        return server

    def request(self, port=PORT, host=None):
        near = self.link.near
        return mapper.Message(REQUEST, next(self.handles), host or self.link.far, port, near, 5000,
                              near, 5000)

    def exchange(self, data, host=None):
        """The socket is connected, so an answer from any other address would not come."""
        self.asker.connect((host or self.link.far, UDP_PORT))
        self.asker.send(bytes(data))
        return mapper.parse(self.asker.recv(2000))

    def assert_accepts(self, request, port):
        self.assertEqual(self.exchange(request, request.listener),
                         request.answer(ACCEPT, listener_port=port))

    def assert_no_mapper(self, host):
        self.assertRaises(ConnectionRefusedError, self.exchange, self.request(host=host), host)

    def ping(self, server, *flags):
        out = self.softrnic("ping", self.link.far, "--port", server.port, *flags)
        server.expect(f"sha256 {digest_in(out)}; (?!dropped)")

    def test_a_listener_that_has_its_tcp_port_is_accepted_there(self):
        server = self.serve_far()
        self.assert_accepts(self.request(), PORT)
        self.ping(server, "--no-port-mapper")
        self.assertNotIn("moved", server.log())

    def test_a_listener_moves_aside_for_a_tcp_server(self):
        with self.far():
            tcp = self.tcp_server(self.link.wildcard, PORT)
        server = self.serve_far()
        self.assert_accepts(self.request(), int(server.expect(r"^moved to TCP port (\d+)")[1]))
        self.ping(server)
        self.assert_untouched(tcp)

    def test_each_repeat_is_answered_and_so_is_an_old_short_request(self):
        server = self.serve_moved()
        request = self.request()
        for again in request, request, request._replace(time=200):
            self.assert_accepts(again, server.real_port)
        self.assertEqual(self.exchange(bytes(request)[:48]).listener_port, server.real_port)

    def test_other_ports_and_hosts_are_rejected(self):
        self.serve_moved()
        self.serve_moved(host=self.link.other_far)
        for request in self.request(PORT + 1), self.request(0), \
                self.request(host=self.link.other_far):
            self.assertEqual(self.exchange(request), request.answer(REJECT))

    def test_nothing_but_a_request_is_answered(self):
        self.serve_far()
        request = self.request()
        for data in (*mapper.malformed(request), *map(request.answer, (ACCEPT, ACK, REJECT))):
            self.asker.sendto(bytes(data), (self.link.far, UDP_PORT))
        self.assert_accepts(self.request(), PORT)
        self.assert_untouched(self.asker)

    def test_only_the_addresses_that_listen_answer(self):
        self.serve_far()
        self.assert_no_mapper(self.link.other_far)

    def test_a_wildcard_answers_from_each_address_that_is_asked(self):
        server = self.serve_moved(host="::")
        for host in self.link.far, self.link.other_far:
            self.assert_accepts(self.request(host=host), server.real_port)

    def test_a_request_to_every_host_is_not_answered(self):
        self.serve_far(host="::")
        if self.link is hosts.IPV4:
            self.asker.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
            everyone = "192.0.2.255", UDP_PORT
        else:
            everyone = "ff02::1", UDP_PORT, 0, socket.if_nametoindex("wire")
        self.asker.sendto(bytes(self.request()), everyone)
        self.assert_accepts(self.request(), PORT)
        self.assert_untouched(self.asker)

    def test_the_setting_turns_it_off(self):
        server = self.serve_far("--no-port-mapper")
        self.assert_no_mapper(self.link.far)
        self.ping(server)

    def check_survivor(self, signal_number, status):
        first, second = self.serve_moved(status=status), self.serve_moved(port=PORT + 1)
        # The time field picks the process that answers.
        for time, server in itertools.product((1, 2), (first, second)):
            self.assert_accepts(self.request(server.port)._replace(time=time), server.real_port)
        first.stop(signal_number)
        for time in range(3):
            self.assert_accepts(self.request(second.port)._replace(time=time), second.real_port)
        self.assertEqual(self.exchange(self.request(first.port)).kind, REJECT)
        self.ping(second)
        second.stop()
        self.assert_no_mapper(self.link.far)

    def test_the_first_process_exits(self):
        self.check_survivor(signal.SIGTERM, 0)

    def test_the_first_process_is_killed(self):
        self.check_survivor(signal.SIGKILL, -signal.SIGKILL)

    def test_a_stopped_process_hides_no_one(self):
        first = self.serve_moved()
        first.process.send_signal(signal.SIGSTOP)
        self.addCleanup(first.process.send_signal, signal.SIGCONT)
        os.waitpid(first.process.pid, os.WUNTRACED)
        second = self.serve_moved(port=PORT + 1)
        self.assert_accepts(self.request()._replace(time=2), first.real_port)
        for _ in range(4):
            self.ping(second)

    def test_another_mapper_keeps_its_port(self):
        with self.far():
            iwpmd = self.udp(self.link.wildcard, UDP_PORT)
        server = self.serve_far()
        moved = self.serve_moved(port=PORT + 1)
        self.asker.sendto(b"yours", (self.link.far, UDP_PORT))
        self.assertEqual(iwpmd.recv(100), b"yours")
        self.ping(server, "--port-mapper-wait", 1)
        self.assertNotIn("cannot answer", server.log())
        self.assertRegex(moved.log(), "cannot answer on UDP port 3935 .* has moved")

    def name_of_dialler(self, server, *requests):
        """Sends the Requests for a new TCP socket, and returns its real port and its name."""
        with socket.socket(hosts.family_of(self.link.near)) as sock:
            sock.settimeout(PATIENCE)
            sock.bind((self.link.near, 0))
            real_port = sock.getsockname()[1]
            for request in requests:
                self.exchange(request._replace(real_dialler_port=request.real_dialler_port or
                                               real_port))
            sock.connect((self.link.far, server.real_port))
            peer = Peer(sock)
            peer.send_startup(MPA_REQUEST)
            peer.read_startup(REPLY)
            return real_port, int(server.expect(r"^\S+:(\d+): MPA", next(self.clients))[1])

    def test_the_listener_names_a_dialler_by_its_nominal_port(self):
        self.serve_moved(port=PORT + 1)
        server = self.serve_moved()
        # The other process answers.
        moved = self.request()._replace(real_dialler_port=0, time=1)
        self.assertEqual(self.name_of_dialler(server, moved)[1], 5000)
        self.assertEqual(self.name_of_dialler(server, moved, moved._replace(dialler_port=6))[1], 6)
        # A host is not believed about another, and the notes are bounded.
        self.assertEqual(*self.name_of_dialler(server,
                                               moved._replace(real_dialler=self.link.other_far)))
        flood = (moved._replace(real_dialler_port=port) for port in range(1, 257))
        self.assertEqual(*self.name_of_dialler(server, moved, *flood))


class ResponderOverIPv6(Responder):
    link = hosts.IPV6


if __name__ == "__main__":
    hosts.main()
