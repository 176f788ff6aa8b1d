# SPDX-License-Identifier: BSD-2-Clause
"""Our FPDUs against tshark's, on captures that the tests build."""
import pathlib
import tempfile
import unittest

import wire
from decoder import Case, need


class Built(Case):
    def test_each_kind_of_message(self):
        for flags in 0, wire.C:
            with self.subTest(flags), tempfile.TemporaryDirectory() as folder:
                path = pathlib.Path(folder, 'tour.pcap')
                path.write_bytes(wire.pcap(wire.tour(flags, mss=9000).segments))
                self.assertEqual(len(self.assert_agrees_with_tshark(path)), 15)


need('tshark')
unittest.main()
