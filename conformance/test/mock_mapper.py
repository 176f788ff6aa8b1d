"""Makes an agent on loopback look like a host with a card and a port mapper, at another address."""
import collections
import contextlib
import re
import socket
import struct
import threading

PORT = 3935
REQUEST, ACCEPT, ACK, REJECT = range(4)
LOOPBACK = "127.0.0.1"
LAYOUT = struct.Struct(">BBHHHQ16s16s")


def family_of(address):
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def packed(address):
    return socket.inet_pton(family_of(address), address).ljust(16, b"\0")


def udp_socket(address, port=0, share=False):
    udp = socket.socket(family_of(address), socket.SOCK_DGRAM)
    udp.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, share)
    if ":" in address:
        udp.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
    udp.bind((address, port))
    return udp


class Message(collections.namedtuple(
        "Message", "first time mapped_port port dialler_port handle dialler listener rest")):
    @classmethod
    def parse(cls, data):
        return cls(*LAYOUT.unpack_from(data), data[LAYOUT.size:])

    @classmethod
    def request(cls, dialler, listener, port):
        return cls(6 if ":" in listener else 4, 0, 4001, port, 4000, 0x1122334455667788,
                   packed(dialler), packed(listener), packed(dialler))

    def __bytes__(self):
        return LAYOUT.pack(*self[:-1]) + self.rest

    @property
    def type(self):
        return self.first >> 4

    def answer(self, kind, **changes):
        plain = self._replace(first=kind << 4 | self.first & 15, mapped_port=0, rest=b"")
        return bytes(plain._replace(**changes))


def in_background(work, *args):
    def quietly():
        with contextlib.suppress(OSError):
            work(*args)

    threading.Thread(target=quietly, daemon=True).start()


def copy(source, sink):
    try:
        while data := source.recv(65536):
            sink.sendall(data)
    finally:
        sink.shutdown(socket.SHUT_WR)


class Host(contextlib.ExitStack):
    """
    `answers(request, real_port)` lists the datagrams that the mapper sends; without it the host has
    no mapper. `ask(address, port)` runs before the device dials the tester, and holds it back.
    """

    def __init__(self, address, agent_port, answers=None, moves=False, ask=None):
        super().__init__()
        self.address, self.answers, self.moves, self.ask = address, answers, moves, ask
        self.real_ports, self.heard, self.diallers = {}, [], []
        self.port = self.relay(address, (LOOPBACK, agent_port), self.control)
        if answers:
            self.udp = self.enter_context(udp_socket(address, PORT))
            self.server = threading.Thread(target=self.serve)
            self.server.start()
            self.callback(self.finish)

    def serve(self):
        while True:
            data, sender = self.udp.recvfrom(2000)
            if not data:
                return
            self.heard.append(message := Message.parse(data))
            if message.type == REQUEST:
                for datagram in self.answers(message, self.real_ports.get(message.port)):
                    self.udp.sendto(datagram, sender)

    def finish(self):
        """An empty datagram queues behind all that the tester sent, and ends the server."""
        self.udp.sendto(b"", (self.address, PORT))
        self.server.join()

    def of_type(self, kind):
        return [message for message in self.heard if message.type == kind]

    def relay(self, address, target, serve):
        listener = self.enter_context(socket.create_server((address, 0), family=family_of(address)))

        def accept():
            while True:
                near = self.enter_context(listener.accept()[0])
                far = self.enter_context(socket.create_connection(target))
                for end in near, far:
                    end.setsockopt(socket.SOL_TCP, socket.TCP_NODELAY, 1)
                in_background(serve, near, far)

        in_background(accept)
        return listener.getsockname()[1]

    def splice(self, near, far):
        self.diallers.append(near.getpeername()[:2])
        in_background(copy, far, near)
        copy(near, far)

    def listen(self, port):
        """Returns the nominal port of a listener that leads to `port` on loopback."""
        nominal = real = self.relay(self.address, (LOOPBACK, port), self.splice)
        if self.moves:
            refuser = self.enter_context(socket.socket(family_of(self.address)))
            refuser.bind((self.address, 0))
            nominal = refuser.getsockname()[1]
        self.real_ports[nominal] = real
        return nominal

    def control(self, tester, agent):
        def dial(port):
            target = tester.getpeername()[0], port
            if self.ask:
                self.ask(*target)
            return self.relay(LOOPBACK, target, self.splice)

        def redirect(line, change):
            return re.sub(rb" port=(\d+)", lambda m: b" port=%d" % change(int(m[1])), line)

        try:
            with tester.makefile("rb") as orders, agent.makefile("rb") as answers:
                for line in orders:
                    agent.sendall(redirect(line, dial))
                    tester.sendall(redirect(answers.readline(), self.listen))
        finally:
            for end in agent, tester:
                end.shutdown(socket.SHUT_RDWR)
