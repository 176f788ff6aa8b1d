"""softrnic passes the cases when its FPDUs go through shared memory."""
import json
import pathlib
import resource
import subprocess
import tempfile
import unittest

from harness import NO_TIMERS, PACKET_CASES, PATIENT, SOFTRNIC, agent
from shm_relay import ShmRelay


class Base(unittest.TestCase):
    def passed(self, role, *flags):
        """Returns how many cases have passed. None may fail or warn."""
        # The testbench keeps a few sockets of each case until it ends.
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        with tempfile.TemporaryDirectory() as directory, \
                agent("--transport", "shm", "--no-port-mapper", *NO_TIMERS) as port, \
                ShmRelay(port, directory) as relay:
            done = subprocess.run(
                [SOFTRNIC, "conform", "--stream", "unix:" + relay.wire, "--control",
                 "unix:" + relay.control, "--json", "report.json", "--role", role,
                 *PATIENT, *flags],
                cwd=directory, stdout=subprocess.PIPE, text=True, check=False)
            report = json.loads(pathlib.Path(directory, "report.json").read_text(encoding="utf-8"))
        print(done.stdout.splitlines()[-1], dict(relay.tally()))
        self.assertEqual(relay.problems, [], done.stdout)
        self.assertEqual([case for case in report["cases"] if case["verdict"] in ("fail", "warn")],
                         [])
        for direction in "sent", "received":
            self.assertGreater(relay.tally()[role == "initiator", direction], 1 << 20)
        return report["passed"]


class Quick(Base):
    def test_some_cases(self):
        only = ("5040/5.1/placed-where-aimed", "reply-data-delivered", "data-before-fin",
                "disconnect-sends-fin", "megabyte-placed", "megabyte-answered", "rejection-sent",
                "6581/10/fallback")
        for role in "responder", "initiator":
            self.assertGreaterEqual(self.passed(role, "--only", ",".join(only)), len(only))


class AllCases(Base):
    def test_all_that_need_no_tcp(self):
        slow = "request-times-out,no-buffer"
        self.assertGreaterEqual(self.passed("responder", "--except", f"{slow},{PACKET_CASES}"), 300)


if __name__ == "__main__":
    unittest.main()
