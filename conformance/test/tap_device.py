"""tap_device.py [--capture FILE] [--trait NAME]... COMMAND...: a device for `conform --tap`.

COMMAND, an agent on softrnic, runs in a network namespace of its own, and this program is its
network card. Without a trait the card passes every frame as it is. With one, it puts the tester's
TCP segments in order itself, as an RNIC does, and has that trait as it does so. The traits are in
TRAITS, and work over IPv4.
"""
import argparse
import ctypes
import fcntl
import os
import select
import struct
import subprocess
import time

from proxy import crc32c

TRAITS = {
    # These are sound.
    "reassembles": "has no other trait",
    "keeps-nothing-ahead": "drops whatever comes behind a hole, as TCP may",
    "noisy": "sends malformed copies of each segment ahead of it",
    "drops-corrupt": "drops a segment that is an FPDU with a wrong CRC, as RFC 5044 8 allows",
    "dozes": "takes a second over the tester's MPA Request or Reply, as a simulator may",
    # These are defects.
    "hangs-on-corrupt": "takes no more from any connection after an FPDU with a wrong CRC",
    "reads-on-arrival": "serves a Read Request that comes behind a hole at once",
    "no-crc-ahead": "does not check the CRC of an FPDU that came behind a hole",
    "places-repeats": "places a Write again when it is sent again",
    "overlap-untrimmed": "takes the new bytes of an overlapping segment from its start",
    "pointer-ignores-wrap": "follows a marker behind a hole as if sequence numbers never wrapped",
    "resends-blank-markers": "leaves FPDUPTR zero in what it sends again",
    "no-checksum": "does not check the TCP checksum",
    "acks-across-hole": "acknowledges the highest byte that it has seen",
    "cuts-anywhere": "cuts its segments without regard to FPDUs",
}
AGENT_PORT = 7174
FIN, SYN, RST, ACK = 1, 2, 4, 16
WRITE, READ_REQUEST = 0, 1
CLONE_NEWNET, TUNSETIFF, TAP_WITHOUT_HEADER = 0x40000000, 0x400454CA, 0x1002


def checksum(data):
    return -int.from_bytes(data + bytes(len(data) % 2), "big") % 0xFFFF


def distance(later, earlier):
    return (later - earlier + 2**31) % 2**32 - 2**31


class Segment:
    """An Ethernet frame with a TCP segment in IPv4."""

    def __init__(self, frame):
        self.ethernet, self.ip = frame[:14], frame[14:34]
        tcp = frame[34:14 + int.from_bytes(self.ip[2:4], "big")]
        self.ports = struct.unpack_from(">HH", tcp)
        self.seq, self.ack, words, self.flags, self.window = struct.unpack_from(">IIBBH", tcp, 4)
        self.options, self.data = tcp[20:words // 4], tcp[words // 4:]
        self.intact = not checksum(self.pseudo_header(tcp) + tcp)

    def pseudo_header(self, tcp):
        return self.ip[12:] + struct.pack(">HH", 6, len(tcp))

    def frame(self, **changes):
        new = argparse.Namespace(**{**vars(self), **changes})
        tcp = bytearray(struct.pack(">HHIIBBHI", *self.ports, new.seq % 2**32, new.ack % 2**32,
                                    4 * (20 + len(new.options)), new.flags, new.window, 0))
        tcp += new.options + new.data
        tcp[16:18] = struct.pack(">H", checksum(self.pseudo_header(tcp) + tcp))
        ip = bytearray(self.ip)
        ip[2:4], ip[10:12] = struct.pack(">H", 20 + len(tcp)), bytes(2)
        ip[10:12] = struct.pack(">H", checksum(ip))
        return self.ethernet + ip + tcp


def fpdu_length(data):
    """That of the FPDU with which these bytes begin, if it has no marker."""
    return (int.from_bytes(data[:2], "big") + 5) // 4 * 4 + 4


def is_fpdu(data, opcode):
    return len(data) == fpdu_length(data) and data[3] & 15 == opcode and \
        crc32c(data[:-4]) == data[-4:]


def is_corrupt(data):
    return len(data) == fpdu_length(data) and crc32c(data[:-4]) != data[-4:]


def noise(segment):
    """Frames that any TCP discards: their checksum, header length or options are wrong."""
    good = segment.frame(data=b"noise")
    yield good[:-1] + b"?"
    for words in 0, 4, 15:
        yield good[:46] + bytes([words << 4]) + good[47:]
    for options in b"\5\0\1\1", b"\5\1\1\1", b"\5\xff\1\1", b"\1\1\1\5", b"\2\5\0\0":
        yield segment.frame(options=options, data=b"noise")


class Connection:
    """The card's state for one MPA connection. Offsets count from the first byte of a stream."""

    def __init__(self, traits, to_host, to_wire):
        self.traits, self.to_host, self.to_wire = traits, to_host, to_wire
        self.first_in = self.first_out = self.fin = self.last_out = None
        self.stream = bytearray()  # all that has come in order
        self.ahead = {}  # the bytes behind a hole, by their offsets
        self.done = set()  # the offsets of the bytes that the host has had ahead of their turn
        self.given = 0  # how many bytes the host has had
        self.acked = self.sent = 0

    def startup_length(self):
        return 20 + int.from_bytes(self.stream[18:20], "big")

    def take_ahead(self, offset, data):
        """Returns what the host gets at once."""
        if "keeps-nothing-ahead" in self.traits or offset - len(self.stream) > 2**16:
            return b""
        data = bytearray(data)
        if "pointer-ignores-wrap" in self.traits:
            for at in range((self.startup_length() - offset) % 512, len(data) - 4, 512):
                pointer = int.from_bytes(data[at + 2:at + 4], "big")
                if (self.first_in + offset + at) % 2**32 < pointer < 512:
                    data[at + 4] ^= 1  # With the header missed, the CRC cannot be right.
        at = 0
        while "no-crc-ahead" in self.traits and at + fpdu_length(data[at:]) <= len(data):
            end = at + fpdu_length(data[at:])
            data[end - 4:end] = crc32c(data[at:end - 4])
            at = end
        self.ahead.update(enumerate(data, offset))
        if "reads-on-arrival" in self.traits and is_fpdu(data, READ_REQUEST):
            self.done.update(range(offset, offset + len(data)))
            return data
        return b""

    def take(self, offset, data):
        """Returns what the host gets."""
        old = len(self.stream) - offset
        if "drops-corrupt" in self.traits and is_corrupt(data):
            return b""
        if "dozes" in self.traits and not self.stream:
            time.sleep(1)
        if old < 0:
            return self.take_ahead(offset, data)
        if old >= len(data):
            return data if "places-repeats" in self.traits and is_fpdu(data, WRITE) else b""
        new = bytearray(data[:len(data) - old] if "overlap-untrimmed" in self.traits
                        else data[old:])
        self.stream += new
        while len(self.stream) in self.ahead:
            if len(self.stream) not in self.done:
                new.append(self.ahead[len(self.stream)])
            self.stream.append(self.ahead[len(self.stream)])
        return new

    def from_wire(self, segment):
        if segment.flags & SYN:
            self.first_in = segment.seq + 1
            self.to_host(segment.frame())
        elif self.first_in is None:
            self.to_host(segment.frame())
        elif segment.intact or "no-checksum" in self.traits:
            offset = distance(segment.seq, self.first_in)
            closed = self.fin == len(self.stream)
            new = self.take(offset, segment.data) if segment.data else b""
            if segment.flags & FIN:
                self.fin = offset + len(segment.data)
            closes = not closed and self.fin == len(self.stream)
            self.to_host(segment.frame(seq=self.first_in + self.given, data=new,
                                       flags=segment.flags & ~FIN | closes * FIN))
            self.given += len(new) + closes
            if (segment.data or segment.flags & FIN) and not (new or closes):
                self.to_wire(self.last_out.frame(seq=self.first_out + self.sent, ack=self.ack(),
                                                 flags=ACK, options=b"", data=b""))

    def ack(self):
        if "acks-across-hole" in self.traits:
            return self.first_in + max(self.acked, max(self.ahead, default=-1) + 1)
        return self.first_in + self.acked

    def from_host(self, segment):
        self.last_out = segment
        if segment.flags & SYN:
            self.first_out = segment.seq + 1
        if segment.flags & (SYN | RST) or self.first_in is None:
            self.to_wire(segment.frame())
            return
        unread = self.given - distance(segment.ack, self.first_in)
        self.acked = max(self.acked, len(self.stream) + (self.fin == len(self.stream)) - unread)
        offset, data = distance(segment.seq, self.first_out), bytearray(segment.data)
        if "resends-blank-markers" in self.traits and self.stream[16:17] >= b"\x80":
            for at in range(min(len(data), self.sent - offset)):
                if (offset + at - 20) % 512 in (2, 3):
                    data[at] = 0
        self.sent = max(self.sent, offset + len(data) + (segment.flags & FIN))
        if "noisy" in self.traits:
            for frame in noise(segment):
                self.to_wire(frame)
        cut = 333 if "cuts-anywhere" in self.traits and len(data) > 333 else 0
        if cut:
            self.to_wire(segment.frame(ack=self.ack(), flags=ACK, data=data[:cut]))
        self.to_wire(segment.frame(seq=segment.seq + cut, ack=self.ack(), data=data[cut:]))


def attach(fd, name):
    fcntl.ioctl(fd, TUNSETIFF, struct.pack("16sH22x", name.encode(), TAP_WITHOUT_HEADER))


def start_host(command):
    """Returns the host's end of the card, once the agent listens."""
    if ctypes.CDLL(None).unshare(CLONE_NEWNET):
        raise OSError("cannot make a network namespace")
    host = os.open("/dev/net/tun", os.O_RDWR)
    attach(host, "card")
    address = os.environ["SOFTRNIC_DEVICE_ADDRESS"]
    subnet = "64 nodad" if ":" in address else "24"
    subprocess.run(["ip", "-batch", "-"], text=True, check=True,
                   input=f"link set lo up\nlink set card up\naddr add {address}/{subnet} dev card")
    subprocess.Popen([*command, "--bind", address], stdout=subprocess.PIPE).stdout.readline()
    return host


def relay(wire, host, traits, capture):
    connections, hung = {}, False
    while True:
        for source in select.select([wire, host], [], [])[0]:
            frame = os.read(source, 65536)
            if capture:
                capture.write(struct.pack("<4I", 0, 0, len(frame), len(frame)) + frame)
            is_tcp = frame[12:15] == b"\x08\x00\x45" and frame[23] == 6
            segment = Segment(frame) if traits and is_tcp else None
            if not segment or AGENT_PORT in segment.ports:
                os.write(host if source == wire else wire, frame)
                continue
            hung |= "hangs-on-corrupt" in traits and source == wire and is_corrupt(segment.data)
            if hung:
                continue
            ports = segment.ports if source == wire else segment.ports[::-1]
            if segment.flags & (SYN | ACK) == SYN or ports not in connections:
                connections[ports] = Connection(traits, lambda data: os.write(host, data),
                                                lambda data: os.write(wire, data))
            (Connection.from_wire if source == wire else Connection.from_host)(
                connections[ports], segment)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--capture")
    parser.add_argument("--trait", action="append", choices=TRAITS, default=[])
    parser.add_argument("command", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    capture = args.capture and open(args.capture, "wb", buffering=0)
    if capture:
        capture.write(struct.pack("<IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 65536, 1))
    # A descriptor belongs to the namespace in which it was opened.
    wire = os.open("/dev/net/tun", os.O_RDWR)
    host = start_host(args.command)
    attach(wire, os.environ["SOFTRNIC_TAP"])
    relay(wire, host, set(args.trait), capture)


if __name__ == "__main__":
    main()
