"""The ABI check notices breaks, and allows growth. Usage: test_abi.py BUILD_DIR"""

import shutil
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import abi

BUILD = Path(sys.argv.pop(1)).resolve()
# The header, its text before and after, and the fact that this loses.
BREAKS = [
    ("cq.h", "uint32_t byte_len;", "uint64_t byte_len;", "field rnic_wc.qp_num"),
    ("cq.h", "uint32_t byte_len;", "int32_t byte_len;", "field rnic_wc.byte_len"),
    ("cq.h", "uint64_t imm_data;", "uint64_t imm_data; uint64_t more;", "struct rnic_wc has"),
    ("cq.h", "RNIC_WC_SUCCESS,", "RNIC_WC_SUCCESS, RNIC_WC_NEW,", "constant RNIC_WC_FLUSH_ERR"),
    ("work.h", "FENCE = 1 << 0", "FENCE = 1 << 9", "constant RNIC_SEND_FENCE"),
    ("work.h", "0x9e534e44U", "0x9e534e45U", "constant RNIC_IMM_JOIN"),
    ("cq.h", "uint32_t depth);", "uint64_t depth);", "call rnic_resize_cq"),
    ("cq.h", "rnic_resize_cq(", "rnic_grow_cq(", "call rnic_resize_cq"),
]
GROWTH = [
    ("cq.h", "uint64_t reserved[3];", "uint64_t more; uint64_t reserved[2];"),
    ("work.h", "RNIC_SEND_FENCE =", "RNIC_SEND_NEW = 1 << 20, RNIC_SEND_FENCE ="),
    ("cq.h", "uint32_t depth);", "uint32_t entries);"),
]


class Facts(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.before = set(abi.facts(BUILD))

    def lost(self, header, old, new):
        with tempfile.TemporaryDirectory() as folder:
            copy = shutil.copytree(abi.headers.FOLDER, Path(folder, "softrnic"))
            text = (copy / header).read_text()
            self.assertIn(old, text)
            (copy / header).write_text(text.replace(old, new))
            with mock.patch.object(abi.headers, "FOLDER", copy):
                return "\n".join(self.before - set(abi.facts(BUILD)))

    def test_breaks(self):
        for *change, fact in BREAKS:
            with self.subTest(change):
                self.assertIn(fact, self.lost(*change))

    def test_growth(self):
        for change in GROWTH:
            with self.subTest(change):
                self.assertEqual(self.lost(*change), "")

    def test_what_it_cannot_read_is_an_error(self):
        with self.assertRaisesRegex(SystemExit, "cannot read"):
            self.lost("cq.h", "uint64_t imm_data;", "uint32_t imm_data, more;")


if __name__ == "__main__":
    unittest.main()
