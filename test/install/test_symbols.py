"""The libraries export what the headers declare. Usage: test_symbols.py SHARED STATIC"""

import re
import sys
import unittest
from pathlib import Path

import abi

SHARED, STATIC = Path(sys.argv.pop(1)), Path(sys.argv.pop(1))
MAP = abi.headers.FOLDER.parents[1] / "src/softrnic.map"


class Symbols(unittest.TestCase):
    def setUp(self):
        self.declared = {call.name for call in abi.declarations("call")}
        self.assertIn("rnic_post_send", self.declared)

    def test_version_script_names_each_call(self):
        named = set(re.findall(r"^\t(\S+);", MAP.read_text(), re.M)) - {"*"}
        self.assertEqual(self.declared - named, set(), "add these to src/softrnic.map")
        self.assertEqual(named - self.declared, set(), "no header declares these")

    def test_shared_library_versions_each_call(self):
        exported = abi.exports(SHARED)
        self.assertEqual(set(exported), self.declared)
        for name, version in exported.items():
            self.assertRegex(version, r"^SOFTRNIC_\d", name)

    def test_static_library_hides_its_own_names(self):
        # Names that start with _ are the compiler's.
        self.assertEqual({name for name in abi.exports(STATIC) if name[0] != "_"}, self.declared)


if __name__ == "__main__":
    unittest.main()
