"""The port mapper's messages, as iwpmd lays them out. This shares no code with softrnic."""

import ipaddress
import struct
from typing import NamedTuple

UDP_PORT = 3935
REQUEST, ACCEPT, ACK, REJECT = range(4)
LAYOUT = struct.Struct(">BBHHHQ16s16s")


def packed(host):
    return ipaddress.ip_address(host).packed.ljust(16, b"\0")


class Message(NamedTuple):
    kind: int
    handle: int
    listener: str
    listener_port: int
    dialler: str
    dialler_port: int
    real_dialler: str = ""
    real_dialler_port: int = 0
    time: int = 0

    def __bytes__(self):
        first = self.kind << 4 | ipaddress.ip_address(self.listener).version
        return LAYOUT.pack(first, self.time, self.real_dialler_port, self.listener_port,
                           self.dialler_port, self.handle, packed(self.dialler),
                           packed(self.listener)) + (self.real_dialler and
                                                     packed(self.real_dialler) or b"")

    def answer(self, kind, **changes):
        return self._replace(kind=kind, real_dialler="", real_dialler_port=0)._replace(**changes)


def parse(data):
    """Only the very bytes that iwpmd would send pass."""
    first, time, real_port, listener_port, dialler_port, handle, dialler, listener = \
        LAYOUT.unpack_from(data)

    def host(field):
        return field and str(ipaddress.ip_address(field[:{4: 4, 6: 16}[first & 15]])) or ""

    message = Message(first >> 4, handle, host(listener), listener_port, host(dialler),
                      dialler_port, host(data[LAYOUT.size:]), real_port, time)
    assert bytes(message) == data and len(data) == (64 if message.kind == REQUEST else 48)
    return message


def malformed(message):
    """Yields datagrams that are almost the message."""
    data = bytes(message)
    yield from (b"", data[:1], data[:47], data[:48] + b"\0", data.ljust(65, b"\0"),
                data.ljust(1200, b"\0"), b"\xff" * 48, bytes(64))
    for first in data[0] | 0x40, data[0] | 0x80, data[0] & 0xf0 | 5:
        yield bytes([first]) + data[1:]
