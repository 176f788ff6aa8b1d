"""What reports record, merging and comparing them, the page, and the file of known deviations."""
import base64
import contextlib
import datetime
import html.parser
import json
import os
import pathlib
import re
import shutil
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import unittest
from xml.etree import ElementTree

from harness import NO_TIMERS, PATIENT, SOFTRNIC, agent, listed
from proxy import Defect, Direction, Proxy, crc32c

HERE = pathlib.Path(__file__).resolve().parent
# Release 0.1 wrote this report. Never make it again.
RELEASED = HERE / "release-0.1.json"
PAD = "5044/4.1/pad-zero-in-sends"
SOUND = "5044/4.1/pad-ignored"
SKIPPED = "5044/4.1/crc-field-present"
THREE = ("--only", f"{PAD},{SOUND},{SKIPPED}")
MARKUP = "\"'><img/src=x/onerror=alert(1)></title></style>&amp;%s%n"


def finding(check, level="MUST", known=False):
    return {"check": check, "rfc": 5044, "section": "4.1", "level": level, "known": known,
            "expected": "00", "got": "ff"}


def case(name, *findings, skipped=None):
    grave = any(f["level"] == "MUST" and not f["known"] for f in findings)
    verdict = "fail" if grave else "warn" if findings else "skip" if skipped else "pass"
    return {"id": name, "rfc": 5044, "section": "4.1", "level": "MUST", "requirement": "Be good.",
            "verdict": verdict, "skipped_because": skipped, "pcap": None, "seconds": 0.012,
            "findings": list(findings), "transcript": []}


@contextlib.contextmanager
def padding_device():
    """Yields the port of a device that pads with ones."""
    with agent(*NO_TIMERS) as port, Proxy(port, Defect(sent=Direction(pad=0xFF))) as proxy:
        yield proxy.port


@contextlib.contextmanager
def mock_agent(greeting, refusal="no"):
    """Yields the port of an agent that refuses every command, and whose device is deaf."""
    class Session(socketserver.StreamRequestHandler):
        def handle(self):
            for line in self.rfile:
                answer = (f"ok port={deaf.getsockname()[1]} base=0 ird=4 ord=4 atomics=1 {greeting}"
                          if line.startswith(b"hello") else f"error text={refusal}")
                self.wfile.write(answer.encode() + b"\n")

    with socket.socket() as deaf, \
            socketserver.ThreadingTCPServer(("127.0.0.1", 0), Session) as server:
        deaf.bind(("127.0.0.1", 0))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


class Markup(html.parser.HTMLParser):
    """A page's elements, and its text."""

    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def captures(self):
        return [base64.b64decode(attrs["href"].split(",")[1], validate=True)
                for _, attrs in self.elements if "download" in attrs]


class InDirectory(unittest.TestCase):
    def setUp(self):
        self.directory = pathlib.Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.directory)

    def softrnic(self, status, *words):
        done = subprocess.run([SOFTRNIC, *words], cwd=self.directory, capture_output=True,
                              encoding="utf-8", errors="replace", check=False)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        self.assertNotRegex(done.stderr, "Sanitizer|runtime error")
        return done

    def conform(self, status, port, *flags):
        return self.softrnic(status, "conform", "127.0.0.1", "--port", str(port),
                             "--no-port-mapper", *PATIENT, *flags)

    def store(self, name, *cases, **fields):
        path = self.directory / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({"format": 1, "host": "rnic", "port": 7174, "device": "card0",
                                    "cases": cases, **fields}))
        return name

    def load(self, name):
        return json.loads((self.directory / name).read_text(encoding="utf-8"))

    def merge(self, status, *words):
        output = self.softrnic(status, "report", *words, "--json", "merged").stdout
        return self.load("merged"), output


class Provenance(InDirectory):
    def test_date_versions_device_and_options(self):
        version = self.softrnic(0, "--version").stdout.split()[1]
        with agent(*NO_TIMERS) as port:
            self.conform(0, port, "--only", SOUND, "--role", "initiator", "--json", "json",
                         "--junit", "xml", "--label", b"M\xc3\xbcller's \xff<7>")
        report = self.load("json")
        age = (datetime.datetime.now(datetime.timezone.utc) -
               datetime.datetime.strptime(report["date"], "%Y-%m-%dT%H:%M:%S%z"))
        self.assertLess(abs(age.total_seconds()), 1800)
        self.assertEqual([report[key] for key in ("tester", "firmware", "label")],
                         [version, version, "M\xfcller's \ufffd<7>"])
        self.assertEqual(report["agent"]["kernel"], os.uname().release)
        self.assertLessEqual({"vendor", "part", "hardware", "ird"}, set(report["agent"]))
        self.assertLessEqual({"role": "initiator", "only": SOUND, "timeout": 60000, "port": port,
                              "no-port-mapper": True}.items(), report["options"].items())
        junit = ElementTree.parse(self.directory / "xml")
        self.assertEqual(junit.find("testsuite").get("timestamp") + "Z", report["date"])
        self.assertLessEqual({("label", report["label"]), ("options.role", "initiator"),
                              ("firmware", version)},
                             {(p.get("name"), p.get("value")) for p in junit.iter("property")})

    def test_released_fields_stay(self):
        with padding_device() as port:
            self.conform(1, port, *THREE, "--json", "json")
        old, new = json.loads(RELEASED.read_text()), self.load("json")
        pairs = [(old, new), (old["cases"][0], new["cases"][0]),
                 (old["cases"][0]["findings"][0], new["cases"][0]["findings"][0])]
        for then, now in pairs:
            self.assertEqual({key: type(now.get(key)) for key in then},
                             {key: type(value) for key, value in then.items()})

    def test_agent_that_tells_no_versions(self):
        with mock_agent("device=old0") as port:
            self.conform(1, port, "--only", SOUND, "--json", "json")
        self.assertEqual([self.load("json")[key] for key in ("device", "firmware")], ["old0", None])

    def test_command_is_not_recorded(self):
        with mock_agent("device=old0") as port:
            relay = ("import socket, sys\n"
                     f"talk = socket.create_connection(('127.0.0.1', {port})).makefile('rw')\n"
                     "for line in sys.stdin:\n"
                     "    print(line, end='', file=talk, flush=True)\n"
                     "    print(talk.readline(), end='', flush=True)\n")
            (self.directory / "relay.py").write_text(relay)
            self.conform(1, port, "--only", SOUND, "--json", "json", "--junit", "xml",
                         "--control", f"exec:{sys.executable} relay.py --password hunter2")
        self.assertEqual(self.load("json")["options"]["control"], "exec:...")
        for name in "json", "xml":
            self.assertNotIn("hunter2", (self.directory / name).read_text())


class Merging(InDirectory):
    def test_worst_verdict_stands_in_any_order(self):
        advice = finding("fpdu.size", "SHOULD")
        one = self.store("one", case("a", skipped="markers"), case("b"), case("c", advice),
                         case("d", finding("fpdu.pad")), case("e", skipped="not run: lost"))
        two = self.store("two", case("a"), case("b", advice), case("c", finding("fpdu.crc")),
                         case("d", finding("fpdu.crc")), case("e", skipped="markers"), case("f"))
        for files in (one, two), (two, one):
            merged, output = self.merge(1, *files)
            self.assertEqual(
                {c["id"]: (c["verdict"], sorted(f["check"] for f in c["findings"]))
                 for c in merged["cases"]},
                {"a": ("pass", []), "b": ("warn", ["fpdu.size"]),
                 "c": ("fail", ["fpdu.crc", "fpdu.size"]), "d": ("fail", ["fpdu.crc", "fpdu.pad"]),
                 "e": ("skip", []), "f": ("pass", [])})
            self.assertEqual([merged[key] for key in
                              ("passed", "failed", "warned", "skipped", "not_run")],
                             [2, 2, 1, 1, 0])
            self.assertEqual(output.splitlines()[-1], "2 passed, 2 failed, 1 warned, 1 skipped")
        self.assertIn("b: fpdu.size [warn in run 1, pass in run 2]", output)
        self.assertEqual(merged["cases"][5]["verdicts"], ["pass", None])

    def test_known_finding_hides_none_of_another_run(self):
        old = self.store("old", case("a", finding("fpdu.crc")))
        one = self.store("one", case("a", finding("fpdu.crc"), finding("fpdu.pad", known=True)))
        two = self.store("two", case("a", finding("fpdu.pad")))
        for files in (one, two), (two, one):
            self.assertTrue(self.merge(1, *files, "--compare", old)[0]["comparison"]["regressed"])

    def test_runs_of_two_settings_fill_each_others_skips(self):
        for name, settings in ("crc", ()), ("none", ("--no-crc",)):
            with agent(*NO_TIMERS, *settings) as port:
                self.conform(0, port, *THREE, "--json", name)
        merged, output = self.merge(0, "crc", "none")
        self.assertEqual((self.load("crc")["skipped"], merged["passed"]), (1, 3))
        self.assertRegex(output, rf"RFC 5044 +3 +0 +0 +0 +{len(listed('--only', '5044')) - 3}\n")

    def test_merged_report_merges_again_and_loses_nothing(self):
        files = [self.store(name, case(name), later_field=[name]) for name in "abc"]
        at_once, _ = self.merge(0, *files)
        self.softrnic(0, "report", "a", "b", "--json", "ab")
        self.assertEqual(self.merge(0, "ab", "c", "a")[0], at_once)
        self.assertEqual(at_once["runs"], [self.load(name) for name in files])

    def test_directory_stands_for_its_runs_but_not_for_an_old_merge(self):
        self.store("fw/1.json", case("a", finding("fpdu.pad")))
        self.softrnic(1, "report", "fw", "--json", "fw/all.json")
        self.store("fw/1.json", case("a"))
        self.store("fw/2.json", case("b"))
        self.assertEqual(self.merge(0, "fw")[0]["passed"], 2)

    def test_nothing_tested_or_cut_short_fails(self):
        self.merge(1, self.store("one", case("a", skipped="markers")))
        self.merge(1, self.store("one"))
        self.merge(1, self.store("one", case("a"), case("b", skipped="not run: interrupted")))

    def test_two_firmwares_draw_a_warning(self):
        files = [self.store(fw, case("a"), firmware=fw, agent={"firmware": fw}) for fw in "12"]
        merged, output = self.merge(0, *files)
        self.assertEqual((merged["device"], merged["firmware"]), ("card0", None))
        self.assertIn("differ in their firmware: 1, 2", output)

    def test_report_of_the_first_release_however_it_was_saved(self):
        text = RELEASED.read_text()
        for data in (text.encode(), text.encode("utf-8-sig"),
                     text.replace("\n", "\r\n").encode("utf-16"),
                     text.replace("conform-pcaps", "m\xfcller").encode("latin-1")):
            (self.directory / "old").write_bytes(data)
            merged, output = self.merge(1, "old", "--html", "page")
            self.assertEqual([c["verdict"] for c in merged["cases"]],
                             [c["verdict"] for c in json.loads(text)["cases"]])
            self.assertIn(f"FAIL  {PAD}: fpdu.pad", output)
            self.assertIn("verb post send of 11 bytes", Markup(self.directory / "page").text)

    def test_bad_files_are_named(self):
        def report(**changes):
            return json.dumps({"format": 1, "cases": [case("a"), {**case("b"), **changes}]})

        for message, text in [
            ("empty", ""), ("line 6 is not valid JSON", RELEASED.read_text()[:100]),
            ("give the file that --json wrote", "<?xml version='1.0'?>"),
            ("not a report", "[]"), ("not a report", '{"format": 1}'), ("not a text", "abc\0"),
            ("cannot read format 2", '{"format": 2}'), ("not valid JSON", "[" * 100000),
            ("case 2 has no id", report(id=7)), ("case 2 has no verdict", report(verdict="ok")),
            ("does not fit", report(findings=[finding("fpdu.pad")])),
            ("names no check", report(verdict="fail", findings=[3])),
            ("run 1: this is not a report", '{"format": 1, "cases": [], "runs": [1]}'),
        ]:
            with self.subTest(message):
                (self.directory / "bad").write_text(text)
                self.assertRegex(self.softrnic(2, "report", RELEASED, "bad").stderr,
                                 f"bad: .*{message}")
        self.assertIn("none: No such", self.softrnic(2, "report", "none").stderr)
        self.assertIn("no *.json", self.softrnic(2, "report", ".").stderr)
        self.assertIn("FILE", self.softrnic(2, "report").stderr)

    def test_any_field_may_have_the_wrong_type(self):
        whole = json.loads(RELEASED.read_text())
        whole.update(date="", label="", agent={"firmware": ""}, options={"role": ""})
        first = whole["cases"][0]
        places = [(part, key) for part in (whole, whole["agent"], whole["options"], first,
                                           first["findings"][0]) for key in part
                  if key not in ("format", "cases", "id", "verdict", "findings", "check")]
        for odd in None, -1, [{}], "--T::Z" + "\xfc" * 7:
            for part, key in places:
                part[key] = odd
            (self.directory / "odd").write_text(json.dumps(whole))
            merged, _ = self.merge(0, "odd", "--compare", "odd", "--html", "page")
            self.assertEqual(merged["failed"], 1)

    def test_outputs_are_guarded(self):
        one, two = self.store("one", case("a")), self.store("two", case("b"))
        for flag in "--html", "--json":
            self.assertIn("would overwrite", self.softrnic(2, "report", flag, one, two).stderr)
            self.assertIn("No space", self.softrnic(1, "report", one, flag, "/dev/full").stderr)
        self.assertEqual(self.load(one)["cases"], [case("a")])
        self.merge(0, one)
        self.assertIn("would overwrite", self.softrnic(2, "report", "--html", "merged", two).stderr)
        self.assertIn("a file each",
                      self.softrnic(1, "report", one, "--json", "x", "--html", "./x").stderr)


class Comparing(InDirectory):
    def test_each_kind_of_change(self):
        pad, crc = finding("fpdu.pad"), finding("fpdu.crc")
        known, advice = finding("fpdu.pad", known=True), finding("fpdu.pad", "SHOULD")
        skip = case("a", skipped="no atomics")
        for before, after, change, status in [
            (case("a"), case("a", pad), "worse", 1),
            (case("a"), case("a", known), "worse", 0),
            (case("a", pad), case("a", crc), "worse", 1),
            (case("a", advice), case("a", pad), "worse", 1),
            (case("a", pad), case("a", advice), "better", 0),
            (case("a", pad), case("a"), "better", 0),
            (case("a", pad, crc), case("a", crc), "better", 0),
            (case("a", pad), case("a", pad), "unchanged", 0),
            (case("a", pad), case("a", known), "unchanged", 0),
            (case("a", pad), skip, "now_skipped", 1),
            (skip, case("a"), "newly_tested", 0),
            (None, case("a", pad), "newly_tested", 1),
            (case("a", pad), None, "left_out", 0),
            (skip, skip, None, 0),
        ]:
            with self.subTest(before=before, after=after):
                old = self.store("old", case("same"), *filter(None, [before]))
                new = self.store("new", case("same"), *filter(None, [after]))
                comparison = self.merge(status, new, "--compare", old)[0]["comparison"]
                self.assertEqual([key for key, cases in comparison.items() if type(cases) is list
                                  and "a" in [c["id"] for c in cases]], [change] if change else [])

    def test_first_release_against_a_mended_device(self):
        with agent(*NO_TIMERS) as port:
            self.conform(0, port, *THREE, "--json", "new")
        output = self.softrnic(0, "report", "new", "--compare", RELEASED).stdout
        self.assertRegex(output, f"better +{PAD}: fail to pass; gone: fpdu.pad\n")
        self.assertEqual(output.splitlines()[-1], "0 worse, 0 now skipped, 0 newly tested, "
                         "1 better, 1 left out, 1 unchanged")
        output = self.softrnic(1, "report", RELEASED, "--compare", "new", "--html", "page").stdout
        for text in output, Markup(self.directory / "page").text:
            self.assertIn("pass to fail; new: fpdu.pad", text)

    def test_other_causes_of_a_difference_are_named(self):
        old = self.store("old", case("a"), tester="1", options={"role": "responder", "json": "o"})
        new = self.store("new", case("b"), tester="2", options={"role": "initiator", "json": "n"})
        output = self.softrnic(1, "report", new, "--compare", old).stdout
        for caveat in ("No case was tested both times.", "version was 1, and is now 2.",
                       "earlier runs had --role responder.", "later runs had --role initiator."):
            self.assertIn(caveat, output)


class Page(InDirectory):
    def test_failure_has_its_evidence_and_only_its_own_capture(self):
        with padding_device() as port:
            self.conform(1, port, *THREE, "--html", "page", "--json", "json")
        page, failed = Markup(self.directory / "page"), self.load("json")["cases"][0]
        capture = (self.directory / failed["pcap"]).read_bytes()
        for part in ("1 case failed.", f"Of {len(listed())} cases, 2 were tested.",
                     "Nothing was tested of RFC 6581, RFC 5041, RFC 5040, RFC 7306.",
                     "fpdu.pad: RFC 5044 section 4.1, MUST", "Expected00Gotff",
                     failed["requirement"], *failed["transcript"]):
            self.assertIn(part, page.text)
        self.assertEqual(page.captures(), [capture])
        self.assertEqual(failed["pcap_crc32c"], crc32c(capture)[::-1].hex())

        (self.directory / "moved").mkdir()
        for name in "json", "conform-pcaps":
            (self.directory / name).rename(self.directory / "moved" / name)
        self.softrnic(1, "report", "moved/json", "--html", "again")
        self.assertEqual((self.directory / "again").read_text(),
                         (self.directory / "page").read_text())
        (self.directory / "moved" / failed["pcap"]).write_bytes(capture + b"of a later run")
        self.softrnic(1, "report", "moved/json", "--html", "again")
        self.assertEqual(Markup(self.directory / "again").captures(), [])

    def assert_inert(self, page):
        self.assertNotIn("img", [tag for tag, _ in page.elements])
        for _, attrs in page.elements:
            self.assertLessEqual(set(attrs), {"id", "class", "title", "href", "open", "lang",
                                              "charset", "name", "content", "http-equiv"})
            self.assertRegex(attrs.get("href", "#"), "^#")

    def test_what_the_device_says_is_escaped(self):
        with mock_agent(f"device=d{MARKUP} firmware=f{MARKUP} <img/k=v{MARKUP}",
                        f"e{MARKUP}") as port:
            self.conform(1, port, "--only", PAD, "--html", "page", "--junit", "xml",
                         "--role", "initiator")
        page = Markup(self.directory / "page")
        self.assert_inert(page)
        junit = ElementTree.parse(self.directory / "xml")
        said = "".join([junit.find(".//failure").text,
                        *(p.get("value") for p in junit.iter("property"))])
        for letter in "dfve":
            self.assertIn(letter + MARKUP, page.text)
            self.assertIn(letter + MARKUP, said)

    def test_every_string_of_a_report_is_escaped(self):
        nasty = MARKUP + "\x1b[2J\x9b"

        def spoil(item, keep=("verdict",)):
            return {key: value if key in keep or type(value) in (int, bool, list) else nasty
                    for key, value in item.items()}

        bad = spoil(case("a", {**spoil(finding("c", known=True)), "known_because": nasty}))
        bad["transcript"] = [nasty]
        fields = dict.fromkeys(("date", "label", "tester", "host", "device", "firmware"), nasty)
        new = self.store("new", bad, {**case("b" + nasty, skipped=nasty)}, **fields,
                         agent={nasty: nasty}, options={nasty: nasty})
        old = self.store("old", case(nasty), case("b" + nasty), options={"a": nasty})
        for flags in (), ("--compare", old):
            output = self.softrnic(len(flags) // 2, "report", new, *flags, "--html", "page").stdout
            self.assert_inert(Markup(self.directory / "page"))
            self.assertIn(MARKUP + "?[2J?", output)
            self.assertNotRegex(output, "[\x1b\x9b]")


class KnownFile(InDirectory):
    TEXT = f"# From M\xfcller\nversion 1\n\n{SOUND} fpdu.crc\n{PAD}  fpdu.pad # bug 7 \n"

    def with_known(self, status, port, data, *flags):
        (self.directory / "known").write_bytes(data)
        return self.conform(status, port, "--known", "known", "--json", "json", *(flags or THREE))

    def test_every_form_reads_the_same(self):
        text, crlf = self.TEXT, self.TEXT.replace("\n", "\r\n")
        spaced = text.replace("version ", "version\xa0").replace(" fpdu", "\xa0fpdu")
        forms = {
            "plain": text.encode(), "BOM": text.encode("utf-8-sig"), "CR LF": crlf.encode(),
            "BOM before a word": ("version 1" + text[text.index("\n"):]).encode("utf-8-sig"),
            "CR": text.replace("\n", "\r").encode(), "no last line end": text.rstrip().encode(),
            **{f"{code}, {len(mark)} BOM": (mark + crlf).encode(code)
               for code in ("utf-16-le", "utf-16-be") for mark in ("", "\ufeff")},
            "no-break spaces": spaced.encode(), "Latin-1": spaced.encode("latin-1"),
            "narrow spaces": spaced.replace("\xa0", "\u202f").encode("utf-16"),
            "Version": text.replace("version", "Version").encode(),
        }
        with padding_device() as port:
            for name, data in forms.items():
                with self.subTest(name):
                    done = self.with_known(0, port, data)
                    self.assertEqual(done.stderr, "")
                    self.assertIn(f"line 4 was not seen: {SOUND} fpdu.crc\n", done.stdout)
                    found, = self.load("json")["cases"][0]["findings"]
                    self.assertEqual((found["known"], found["known_because"]), (True, "bug 7"))

    def test_misspelt_check_is_named_and_hides_nothing(self):
        with padding_device() as port:
            done = self.with_known(1, port, b"version 1\r* fpdu.pda\r7306/* wibble.*\r* FPDU.PAD")
        for line, words in [(2, '"fpdu.pda"; did you mean "fpdu.pad"?'),
                            (3, '"wibble.*"; see --list-checks'),
                            (4, '"FPDU.PAD"; did you mean "fpdu.pad"?')]:
            self.assertIn(f"known:{line}: no check is called {words}", done.stderr)
            self.assertIn(f"line {line}: no check is called {words}", done.stdout)

    def test_wrong_files_are_refused(self):
        with agent() as port:
            for data, message in [
                (b"\r5044/4.1/pad-ignord fpdu.pad", f'known:2: no case .* mean "{SOUND}"'),
                ("Version 2".encode("utf-16"), "known:1: this version"),
                (self.TEXT.encode("utf-16")[:-1], "not a text"),
                (self.TEXT.encode("utf-32"), "not a text"), (b"* fpdu.pad\0\n", "not a text"),
            ]:
                self.assertRegex(self.with_known(2, port, data).stderr, message)

    def test_checks_that_real_findings_have_are_listed(self):
        checks = self.softrnic(0, "conform", "--list-checks").stdout.split()
        self.assertLessEqual({"fpdu.pad", "terminate.m-bit", "silence", "memory.untouched",
                              "device.lost", "completion.invalidated"}, set(checks))
        self.assertEqual([c for c in checks if re.search(r"^5|\.$|\.[ch]$", c)], [])
        with agent(*NO_TIMERS) as port:
            known = (HERE / "siw.known").read_bytes() + b"script/mine silence\n"
            self.assertEqual(self.with_known(0, port, known, "--only", SOUND).stderr, "")


class InChromium(InDirectory):
    def test_page_needs_nothing_else_and_fits_a_phone(self):
        with padding_device() as port:
            self.conform(1, port, *THREE, "--html", "page.html", "--label", MARKUP)
        page, address = browser.Browser(), (self.directory / "page.html").as_uri()
        self.addCleanup(page.close)
        page.open(address)
        self.assertEqual([sent["request"]["url"]
                          for sent in page.seen("Network.requestWillBeSent")], [address])
        self.assertIn(MARKUP, page.value("document.title"))
        self.assertEqual(page.texts("#totals b"), ["1", "1", "0", "1", str(len(listed()) - 3)])
        self.assertEqual(page.value("document.querySelectorAll('#coverage a').length"),
                         len(listed()))
        self.assertEqual(page.value("[...document.querySelectorAll('#coverage a[href]')]"
                                    ".map(a => document.getElementById(a.hash.slice(1)).open)"),
                         [True])
        self.assertEqual(page.value("getComputedStyle(totals).display"), "grid")
        page.resize(420, 800)
        self.assertLessEqual(page.value("document.documentElement.scrollWidth"), 420)


if __name__ == "__main__":
    sys.path.append(str(HERE.parents[1] / "test/decode"))
    import browser

    if "InChromium" in sys.argv and not browser.PROGRAM:
        print("skipped: chromium is not installed")
        sys.exit(77)
    unittest.main()
