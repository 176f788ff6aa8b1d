"""softrnic passes every case: most as it comes, and the others with the setting that they need."""
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor

from harness import NO_TIMERS, PACKET_CASES, PATIENT, Run, agent, briskly, listed

# Each setting, and the cases that are skipped without it.
NEEDED_BY = {
    ("--markers",): "5044/4.2,5044/4.3/received-*,both-directions,covers-marker,"
                    "cut-inside-marker,marker-disagrees",
    ("--no-crc",): "crc-field-unchecked,crc-field-present",
    ("--mpa-rev", "1"): "unenhanced-initiator",
    ("--rtr", "none"): "client-sends-no-rtr",
}
# These wait for one of softrnic's timers, and so run only with the defaults.
SLOW = "request-times-out,no-buffer"
# `softrnic run` departs from RFC 5044 7.1.2 in two ways, and these settings undo both.
CONFORMING = ("--startup-timeout", "10000", "--send-first", "forever")


def cases_needing(setting):
    return set(listed("--only", NEEDED_BY[setting], "--except", PACKET_CASES))


class Base(unittest.TestCase):
    def run_clean(self, settings, *flags):
        with agent(*settings) as port:
            run = Run(port, *PATIENT, *flags)
        print(*settings, *flags, "->", run.output.splitlines()[-1])
        self.assertEqual((run.status, run.having("fail")), (0, set()), run.output)
        return run


class Default(Base):
    def test_default(self):
        with ThreadPoolExecutor() as pool:
            slow = pool.submit(self.run_clean, CONFORMING, "--only", SLOW,
                               "--long-quiet-time", "60000")
            run = self.run_clean(("--send-first", "forever"), "--except", f"{SLOW},{PACKET_CASES}")
        self.assertEqual(slow.result().having("pass"), set(listed("--only", SLOW)))
        self.assertEqual(run.having("warn"), set(), run.output)
        self.assertGreaterEqual(len(run.having("pass")), 150)
        # So no case goes unrun: each of these must pass in one of the tests below.
        self.assertEqual(run.having("skip"), set().union(*map(cases_needing, NEEDED_BY)))


class Settings(Base):
    def run_with(self, setting, *flags):
        run = self.run_clean((*setting, *NO_TIMERS), "--except", SLOW, *flags)
        self.assertLessEqual(cases_needing(setting), run.having("pass"), run.output)
        return run

    def test_markers(self):
        self.assertEqual(self.run_with(("--markers",)).having("warn"), set())

    def test_worker_loops(self):
        run = self.run_clean(("--threads", "3", *NO_TIMERS), "--except", SLOW)
        self.assertEqual(run.having("warn"), set(), run.output)
        self.assertGreaterEqual(len(run.having("pass")), 300)

    def test_no_crc(self):
        with tempfile.NamedTemporaryFile("w") as known:
            print("5044/4.4/wanted-by-default startup.crc", file=known, flush=True)
            run = self.run_with(("--no-crc",), "--known", known.name)
        self.assertEqual(run.having("warn"), {"5044/4.4/wanted-by-default"}, run.output)

    def test_revision_1(self):
        self.assertEqual(self.run_with(("--mpa-rev", "1")).having("warn"), set())

    def test_client_server(self):
        self.assertEqual(self.run_with(("--rtr", "none")).having("warn"), set())

    def test_responder_may_close_and_not_send_first(self):
        def check(*waits):
            self.run_clean(("--strict", *NO_TIMERS), "--only", "responder-waits-for-fpdu", *waits)

        briskly(check)

    def test_without_rfc_7306(self):
        run = self.run_clean(("--no-rfc7306", *NO_TIMERS), "--only", "7306")
        self.assertEqual(run.having("pass", "warn"), {"7306/4.1/unsupported-is-refused"})

    def test_initiator(self):
        run = self.run_clean(NO_TIMERS, "--role", "initiator", "--except", SLOW)
        self.assertEqual(run.having("warn"), set(), run.output)


class OtherDevices(Base):
    """softrnic plays devices that are unlike it, and as sound. Each run has many such traits."""

    def run_as(self, traits, *flags, passing):
        run = self.run_clean((*traits.split(), *NO_TIMERS), "--except", "request-times-out", *flags)
        self.assertEqual(run.having("warn"), set(), run.output)
        self.assertGreaterEqual(len(run.having("pass")), 300, run.output)
        self.assertLessEqual(set(listed("--only", passing, "--except", PACKET_CASES)),
                             run.having("pass"), run.output)

    def test_the_smallest(self):
        self.run_as("--max-ird 1 --max-ord 1 --max-qp-wr 16 --max-cqe 16 --max-sge 1 "
                    "--max-ulpdu 128 --max-inline 0 --recv-wait 0 --rtr write",
                    passing="figure-6,5044/4.3/sent-*,5040/6.1,5040/8.1.1,no-buffer,tells-depths")

    def test_one_that_waits_for_a_receive(self):
        self.run_as("--recv-wait forever --max-ird 2 --max-ord 2 --max-qp-wr 64 --max-cqe 64 "
                    "--max-ulpdu 256 --rtr read --align --markers", "--role", "initiator",
                    passing="no-buffer,figure-6,6581/9.1,5040/5.5,7306/5")

    def test_one_that_is_strict_and_lacks_rfc_7306(self):
        self.run_as("--strict --no-rfc7306 --rtr send --max-ird 3 --max-ord 8 --max-qp-wr 6 "
                    "--max-cqe 6 --max-ulpdu 1001 --first-fpdu-delay 20 --markers",
                    passing="issued-in-order,delivered-in-order,6581/9.1")


if __name__ == "__main__":
    unittest.main()
