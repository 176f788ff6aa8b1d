# SPDX-License-Identifier: BSD-2-Clause
"""The page, in headless Chromium."""
import pathlib
import tempfile
import unittest

import browser
import wire
from decoder import Case, run, skip_unless
from wire import I, M, C, Talk, send


class Page(Case):
    @classmethod
    def setUpClass(cls):
        cls.page = browser.Browser()
        cls.addClassCleanup(cls.page.close)

    def show(self, segments, name='capture.pcap', fragment='', **pcap):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        capture, self.path = pathlib.Path(folder.name, name), pathlib.Path(folder.name, 'page.html')
        capture.write_bytes(wire.pcap(segments, **pcap))
        self.assertEqual(run(capture, '--html', self.path).returncode, 0)
        self.page.open(self.path.as_uri() + fragment)

    def tearDown(self):
        self.assertEqual(self.page.seen('Runtime.exceptionThrown'), [])
        self.assertEqual(self.page.seen('Log.entryAdded'), [])
        self.assertEqual([sent['request']['url'] for sent in
                          self.page.seen('Network.requestWillBeSent')], [self.path.as_uri()])

    def assert_at(self, frame):
        self.assertEqual(self.page.texts('[aria-selected=true] .when b'), [f'#{frame}'])
        self.assertRegex(self.page.texts('#frame h2')[0], f'^#{frame} ')

    def test_a_click_shows_bytes_by_layer_and_fields(self):
        self.show(wire.tour(M | C).segments)
        self.page.click('#rung-2')
        self.assert_at(3)
        self.assertEqual({layer: ''.join(self.page.texts(f'.byte.{layer}'))
                          for layer in ('Marker', 'DDP', 'RDMAP')},
                         {'Marker': '00000000', 'DDP': 'c1' + '00000001' + '00' * 8, 'RDMAP': '40'})
        self.assertEqual(self.page.value('new Set([...document.querySelectorAll(".byte")]'
                                         '.map(b => getComputedStyle(b).backgroundColor)).size'), 4)
        self.page.click('.byte[data-field="9"]')
        self.assertEqual(self.page.texts('tr.lit td'),
                         ['DDP', 'STag', '0x00000001',
                          'Names a buffer that the receiver has advertised', 'RFC 5041 4.2'])

    def test_the_keyboard(self):
        self.show(wire.tour().segments + wire.tour(port=2).segments)
        for keys, frame in [(['ArrowDown', 'j', 'j', 'ArrowUp'], 3), (['n'], 17), (['r'], 16),
                            (['n', 'n'], 34), (['p'], 17), (['Home'], 1), (['c'], 18),
                            (['End', 'k', 'k'], 34)]:
            self.page.press(*keys)
            self.assert_at(frame)
        self.page.press('ArrowRight')
        self.assertEqual(self.page.texts('.byte.lit'), ['00', '26'])
        self.page.press('?')
        self.assertTrue(self.page.value('document.querySelector("dialog").open'))

    def test_play_steps_by_itself(self):
        self.show(wire.tour().segments)
        self.page.press(' ')
        self.page.value('new Promise(done => new MutationObserver(() => done())'
                        '.observe(document.getElementById("frame"), { childList: true }))')
        self.page.press(' ')
        self.assertNotEqual(self.page.texts('[aria-selected=true] .when b'), ['#1'])

    def test_buffers_fill(self):
        self.show(wire.tour().segments, fragment='#4')
        responder = '.memory:last-child'
        self.assertEqual(self.page.texts(f'{responder} .slot'), ['MSN 1 600 B'])
        self.page.press('j')
        self.assertEqual(self.page.texts(f'{responder} .slot'), ['MSN 1 701 B'])
        for placed, left in ('1,024', 0), ('2,048', 33), ('3,072', 65):
            self.page.press('j')
            self.assertEqual(self.page.texts(f'{responder} .tagged .facts'),
                             [f'{placed} bytes placed'])
            self.assertAlmostEqual(
                self.page.value('parseFloat(document.querySelector(".now").style.left)'), left, 0)
        self.page.press('End')
        self.assertIn('invalidated', self.page.texts('.tagged .facts')[0])
        self.assertIn('64 bytes refused', self.page.texts('.tagged .facts')[1])

    def test_nothing_is_placed_after_an_error(self):
        bad = wire.tagged(wire.WRITE, 7, 0, b'x')
        talk = Talk().start().say(I, send(1), bad, send(2)).say(wire.R, wire.terminate(0x1100, bad))
        self.show(talk.segments, fragment='#6')
        self.assertEqual(self.page.texts('.slot:has(.refused)'), ['MSN 2 0 B'])

    def test_bytes_from_the_capture_stay_text(self):
        evil = '</script><img src=x onerror=hit=1><!--'
        talk = Talk().start(data=(evil.encode(), b'<!--<script>')).say(I, send(1, evil.encode()))
        self.show(talk.segments, name='<img src=x onerror=hit=1>.pcap')
        for _ in range(3):
            self.assertEqual(self.page.value('[typeof hit, document.images.length]'),
                             ['undefined', 0])
            self.page.press('j')
        self.assertIn(f'"{evil}"', self.page.texts('.value'))
        self.assertEqual(self.page.texts('#title'), ['<img src=x onerror=hit=1>.pcap'])

    def test_every_record_of_a_snapped_capture_shows(self):
        self.show(wire.tour(M | C).segments, snap=200)
        self.assertIn('snap length of 200', self.page.texts('#notes')[0])
        self.page.press(*'j' * 30)
        self.assertIn('(gap)', self.page.texts('.arrow b'))

    def test_the_port_mapper_has_a_ladder_and_a_connection_its_nominal_port(self):
        said = [wire.mapping(wire.MAP_REQUEST, 20049), wire.mapping(wire.MAP_ACCEPT, 7174),
                wire.Datagram(I, b'')]
        self.show(said + Talk().start().segments)
        self.assert_at(1)
        self.assertEqual(self.page.texts('#responder'),
                         ['192.0.2.2:7174, mapped from 192.0.2.2:20049'])
        self.page.press('c', 'j')
        self.assertEqual(self.page.texts('.arrow b'), ['Map Request', 'Map Accept', '(UDP 3935)'])
        self.assertEqual(self.page.texts('#responder'), ['192.0.2.2:3935'])
        self.assertEqual(len(self.page.texts('.byte.Mapper')), 48)
        self.assertIn('1 (Accept)', self.page.texts('.value'))
        self.page.press('n')
        self.assertIn('48 or 64 bytes', self.page.texts('.callout.warning')[0])

    def test_ten_thousand_fpdus_make_few_elements(self):
        writes = (wire.tagged(wire.WRITE, 7, 2000 * i, bytes(2000)) for i in range(10000))
        self.show(Talk(mss=60000).start((0, 0)).say(I, *writes).segments)
        self.page.press('End')
        self.assert_at(10002)
        self.assertEqual(self.page.texts('.tagged .facts'), ['20,000,000 bytes placed'])
        self.assertEqual(self.page.texts('.omitted'), ['1,872 bytes left out of this page'])
        self.assertLess(self.page.value('document.querySelectorAll("*").length'), 1000)

    def test_a_narrow_window_does_not_scroll_sideways(self):
        self.show(wire.tour().segments, fragment='#17')
        self.page.resize(420, 800)
        self.addCleanup(self.page.resize, 1440, 900)
        self.assertLessEqual(self.page.value('document.documentElement.scrollWidth'), 420)


skip_unless(browser.PROGRAM, 'chromium is not installed')
unittest.main()
