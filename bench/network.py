"""The links that are measured: loopback, and a veth pair to a second network namespace."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Link:
    host: str  # the server's address
    netns: str | None = None  # the server's namespace, if it is not ours

    def at_server(self, command: list[str]) -> list[str]:
        return ["nsenter", f"--net={self.netns}", *command] if self.netns else command


LOOPBACK = Link("127.0.0.1")
CONGESTION = Path("/proc/sys/net/ipv4/tcp_congestion_control")


def ip(arguments: str, link: Link = LOOPBACK) -> None:
    subprocess.run(link.at_server(["ip", *arguments.split()]), check=True)


def set_up_namespace(congestion: str) -> None:
    if Path("/proc/net/fib_trie").read_text():
        raise SystemExit("bench: start this by bench/run, which gives it a network of its own")
    ip("link set lo up")
    try:
        CONGESTION.write_text(congestion)
    except OSError as error:
        raise SystemExit(f"bench: TCP cannot use '{congestion}' here: {error}") from None
    # Otherwise one run's closed connections would slow the next run's search for a free port.
    with suppress(OSError):
        Path("/proc/sys/net/ipv4/tcp_max_tw_buckets").write_text("0")


@contextmanager
def veth() -> Iterator[Link]:
    """The far namespace lives as long as a process that waits for its input to end."""
    script = f"echo {CONGESTION.read_text().strip()} >{CONGESTION}; echo; exec cat"
    with subprocess.Popen(["unshare", "--net", "sh", "-c", script],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout
        holder.stdout.readline()
        link = Link("192.0.2.2", f"/proc/{holder.pid}/ns/net")
        ip(f"link add near mtu 1500 type veth peer name far mtu 1500 netns {holder.pid}")
        ip("address add 192.0.2.1/24 dev near")
        ip("link set near up")
        for arguments in (f"address add {link.host}/24 dev far", "link set far up",
                          "link set lo up"):
            ip(arguments, link)
        try:
            yield link
        finally:
            ip("link delete near")
