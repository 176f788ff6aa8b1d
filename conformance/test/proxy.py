"""Sits between the tester and an agent on loopback, and makes a sound device look defective."""
import contextlib
import re
import socket
import struct
import threading

LOOPBACK = "127.0.0.1"


def remainder(rest):
    for _ in range(8):
        rest = rest >> 1 ^ (0x82F63B78 if rest & 1 else 0)
    return rest


REMAINDERS = [remainder(byte) for byte in range(256)]


def crc32c(data):
    rest = 0xFFFFFFFF
    for byte in data:
        rest = rest >> 8 ^ REMAINDERS[rest & 0xFF ^ byte]
    return struct.pack("<I", rest ^ 0xFFFFFFFF)


class Direction:
    """What becomes of the bytes that go one way. Each hook changes its bytearray in place."""

    def __init__(self, **changes):
        self.startup = self.ulpdu = self.wire = lambda data: None
        self.crc = lambda good, was_good: good if was_good else bytes(4)
        self.replace = lambda ulpdu: [ulpdu]  # returns the ULPDUs that go in its place
        self.closed = lambda: None
        self.pad = 0
        self.marker_interval = 512
        vars(self).update(changes)


class Defect:
    """`sent` alters what the device sends; `received` hides from it what it should refuse."""

    def __init__(self, sent=None, received=None, order=lambda line: line,
                 answer=lambda order, line: line, withhold=lambda order: False, relay=True):
        self.sent, self.received = sent or Direction(), received or Direction()
        self.order = order  # returns what to tell the agent: b"" for nothing, None to hang up
        self.answer = answer  # returns what to tell the tester
        self.withhold = withhold  # returns whether to answer "none" without asking the agent
        self.relay = relay  # without it, MPA connections do not pass through the proxy


class Pipe:
    """One direction of one MPA connection."""

    def __init__(self, source, sink, hooks):
        self.source, self.sink, self.hooks = source, sink, hooks
        self.wants_markers = False  # in the other direction
        self.read_so_far = self.written_so_far = 0

    def take(self, count):
        data = self.source.recv(count, socket.MSG_WAITALL) if count else b""
        if len(data) < count:
            raise EOFError
        return bytearray(data)

    def read_fpdu(self, markers):
        wire, plain = bytearray(), bytearray()
        while not plain or len(plain) < 2 + int.from_bytes(plain[:2], "big") + 4:
            if markers and (self.read_so_far + len(wire)) % 512 == 0:
                wire += self.take(4)
            wire += self.take(4)
            plain += wire[-4:]
        self.read_so_far += len(wire)
        return plain[2:2 + int.from_bytes(plain[:2], "big")], crc32c(wire[:-4]) == wire[-4:]

    def write_fpdu(self, ulpdu, markers, was_good):
        plain = struct.pack(">H", len(ulpdu)) + ulpdu
        plain += bytes([self.hooks.pad]) * (-len(plain) % 4)
        wire, start = bytearray(), 0
        for at in range(0, len(plain) + 4, 4):
            if markers and (self.written_so_far + len(wire)) % self.hooks.marker_interval == 0:
                wire += struct.pack(">I", len(wire) - start)
                start = start if at else 4
            wire += plain[at:at + 4]
        self.hooks.wire(wire)
        wire += self.hooks.crc(crc32c(wire), was_good)
        self.written_so_far += len(wire)
        self.sink.sendall(wire)

    def relay(self, opposite):
        with contextlib.suppress(EOFError, OSError):
            frame = self.take(20)
            frame += self.take(int.from_bytes(frame[18:20], "big"))
            self.hooks.startup(frame)
            self.wants_markers = bool(frame and frame[16] & 0x80)
            self.sink.sendall(frame)
            # By the time an FPDU comes, both startup frames have passed.
            while self.source.recv(1, socket.MSG_PEEK):
                ulpdu, was_good = self.read_fpdu(opposite.wants_markers)
                self.hooks.ulpdu(ulpdu)
                for each in self.hooks.replace(ulpdu) if ulpdu else []:
                    self.write_fpdu(each, opposite.wants_markers, was_good)
        self.hooks.closed()
        with contextlib.suppress(OSError):
            self.sink.shutdown(socket.SHUT_WR)


class Proxy(contextlib.ExitStack):
    """Stands in for the agent at `agent_port`, and for each listener that a case sets up."""

    def __init__(self, agent_port, defect):
        super().__init__()
        self.defect = defect
        self.port = self.forward(agent_port, self.control)

    def forward(self, port, serve):
        """Returns a new port, each of whose connections is served with one to `port`."""
        listener = self.enter_context(socket.create_server((LOOPBACK, 0)))

        def accept():
            with contextlib.suppress(OSError):
                while True:
                    near = listener.accept()[0]
                    far = socket.create_connection((LOOPBACK, port))
                    for end in near, far:
                        self.enter_context(end).setsockopt(socket.SOL_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=serve, args=(near, far), daemon=True).start()

        threading.Thread(target=accept, daemon=True).start()
        return listener.getsockname()[1]

    def mpa(self, tester, device):
        inward = Pipe(tester, device, self.defect.received)
        outward = Pipe(device, tester, self.defect.sent)
        threading.Thread(target=inward.relay, args=(outward,), daemon=True).start()
        outward.relay(inward)

    def redirect(self, line, serve):
        if not self.defect.relay:
            return line
        return re.sub(rb" port=(\d+)", lambda m: b" port=%d" % self.forward(int(m[1]), serve), line)

    def control(self, tester, agent):
        with contextlib.suppress(OSError), tester.makefile("rb") as orders, \
                agent.makefile("rb") as answers:
            for line in map(self.defect.order, orders):
                if line is None:
                    break
                if line and self.defect.withhold(line):
                    tester.sendall(b"none\n")
                elif line:
                    agent.sendall(self.redirect(line, lambda near, far: self.mpa(far, near)))
                    answer = self.defect.answer(line, answers.readline())
                    tester.sendall(self.redirect(answer, self.mpa))
        for end in agent, tester:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
