"""A case does the same however it is run, and a slow device gets no blame for being slow."""
import re
import subprocess
import unittest

from harness import NO_TIMERS, PATIENT, SOFTRNIC, Run, agent
from proxy import Defect, Direction, Proxy

EARLIER, LATER = "5044/4.1/pad-skipped", "5041/5.4/exact-fit"


class Seeds(unittest.TestCase):
    def sent_by(self, port, cases):
        ulpdus = []
        with Proxy(port, Defect(received=Direction(ulpdu=ulpdus.append))) as proxy:
            self.assertEqual(Run(proxy.port, *PATIENT, "--only", cases).status, 0)
        return ulpdus

    def test_a_case_sends_the_same_bytes_alone_as_behind_another(self):
        with agent(*NO_TIMERS) as port:
            earlier, later = self.sent_by(port, EARLIER), self.sent_by(port, LATER)
            self.assertEqual(self.sent_by(port, f"{EARLIER},{LATER}"), earlier + later)
        self.assertNotEqual(earlier[0], later[0])


class TimeFactor(unittest.TestCase):
    def test_it_reaches_the_agent_and_has_no_upper_limit(self):
        for factor, timeout in ("12.5", 62500), ("1e7", 5 * 10**10), ("1e300", 2**50):
            orders = []
            with self.subTest(factor), agent(*NO_TIMERS) as port, \
                    Proxy(port, Defect(order=lambda line: orders.append(line) or line)) as proxy:
                run = Run(proxy.port, "--time-factor", factor, "--only", LATER, "--no-port-mapper")
                self.assertEqual(run.having("pass"), {LATER}, run.output)
                told = re.findall(rb"^(?:hello.* timeout|poll.* wait)=(\d+)", b"".join(orders),
                                  re.M)
                self.assertEqual([int(ms) for ms in told], [timeout] * 4)

    def test_it_stretches_the_watch_for_what_must_not_come(self):
        case = "5044/7.1.2/initiator-waits-for-reply"
        with agent(*NO_TIMERS) as port:
            run = Run(port, "--time-factor", "500", "--quiet-time", "1", "--only", case)
        self.assertEqual(run.having("pass"), {case}, run.output)
        self.assertGreaterEqual(run.cases[case]["seconds"], 0.5)

    def test_wrong_values(self):
        for factor in "0", "-1", "", "2x", "nan", "inf":
            done = subprocess.run([SOFTRNIC, "conform", "--list", "--time-factor", factor],
                                  capture_output=True, text=True, check=False)
            self.assertEqual(done.returncode, 2, factor)
            self.assertIn("--time-factor must be a number above 0", done.stderr)


if __name__ == "__main__":
    unittest.main()
