"""Runs softrnic-agent on softrnic, and the tester against it. Meson names both programs."""
import contextlib
import json
import os
import signal
import subprocess
import tempfile

SOFTRNIC = os.environ["TEST_SOFTRNIC"]
AGENT = os.environ.get("TEST_AGENT")
# A busy machine may be slow to do what it must. No passing case waits this long.
# Where the device has no timer, the long watch for one would only cost time.
PATIENT = ("--timeout", "60000", "--long-quiet-time", "200")
# The same for softrnic, where its own timers are not what is tested.
NO_TIMERS = ("--startup-timeout", "forever", "--send-first", "forever")
# These need --packets, and test_packets.py runs them.
PACKET_CASES = "tcp-"


def briskly(check):
    """For a check that waits out a timeout: only if it fails is it repeated with long ones."""
    try:
        check("--timeout", "700", "--quiet-time", "100")
    except (AssertionError, FileNotFoundError):
        check("--timeout", "30000", "--quiet-time", "5000")


@contextlib.contextmanager
def running(*command):
    """Yields a server and its first line. The server's children end with it."""
    server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)
    try:
        yield server, server.stdout.readline()
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.communicate()


@contextlib.contextmanager
def agent(*settings, address="127.0.0.1", program=AGENT):
    """Yields the port of an agent whose softrnic has these settings."""
    with running(SOFTRNIC, "run", *settings, "--", program,
                 "--bind", address, "--port", "0") as (_, line):
        yield int(line.split()[-1])


class Run:
    """One finished run of the tester."""

    def __init__(self, port, *flags, host="127.0.0.1"):
        with tempfile.TemporaryDirectory() as directory:
            path = os.path.join(directory, "results.json")
            done = subprocess.run([SOFTRNIC, "conform", host, "--port", str(port), "--json", path,
                                   "--pcap-dir", directory, *flags],
                                  stdout=subprocess.PIPE, text=True, check=False)
            with open(path, encoding="utf-8") as file:
                self.results = json.load(file)
        self.status, self.output = done.returncode, done.stdout
        self.cases = {case["id"]: case for case in self.results["cases"]}

    def having(self, *verdicts):
        return {name for name, case in self.cases.items() if case["verdict"] in verdicts}

    def checks(self, name):
        return {finding["check"] for finding in self.cases[name]["findings"]}


def listed(*flags):
    """The ids of the cases that --list shows."""
    lines = subprocess.check_output([SOFTRNIC, "conform", "--list", *flags], text=True)
    return [line.split()[0] for line in lines.splitlines()]
