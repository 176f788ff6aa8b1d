# SPDX-License-Identifier: BSD-2-Clause
"""Captures of other implementations. They are not ours to ship, so this skips without them."""
import os
import pathlib
import unittest

from decoder import Case, fpdus, need, pick, rules, skip_unless

BESIDE_TREE = pathlib.Path(__file__).resolve().parents[3] / 'shared/captures'
FOLDER = pathlib.Path(os.environ.get('SAMPLE_CAPTURES', BESIDE_TREE))
MISPLACED = FOLDER / 'wireshark-wiki/read_write_long_run_mrkr.pcap'


class Samples(Case):
    def test_fpdus_agree_with_tshark(self):
        total = 0
        for path in sorted(set(FOLDER.glob('*/*.pcap')) - {MISPLACED}):
            with self.subTest(path.name):
                total += len(self.assert_agrees_with_tshark(path))
        self.assertGreaterEqual(total, 57)

    def test_misplaced_markers(self):
        found = fpdus(MISPLACED)
        # Its sender put each FPDU in a segment of its own, which shows where they really are.
        self.assertEqual(len({f['packet'] for f in found}), 63)
        self.assertEqual(len(found), 63)
        self.assertEqual(pick(found[2]['findings'], 'rule'),
                         [('marker-position',), ('marker-byte-order',)])
        self.assertIn('offset 516', found[2]['findings'][0]['text'])

    def test_the_responder_sends_first(self):
        for path in FOLDER.glob('wireshark-wiki/*.pcap'):
            self.assertEqual(rules(path).count('responder-first'), bool(fpdus(path)), path.name)

    def test_siw(self):
        path = FOLDER / 'siw/padding-and-terminate.pcap'
        self.assertEqual(rules(path), ['pad-not-zero'] * 3 +
                         ['terminate-layout', 'terminate-header', 'terminate-length'])
        self.assertEqual(pick(fpdus(path)[-1:], 'layer', 'etype', 'code', 'cause'), [(0, 1, 0, 23)])
        self.assertEqual(rules(FOLDER / 'siw/rping.pcap'), [])


# scripts/tally.py knows this reason. A folder that was named and is not there is a failure.
skip_unless(FOLDER.exists() or 'SAMPLE_CAPTURES' in os.environ,
            'there is no ../shared/captures; SAMPLE_CAPTURES names another folder')
need('tshark')
unittest.main()
