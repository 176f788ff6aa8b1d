"""Stock programs beside a TCP server that has their port, and a trace of that as tshark sees it."""

import contextlib
import subprocess
import tempfile
import time

import hosts
from command import PATIENCE
from hosts import PORT


class Programs(hosts.TwoHosts):
    def check_rping(self, host, server_side):
        rping = "run", "rping", "-a", host, "-p", PORT, "-C", 3, "-V", "-v"
        with server_side():
            tcp = self.tcp_server(self.link.wildcard, PORT)
            server = self.start(*rping, "-s")
            # rping says nothing once it listens, but its mapper then has the UDP port.
            deadline = time.monotonic() + PATIENCE
            while not subprocess.check_output(["ss", "-Hlun", "sport", "3935"]):
                self.assertTrue(server.poll() is None and time.monotonic() < deadline)
                time.sleep(0.01)
        self.assertEqual(self.softrnic(*rping, "-c").count("ping data: rdma-ping-"), 3)
        self.assertEqual(self.finish(server).count("ping data: rdma-ping-"), 3)
        self.assert_untouched(tcp)

    def test_rping_on_one_host(self):
        self.check_rping(self.link.near, contextlib.nullcontext)

    def test_rping_between_two_hosts(self):
        self.check_rping(self.link.far, self.far)

    def test_a_trace_holds_the_datagrams_and_the_real_port(self):
        trace = self.enterContext(tempfile.TemporaryDirectory()) + "/trace.pcapng"
        with self.far():
            server = self.serve("--bind", self.link.far, "--port", PORT, "--leave-tcp-port")
        real_port = server.expect(r"^moved to TCP port (\d+)")[1]
        self.softrnic("ping", self.link.far, "--port", PORT, "--trace", trace)
        fields = "udp.dstport", "udp.length", "udp.checksum.status", "tcp.dstport"
        lines = subprocess.check_output(
            ["tshark", "-r", trace, "-o", "udp.check_checksum:TRUE", "-T", "fields",
             "-Y", "udp || tcp.flags == 2", *(f"-e{field}" for field in fields)],
            text=True, stderr=subprocess.DEVNULL).splitlines()
        # A checksum's status of 1 means that it is good.
        self.assertEqual(lines[0], "3935\t72\t1\t")
        self.assertRegex(lines[-3], r"^(?!3935\t)\d+\t56\t1\t$")
        self.assertEqual(lines[-2:], ["3935\t56\t1\t", f"\t\t\t{real_port}"])


class ProgramsOverIPv6(Programs):
    link = hosts.IPV6


if __name__ == "__main__":
    hosts.main("rping", "ss", "tshark")
