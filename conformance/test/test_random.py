"""--random: sound devices pass, and a planted defect is shrunk to the few lines that show it."""
import pathlib
import re
import resource
import subprocess
import tempfile
import threading
import unittest

from harness import NO_TIMERS, PATIENT, SOFTRNIC, Run, agent
from proxy import Defect, Direction, Proxy

WRITE, READ, RESPONSE, SEND, ATOMIC_RESPONSE = 0, 1, 2, 3, 11
SHORT = ("--random", "1", "--operations", "120", "--qps", "3", "--quiet-time", "1", *PATIENT)
ROUND = "script/random-1-1"


class Shrinking(unittest.TestCase):
    def shrink(self, port, defect):
        """Returns the tester's output, and the shrunk script once that has been tried."""
        with tempfile.TemporaryDirectory() as folder, Proxy(port, defect) as proxy:
            run = Run(proxy.port, *SHORT, "--pcap-dir", folder)
            self.assertEqual((run.having("fail"), run.status), ({ROUND}, 1), run.output)
            first = run.cases[ROUND]["findings"][0]
            whole, line = re.match(r"(.*?):(\d+): ", first["expected"]).groups()
            self.assertIn("expect ", pathlib.Path(whole).read_text().splitlines()[int(line) - 1])

            shrunk = pathlib.Path(re.search(r"shrunk: (.*)", run.output)[1])
            again = Run(proxy.port, *PATIENT, "--script", shrunk)
            self.assertIn(first["check"], again.checks("script/" + shrunk.stem), again.output)
            sound = Run(port, *PATIENT, "--script", shrunk)
            self.assertEqual(sound.having("pass"), {"script/" + shrunk.stem}, sound.output)
            return run.output, shrunk.read_text()


class Quick(Shrinking):
    def test_softrnic_passes(self):
        with agent(*NO_TIMERS) as port:
            run = Run(port, *PATIENT, "--random", "7", "--operations", "400")
        self.assertEqual((run.having("pass"), run.status), ({"script/random-7-1"}, 0), run.output)
        self.assertEqual(run.results["options"]["qps"], 16)

    def test_a_defect_in_one_operation(self):
        def spoil(ulpdu):
            if ulpdu[1] & 15 == ATOMIC_RESPONSE:
                ulpdu[-1] ^= 1

        with agent(*NO_TIMERS) as port:
            output, script = self.shrink(port, Defect(sent=Direction(ulpdu=spoil)))
        self.assertIn("1 of the 120 operations, and failed in 3 of 3 further runs", output)
        self.assertRegex(script, r"tx (fetch-add|compare-swap) mem\d at=\d+ .*=0x2\n")

    def test_rounds_and_flags(self):
        def conform(*flags):
            return subprocess.run([SOFTRNIC, "conform", "--list", *flags], capture_output=True,
                                  text=True, check=False)

        listing = conform("--random", "18446744073709551615", "--operations", "5001").stdout
        self.assertEqual([line.split()[0] for line in listing.splitlines()],
                         [f"script/random-18446744073709551615-{n}" for n in (1, 2)])
        for flags in ["--random="], ["--random=-1"], ["--random=x"], ["--qps=2"], \
                ["--random=18446744073709551616"], ["--random=1", "--qps=61"]:
            done = conform(*flags)
            self.assertEqual((done.returncode, done.stdout), (2, ""), flags)


class Long(Shrinking):
    def test_softrnic_passes_however_it_is_set(self):
        for settings, flags in [
                ((), ("--qps", "60", "--operations", "5100")),
                (("--markers",), ("--role", "initiator", "--operations", "1000")),
                (("--max-ird", "1", "--max-ord", "1", "--max-qp-wr", "2", "--max-ulpdu", "128"),
                 ("--qps", "2", "--operations", "1000"))]:
            with self.subTest(settings), agent(*NO_TIMERS, *settings) as port:
                run = Run(port, *PATIENT, "--random", "2", *flags)
                self.assertEqual((run.having("pass"), run.status), (set(run.cases), 0), run.output)

    def test_a_defect_that_needs_two_operations_and_a_length(self):
        """Once a QP has had a Send, it spoils each Write segment that has 100 bytes or more."""
        qp = threading.local()

        def spoil(ulpdu):
            if ulpdu[1] & 15 == SEND and len(ulpdu) > 18 + 4:
                qp.primed = True
            if ulpdu[1] & 15 == WRITE and len(ulpdu) >= 14 + 100 and vars(qp):
                ulpdu[-1] ^= 1

        with agent(*NO_TIMERS) as port:
            output, script = self.shrink(port, Defect(received=Direction(ulpdu=spoil)))
        self.assertIn("2 of the 120 operations", output)
        self.assertEqual(re.findall(r"(?m)= tx (\w+).* len=(\d+)$", script),
                         [("send", "5"), ("write", "100")], script)
        self.assertEqual(script.count(" open "), 1)

    def test_a_write_that_spills_over_its_end(self):
        """No message or completion shows this. Only the check of all memory can."""
        def spill(ulpdu):
            if ulpdu[1] & 15 == WRITE and ulpdu[0] & 0x40 and len(ulpdu) > 14:
                ulpdu.append(0xEE)

        with agent(*NO_TIMERS) as port:
            output, script = self.shrink(port, Defect(received=Direction(ulpdu=spill)))
        self.assertIn("as long as memory.untouched fails", output)
        self.assertRegex(script, r"tx write mem\d at=\d+ len=1\n")

    def test_a_defect_that_kills_the_device(self):
        def order(line):
            if b"op=compare-swap" in line:
                dead.touch()
            return None if dead.exists() else line

        with tempfile.TemporaryDirectory() as folder, agent(*NO_TIMERS) as port, \
                Proxy(port, Defect(order=order)) as proxy:
            dead = pathlib.Path(folder, "dead")
            run = Run(proxy.port, *SHORT, "--pcap-dir", folder)
            self.assertIn("device.lost", run.checks(ROUND))
            self.assertEqual([path.name for path in dead.parent.glob("*.script")],
                             ["script_random-1-1.script"])
            dead.unlink()
            run = Run(proxy.port, *SHORT, "--pcap-dir", folder, "--recover", f"rm '{dead}'")
        self.assertIn("1 of the 120 operations, and failed in 3 of 3", run.output)

    def test_the_seed_alone_decides_the_traffic(self):
        def orders(seed):
            seen = []
            with Proxy(port, Defect(order=lambda line: seen.append(line) or line)) as proxy:
                self.assertEqual(Run(proxy.port, *SHORT, "--random", seed).status, 0)
            return [re.sub(rb"lkey=\d+", b"", line) for line in seen if line.startswith(b"post")]

        with agent(*NO_TIMERS) as port:
            first = orders("1")
            self.assertEqual(first, orders("1"))
            self.assertNotEqual(first, orders("2"))
        self.assertEqual({re.search(rb"op=(\S+)", line)[1] for line in first},
                         {b"send", b"write", b"read", b"fetch-add", b"compare-swap"})


if __name__ == "__main__":
    # The proxy keeps the sockets of every attempt until it ends.
    resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
    unittest.main()
