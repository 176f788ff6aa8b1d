# SPDX-License-Identifier: BSD-2-Clause
"""Builds iWARP captures from the RFCs' figures. It shares no code with the decoder."""
import dataclasses
import socket
import struct

I, R = 0, 1  # the initiator and the responder
WRITE, READ, RESPONSE, SEND, INVALIDATE, TERMINATE = 0, 1, 2, 3, 4, 7
IMMEDIATE, ATOMIC, ATOMIC_RESPONSE = 8, 10, 11
M, C, REJECT, S = 0x80, 0x40, 0x20, 0x10
A, RTR_SEND, RTR_WRITE, RTR_READ = 1 << 31, 1 << 30, 1 << 15, 1 << 14
FIN, SYN, RST, ACK = 1, 2, 4, 16
MAP_REQUEST, MAP_ACCEPT, MAP_ACK, MAP_REJECT = range(4)


def _crc_entry(crc):
    for _ in range(8):
        crc = crc >> 1 ^ 0x82f63b78 * (crc & 1)
    return crc


_CRC_TABLE = [_crc_entry(byte) for byte in range(256)]


def crc32c(data):
    crc = 0xffffffff
    for byte in data:
        crc = crc >> 8 ^ _CRC_TABLE[(crc ^ byte) & 0xff]
    return crc ^ 0xffffffff


def startup(side, flags=C, data=b'', enhanced=None):
    if enhanced is not None:
        flags, data = flags | S, struct.pack('>I', enhanced) + data
    key = b'MPA ID Rep Frame' if side else b'MPA ID Req Frame'
    return key + struct.pack('>BBH', flags, 1 if enhanced is None else 2, len(data)) + data


def tagged(opcode, stag, to, payload=b'', last=True):
    return struct.pack('>BBIQ', 0x81 | last << 6, 0x40 | opcode, stag, to) + payload


def untagged(opcode, qn, msn, payload=b'', mo=0, last=True, stag=0):
    return struct.pack('>BBIIII', 1 | last << 6, 0x40 | opcode, stag, qn, msn, mo) + payload


def send(msn, payload=b'', **more):
    return untagged(SEND, 0, msn, payload, **more)


def read(msn, size, sink=(0x11, 0x1000), source=(0x22, 0x2000)):
    return untagged(READ, 1, msn, struct.pack('>IQIIQ', *sink, size, *source))


def atomic(msn, identifier, code=0, to=0x2000):
    return untagged(ATOMIC, 1, msn, struct.pack('>IIIQQQQQ', code, identifier, 0x22, to,
                                                5, 0, 0, 2**64 - 1))


def terminate(cause, culprit=None, with_read=False):
    if culprit is None:
        return untagged(TERMINATE, 2, 1, struct.pack('>HH', cause, 0))
    quoted = culprit[:46 if with_read else 14 if culprit[0] & 0x80 else 18]
    control = struct.pack('>HHH', cause, 0xe000 if with_read else 0xc000, len(culprit))
    return untagged(TERMINATE, 2, 1, control + quoted)


def fpdu(ulpdu, offset=None, crc=True, pad=b'\0'):
    """With an offset in the stream, the FPDU has markers."""
    plain = struct.pack('>H', len(ulpdu)) + ulpdu + pad * (-(len(ulpdu) + 2) % 4) + bytes(4)
    out = bytearray(plain if offset is None else b'')
    for at in range(0, 0 if offset is None else len(plain), 4):
        if (offset + len(out)) % 512 == 0:
            out += struct.pack('>I', (len(out) - 4 * (offset % 512 == 0)) % 65536 if out else 0)
        out += plain[at:at + 4]
    return bytes(out[:-4]) + struct.pack('<I', crc32c(out[:-4]) if crc else 0)


def patch(data, at, new):
    return data[:at] + new + data[at + len(new):]


@dataclasses.dataclass
class Segment:
    side: int
    seq: int
    ack: int
    flags: int
    data: bytes
    port: int
    protocol = 6

    def transport(self):
        ports = (7174, self.port) if self.side else (self.port, 7174)
        return struct.pack('>HHIIBBHI', *ports, self.seq % 2**32, self.ack % 2**32, 0x50,
                           self.flags, 65535, 0) + self.data

    def ipv4(self):
        hosts = bytes([192, 0, 2, 1 + self.side, 192, 0, 2, 2 - self.side])
        body = self.transport()
        return struct.pack('>HHIBBxx', 0x4500, 20 + len(body), 0, 64, self.protocol) + hosts + body

    def ipv6(self, options=b''):
        prefix = bytes.fromhex('20010db8') + bytes(11)
        hosts = prefix + bytes([1 + self.side]) + prefix + bytes([2 - self.side])
        return struct.pack('>IHBB', 6 << 28, len(options + self.transport()),
                           0 if options else self.protocol, 64) + hosts + options + self.transport()


class Datagram(Segment):
    protocol = 17

    def __init__(self, side, data, mapper_port=3935):
        super().__init__(side, 0, 0, 0, data, 50000)
        self.mapper_port = mapper_port

    def transport(self):
        ports = (self.mapper_port, self.port) if self.side else (self.port, self.mapper_port)
        return struct.pack('>HHHH', *ports, 8 + len(self.data), 0) + self.data


def mapping(kind, port, handle=7, six=False, dialler_ports=(40000, 40000)):
    """A message of the port mapper. The dialler has a nominal port and a real one."""
    dialler, listener = (
        socket.inet_pton(socket.AF_INET6, f'2001:db8::{host}') if six else
        bytes([192, 0, 2, host]) + b'stack litter' for host in (1, 2))
    request = kind == MAP_REQUEST
    return Datagram(kind % 2, struct.pack(
        '>BxHHHQ', kind << 4 | (6 if six else 4), dialler_ports[1] * request, port,
        dialler_ports[0], handle) + dialler + listener + dialler * request)


class Talk:
    """One TCP connection, as a list of segments."""

    def __init__(self, port=40000, isn=1000, mss=1460):
        self.port, self.mss = port, mss
        self.seq = [isn, isn + 77777]
        self.segments = []
        self.markers, self.crc, self.offset = [False, False], False, [0, 0]
        self.control(I, SYN).control(R, SYN | ACK).control(I, ACK)

    def control(self, side, flags, data=b''):
        self.segments.append(Segment(side, self.seq[side], self.seq[1 - side], flags, data,
                                     self.port))
        self.seq[side] += len(data) + bool(flags & (SYN | FIN))
        return self

    def raw(self, side, data):
        for at in range(0, len(data), self.mss):
            self.control(side, ACK, data[at:at + self.mss])
        return self

    def start(self, flags=(C, C), data=(b'', b''), enhanced=(None, None)):
        self.markers, self.crc = [flags[R] & M, flags[I] & M], (flags[I] | flags[R]) & C
        for side in I, R:
            self.raw(side, startup(side, flags[side], data[side], enhanced[side]))
        return self

    def frame(self, side, ulpdu, **more):
        wire = fpdu(ulpdu, self.offset[side] if self.markers[side] else None, self.crc, **more)
        self.offset[side] += len(wire)
        return wire

    def say(self, side, *ulpdus):
        """The FPDUs are run together, and cut only by the MSS."""
        return self.raw(side, b''.join(self.frame(side, ulpdu) for ulpdu in ulpdus))

    def close(self):
        return self.control(I, FIN | ACK).control(R, FIN | ACK)


def ethernet(segment):
    return (bytes(12) + b'\x08\x00' + segment.ipv4()).ljust(60, b'\xee')


def pcap(segments, link=1, wrap=ethernet, snap=262144, order='<'):
    parts = [struct.pack(order + 'IHHIIII', 0xa1b2c3d4, 2, 4, 0, 0, snap, link)]
    for number, packet in enumerate(map(wrap, segments)):
        parts += [struct.pack(order + 'IIII', *divmod(number * 10, 10**6), len(packet[:snap]),
                              len(packet)), packet[:snap]]
    return b''.join(parts)


def pcapng(segments):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        return struct.pack('<II', kind, len(body) + 12) + body + struct.pack('<I', len(body) + 12)

    return b''.join(
        [block(0x0a0d0d0a, struct.pack('<IHHq', 0x1a2b3c4d, 1, 0, -1)),
         block(1, struct.pack('<HHI', 1, 0, 0))] +
        [block(6, struct.pack('<IIIII', 0, 0, number * 10, len(packet), len(packet)) + packet)
         for number, packet in enumerate(map(ethernet, segments))])


def tour(flags=C, **more):
    """A sound connection with each kind of message, which a bad Write ends."""
    depths = 4 << 16 | 4
    talk = Talk(**more).start((flags, flags), (b'hello', b'welcome'),
                              (A | RTR_WRITE | RTR_READ | depths, A | RTR_WRITE | depths))
    text = b'The quick brown fox jumps over the lazy dog. ' * 30
    bad = tagged(WRITE, 0x22, 0x2c00, text[:64])
    talk.say(I, tagged(WRITE, 1, 0), send(1, text[:600], last=False), send(1, text[:101], mo=600))
    talk.say(I, *(tagged(WRITE, 0x22, 0x2000 + 1024 * i, text[:1024], i == 2) for i in range(3)))
    talk.say(I, read(1, 1500), atomic(2, 9), untagged(IMMEDIATE, 0, 2, b'12345678'))
    talk.say(R, tagged(RESPONSE, 0x11, 0x1000, text[:1000], False),
             tagged(RESPONSE, 0x11, 0x1000 + 1000, text[:500]),
             untagged(ATOMIC_RESPONSE, 3, 1, struct.pack('>IQ', 9, 41)),
             untagged(INVALIDATE, 0, 1, b'done', stag=0x11))
    return talk.say(I, bad).say(R, terminate(0x1101, bad)).close()
