"""--vectors: its files agree with each other, with the RFC, with tshark and with the Verilog."""
import json
import pathlib
import re
import struct
import subprocess
import tempfile
import unittest

from harness import SOFTRNIC, listed

ROOT = pathlib.Path(__file__).resolve().parents[2]
VERILOG = ROOT / "examples/verilog"
PAGE = (ROOT / "docs/conformance-vectors.md").read_text(encoding="utf-8")
# Name: the code, the fields and the file, as the page gives them.
STEPS = {name: (int(code, 16), re.findall(r"\w+", fields), file.strip(" `")) for
         code, name, fields, file in re.findall(r"\n\| (\w\w) \| `(\S+)` \|(.*?)\|(.*?)\|", PAGE)}
# Between them, these have every kind of step.
SAMPLE = ("placed-where-aimed,5041/7.1/send-too-long,figure-5,solicited-invalidation,covers-marker,"
          "rejection-sent,6581/10/fallback,request-times-out,disconnect-sends-fin,same-domain,"
          "read-header-updated,compare-swap-sent")


def readmemh(path):
    words, address = {}, 0
    for word in re.sub("//.*", "", path.read_text()).split():
        if word[0] == "@":
            address = int(word[1:], 16)
        else:
            words[address] = int(word, 16)
            address += 1
    return words


def load(path):
    return json.loads(path.read_text(encoding="utf-8"))


def steps_of(folder, name):
    return [step for step in load(folder / "case.json")["steps"] if step["step"] == name]


def bytes_of(folder, name):
    return b"".join(bytes.fromhex(step["data"]) for step in steps_of(folder, name))


class Case(unittest.TestCase):
    def scratch(self):
        return pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))

    def vectors(self, *flags):
        directory = self.scratch() / "new/vectors"
        done = subprocess.run([SOFTRNIC, "conform", "--vectors", directory, *flags],
                              stdout=subprocess.PIPE, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stdout)
        return directory


class Files(Case):
    def test_the_same_on_each_run_and_alone(self):
        def content(directory):
            return {path.relative_to(directory): path.read_bytes()
                    for path in directory.glob("*/*")}

        first = content(self.vectors("--only", SAMPLE))
        self.assertEqual(len(first), 8 * len(listed("--only", SAMPLE)))
        self.assertEqual(content(self.vectors("--only", SAMPLE, "--time-factor", "7")), first)
        self.assertLess(content(self.vectors("--only", "same-domain")).items(), first.items())

    def test_hex_and_json_are_as_the_page_says(self):
        seen = set()
        for folder in self.vectors("--only", SAMPLE).glob("*/"):
            files = {path.name: list(readmemh(path).values()) for path in folder.glob("*.hex")}
            steps = load(folder / "case.json")["steps"]
            self.assertEqual(len(files["steps.hex"]), 16 * len(steps))
            for index, step in enumerate(steps):
                row = files["steps.hex"][16 * index:][:16]
                seen.add(step["step"])
                code, fields, file = STEPS[step.pop("step")]
                step.pop("note", None)
                self.assertEqual(row[:3], [code, step.pop("connection"), step.pop("seen")])
                if file:
                    self.assertEqual(bytes(files[file][row[3]:][:row[4]]).hex(), step.pop("data"))
                self.assertEqual(list(step), fields)
                values = [int(v, 16) if isinstance(v, str) else v for v in step.values()]
                self.assertEqual(row[5:], values + [0] * (11 - len(values)))
        self.assertEqual(seen, set(STEPS))

    def test_a_write_has_a_fixed_stag_and_lands_in_the_memory_image(self):
        folder = self.vectors("--only", "placed-where-aimed") / "5040_5.1_placed-where-aimed"
        fpdu = bytes.fromhex(steps_of(folder, "input")[2]["data"])
        length, control, stag, to = struct.unpack_from(">HHIQ", fpdu)
        self.assertEqual((length, control, stag), (14 + 66, 0xc140, 0x2a2))
        memory, offset = readmemh(folder / "memory.hex"), to - 0x7f0000000000
        self.assertEqual(bytes(memory[offset + i] for i in range(-1, 67)),
                         b"\0" + fpdu[16:16 + 66] + b"\0")

    def test_the_output_of_figure_5_is_that_of_rfc_5044(self):
        folder = self.vectors("--only", "figure-5") / "5044_4.4_figure-5"
        self.assertEqual(bytes_of(folder, "output")[20:], bytes.fromhex(
            "00000000 002a 4143 00000000 00000000 00000001 00000000" + 24 * "00" + "52239983"))

    def test_every_cause_that_fits_is_listed(self):
        folder = self.vectors("--only", "mo-wraps") / "5041_7.1_mo-wraps"
        self.assertEqual([step["cause"] for step in steps_of(folder, "allowed-cause")],
                         [0x1204, 0x1205])

    def test_the_model_takes_settings(self):
        for flags, model, markers in [((), [], 0), (("--model", "no-crc,markers"),
                                                    ["markers", "no-crc"], 1)]:
            folder = self.vectors("--only", "pad-skipped", *flags) / "5044_4.1_pad-skipped"
            self.assertEqual(load(folder / "case.json")["model"], model)
            self.assertEqual(steps_of(folder, "full-operation")[0]["markers_in"], markers)

    def test_scripts_and_random_traffic_have_vectors_too(self):
        examples = ROOT / "conformance/script/examples"
        for flags in [("--script", examples, "--except", "lost-segment"),
                      ("--random", "1", "--operations", "200", "--qps", "4")]:
            cases = load(self.vectors(*flags) / "index.json")["cases"]
            self.assertEqual({case["missing_because"] for case in cases}, {None})

    def test_a_case_that_the_model_fails_gets_no_vector(self):
        directory = self.scratch()
        (directory / "wrong.script").write_text("open\nexpect terminate tagged-out-of-bounds\n")
        done = subprocess.run([SOFTRNIC, "conform", "--vectors", ".", "--script", "wrong.script"],
                              cwd=directory, stdout=subprocess.PIPE, text=True, check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn("none  script/wrong: the model does not pass", done.stdout)
        self.assertIn("wrong.script:2", done.stdout)
        self.assertEqual(list(directory.glob("*/")), [])

    def test_what_goes_wrong_is_named(self):
        directory = self.scratch()
        (directory / "file").touch()
        (directory / "full/5044_4.4_figure-5").mkdir(parents=True)
        (directory / "full/5044_4.4_figure-5/input.hex").symlink_to("/dev/full")
        for flags, status, words in [(("--vectors", "file/v"), 1, "file/v: Not a directory"),
                                     (("--vectors", "full"), 1, "input.hex: No space left"),
                                     (("--vectors", ""), 2, "name of a directory"),
                                     (("--vectors", "v", "--stream", "exec:true"), 2, "no device"),
                                     (("--vectors", "v", "--packets"), 2, "no TCP segments"),
                                     (("--vectors", "v", "--json", "j"), 2, "reports nothing"),
                                     (("--vectors", "v", "--model", "marker"), 2, '"marker" is'),
                                     (("--list", "--model", "markers"), 2, "--vectors")]:
            with self.subTest(flags):
                done = subprocess.run([SOFTRNIC, "conform", "--only", "figure-5", *flags],
                                      cwd=directory, capture_output=True, text=True, check=False)
                self.assertEqual(done.returncode, status)
                self.assertIn(words, done.stderr)


class AllCases(Case):
    def test_each_has_a_vector_or_is_one_of_the_limits(self):
        for flags in (), ("--role", "initiator", "--model", "markers", "--except", "megabyte"):
            cases = load(self.vectors(*flags) / "index.json")["cases"]
            self.assertGreater(sum(bool(case["folder"]) for case in cases), 350)
            self.assertEqual({case["id"] for case in cases if not case["folder"]
                              and "--packets" not in case["missing_because"]},
                             {"5040/8.1.1/stags-unpredictable",
                              "5040/8.1.1/overflow-stays-in-queue"})


class WithTools(Case):
    def test_tshark_finds_the_same_bytes_and_judges_the_crcs_alike(self):
        directory = self.vectors("--only", "5041/7.1/send-too-long,covers-payload,7306/5.1.1/adds")
        self.assertEqual(len(list(directory.glob("*/"))), 3)
        for folder in directory.glob("*/"):
            # tshark would take a Send's random payload for RPC or SMB.
            tree = subprocess.run(
                ["tshark", "-r", folder / "wire.pcap", "-o", "tcp.check_checksum:TRUE",
                 "-T", "pdml", "--disable-protocol", "rpcordma",
                 "--disable-protocol", "smb_direct"],
                capture_output=True, text=True, check=True).stdout
            self.assertNotIn("Malformed", tree)
            self.assertNotIn("Bad checksum", tree)
            self.assertEqual(tree.count("Bad CRC32"), len(steps_of(folder, "mpa-error")))
            self.assertEqual(tree.count("Good CRC32"),
                             len(steps_of(folder, "ulpdu") + steps_of(folder, "output")) - 1)
            payloads = re.findall(r'name="ip.src"[^>]*show="(\S+)"(?:(?!</packet>).)*'
                                  r'name="tcp.payload"[^>]*value="(\w+)"', tree, re.S)
            for address, name in ("192.0.2.1", "input"), ("192.0.2.2", "output"):
                self.assertEqual("".join(data for source, data in payloads if source == address),
                                 bytes_of(folder, name).hex())

    def simulate(self, directory, right="", wrong=""):
        """Returns the exit status, the folders that fail, and how many pass."""
        source, scratch = (VERILOG / "mpa_receiver.v").read_text(), self.scratch()
        self.assertIn(right, source)
        (scratch / "receiver.v").write_text(source.replace(right, wrong))
        subprocess.run(["iverilog", "-o", "testbench", VERILOG / "testbench.v", "receiver.v"],
                       cwd=scratch, check=True)
        done = subprocess.run(["vvp", scratch / "testbench"], cwd=directory, text=True, check=False,
                              input="".join(f"{path.name}\n" for path in directory.glob("*/")),
                              stdout=subprocess.PIPE)
        self.assertNotIn("WARNING", done.stdout)
        return (done.returncode, set(re.findall(r"FAIL (\S+):", done.stdout)),
                int(re.search(r"(\d+) passed", done.stdout)[1]))

    def test_the_verilog_receiver_passes(self):
        for flags in (), ("--model", "markers"):
            directory = self.vectors("--only", "5044,5041/4.4,5041/8.2", *flags)
            status, failures, passes = self.simulate(directory)
            self.assertEqual((status, failures), (0, set()))
            self.assertEqual(passes, sum(bool(steps_of(folder, "full-operation"))
                                         for folder in directory.glob("*/")))
            self.assertGreater(passes, 70)

    def test_planted_bugs_are_caught(self):
        bugs = [
            ("pointer[15:2] != distance[15:2]", "pointer != distance - (count ? 3 : 0)",
             "5044_4.2_pointer-low-bits-ignored"),
            ("marker_wrong <= 1", "marker_wrong <= 0", "5044_8_marker-disagrees"),
            ("crc_on && next_crc", "next_crc", "5044_4.1_crc-field-unchecked"),
            ("(ulpdu_end + 17'd3)", "(ulpdu_end + 17'd2)", "5044_4.1_pad-skipped"),
            ("crc      <= next_crc", "if (!in_marker) crc <= next_crc",
             "5044_4.3_received-in-header"),
            ("error != NO_ERROR", "0", "5044_8_nothing-after-crc-error"),
            ("(in_closed && begun)", "0", "5044_8_closed-inside-fpdu"),
        ]
        directory = self.vectors("--only", ",".join(bug[2].replace("_", "/") for bug in bugs))
        for right, wrong, catcher in bugs:
            with self.subTest(catcher):
                status, failures, passes = self.simulate(directory, right, wrong)
                self.assertEqual(status, 1)
                self.assertIn(catcher, failures)
                self.assertGreater(passes, 0)


if __name__ == "__main__":
    unittest.main()
