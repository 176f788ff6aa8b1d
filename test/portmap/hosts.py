"""Two hosts for a test: two network namespaces, which nothing but a veth pair joins."""

import contextlib
import ctypes
import os
import shutil
import socket
import subprocess
import sys
import unittest
from typing import NamedTuple

from command import PATIENCE, CommandTest

CLONE_NEWNET = 0x40000000
PORT = 7174


class Link(NamedTuple):
    """The addresses of one IP version. They are those for documentation."""
    near: str
    far: str
    other_far: str
    wildcard: str


IPV4 = Link("192.0.2.1", "192.0.2.2", "192.0.2.3", "0.0.0.0")
IPV6 = Link("2001:db8::1", "2001:db8::2", "2001:db8::3", "::")
libc = ctypes.CDLL(None, use_errno=True)


def family_of(host):
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def new_namespace():
    assert libc.unshare(CLONE_NEWNET) == 0, os.strerror(ctypes.get_errno())
    return open("/proc/thread-self/ns/net")


def enter(namespace):
    assert libc.setns(namespace.fileno(), CLONE_NEWNET) == 0, os.strerror(ctypes.get_errno())


def set_up_link(*hosts):
    # Neighbours that are fixed keep ARP and its timers out of the tests.
    ip("link set lo up", "link set wire address 02:00:00:00:00:01 arp off up",
       *(f"address add {host}/64 dev wire nodad" if ":" in host else
         f"address add {host}/24 dev wire" for host in hosts))


class TwoHosts(CommandTest):
    """A test runs on the near host, except within far(). A subclass chooses the link."""

    link = IPV4

    def setUp(self):
        self.far_namespace = self.enterContext(new_namespace())
        self.near_namespace = self.enterContext(new_namespace())
        far = f"/proc/{os.getpid()}/fd/{self.far_namespace.fileno()}"
        ip(f"link add wire type veth peer name wire netns {far}")
        set_up_link(IPV4.near, IPV6.near)
        with self.far():
            set_up_link(IPV4.far, IPV4.other_far, IPV6.far, IPV6.other_far)

    @contextlib.contextmanager
    def far(self):
        """The sockets and processes that are made meanwhile stay on the far host."""
        enter(self.far_namespace)
        try:
            yield
        finally:
            enter(self.near_namespace)

    def udp(self, host, port=0):
        sock = self.enterContext(socket.socket(family_of(host), socket.SOCK_DGRAM))
        sock.settimeout(PATIENCE)
        sock.bind((host, port))
        return sock

    def tcp_server(self, host, port=0):
        sock = self.enterContext(socket.create_server((host, port), family=family_of(host)))
        sock.settimeout(PATIENCE)
        return sock

    def assert_untouched(self, sock):
        sock.setblocking(False)
        self.assertRaises(BlockingIOError,
                          sock.accept if sock.type == socket.SOCK_STREAM else lambda: sock.recv(1))
        sock.settimeout(PATIENCE)


def main(*programs):
    """Runs the tests where they may make namespaces, or skips them."""
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    # A busy machine must not turn an answer into silence.
    os.environ["SOFTRNIC_PORT_MAPPER_WAIT"] = str(2000 * PATIENCE)
    isolate = ["unshare", "--net"] + ["--map-root-user"] * bool(os.geteuid())
    missing = [name for name in ("ip", "unshare", *programs) if not shutil.which(name)]
    if missing:
        print("skipped: not installed:", *missing)
        sys.exit(77)
    if "ISOLATED" not in os.environ:
        if subprocess.run([*isolate, "ip", "link", "add", "type", "veth"]).returncode:
            print("skipped: no network namespace with a veth pair can be made here")
            sys.exit(77)
        os.execvpe("unshare", [*isolate, sys.executable, *sys.argv], os.environ | {"ISOLATED": "1"})
    unittest.main()
