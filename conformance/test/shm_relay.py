"""Joins the tester's byte streams to a softrnic under `--transport shm`, as a second one would.

It shares no code with the stack, so it checks the meeting, the layout and the wake-ups. It never
polls: if the device fails to wake it, a case times out.
"""
import collections
import contextlib
import fcntl
import mmap
import os
import select
import socket
import threading

from testbench import Testbench

RING_BYTES = 1 << 20
HEADER_BYTES = 3 * 128
MEMORY_BYTES = 2 * (HEADER_BYTES + RING_BYTES)
# A ring's header has these words of 32 bits, in the host's order.
WRITTEN, HAS_ENDED, READ, READER_RESTS, WRITER_RESTS = 0, 1, 32, 64, 65
REJECTED = 0x20


def fence():
    """Python has no atomics, but a lock keeps a later load from passing an earlier store."""
    with threading.Lock():
        pass


def place_name(initiator, responder):
    return "\0softrnic/shm1/" + "".join(f"{socket.inet_aton(host).hex()}:{port}/"
                                        for host, port in (initiator, responder))


def receive(source):
    """Returns None if nothing has come, and b"" at the end."""
    try:
        return source.recv(1 << 18, socket.MSG_DONTWAIT)
    except BlockingIOError:
        return None
    except OSError:
        return b""


def send(sink, data):
    """Returns how many bytes are done with. A peer that has gone takes them all."""
    try:
        return sink.send(data, socket.MSG_DONTWAIT)
    except BlockingIOError:
        return 0
    except OSError:
        return len(data)


def shut(sink):
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


class Ring:
    """The initiator writes ring 0. `link` is the TCP connection, which carries the wake-ups."""

    def __init__(self, memory, index, link):
        view = memoryview(memory)[index * MEMORY_BYTES // 2:]
        self.words = view[:HEADER_BYTES].cast("I")
        self.bytes = view[HEADER_BYTES:][:RING_BYTES]
        self.link, self.position = link, 0

    def store(self, word, value, sleeper=None):
        self.words[word] = value % 2**32
        fence()
        if sleeper and self.words[sleeper]:
            self.words[sleeper] = 0
            send(self.link, b"\0")

    def read(self):
        """Returns what receive() would. After None the writer owes a wake-up."""
        self.store(READER_RESTS, 1)
        has_ended = self.words[HAS_ENDED]
        fence()
        at, count = self.position % RING_BYTES, (self.words[WRITTEN] - self.position) % 2**32
        assert count <= RING_BYTES
        if not count:
            return b"" if has_ended else None
        fence()
        data = bytes(self.bytes[at:at + count])
        self.position += len(data)
        fence()
        self.store(READ, self.position, WRITER_RESTS)
        return data

    def room(self):
        return RING_BYTES - (self.position - self.words[READ]) % 2**32

    def write(self, data):
        """Returns how many bytes it took. After 0 the reader owes a wake-up."""
        if not self.room():
            self.store(WRITER_RESTS, 1)
        at = self.position % RING_BYTES
        count = min(len(data), self.room(), RING_BYTES - at)
        if count:
            fence()
            self.bytes[at:at + count] = data[:count]
            self.position += count
            fence()
            self.store(WRITTEN, self.position, READER_RESTS)
        return count


class Frame(bytearray):
    """The MPA Request or Reply that begins a direction, and that goes by TCP."""

    def missing(self):
        return 20 + (int.from_bytes(self[18:20], "big") if len(self) >= 20 else 0) - len(self)

    def take(self, data):
        """Returns how many bytes of `data` belong to it."""
        before = len(self)
        while part := data[len(self) - before:][:self.missing()]:
            self += part
        return len(self) - before


class Connection:
    def __init__(self, tester, device, device_initiates, tally):
        self.tester, self.device, self.device_initiates = tester, device, device_initiates
        self.tally = tally
        self.inbound = self.outbound = self.place = None
        self.device_frame, self.tester_frame = Frame(), Frame()
        self.for_tester, self.for_device = bytearray(), bytearray()
        self.tester_has_ended = self.device_has_ended = self.device_is_gone = False

    def use(self, file):
        memory = mmap.mmap(file, MEMORY_BYTES)
        self.inbound = Ring(memory, not self.device_initiates, self.device)
        self.outbound = Ring(memory, self.device_initiates, self.device)

    def offer(self):
        with socket.socket(socket.AF_UNIX) as visit, \
                open(os.memfd_create("relay", os.MFD_ALLOW_SEALING), "rb") as file:
            os.ftruncate(file.fileno(), MEMORY_BYTES)
            fcntl.fcntl(file, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
            visit.connect(place_name(self.device.getpeername(), self.device.getsockname()))
            socket.send_fds(visit, [b"\0"], [file.fileno()])
            self.use(file.fileno())

    def take_offer(self):
        with self.place.accept()[0] as visit, \
                open(socket.recv_fds(visit, 1, 1)[1][0], "rb") as file:
            assert os.fstat(file.fileno()).st_size == MEMORY_BYTES
            assert fcntl.fcntl(file, fcntl.F_GET_SEALS) & fcntl.F_SEAL_SHRINK
            self.use(file.fileno())

    def hear_device(self):
        data = receive(self.device)
        self.device_is_gone |= data == b""
        if not data:
            return
        count = self.device_frame.take(data)
        self.for_tester += data[:count]
        assert not any(data[count:]), "TCP carried more than wake-ups"
        if not count or self.device_frame.missing():
            return
        if self.device_initiates:
            self.offer()
        elif not self.device_frame[16] & REJECTED:
            self.take_offer()

    def serve_tester(self):
        while True:
            del self.for_tester[:send(self.tester, self.for_tester) if self.for_tester else 0]
            if self.for_tester or self.device_has_ended:
                return
            data = self.inbound.read() if self.inbound else None
            if not data:
                break
            self.for_tester += data
            self.tally[self.device_initiates, "sent"] += len(data)
        if data == b"" or self.device_is_gone:
            self.device_has_ended = True
            shut(self.tester)

    def serve_device(self):
        count = self.tester_frame.take(self.for_device)
        if not self.outbound:
            count = len(self.for_device)
        with contextlib.suppress(OSError):
            self.device.sendall(self.for_device[:count])
        del self.for_device[:len(self.for_device) if self.device_is_gone else count]
        while self.for_device and (count := self.outbound.write(self.for_device)):
            del self.for_device[:count]
            self.tally[self.device_initiates, "received"] += count
        if not self.tester_has_ended:
            return
        if self.outbound and not self.tester_frame.missing():
            self.outbound.store(HAS_ENDED, 1, READER_RESTS)
        else:
            shut(self.device)

    def wait(self):
        poller = select.poll()
        events = (select.POLLOUT if self.for_tester else 0) | \
            (0 if self.tester_has_ended or self.for_device else select.POLLIN)
        if events:
            poller.register(self.tester, events)
        if not self.device_is_gone:
            poller.register(self.device, select.POLLIN)
        poller.poll()

    def run(self):
        with self.tester, self.device, socket.socket(socket.AF_UNIX) as self.place:
            if not self.device_initiates:
                self.place.bind(place_name(self.device.getsockname(), self.device.getpeername()))
                self.place.listen()
                self.place.setblocking(False)
            while not (self.tester_has_ended and self.device_has_ended):
                self.wait()
                if not self.tester_has_ended and not self.for_device:
                    data = receive(self.tester)
                    self.tester_has_ended = data == b""
                    self.for_device += data or b""
                # The device comes second, so a Reply is seen before whatever answers it.
                self.hear_device()
                self.serve_tester()
                self.serve_device()


class ShmRelay(Testbench):
    """tally() counts the bytes in the rings, by whether the device initiated and by direction."""

    def __init__(self, agent_port, directory):
        self.tallies, self.problems = [], []
        super().__init__(agent_port, directory)

    def tally(self):
        return sum((tally.copy() for tally in self.tallies), collections.Counter())

    def join(self, tester, device, device_initiates):
        tally = collections.Counter()
        self.tallies.append(tally)
        try:
            Connection(tester, device, device_initiates, tally).run()
        except (AssertionError, OSError) as problem:
            self.problems.append(problem)
