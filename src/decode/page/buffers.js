// SPDX-License-Identifier: BSD-2-Clause
// Each end's memory as of the selected frame. The wire does not say how large a buffer is, so a
// tagged one is drawn from the lowest to the highest offset that the connection ever touches.

const TAGGED_SHOWN = 3;
const SLOTS_SHOWN = 5;
const STRIPES = 400;
const QUEUE_NAMES = ['Sends', 'Read and atomic requests', 'Terminate', 'Atomic responses'];

function entryOf(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

class Memory {
  constructor() {
    this.tagged = new Map();
    this.queues = new Map();
  }

  // how: 'placed', 'refused', 'awaited' (a Read's sink), or 'fetched' (a Read's source).
  touch(record, how, stag, to, length) {
    if (!length) return;
    const start = BigInt(to);
    const end = start + BigInt(length);
    const buffer = entryOf(this.tagged, stag, () => ({ stag, start, end, touches: [] }));

    if (start < buffer.start) buffer.start = start;
    if (end > buffer.end) buffer.end = end;
    buffer.touches.push({ record, how, start, end });
  }

  invalidate(record) {
    this.tagged.get(record.invalidate_stag)?.touches.push({ record, how: 'invalidated' });
  }

  enqueue(record) {
    const slots = entryOf(this.queues, record.qn, () => []);

    if (slots.at(-1)?.msn !== record.msn) slots.push({ msn: record.msn, size: 0, segments: [] });
    slots.at(-1).segments.push(record);
    slots.at(-1).size = Math.max(slots.at(-1).size, record.mo + record.payload_length);
  }
}

const isRefused = record => record.crc === 'bad' || record.refused;

function buildMemories(records) {
  const memories = { initiator: new Memory(), responder: new Memory() };

  for (const record of records.filter(r => r.tagged !== undefined)) {
    const own = memories[record.from];
    const peer = memories[record.from === 'initiator' ? 'responder' : 'initiator'];
    const unlessRefused = how => (isRefused(record) ? 'refused' : how);

    if (record.tagged)
      peer.touch(record, unlessRefused('placed'), record.stag, record.to, record.payload_length);
    else
      peer.enqueue(record);
    if (record.read_size) {
      own.touch(record, 'awaited', record.sink_stag, record.sink_to, record.read_size);
      peer.touch(record, unlessRefused('fetched'), record.source_stag, record.source_to,
        record.read_size);
    }
    if (record.remote_to)
      peer.touch(record, unlessRefused('placed'), record.remote_stag, record.remote_to, 8);
    if (record.invalidate_stag && record.last && !isRefused(record)) peer.invalidate(record);
  }
  return memories;
}

function stripe(className, start, end) {
  const node = element('i', className);

  node.style.left = `${100 * start}%`;
  node.style.width = `${100 * (end - start)}%`;
  return node;
}

// Later touches paint over earlier ones, on a strip of fixed resolution.
function stripes(buffer, touches, selected) {
  const size = Number(buffer.end - buffer.start);
  const strip = new Array(STRIPES).fill('');
  const nodes = [];

  for (const touch of touches.filter(t => t.end)) {
    touch.from ??= Math.min(STRIPES - 1,
      Math.round(Number(touch.start - buffer.start) / size * STRIPES));
    touch.to ??= Math.max(touch.from + 1,
      Math.round(Number(touch.end - buffer.start) / size * STRIPES));
    touch.look ??= `${touch.how} ${kindOf(touch.record)}`;
    strip.fill(touch.record === selected ? `${touch.look} now` : touch.look, touch.from, touch.to);
  }
  for (let start = 0, end = 1; end <= STRIPES; end++) {
    if (strip[end] === strip[start]) continue;
    if (strip[start]) nodes.push(stripe(strip[start], start / STRIPES, end / STRIPES));
    start = end;
  }
  return nodes;
}

function taggedLine({ buffer, touches }, selected) {
  const total = how => touches.reduce((sum, touch) =>
    sum + (touch.how === how ? Number(touch.end - touch.start) : 0), 0);
  const facts = ['placed', 'fetched', 'refused'].filter(total)
    .map(how => `${counted(total(how), 'byte')} ${how}`);

  if (touches.at(-1).how === 'invalidated') facts.push('invalidated');
  return element('div', 'buffer tagged',
    element('div', 'label', element('b', '', `STag 0x${hex(buffer.stag, 8)}`),
      element('span', '', `TO 0x${hex(buffer.start, 1)}`),
      element('span', 'facts', facts.join(', ') || 'awaits its Read Response')),
    element('div', 'bar', ...stripes(buffer, touches, selected)));
}

function slotBox(slot, selected) {
  const arrived = slot.segments.filter(record => record.index <= selected.index);
  const latest = arrived.at(-1);
  const filled = latest.mo + latest.payload_length;
  const look = `${isRefused(latest) ? 'refused' : 'placed'} ${kindOf(latest)}`;
  const box = element('div', 'slot',
    element('div', 'bar', stripe(latest === selected ? `${look} now` : look, 0,
      slot.size ? filled / slot.size : 1)),
    `MSN ${slot.msn}`, element('span', '', ` ${filled.toLocaleString('en')} B`));

  box.classList.toggle('open', !latest.last);
  return box;
}

function queueLine(qn, slots, selected) {
  const begun = slots.filter(slot => slot.segments[0].index <= selected.index);

  return begun.length && element('div', 'buffer untagged',
    element('div', 'label', element('b', '', `Queue ${qn}`),
      element('span', '', QUEUE_NAMES[qn] ?? 'no such queue'),
      element('span', 'facts', counted(begun.length, 'message'))),
    element('div', 'slots', ...begun.slice(-SLOTS_SHOWN).map(slot => slotBox(slot, selected))));
}

function memoryView(role, memory, selected) {
  const inUse = [...memory.tagged.values()]
    .map(buffer => ({ buffer, touches: buffer.touches.filter(t => t.record.index <= selected.index) }))
    .filter(({ touches }) => touches.length);
  const lastUse = ({ touches }) => touches.at(-1).record.index;
  const recent = new Set([...inUse].sort((a, b) => lastUse(b) - lastUse(a)).slice(0, TAGGED_SHOWN));
  const queues = [...memory.queues].filter(([qn]) => qn in QUEUE_NAMES).sort(([a], [b]) => a - b)
    .map(([qn, slots]) => queueLine(qn, slots, selected)).filter(Boolean);
  const more = inUse.length > recent.size ? `the latest ${recent.size} of ${inUse.length}` : '';
  const group = (title, note, lines) => element('div', 'group',
    element('h4', '', title, note && `: ${note}`),
    ...(lines.length ? lines : [element('p', 'empty', 'Nothing yet')]));

  return element('div', 'memory', element('h3', '', `${role}’s memory`),
    group('Tagged', more, inUse.filter(b => recent.has(b)).map(b => taggedLine(b, selected))),
    group('Untagged', '', queues));
}

function showBuffers(connection, selected) {
  connection.memories ??= buildMemories(connection.records);
  byId('buffers').replaceChildren(...Object.entries(connection.memories)
    .map(([role, memory]) => memoryView(role, memory, selected)));
}
