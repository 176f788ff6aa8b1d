"""An iWARP peer on a bare socket. It shares no code with softrnic, and can be made to misbehave."""

import socket
import struct
from typing import NamedTuple

from command import PATIENCE

WRITE, READ_REQUEST, READ_RESPONSE, SEND, TERMINATE = 0, 1, 2, 3, 7
REQUEST, REPLY = b"MPA ID Req Frame", b"MPA ID Rep Frame"
CRC, REJECT = 0x40, 0x20
MAX_PAYLOAD = 32768


def crc_of_byte(crc):
    for _ in range(8):
        crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc


CRC_TABLE = [crc_of_byte(byte) for byte in range(256)]


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ CRC_TABLE[(crc ^ byte) & 0xFF]
    return struct.pack("<I", crc ^ 0xFFFFFFFF)


class Message(NamedTuple):
    opcode: int
    stag: int
    offset: int
    payload: bytes


class Peer:
    """Speaks MPA revision 1, without markers."""

    def __init__(self, sock, crc=True):
        self.sock = sock
        self.crc = crc
        self.msn = [0, 0]
        sock.settimeout(PATIENCE)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def read(self, size):
        data = b""
        while len(data) < size:
            more = self.sock.recv(size - len(data))
            if not more:
                raise EOFError
            data += more
        return data

    def await_close(self):
        try:
            while self.sock.recv(65536):
                pass
        except ConnectionResetError:
            pass

    def send_startup(self, key, flags=0):
        self.sock.sendall(key + struct.pack(">BBH", flags | CRC * self.crc, 1, 0))

    def read_startup(self, key):
        got, flags, _, length = struct.unpack(">16sBBH", self.read(20))
        assert got == key
        self.read(length)
        return flags

    def frame(self, segment):
        body = struct.pack(">H", len(segment)) + segment
        body += bytes(-len(body) % 4)
        return body + (crc32c(body) if self.crc else bytes(4))

    def untagged(self, opcode, payload):
        queue = int(opcode == READ_REQUEST)
        self.msn[queue] += 1
        header = struct.pack(">BBIIII", 0x41, 0x40 | opcode, 0, queue, self.msn[queue], 0)
        return self.frame(header + payload)

    def send(self, payload):
        self.sock.sendall(self.untagged(SEND, payload))

    def send_tagged(self, opcode, stag, offset, payload, whole=True):
        for at in range(0, len(payload), MAX_PAYLOAD):
            last = whole and at + MAX_PAYLOAD >= len(payload)
            header = struct.pack(">BBIQ", 0x81 | 0x40 * last, 0x40 | opcode, stag, offset + at)
            self.sock.sendall(self.frame(header + payload[at:at + MAX_PAYLOAD]))

    def read_segment(self):
        body = self.read(2)
        length = int.from_bytes(body, "big")
        body += self.read(length + -(length + 2) % 4)
        crc = self.read(4)
        assert not self.crc or crc == crc32c(body)
        return body[2:2 + length]

    def expect(self, opcode):
        segments = [self.read_segment()]
        while not segments[-1][0] & 0x40:
            segments.append(self.read_segment())
        assert segments[0][1] & 15 == opcode, segments[0][:64].hex()
        header_size = 14 if segments[0][0] & 0x80 else 18
        return Message(opcode, *struct.unpack(">IQ", segments[0][2:14]),
                       b"".join(segment[header_size:] for segment in segments))


class Client(Peer):
    """The client of rping's exchange, step by step."""

    SOURCE, SINK = 0x1100, 0x2200

    def __init__(self, port, crc=True):
        super().__init__(socket.create_connection(("127.0.0.1", port), PATIENCE), crc)
        self.name = "%s:%d" % self.sock.getsockname()

    def handshake(self):
        self.send_startup(REQUEST)
        assert not self.read_startup(REPLY) & REJECT
        return self

    def offer(self, stag, size):
        self.send(struct.pack(">QII", 0x1000, stag, size))

    def await_read(self):
        """Returns the STag and offset of the server's sink."""
        stag, offset, _, source, at = struct.unpack(">IQIIQ", self.expect(READ_REQUEST).payload)
        assert (source, at) == (self.SOURCE, 0x1000)
        return stag, offset

    def give(self, text):
        self.offer(self.SOURCE, len(text))
        self.send_tagged(READ_RESPONSE, *self.await_read(), text)

    def take_back(self, size):
        self.expect(SEND)
        self.offer(self.SINK, size)
        write = self.expect(WRITE)
        assert (write.stag, write.offset) == (self.SINK, 0x1000)
        assert len(self.expect(SEND).payload) == 16
        return write.payload

    def ping(self, text):
        self.give(text)
        return self.take_back(len(text))


class Responder(Peer):
    """The server of rping's exchange, step by step."""

    def handshake(self, flags=0):
        self.read_startup(REQUEST)
        self.send_startup(REPLY, flags)
        return self

    def await_offer(self):
        offset, stag, size = struct.unpack(">QII", self.expect(SEND).payload)
        return stag, offset, size

    def fetch(self):
        stag, offset, size = self.await_offer()
        self.sock.sendall(self.untagged(READ_REQUEST,
                                        struct.pack(">IQIIQ", 0x3300, 0, size, stag, offset)))
        text = self.expect(READ_RESPONSE).payload
        self.send(bytes(16))
        return text

    def give_back(self, text):
        stag, offset, _ = self.await_offer()
        self.send_tagged(WRITE, stag, offset, text)
        self.send(bytes(16))
