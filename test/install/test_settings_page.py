"""docs/settings.md lists the library's settings, with their arguments, defaults and scopes."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ENTRY = r'\{ "([\w-]+)", "SOFTRNIC_\w+", (?:NULL|"(.*?)"), "(.*?)",\s+".*", (\w+), \w+ \},\s+&(\w+)'
ROW = r"^\| `([\w-]+) ?(.*?)`( †)? \| (?:(\S+) )?\|"


class SettingsPage(unittest.TestCase):
    maxDiff = None

    def test_page_agrees_with_table(self):
        source = (ROOT / "src/settings/settings.c").read_text(encoding="utf-8")
        table = {name: (argument, default, scope == "true", kind == "a_wait")
                 for name, argument, default, scope, kind in re.findall(ENTRY, source)}
        self.assertEqual(len(table), source.count('"SOFTRNIC_'))

        page = {}
        for section in (ROOT / "docs/settings.md").read_text(encoding="utf-8").split("\n## "):
            for name, argument, dagger, default in re.findall(ROW, section, re.M):
                page[name] = (argument.replace("\\|", "|"), "0" if default == "off" else default,
                              section.startswith("For each connection"), bool(dagger))
        self.assertEqual(page, table)


if __name__ == "__main__":
    unittest.main()
