"""Every row of docs/requirements.md names cases or unit tests that exist, or gives a reason."""
import pathlib
import re
import unittest

from harness import listed

ROOT = pathlib.Path(__file__).resolve().parents[2]
ROW = re.compile(r"^\| ([\dA-C][^|]*) \| ([^|]+) \| ([^|]+) \|$", re.MULTILINE)


def is_unit_test(name):
    """`name` is FILE:TEST, for a Check test in that file."""
    path, _, test = name.partition(":")
    source = ROOT / path
    return source.is_file() and test in re.findall(r"TEST\w*\((\w+)", source.read_text())


class Requirements(unittest.TestCase):
    text = (ROOT / "docs/requirements.md").read_text()

    def test_no_row_escapes_the_check(self):
        self.assertEqual(re.findall(r"^## RFC (\d+)", self.text, re.MULTILINE),
                         ["5044", "6581", "5041", "5040", "7306"])
        self.assertEqual(len(ROW.findall(self.text)) + 5, self.text.count("\n| "))

    def test_each_row_is_covered_or_explained(self):
        cases = set(listed())
        for section, requirement, cover in ROW.findall(self.text):
            with self.subTest(f"{section}: {requirement}"):
                names = re.findall(r"`([^`]+)`", cover)
                self.assertTrue(names or re.match(r"(Does not apply|Not implemented)\. \w", cover))
                self.assertEqual([n for n in names if n not in cases and not is_unit_test(n)], [])


if __name__ == "__main__":
    unittest.main()
